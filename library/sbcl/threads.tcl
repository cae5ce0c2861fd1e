# The Lisp's threads: their names and bindings, what they wait for, and whether they have stopped
# at a safe point. A thread is known by the address of the runtime's `struct thread`.

namespace eval ::memview::sbcl {
    # A collection that makes no progress for this many milliseconds has died or been stopped.
    variable stuckTime 200
}

oo::define ::memview::sbcl::Lisp {
    # What the threads were doing when a stop last found them busy, and since when.
    variable Busy BusySince

    method LispThreads {} {
        my Cached threads {
            set threads {}
            set thread [my Runtime all_threads]
            while {$thread ni {{} 0} && ![dict exists $threads $thread]} {
                dict set threads $thread {}
                set thread [my ThreadWord $thread next]
            }
            dict keys $threads
        }
    }

    method ThreadWord {thread slot} {
        my Word [expr {$thread + [my SlotIndex thread $slot] * $W}]
    }

    method StackBounds {thread} {
        list [my ThreadWord $thread control-stack-start] [my ThreadWord $thread control-stack-end]
    }

    # The Lisp thread for a row of `my threads`, or nothing. One that is handling a signal may be
    # on another stack, but its thread pointer is always its pthread_t.
    method LispThread {row} {
        if {![dict exists $row sp] || [dict get $row sp] eq {}} {
            return
        }
        set byPointer [my Cached threadsByPointer {
            concat {*}[lmap thread [my LispThreads] {
                list [my ThreadWord $thread os-thread] $thread
            }]
        }]
        if {[dict exists $row registers fs_base]
                && [dict exists $byPointer [dict get $row registers fs_base]]} {
            return [dict get $byPointer [dict get $row registers fs_base]]
        }
        foreach thread [my LispThreads] {
            lassign [my StackBounds $thread] start end
            if {[dict get $row sp] >= $start && [dict get $row sp] < $end} {
                return $thread
            }
        }
    }

    # The offset in every thread of a symbol's own value, or 0 if it has never been bound.
    method TlsOffset {symbol} {
        if {$symbol == $Nil} {
            return 0
        }
        if {[info exists Offsets(symbol.tls-index)]} {
            return [my Word [expr {$symbol + $Offsets(symbol.tls-index)}]]
        }
        expr {[my Header $symbol] >> 32}
    }

    # A thread's own value of a symbol, or nothing.
    method Binding {thread symbol} {
        set offset [my TlsOffset $symbol]
        if {$thread ne {} && $offset != 0} {
            set word [my Word [expr {$thread + $offset}]]
            set none [my Constant NO-TLS-VALUE-MARKER [my Constant NO-TLS-VALUE-MARKER-WIDETAG 0]]
            if {$word != $none} {
                my Follow $word
            }
        }
    }

    # Its SB-THREAD:THREAD, or nothing if it has none yet.
    method ThreadObject {thread} {
        if {[info exists Offsets(thread.lisp-thread)]} {
            set object [my Field $thread thread.lisp-thread]
        } else {
            set symbol [my SystemSymbol SB-THREAD *CURRENT-THREAD* TableSymbols]
            set object [my Binding $thread $symbol]
        }
        if {$object ne {} && [my HasSlot $object WAITING-FOR]} {
            return $object
        }
    }

    # The name of a thread or a mutex, which need not be a string.
    method NameOf {object} {
        set name [if {$object ne {}} {my Slot $object NAME %NAME}]
        if {$name ni [list {} $Nil]} {
            if {[my IsString $name]} {my String $name 200} else {my Summary $name}
        }
    }

    method threadName {row} {
        try {
            my Sync
            set thread [my LispThread $row]
            if {$thread ne {}} {
                my NameOf [my ThreadObject $thread]
            }
        } trap MEMVIEW {} {}
    }

    # The mutex that a thread is waiting for, or nothing. With a timeout, it is in a cons.
    method AwaitedMutex {thread} {
        set object [my ThreadObject $thread]
        set awaited [if {$object ne {}} {my Slot $object WAITING-FOR} else {set Nil}]
        if {[my IsCons $awaited]} {
            set awaited [my Cdr $awaited]
        }
        if {[my IsInstance $awaited] && [my IsA $awaited SB-THREAD:MUTEX]} {
            return $awaited
        }
    }

    # The row of the thread that holds a mutex. The mutex has its thread object, or the address of
    # its struct, or in the top half of the state, the kernel's id for it.
    method Holder {mutex} {
        set hasOwner [my HasSlot $mutex %OWNER]
        set owner [expr {$hasOwner ? [my Slot $mutex %OWNER] : [my Slot $mutex %STATE] >> 32}]
        foreach row [my threads] {
            set thread [my LispThread $row]
            if {$thread ne {} && ($hasOwner ? $owner in [list $thread [my ThreadObject $thread]]
                                            : $owner == [dict get $row thread])} {
                return $row
            }
        }
    }

    # Whether the thread that it waits for, or the one that that waits for, and so on, is itself.
    method IsDeadlocked {thread} {
        set chain {}
        for {set next $thread} {$next ne {} && $next ni $chain} {} {
            lappend chain $next
            set mutex [my AwaitedMutex $next]
            set next [if {$mutex ne {}} {my LispThread [my Holder $mutex]}]
        }
        expr {$next eq $thread}
    }

    # Adds the keys `mutex`, `holder` and `deadlock` to a row of a stack, and a note that says the
    # same.
    method NoteWaiting {row thread} {
        set mutex [my AwaitedMutex $thread]
        if {$mutex eq {}} {
            return $row
        }
        set name [my NameOf $mutex]
        dict set row mutex [expr {$name ne {} ? $name : [format 0x%llx $mutex]}]
        set note "waits for the mutex \"[dict get $row mutex]\""
        set holder [my Holder $mutex]
        if {[dict size $holder]} {
            dict set row holder [dict get $holder thread]
            append note ", held by thread [dict get $holder thread] \"[my threadName $holder]\""
        }
        if {[my IsDeadlocked $thread]} {
            dict set row deadlock 1
            append note ": a deadlock"
        }
        dict lappend row notes $note
    }

    # An object is half made while its thread is pseudo-atomic. The lowest bit is only a request.
    method IsBusy {} {
        foreach thread [my LispThreads] {
            if {[my ThreadWord $thread pseudo-atomic-bits] > 1} {
                return 1
            }
        }
        return $Collecting
    }

    method steady {} {
        try {
            my Sync primitives
            if {![my IsBusy]} {
                return 1
            }
        } trap MEMVIEW {} {
            return 1
        }
        set state [list [my Runtime bytes_allocated] [lmap row [my threads] {dict get $row pc}]]
        if {![info exists Busy] || $state ne $Busy} {
            set Busy $state
            set BusySince [clock milliseconds]
        }
        expr {[clock milliseconds] - $BusySince > $::memview::sbcl::stuckTime}
    }
}
