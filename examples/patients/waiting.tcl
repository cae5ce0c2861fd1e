# A Tcl program that hangs, waiting for input that never comes.
namespace eval shop {
    variable stock {apples 12 pears 0}
}

proc shop::restock {fruit} {
    set attempts 1
    puts "ready"
    gets stdin
}

proc shop::sell {fruit count} {
    variable stock
    if {[dict get $stock $fruit] < $count} {
        restock $fruit
    }
}

shop::sell pears 3
