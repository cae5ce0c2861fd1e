# What every benchmark starts with. Each figure is a ratio of two times taken in one run.
source [file join [file dirname [file normalize [info script]]] .. tests support.tcl]

set missed 0

# The median wall time of each script in milliseconds. The scripts take turns, after one round
# that is not timed, so that a change in the machine's load falls on all alike.
proc medians {rounds args} {
    set times [lrepeat [llength $args] {}]
    for {set round 0} {$round <= $rounds} {incr round} {
        set index -1
        foreach script $args {
            set start [clock microseconds]
            uplevel 1 $script
            lset times [incr index] end+1 [expr {([clock microseconds] - $start) / 1000.0}]
        }
    }
    lmap samples $times {lindex [lsort -real [lrange $samples 1 end]] [expr {$rounds / 2}]}
}

# Prints a figure beside its target, such as {<= 3} or {>= 5}.
proc figure {what value unit target {detail {}}} {
    lassign $target operator bound
    set met [tcl::mathop::$operator $value $bound]
    incr ::missed [expr {!$met}]
    puts [format "  %-58s %8.2f %-3s %-8s %-6s %s" $what $value $unit $target \
        [expr {$met ? "ok" : "MISSED"}] $detail]
}

# The figure for the ratio of two times in milliseconds.
proc ratio {what numerator denominator target} {
    figure $what [expr {double($numerator) / $denominator}] x $target \
        [format "%.4g ms / %.4g ms" $numerator $denominator]
}

# The last line of a benchmark.
proc finishBench {} {
    cleanUp
    exit [expr {$::missed > 0}]
}
