# Ordering a report's rows, and cutting them to a limit.

# By the value of one key, with lsort's options. Rows that tie keep their order.
proc ::memview::core::sortBy {rows key args} {
    set keyed [lmap row $rows {list [dict get $row $key] $row}]
    lmap pair [lsort -index 0 {*}$args $keyed] {lindex $pair 1}
}

proc ::memview::core::largestFirst {rows key} {
    sortBy $rows $key -real -decreasing
}

# How many of the items a limit leaves out. A limit of 0 is none.
proc ::memview::core::excess {items limit} {
    expr {$limit > 0 ? max(0, [llength $items] - $limit) : 0}
}
