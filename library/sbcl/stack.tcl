# Lisp frames, between the C frames that memview::unwind finds. On x86, a Lisp frame pointer points
# at the caller's, with the return address after it.
#
# A position is a dict of `pc sp fp`, and `exact` if the pc is not a return address.

namespace eval ::memview::sbcl {
    variable frameRegisters {
        x86_64 {pc rip sp rsp fp rbp}
        i386 {pc eip sp esp fp ebp}
    }

    # Instructions, as patterns of hex digits. `newFrame` is `mov rbp, REGISTER`, and perhaps the
    # loading of the callee's address. `leave` is `add rsp, N` and `ret`.
    variable opcodes {
        call {(e8.{8}|ff[159d].(..|.{8}|.{10})?)}
        newFrame {8be[89a-f](b8.{8}|498b45..)?}
        return c3
        leave {48(?:83c4(..)|81c4(..)(..)0000)c3}
    }

    variable maxFrames 600000
    variable maxLocals 64
}

oo::define ::memview::sbcl::Lisp {
    method stack {row} {
        my Sync
        set thread [my LispThread $row]
        if {$thread eq {}} {
            return $row
        }
        if {$Collecting && [dict get $row thread] eq [dict get [lindex [my threads] 0] thread]} {
            dict lappend row notes "the Lisp is in the middle of a garbage collection"
        }
        my NoteWaiting [dict merge $row [my Frames [dict filter $row key frames end]]] $thread
    }

    method FrameRegisters {} {
        set arch [dict get [my facts] arch]
        if {![dict exists $::memview::sbcl::frameRegisters $arch]} {
            throw {MEMVIEW UNSUPPORTED} "Lisp stacks are read on x86 only"
        }
        dict get $::memview::sbcl::frameRegisters $arch
    }

    # Carries on a native walk, given its `frames` and `end`, for as long as it ends in the Lisp.
    method Frames {walk} {
        set frames {}
        while {[llength $frames] < $::memview::sbcl::maxFrames} {
            lappend frames {*}[dict get $walk frames]
            set position [my HandOver $walk]
            if {![dict size $position]} {
                return [dict create frames $frames end [dict get $walk end]]
            }
            if {[dict get [lindex $frames end] module] eq {}} {
                set frames [lreplace $frames[set frames {}] end end]
            }
            set walk [my LispWalk $position frames]
        }
        dict create frames $frames end limit
    }

    # Where the Lisp takes over from a native walk, if it does. That is at code in no module, or
    # after one of the runtime's own assembler functions, which have frame pointers but no CFI.
    method HandOver {walk} {
        set frame [lindex [dict get $walk frames] end]
        if {[dict get $walk end] in {complete limit} || ![dict exists $frame detail registers]} {
            return
        }
        set position [dict create exact [dict get $frame detail exact]]
        dict for {role name} [my FrameRegisters] {
            if {![dict exists $frame detail registers $name]} {
                return
            }
            dict set position $role [dict get $frame detail registers $name]
        }
        if {[dict get $frame module] eq {}} {
            return $position
        }
        if {[dict get $frame module] eq [dict get [my RuntimeSymbol all_threads] module]} {
            try {
                my Caller $position
            } trap MEMVIEW {} {}
        }
    }

    # Appends Lisp frames to a variable, and returns the native walk from where they end.
    method LispWalk {position framesName} {
        upvar 1 $framesName frames
        try {
            while {[llength $frames] < $::memview::sbcl::maxFrames} {
                set frame [my FrameAt [dict get $position pc] [dict get $position exact]]
                if {![dict size $frame]} {
                    return [my NativeWalk $position]
                }
                set caller [my CallerOf $position [dict get $frame routine]]
                lappend frames [dict replace [my Placed $frame $position] \
                    detail [list top [expr {[dict get $caller sp] - 2 * $W}]]]
                set position $caller
            }
            dict create frames {} end limit
        } trap MEMVIEW message {
            if {[info exists frame] && [dict size $frame]} {
                lappend frames [my Placed $frame $position]
            }
            dict create frames {} end $message
        }
    }

    method Placed {frame position} {
        dict replace [dict remove $frame routine] sp [dict get $position sp]
    }

    method NativeWalk {position} {
        set registers {}
        dict for {role name} [my FrameRegisters] {
            dict set registers $name [dict get $position $role]
        }
        set walk [memview::unwind $Target $registers -caller]
        if {[dict get [lindex [dict get $walk frames] 0] module] eq {}} {
            return [dict create frames {} \
                end "no known code is at [format 0x%llx [dict get $position pc]]"]
        }
        return $walk
    }

    # What a frame at a pc shows, or nothing if that is not the Lisp's code. A `routine` may have
    # no frame of its own. Outside code objects there are only stubs: fdefns, funcallable
    # instances, callbacks and the table that leads to C.
    method FrameAt {pc exact} {
        my Cached frame.$pc.$exact {
            set code [my CodeAt $pc]
            if {$code ne {}} {
                dict create lang sbcl function [lindex [my FunctionAround $code $pc $exact] 0] \
                    file [my SourceFile $code] pc $pc routine [llength [my Routines $code]]
            } elseif {$exact || [lindex [my SpaceOf $pc] 0] eq "static"} {
                dict create lang sbcl function [expr {$exact ? "(trampoline)" : "(callback)"}] \
                    pc $pc routine 1
            }
        }
    }

    # The caller of a frame that has been fully made.
    method Caller {position} {
        set fp [dict get $position fp]
        lassign [my Words $fp 2] callerFp pc
        if {$callerFp == $fp || $fp % $W || $fp < [dict get $position sp]} {
            throw {MEMVIEW FORMAT} "the frame pointer [format 0x%llx $fp] does not lead outwards"
        }
        dict create pc $pc sp [expr {$fp + 2 * $W}] fp $callerFp exact 0
    }

    # An interrupted function may be entering, leaving or calling. The caller makes the callee's
    # frame, and the callee's first instruction moves the return address into it.
    method CallerOf {position isRoutine} {
        if {![dict get $position exact]} {
            return [if {[lindex [my SpaceOf [dict get $position pc]] 0] eq "static"} {
                my CallbackCaller $position
            } else {
                my Caller $position
            }]
        }
        dict with position {}
        if {$isRoutine || [my IsReturning $pc] || [my IsEntering $pc]} {
            for {set slot $sp} {$slot < $sp + 4 * $W && $slot <= $fp} {incr slot $W} {
                set caller [my Word $slot]
                if {[my IsReturnAddress $caller]} {
                    set isNewFrame [expr {[my IsEntering $pc] || ![my IsReturning $pc]
                                          && [my Follows $caller newFrame call]}]
                    return [dict create pc $caller sp [incr slot $W] \
                        fp [expr {$isNewFrame ? [my Word $fp] : $fp}] exact 0]
                }
            }
        }
        if {[my Follows $pc newFrame]} {
            dict set position fp [my Word $fp]
        }
        my Caller $position
    }

    # A callback puts its arguments on the stack before it makes its frame. The `add rsp, N` before
    # its `ret` says how much room they take.
    method CallbackCaller {position} {
        dict with position {}
        set code [binary encode hex [memview::read $Target $pc bytes 32]]
        if {![regexp [dict get $::memview::sbcl::opcodes leave] $code -> small low high]} {
            throw {MEMVIEW UNSUPPORTED} "the callback at [format 0x%llx $pc] has an unknown form"
        }
        set slot [expr {$fp + $W + "0x$small$high$low"}]
        dict create pc [my Word $slot] sp [expr {$slot + $W}] fp [my Word $fp] exact 0
    }

    method IsReturnAddress {word} {
        expr {[my Follows $word call] && [my CodeAt $word] ne {}}
    }

    # Whether the code before an address ends with these instructions.
    method Follows {address args} {
        if {[my SpaceOf $address] eq {}} {
            return 0
        }
        set pattern [join [lmap name $args {dict get $::memview::sbcl::opcodes $name}] {}]
        set code [memview::read $Target [expr {$address - 16}] bytes 16]
        regexp $pattern\$ [binary encode hex $code]
    }

    method IsReturning {pc} {
        my Follows [expr {$pc + 1}] return
    }

    method IsEntering {pc} {
        my IsEntryPoint [expr {$pc - $Offsets(simple-fun.insts)}]
    }

    # The words of a frame, from its frame pointer downwards.
    method locals {frame} {
        my Sync
        set locals {}
        set top [if {[dict exists $frame detail top]} {dict get $frame detail top} else {expr {0}}]
        set count [expr {max($top - [dict get $frame sp], 0) / $W}]
        for {set i 1} {$i <= min($count, $::memview::sbcl::maxLocals)} {incr i} {
            dict set locals fp-[expr {$i * $W}] [my StackWord [my Word [expr {$top - $i * $W}]]]
        }
        if {$i <= $count} {
            dict set locals ... "[expr {$count - $i + 1}] more words"
        }
        return $locals
    }

    # A stack also holds raw addresses: of instructions, of other frames, and of bindings.
    method StackWord {word} {
        if {[my IsObject $word]} {
            return [my preview [dict create address $word]]
        }
        set isAddress [expr {[my IsOnStack $word] || [my SpaceOf $word] ne {}}]
        if {[my IsPointer $word] && [my IsOnStack $word] && [my Kind $word] ne "unknown"
                || !$isAddress && ![my IsPointer $word] && [my Kind $word] ne "unknown"} {
            return [my Summary $word]
        }
        set name [if {[lindex [my SpaceOf $word] 0] eq "text"} {my NameInCode $word}]
        expr {$name ne {} ? "<$name>" : [format #x%llX $word]}
    }

    # A thread's other stacks run from its binding stack up to its struct.
    method IsOnStack {address} {
        foreach bounds [my Cached stacks {
            concat {*}[lmap thread [my LispThreads] {
                list [my StackBounds $thread] \
                    [list [my ThreadWord $thread binding-stack-start] [expr {$thread + $W}]]
            }]
        }] {
            if {$address >= [lindex $bounds 0] && $address < [lindex $bounds 1]} {
                return 1
            }
        }
        return 0
    }
}
