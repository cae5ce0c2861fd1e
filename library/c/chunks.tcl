# Adding malloc's blocks to the heap graph. The walk itself is [memview::chunks].

::memview::core::require c/malloc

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

proc ::memview::c::addMallocBlocks {space lang facts} {
    set regions [memview::regions $space -format dict]
    set survey [surveyMalloc $space $facts $regions]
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
        [dict get $survey masked]
}
