# Holding memview's account of a Tcl program against the program's own.

# Runs a script with a variable set to each space of a blocked target: its pid's, then its core's.
proc inPidAndCore {pid variableName script} {
    upvar 1 $variableName space
    set core [gcore $pid]
    set results [lmap source [list [list pid $pid] [list file $core]] {
        set space [memview::open {*}$source]
        try {
            uplevel 1 $script
        } finally {
            memview::close $space
        }
    }]
    file delete $core
    return $results
}

proc tclFrames {space args} {
    dict get [lindex [memview::stack $space -lang tcl -format dict {*}$args] 0] frames
}

# Nothing if the frames outside [block] are those that it reported; else both accounts.
proc disagreement {space pid} {
    set frames [lrange [tclFrames $space] 1 end]
    set places [lmap frame $frames {list [dict get $frame file] [dict get $frame line]}]
    if {$places ne [reported $pid places]} {
        return [list memview $places tcl [reported $pid places]]
    }
}

# Starts fixtures/tcl/blocked.tcl, and gives the disagreement of its pid.
proc checkScenario {scenario args} {
    set pid [startBlocked {*}$args [fixture tcl/blocked.tcl] $scenario]
    set space [memview::open pid $pid]
    try {
        disagreement $space $pid
    } finally {
        memview::close $space
        stopTarget $pid
    }
}

# Samples a tclsh that runs fixtures/tcl/busy.tcl. Returns the samples that are not in its loop,
# whether several lines were seen, and whether its result was right.
proc sampleBusyLoop {tclsh count} {
    set script [fixture tcl/busy.tcl]
    set bounds [dict create \
        ::work [list [lineOf $script "First of the loop"] [lineOf $script "Last of the loop"]] \
        ::triple [list [lineOf $script "First of triple"] [lineOf $script "Last of triple"]]]
    set pid [startTarget $tclsh $script]
    set space [memview::open pid $pid]
    set strays {}

    # It says that it is ready just before the loop.
    while {[dict get [lindex [tclFrames $space] 0] line] == [lineOf $script "puts ready"]} {}
    for {set i 0} {$i < $count} {incr i} {
        set row [lindex [memview::stack $space -lang tcl -format dict] 0]
        set frames [lrange [dict get $row frames] 0 end-1]
        set sound [expr {[column $frames function] in {::work {::triple ::work}}}]
        foreach frame [expr {$sound ? $frames : {}}] {
            lassign [dict get $bounds [dict get $frame function]] first last
            set line [dict get $frame line]
            set sound [expr {$sound && $line ne {} && $line >= $first && $line <= $last}]
            set seen($line) 1
        }
        if {!$sound || [llength [dict get $row notes]]} {
            lappend strays $row
        }
    }
    memview::close $space
    tellTarget $pid stop
    set right [dict get [awaitReady $pid] right]
    stopTarget $pid
    dict create strays $strays varied [expr {[array size seen] >= 3}] right $right
}

# The values of fixtures/tcl/zoo.tcl that a space gives wrongly, by type.
proc wrongZooValues {space} {
    set twin [interp create]
    $twin eval [list source [fixture tcl/zoo.tcl]]
    set wrong [dict filter [$twin eval {array get zoo}] script {type expected} {
        expr {[memview::value $space ::zoo($type)] ne $expected}
    }]
    interp delete $twin
    return $wrong
}
