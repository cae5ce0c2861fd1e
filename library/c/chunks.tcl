# Adding malloc's blocks to the heap graph. The walk itself is [memview::chunks].

::memview::core::require c/malloc

# Whether glibc's own calls have been bound to a symbol.
proc ::memview::c::IsBound {space glibc symbol} {
    foreach {start end} [segments $glibc data] {
        if {[dict size $symbol] && [llength [memview::search $space word \
                [dict get $symbol address] -from $start -to $end -limit 1]]} {
            return 1
        }
    }
    return 0
}

# The name of a module whose malloc may be used in place of glibc's, if any. One that was loaded
# late is not, and old loaders have one just for their own start.
proc ::memview::c::OtherAllocator {space} {
    set modules [memview::modules $space]
    set glibc [glibcModule $modules]
    foreach module $modules {
        set name [lindex [split [dict get $module path] /] end]
        set malloc [symbolIn $space $module malloc]
        if {$module eq $glibc || [string match ld-* $name] || ![dict size $malloc]} {
            continue
        }
        if {[IsBound $space $glibc $malloc]
            || ![IsBound $space $glibc [symbolIn $space $glibc malloc]]} {
            return $name
        }
    }
}

# Counts a top chunk, which should reach the end of its heap, as free.
proc ::memview::c::AddTop {space lang top end} {
    set size [chunkSize $space $top]
    if {$top + $size != $end} {
        memview::graph $space gap $lang [format "corrupt chunk at 0x%llx, the top of a heap: its\
            size is 0x%llx; the block before it may have overflowed" $top $size]
    }
    memview::graph $space pool $lang "free malloc chunks" 1 [expr {$end - $top}]
}

# The stretches of nameless memory, in which large blocks have mappings of their own.
proc ::memview::c::MappedAreas {regions} {
    set areas {}
    foreach region $regions {
        dict with region {}
        if {$kind ni {anonymous reserved stack} || $path ne {}} {
            continue
        }
        if {[lindex $areas end] eq $start} {
            lset areas end $end
        } else {
            lappend areas $start $end
        }
    }
    return $areas
}

proc ::memview::c::addMallocBlocks {space lang wordSize} {
    set other [OtherAllocator $space]
    if {$other ne {}} {
        throw {MEMVIEW UNSUPPORTED} \
            "the allocator in $other is not known, so its blocks are left out"
    }
    set regions [memview::regions $space -format dict]
    set survey [surveyMalloc $space $wordSize $regions]
    lassign [dict get $survey arena] arena arenaSize
    memview::graph $space reserve $arena [expr {$arena + $arenaSize}]
    set heaps {}
    foreach heap [dict get $survey heaps] {
        dict with heap {}
        if {$top != 0} {
            AddTop $space $lang $top $end
        }
        memview::graph $space reserve $base $limit
        lappend heaps $start $top $end
    }
    memview::chunks $space $lang $heaps [MappedAreas $regions] [dict get $survey fastBins] \
        [masksLinks $space $survey]
}
