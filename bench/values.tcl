# Makes about COUNT values, and waits. usage: values.tcl rows|chain COUNT

# Each row is a list of a number, a string, and a number with a string.
proc rows {count} {
    for {set i 0} {$i < $count / 4} {incr i} {
        set size [expr {$i * 3}]
        lappend ::rows [list [expr {$i + 1}] "name $size" $size]
    }
}

proc chain {count} {
    set chain {}
    for {set i 0} {$i < $count} {incr i} {
        set chain [list $chain]
    }
    set ::chain $chain
    return
}

{*}$argv
puts ready
flush stdout
gets stdin
