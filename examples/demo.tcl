# A tour of memview, run by `tools/dev demo`. Every line of output is computed as it is shown.
package require memview

set patients [file join [file dirname [file normalize [info script]]] patients]
set children {}

proc section {title} {
    puts "\n== $title"
}

# Shows each command of a script as if it were typed, then its result.
proc show {script} {
    set command {}
    foreach line [split [string trim $script] \n] {
        append command [regsub {^    } $line {}] \n
        if {[info complete $command]} {
            puts "% [string trim $command]"
            set result [uplevel #0 $command]
            if {$result ne {} && [string match memview::* $command]} {
                puts $result
            }
            set command {}
        }
    }
}

# Starts a program, and returns its pid once it is waiting for input.
proc start {args} {
    set channel [open |$args r+]
    lappend ::children $channel
    gets $channel
    while {![regexp {\) S } [exec cat /proc/[pid $channel]/stat]]} {
        after 1
    }
    pid $channel
}

section "One value, as it changes type and is shared"
show {
    set n [string reverse 24]
    memview::representation $n
    string is integer $n
    memview::representation $n
    llength $n
    set alias $n
    memview::representation $n
}

section "Another tclsh, which has not loaded memview"
set pid [start [info nameofexecutable] $patients/waiting.tcl]
show {
    set tcl [memview::open pid $pid]
    memview::dump $tcl ::shop::stock
    memview::stack $tcl -lang tcl -locals
}

section "A C program"
close [file tempfile program orders]
exec gcc -g -o $program $patients/orders.c
set pid [start $program]
show {
    set c [memview::open pid $pid]
    memview::dump $c first
    memview::stack $c
}

section "A dumper of your own"
show {
    proc DumpOrder {space address} {
        set order [memview::read $space $address {struct order}]
        set name [memview::read $space [dict get $order customer] string]
        dict create summary "$name owes [dict get $order total]"
    }
    memview::dumper c {struct order} DumpOrder
    memview::dump $c first
}
file delete $program

section "A running SBCL"
set pid [start sbcl --script $patients/routes.lisp]
show {
    set lisp [memview::open pid $pid]
    memview::dump $lisp 'nil
    memview::dump $lisp cl-user::*capital*
    memview::stack $lisp -thread $pid -lang sbcl -limit 10
}

# Each child ends when its input does.
foreach channel $children {
    catch {close $channel}
}
