# Finding glibc's arenas and heaps without debug symbols.

::memview::core::require c/glibc c/regions

namespace eval ::memview::c {
    variable discovered {}

    # By word size. A thread's heap is aligned to the most that it can hold.
    variable heapAlignment {8 0x4000000 4 0x100000}

    variable noncontiguousFlag 2
    variable chunkFlags 7

    # By word size, the newest first. glibc 2.27 added have_fastchunks.
    variable arenaLayouts {8 {glibc::Arena glibc::OldArena} 4 glibc::Arena32}
}

apply {{} {
    set rest {
        word top  word last_remainder  word bins[252]  word lastBin[2]  u32 binmap[4]
        word next  word next_free  word attached_threads  word system_mem  word max_system_mem
    }
    memview::struct glibc::Arena \
        [concat {int mutex  int flags  int have_fastchunks  word fastbinsY[10]} $rest]
    memview::struct glibc::Arena32 \
        [concat {int mutex  int flags  int have_fastchunks  word fastbinsY[11]} $rest]
    memview::struct glibc::OldArena [concat {int mutex  int flags  word fastbinsY[10]} $rest]
    memview::struct glibc::Heap {word ar_ptr  word prev  word size}
    memview::struct glibc::Chunk {word prev_size  word size}
}}

# The arenas, by address, on the ring that starts here; or nothing if it does not close.
proc ::memview::c::ArenaRing {space layout first} {
    set arenas {}
    set address $first
    try {
        while {![dict exists $arenas $address]} {
            set arena [memview::read $space $address $layout]
            set lastBin [dict get $arena lastBin]
            if {[lindex $lastBin 0] != [lindex $lastBin 1]
                || [dict get $arena system_mem] > [dict get $arena max_system_mem]} {
                return
            }
            dict set arenas $address $arena
            set address [dict get $arena next]
        }
    } trap {MEMVIEW FAULT} {} {
        return
    }
    expr {$address == $first ? $arenas : {}}
}

# Where main_arena may start. Its last bin is never used, so it points at itself as if it were a
# chunk; before malloc's first call, only `next` has been set.
proc ::memview::c::ArenaCandidates {space module layout wordSize} {
    set lastBin [memview::offsetof $space $layout lastBin]
    set next [memview::offsetof $space $layout next]
    set unused {}
    set used {}
    foreach {start end} [segments $module data] {
        set address [expr {($start + $wordSize - 1) / $wordSize * $wordSize}]
        foreach word [memview::read $space $address word [expr {($end - $address) / $wordSize}]] {
            if {$word == $address - 2 * $wordSize} {
                lappend used [expr {$address - $lastBin}]
            } elseif {$word == $address - $next} {
                lappend unused $word
            }
            incr address $wordSize
        }
    }
    concat $unused [lreverse $used]
}

# Returns main_arena's layout and address.
proc ::memview::c::FindMainArena {space module wordSize} {
    variable arenaLayouts
    foreach layout [dict get $arenaLayouts $wordSize] {
        foreach address [ArenaCandidates $space $module $layout $wordSize] {
            if {[dict size [ArenaRing $space $layout $address]]} {
                return [list $layout $address]
            }
        }
    }
    throw {MEMVIEW UNSUPPORTED} "glibc's arenas were not found, so the allocator is not known"
}

# The main arena's layout and address, and whether links are masked. These stay the same in every
# snapshot of a process, so the last process's are kept.
proc ::memview::c::DiscoverMalloc {space facts} {
    variable discovered
    set modules [memview::modules $space]
    set key [list [dict get $facts pid] $modules]
    if {![dict exists $discovered $key]} {
        set glibc [checkedGlibc $space $modules]
        set found [FindMainArena $space $glibc [dict get $facts wordsize]]
        set discovered [dict create $key [list {*}$found [masksLinks $space $glibc]]]
    }
    dict get $discovered $key
}

# The main heap ends with its top chunk, on a page. If that is damaged, its region must serve.
proc ::memview::c::MainHeap {space arena regions} {
    variable noncontiguousFlag
    variable pageSize
    dict with arena {}
    if {$system_mem == 0} {
        return
    }
    if {$flags & $noncontiguousFlag} {
        throw {MEMVIEW UNSUPPORTED} "malloc's main heap is in pieces, as when brk has failed"
    }
    set size [chunkSize $space $top]
    set end [expr {$top + $size}]
    if {$end % $pageSize != 0 || $size == 0 || $size > $system_mem} {
        foreach region $regions {
            if {[dict get $region start] <= $top && $top < [dict get $region end]} {
                set end [dict get $region end]
            }
        }
    }
    set start [expr {max(0, $end - $system_mem)}]
    list [dict create base $top limit $end start $start top $top end $end]
}

# The heaps of another arena, from its newest to the one that holds the arena itself.
proc ::memview::c::ThreadHeaps {space address arena arenaSize wordSize} {
    variable heapAlignment
    set alignment [dict get $heapAlignment $wordSize]
    set headerSize [expr {$address % $alignment}]
    set top [dict get $arena top]
    set heaps {}
    for {set base [expr {$top - $top % $alignment}]} {$base != 0} {set base [dict get $heap prev]} {
        set heap [memview::read $space $base glibc::Heap]
        if {[dict get $heap ar_ptr] != $address || [dict get $heap size] > $alignment
            || [info exists seen($base)]} {
            throw {MEMVIEW FORMAT} [format "corrupt header of a malloc heap at 0x%llx" $base]
        }
        set seen($base) {}
        set end [expr {$base + [dict get $heap size]}]
        set start [expr {$base + $headerSize == $address ? $address + $arenaSize
                                                         : $base + $headerSize}]
        lappend heaps [dict create base $base limit [expr {$base + $alignment}] \
            start $start top $top end $end]
        set top 0
    }
    return $heaps
}

# What is known of malloc: the address and the size of the main `arena`, all `fastBins`, whether
# links are `masked`, and `heaps`. A heap has the `start`, `top` (0 for none) and `end` of its
# chunks; from its `base` to its `limit`, memory is certainly malloc's.
proc ::memview::c::surveyMalloc {space facts regions} {
    lassign [DiscoverMalloc $space $facts] layout main masked
    set arenas [ArenaRing $space $layout $main]
    if {![dict size $arenas]} {
        throw {MEMVIEW FORMAT} [format "the ring of malloc's arenas at 0x%llx is corrupt" $main]
    }
    set arenaSize [dict get [memview::type $space $layout] size]
    set heaps [MainHeap $space [dict get $arenas $main] $regions]
    dict for {address arena} [dict remove $arenas $main] {
        lappend heaps {*}[ThreadHeaps $space $address $arena $arenaSize [dict get $facts wordsize]]
    }
    dict create arena [list $main $arenaSize] heaps $heaps masked $masked \
        fastBins [concat {*}[lmap arena [dict values $arenas] {dict get $arena fastbinsY}]]
}

proc ::memview::c::chunkSize {space chunk} {
    variable chunkFlags
    expr {[dict get [memview::read $space $chunk glibc::Chunk] size] & ~$chunkFlags}
}
