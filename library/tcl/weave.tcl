# Putting a thread's activations among its native frames, in the order in which they were called.
#
# Tcl keeps its frames off the C stack. But every evaluation from C goes through a loop,
# TclNRRunCallbacks, which pops callbacks off a list and runs them, and those callbacks point to
# the frames. So a native frame of that loop leads, by the callback that it is running, to the
# frames that it will return to. These procs are given the native frames innermost first.

::memview::core::require tcl/activity

namespace eval ::memview::tcl {
    # The slot of TclNRRunCallbacks in the table of internal stubs, which never changes.
    variable loopSlot 240

    # The most of a native frame that is searched for a pointer, in words.
    variable maxFrameWords 512
}

# The address of TclNRRunCallbacks, which a program that has been stripped has no symbol for.
proc ::memview::tcl::loopAddress {space stubs} {
    variable loopSlot
    set table [pointer $space [pointer $space $stubs tcl::Stubs hooks] tcl::StubHooks tclIntStubs]
    set slots [member $space $table tcl::Stubs slots]
    memview::read $space [expr {$slots + $loopSlot * [sizeOf $space word]}] word
}

proc ::memview::tcl::Registers {native} {
    if {[dict exists $native detail registers]} {
        dict values [dict get $native detail registers]
    }
}

# The words that a native frame has on the stack, from the lowest.
proc ::memview::tcl::Slots {space native} {
    variable maxFrameWords
    if {![dict exists $native detail cfa] || [dict get $native detail cfa] eq {}} {
        return
    }
    set sp [dict get $native sp]
    set count [expr {([dict get $native detail cfa] - $sp) / [sizeOf $space word]}]
    try {
        memview::read $space $sp word [expr {max(0, min($count, $maxFrameWords))}]
    } trap {MEMVIEW FAULT} {} {}
}

# The indexes of the native frames that are calls of the loop, outermost first.
proc ::memview::tcl::loopIndexes {natives loop} {
    set index -1
    lreverse [lmap native $natives {
        incr index
        if {![dict exists $native detail start] || [dict get $native detail start] ne $loop} {
            continue
        }
        set index
    }]
}

# The tcl::NRE_callback at an address, if it starts as one does: with the address of code.
proc ::memview::tcl::CallbackAt {space address code} {
    try {
        set callback [memview::read $space $address tcl::NRE_callback]
    } trap {MEMVIEW FAULT} {} {
        return
    }
    set procedure [dict get $callback procPtr]
    foreach {start end} $code {
        if {$procedure >= $start && $procedure < $end} {
            return $callback
        }
    }
}

# The callbacks that a call of the loop has in hand, by address: the one that it is running, and
# the one at which it will stop. Only code built without optimisation keeps them on the stack.
proc ::memview::tcl::HeldCallbacks {space native code seen} {
    foreach source {{Registers $native} {Slots $space $native}} {
        set held {}
        foreach word [try $source] {
            if {![dict exists $seen $word]
                    && [dict size [set callback [CallbackAt $space $word $code]]]} {
                dict set held $word $callback
            }
        }
        if {[dict size $held]} {
            return $held
        }
    }
}

# Returns two dicts. For each pointer that a callback carries, `owners` has the index of the call
# of the loop that it belongs to, and `running` has it too if that is running the callback.
# `code` is the start and end of each region of code.
proc ::memview::tcl::traceCallbacks {space natives loops code} {
    set owners {}
    set running {}
    set seen {}
    foreach index $loops {
        dict for {address callback} [HeldCallbacks $space [lindex $natives $index] $code $seen] {
            dict set running [lindex [dict get $callback data] 0] $index
            while {[dict size $callback] && ![dict exists $seen $address]} {
                dict set seen $address {}
                foreach word [lrange [dict get $callback data] 0 1] {
                    if {![dict exists $owners $word]} {
                        dict set owners $word $index
                    }
                }
                set address [dict get $callback nextPtr]
                set callback [CallbackAt $space $address $code]
            }
        }
    }
    dict create owners $owners running $running
}

# What a callback would know an activation by: bytecode's TEBCdata, or else the CmdFrame.
proc ::memview::tcl::Handle {space activation} {
    set address [dict get $activation address]
    if {![runsBytecode [dict get $activation cmdFrame]]} {
        return $address
    }
    expr {$address - [memview::offsetof $space tcl::TEBCdata cmdFrame]}
}

# The words that a native frame would keep across a call: in the registers that its caller knows
# too, which are those that calls preserve, and then on the stack.
proc ::memview::tcl::KeptWords {space native caller} {
    set preserved [dict keys [dict get $caller detail registers]]
    concat [dict values [dict filter [dict get $native detail registers] key {*}$preserved]] \
        [Slots $space $native]
}

# The pc of bytecode that is not linked. It is only in the native frame that the loop has called
# to run it, as the word that points into the code. Nothing if it is just starting or ending.
proc ::memview::tcl::runningPc {space activation natives trace} {
    set handle [Handle $space $activation]
    if {![dict exists $trace running $handle] || [dict get $trace running $handle] == 0} {
        return
    }
    set loop [dict get $trace running $handle]
    set code [memview::read $space [dict get $activation cmdFrame data codePtr] tcl::ByteCode]
    set start [dict get $code codeStart]
    set words [KeptWords $space [lindex $natives $loop-1] [lindex $natives $loop]]
    foreach word $words {
        if {$word > $start && $word < $start + [dict get $code numCodeBytes]} {
            return $word
        }
    }

    # The start of the code comes last, as it may be at hand for another reason.
    lsearch -inline -exact $words $start
}

# The call of the loop that runs the current command of a script that is not compiled. No
# callback points to its frame, but the function that called the loop does. That is the next
# native frame, or the one after, which Tcl_EvalObjv is in between if it made no tail call.
proc ::memview::tcl::EvaluatorLoop {space activation natives loops outer} {
    foreach index $loops {
        if {$index >= $outer} {
            continue
        }
        foreach native [lrange $natives $index+1 $index+2] {
            if {[dict exists $native runtime] && [dict get $activation address] in
                    [concat [Registers $native] [Slots $space $native]]} {
                return $index
            }
        }
    }
}

# For each of one interpreter's activations, the index of the native frame that it goes before.
# One that nothing points to goes with the one inside it, or else where the thread last entered Tcl.
proc ::memview::tcl::placeActivations {space activations natives loops trace} {
    set outer [llength $natives]
    set places [lmap activation [lreverse $activations] {
        set handle [Handle $space $activation]
        if {[dict exists $trace owners $handle]} {
            set outer [expr {min($outer, [dict get $trace owners $handle])}]
        } elseif {![runsBytecode [dict get $activation cmdFrame]]
                && [set index [EvaluatorLoop $space $activation $natives $loops $outer]] ne {}} {
            set outer $index
        } else {
            list
        }
    }]
    set inner [lsearch -exact [lmap native $natives {dict exists $native runtime}] 1]
    set inner [expr {$inner < 0 ? $outer : min($inner, $outer)}]
    lmap place [lreverse $places] {
        set inner [expr {$place eq {} ? $inner : $place}]
    }
}
