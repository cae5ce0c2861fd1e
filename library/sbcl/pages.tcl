# The ranges of each space in which objects lie end to end.

memview::struct sbcl::Page {u32 scanStart  u16 used  u8 type  i8 generation}

oo::define ::memview::sbcl::Lisp {
    # Rows {start end conses} in address order. Only dynamic space holds conses: in the others, two
    # words with no header are a hole.
    method ObjectRanges {} {
        set ranges {}
        foreach space [my Spaces] {
            lassign $space name start end
            switch $name {
                dynamic {
                    foreach range [my DynamicRanges $start] {
                        lappend ranges [list {*}$range 1]
                    }
                }
                static - static-top {lappend ranges {*}[my StaticRanges $name $start $end]}
                default {lappend ranges [list $start $end 0]}
            }
        }
        lsort -integer -index 0 $ranges
    }

    # Static space has tables and raw words before NIL. Where NIL is at its top, only T is with it.
    method StaticRanges {name start end} {
        if {$Nil < $start || $Nil >= $end} {
            return [list [list $start $end 0]]
        }
        if {$name eq "static"} {
            return [list [list [expr {[my Base $Nil] + [my Size $Nil] - 2 * $W}] $end 0]]
        }
        set true [my SystemSymbol COMMON-LISP T]
        list [list [my Base $true] [expr {[my Base $true] + [my Size $true]}] 0]
    }

    method DynamicRanges {start} {
        if {"MARK-REGION-GC" in [my Features]} {
            throw {MEMVIEW UNSUPPORTED} "cannot walk the heap of an SBCL with mark-region GC"
        }
        if {![my IsImage]} {
            return [concat [my PageRanges $start] [my OpenRegions]]
        }
        lmap region [my regions] {
            if {[dict get $region path] ne {[dynamic]}} {
                continue
            }
            list [dict get $region start] [dict get $region end]
        }
    }

    # The amount in use on each page, in a unit that differs by release. Its lowest bit is a flag.
    # A dict for each row would take a tenth of a census.
    method PageAmounts {} {
        set row [memview::type $Target sbcl::Page]
        set stride [expr {[dict get $row size] / 2}]
        set count [expr {[my Runtime next_free_page] * $stride}]
        set halves [memview::read $Target [my Runtime page_table] u16 $count]
        set used [lsearch -inline -index 1 [dict get $row members] used]
        set amounts {}
        for {set i [expr {[dict get $used offset] / 2}]} {$i < $count} {incr i $stride} {
            lappend amounts [expr {[lindex $halves $i] & ~1}]
        }
        return $amounts
    }

    # An object runs on into the next page only from a full one. Some page is always full.
    method PageRanges {address} {
        set pageSize [my Constant GENCGC-PAGE-BYTES [my Constant GENCGC-CARD-BYTES {}]]
        set amounts [my PageAmounts]
        set full [lindex [lsort -integer -unique [list 1 {*}$amounts]] end]
        if {$pageSize % $full != 0 || $pageSize / $full > $W} {
            my Refuse "page table"
        }
        set ranges {}
        set start $address
        foreach amount [lappend amounts 0] {
            if {$amount < $full} {
                set end [expr {$address + $amount * ($pageSize / $full)}]
                if {$end > $start} {
                    lappend ranges [list $start $end]
                }
                set start [expr {$address + $pageSize}]
            }
            incr address $pageSize
        }
        return $ranges
    }

    # The page table does not yet count what is in a region that a thread or the collector is
    # filling. A region's first word is its free pointer, and its last is its start.
    method OpenRegions {} {
        set slots [dict filter $Primitives(thread) value *tlab alloc-region]
        set indexes [lsort -integer [dict keys $Primitives(thread)]]
        set first [lindex [dict keys $slots] 0]
        if {$first eq {}} {
            my Refuse "allocation regions"
        }
        set length [expr {[lindex $indexes [lsearch -exact $indexes $first]+1] - $first}]
        set symbol [my RuntimeSymbol gc_alloc_region]
        set words [my Words [dict get $symbol address] [expr {[dict get $symbol size] / $W}]]
        foreach thread [my LispThreads] {
            foreach index [dict keys $slots] {
                lappend words {*}[my Words [expr {$thread + $index * $W}] $length]
            }
        }
        set ranges {}
        for {set i 0} {$i + $length <= [llength $words]} {incr i $length} {
            set range [list [lindex $words [expr {$i + $length - 1}]] [lindex $words $i]]
            if {[lindex [my SpaceOf [lindex $range 0]] 0] eq "dynamic"} {
                lappend ranges $range
            }
        }
        return $ranges
    }
}
