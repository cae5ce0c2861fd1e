# The methods by which the Tcl type system lists frames and their variables.

::memview::core::require tcl/bytecode tcl/weave

namespace eval ::memview::tcl {
    # How many of a call's words, and of an array's elements, a frame shows.
    variable maxWords 20
    variable maxElements 8

    # A script that one of these runs is an event's handler.
    variable eventCommands {vwait update tkwait}
}

# The `file`, `line` and `command` of a script that is not compiled. Between commands it has none.
proc ::memview::tcl::ScriptPosition {space cmdFrame} {
    dict with cmdFrame {}
    set position [dict create file [sourceFile $space $type [dict get $data path]]]
    if {$line != 0} {
        dict replace $position line [memview::read $space $line int] \
            command [excerpt $space $cmd $len]
    } elseif {$cmd == 0 && $cmdObj != 0} {
        dict replace $position line 1 command [ListCommand $space $cmdObj]
    } else {
        return $position
    }
}

# A command that is a list, with a preview of each word.
proc ::memview::tcl::ListCommand {space address} {
    variable maxWords
    set obj [liveObj $space $address]
    if {[typeName $space $obj] ne "list"} {
        return [preview $space $address]
    }
    set words [listElements $space [dict get $obj internalRep ptr1] $maxWords]
    memview::core::oneLine [lmap word $words {preview $space $word}]
}

# What to call a script that some command runs, such as <uplevel>.
proc ::memview::tcl::ScriptName {command} {
    variable eventCommands
    if {![regexp {^(?:::)?([\w:]+)(?:\s|$)} $command -> verb]} {
        return <script>
    }
    expr {$verb in $eventCommands ? "<event>" : "<$verb>"}
}

# The start and end of Tcl's own code. In a file that holds other code too, that is where the
# functions in the table of stubs are, but for the few that the linker set apart as seldom run.
proc ::memview::tcl::RuntimeCode {space stubs regions} {
    set start [dict get [lindex $regions 0] start]
    set end [dict get [lindex $regions end] end]
    set name [lindex [split [dict get [lindex $regions 0] path] /\\] end]
    if {[regexp -nocase {^(lib)?tcl(sh)?\d} $name]} {
        return [list $start $end]
    }
    set functions [lsort -integer [lmap function \
            [memview::read $space [member $space $stubs tcl::Stubs slots] word 630] {
        if {$function < $start || $function >= $end} {
            continue
        }
        set function
    }]]
    list [lindex $functions 10] [lindex $functions end]
}

oo::define ::memview::tcl::System {
    # The Commands of each interpreter's coroutines, as found before the pause.
    variable Coroutines

    method stack {row} {
        set interps [lmap interp [lreverse [my interps]] {
            if {[dict get $interp thread] ne [dict get $row thread]} {
                continue
            }
            set interp
        }]
        dict set row frames [my MarkRuntime [dict get $row frames]]
        if {[llength $interps]} {
            set row [my Weave $row $interps]
        }
        return $row
    }

    method MarkRuntime {natives} {
        set regions [my remember code {my moduleRegions ??x}]
        if {![llength $regions]} {
            return $natives
        }
        lassign [my remember runtimeCode {RuntimeCode [my space] $Stubs $regions}] start end
        lmap native $natives {
            set native [dict merge {pc {}} $native]
            set pc [expr {[dict exists $native detail start] ? [dict get $native detail start] : {}}]
            if {[dict get $native lang] eq "c" && $pc ne {} && $pc >= $start && $pc <= $end} {
                dict set native runtime "the Tcl interpreter"
            }
            set native
        }
    }

    # The start and end of every region of code.
    method Code {} {
        my remember allCode {
            concat {*}[lmap region [lsearch -all -inline -index 5 [my regions] ??x] {
                list [dict get $region start] [dict get $region end]
            }]
        }
    }

    # Without native frames to go by, a child interpreter's frames come before its parent's.
    method Weave {row interps} {
        set space [my space]
        set natives [dict get $row frames]
        set loops [if {[llength $natives]} {loopIndexes $natives [loopAddress $space $Stubs]}]
        set trace [traceCallbacks $space $natives $loops [if {[llength $loops]} {my Code}]]
        set before {}
        foreach interp $interps {
            try {
                set activations [my Running [dict get $interp address] $natives $loops $trace]
                set places [placeActivations $space $activations $natives $loops $trace]
                foreach place $places frame [my Frames $activations [dict get $interp name]] {
                    dict lappend before $place {*}[if {[dict size $frame]} {list $frame}]
                }
            } trap MEMVIEW message {
                dict lappend row notes "some tcl frames are missing: $message"
            }
        }
        set frames {}
        for {set index 0} {$index <= [llength $natives]} {incr index} {
            lappend frames {*}[if {[dict exists $before $index]} {dict get $before $index}] \
                {*}[lrange $natives $index $index]
        }
        dict replace $row frames $frames end [expr {[dict get $row end] eq {} ? "complete" : [dict get $row end]}]
    }

    # An interpreter's activations, each with its `pc` where that is known. If the native frames
    # show that bytecode has yet to start or has just ended, it is left out.
    method Running {interp natives loops trace} {
        lmap activation [activations [my space] $interp] {
            if {![dict get $activation linked]} {
                dict set activation pc [runningPc [my space] $activation $natives $trace]
                if {[dict get $activation pc] eq {} && [llength $loops]} {
                    continue
                }
            }
            set activation
        }
    }

    method Position {activation} {
        set cmdFrame [dict get $activation cmdFrame]
        if {![runsBytecode $cmdFrame]} {
            return [ScriptPosition [my space] $cmdFrame]
        }
        set code [dict get $cmdFrame data codePtr]
        set pc [dict get [dict merge [dict get $cmdFrame data] $activation] pc]
        if {$pc eq {}} {
            return [dict create note "its line is only in native frames, which are not known"]
        }
        my remember [list position $pc] {positionOf [my space] [dict get $activation interp] $code $pc}
    }

    # The frame of an activation. The `outer` one, if of the same call, is what is running it.
    method Frame {activation outer} {
        set space [my space]
        set call [dict get $activation callFrame]
        set address [dict get $activation cmdFrame framePtr]
        set frame [dict merge [list lang [my lang] function {} file {} line {} command {}] \
            [my remember [list call $address] {identity $space $call}] [my Position $activation]]
        dict set frame level [dict get $call level]
        dict set frame detail [dict create interp [dict get $activation interp] callFrame $call \
            address $address coroutine [dict get $activation coroutine]]
        if {[dict size $outer] && [dict get $outer detail address] == $address
                && [dict get $outer detail coroutine] == [dict get $activation coroutine]} {
            set frame [dict replace [dict remove $frame object] kind script \
                within [dict get $frame function] function [ScriptName [dict get $outer command]]]
        } elseif {[hasLocals $call]} {
            set words [callWords $space $call $::memview::tcl::maxWords]
            dict set frame call [lmap word $words {my Preview $word}]
            dict set frame arguments [my Previews [argumentVariables $space $call]]
        }
        return $frame
    }

    # What text says beside a frame: where it starts something, or what a bare line number lacks.
    method Note {frame outer interpName} {
        set notes [if {[dict exists $frame note]} {list [dict get $frame note]}]
        set coroutine [dict get $frame detail coroutine]
        if {![dict size $outer] && [llength $interpName]} {
            lappend notes "interp $interpName"
        }
        if {$coroutine != 0 && (![dict size $outer] || [dict get $outer detail coroutine] != $coroutine)} {
            lappend notes "coroutine [coroutineName [my space] $coroutine]"
        }
        if {[dict exists $frame object]} {
            lappend notes "self [dict get $frame object]"
        }
        if {[dict get $frame file] eq {} && [dict get $frame command] ne {}} {
            lappend notes [my line [dict get $frame command] 48]
        }
        join $notes "; "
    }

    # In this process, the frames of memview itself are of no interest.
    method IsOwn {activation} {
        set call [dict get $activation callFrame]
        if {![dict get [my facts] self]} {
            return 0
        }
        set identity [my remember [list call [dict get $activation cmdFrame framePtr]] {
            identity [my space] $call
        }]
        expr {[string match ::memview::* [dict get $identity function]]
              || [string match ::memview::* [namespaceName [my space] [dict get $call nsPtr]]]}
    }

    # A frame for each activation, or nothing in the place of one that is not to be shown.
    method Frames {activations interpName} {
        set outer {}
        lreverse [lmap activation [lreverse $activations] {
            if {[my IsOwn $activation]} {
                list
            } else {
                set frame [my Frame $activation $outer]
                dict set frame note [my Note $frame $outer $interpName]
                dict set frame interp $interpName
                if {[set coroutine [dict get $activation coroutine]] != 0} {
                    dict set frame coroutine [coroutineName [my space] $coroutine]
                }
                set outer $frame
            }
        }]
    }

    # The tcl::CallFrame whose variables an interpreter's innermost script sees, if it runs one.
    method innermostCall {interp} {
        set space [my space]
        if {![dict get [my facts] self] && [pointer $space $interp tcl::Interp cmdFramePtr] != 0} {
            return [memview::read $space [pointer $space $interp tcl::Interp varFramePtr] tcl::CallFrame]
        }
        set visible {}
        foreach activation [activations $space $interp] {
            set call [dict get $activation callFrame]
            if {![my IsOwn $activation]} {
                return [expr {$visible eq {} ? $call : [memview::read $space $visible tcl::CallFrame]}]
            }
            set visible [dict get $call callerVarPtr]
        }
    }

    # Searches every command, while the target runs: so a table may change as it is read.
    method findCoroutines {tops} {
        set Coroutines {}
        foreach top $tops {
            for {set tries 0} {$tries < 5} {incr tries} {
                try {
                    foreach row [family [my space] $top] {
                        set interp [dict get $row address]
                        dict set Coroutines $interp [coroutineCommands [my space] $interp]
                    }
                    break
                } trap MEMVIEW {} {}
            }
        }
    }

    method tasks {} {
        if {![my supported]} {
            return
        }
        try {
            concat {*}[lmap interp [my interps] {my Suspended $interp}]
        } trap MEMVIEW message {
            list [dict create task coroutines name "" end $message]
        }
    }

    method Suspended {interp} {
        set space [my space]
        set address [dict get $interp address]
        set known [expr {[info exists Coroutines] && [dict exists $Coroutines $address]}]
        set commands [if {$known} {dict get $Coroutines $address} else {coroutineCommands $space $address}]
        lsort -dictionary -index 3 [lmap command $commands {
            set coroutine [coroutineOf $space $address $command]
            set activations [if {$coroutine != 0} {suspendedActivations $space $address $coroutine}]
            if {![llength $activations]} {
                continue
            }
            set frames [my Frames $activations [dict get $interp name]]
            dict create task coroutine name [commandName $space $command] end complete \
                thread [dict get $interp thread] frames [lsearch -all -inline -not -exact $frames {}]
        }]
    }

    method Preview {address} {
        my remember [list preview $address] {my preview [dict create address $address]}
    }

    method ArrayPreview {table} {
        set shown [dict map {name obj} [elements [my space] $table $::memview::tcl::maxElements] {
            my Preview $obj
        }]
        my line "<array of [arraySize [my space] $table]> $shown"
    }

    # The previews of those Vars that are set, by name.
    method Previews {variables} {
        dict map {name var} $variables {
            set contents [contents [my space] $var]
            switch [dict get $contents kind] {
                scalar {my Preview [dict get $contents value]}
                array {my ArrayPreview [dict get $contents value]}
                unset continue
            }
        }
    }

    method locals {frame} {
        set call [dict get $frame detail callFrame]
        if {[dict get $frame kind] ne "script" && [hasLocals $call]} {
            my Previews [localVariables [my space] $call]
        }
    }
}
