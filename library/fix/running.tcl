# Finding the frames that are running old code.

# A return address may be just past the end of its function.
proc ::memview::fix::FrameAddresses {space ids} {
    set addresses {}
    foreach thread [memview::engine::threads $space] {
        if {$ids eq "all" || [dict get $thread thread] in $ids} {
            set frames [dict get [memview::unwind $space [dict get $thread registers]] frames]
            dict set addresses [dict get $thread thread] [lmap frame $frames {
                expr {[dict get $frame pc] - ![dict get $frame detail exact]}
            }]
        }
    }
    return $addresses
}

# Each thread's frames, as addresses. To see this process's other threads takes a snapshot of it.
proc ::memview::fix::Stacks {space ids} {
    if {[dict get [memview::engine::facts $space] self]} {
        set own [memview::pause $space {FrameAddresses $space $ids}]
        if {[dict keys $own] eq $ids} {
            return $own
        }
    }
    memview::engine::pauseAll $space {FrameAddresses $space $ids}
}

# Rows {thread function pc range} for the frames within any of the ranges {label start end ...}, of
# some threads or of `all`.
proc ::memview::fix::FramesWithin {space ranges ids} {
    if {![llength $ranges] || ![llength $ids]} {
        return
    }
    set rows {}
    dict for {thread addresses} [Stacks $space $ids] {
        foreach pc [lsort -unique $addresses] {
            foreach {label start end} $ranges {
                if {$pc > $start && $pc < $end && [set name [FunctionAt $space $pc]] ne {}} {
                    lappend rows [dict create thread $thread function $name pc $pc range $label]
                }
            }
        }
    }
    return $rows
}

proc ::memview::fix::FunctionAt {space pc} {
    set symbol [memview::symbol $space $pc]
    if {$symbol ne {}} {
        SourceName [dict get $symbol name]
    }
}

# The functions, as symbols, that one calls or jumps to.
proc ::memview::fix::Callees {space symbol} {
    set start [dict get $symbol address]
    set size [dict get $symbol size]
    set targets [lmap row [memview::disassemble $space $start $size] {
        expr {[dict exists $row target] ? [dict get $row target] : [continue]}
    }]
    lmap target [lsort -unique $targets] {
        set callee [expr {
            $target < $start || $target >= $start + $size ? [memview::symbol $space $target] : {}
        }]
        expr {$callee eq {} ? [continue] : $callee}
    }
}

proc ::memview::fix::IsLeftBehind {fix symbol} {
    set name [dict get $symbol name]
    set address [dict get $symbol address]
    if {[dict exists $fix jumps $name] && [dict get $fix old functions $name address] == $address} {
        return 0
    }
    set last [expr {$address + [dict get $symbol size] - 1}]
    foreach {start end mustBeIdle} [dict get $fix oldCode] {
        if {$last >= $start && $last < $end} {
            return 1
        }
    }
    return 0
}

# The file's functions whose old code a frame can reach without passing through a jump.
proc ::memview::fix::OldCopies {fix pc} {
    set space [dict get $fix space]
    set names {}
    set reached [list [memview::symbol $space $pc]]
    for {set i 0} {$i < [llength $reached]} {incr i} {
        set symbol [lindex $reached $i]
        lappend names [SourceName [dict get $symbol name]] \
            {*}[memview::engine::inlined $space [dict get $symbol address]]
        if {[dict get $fix level] eq "-O0"} {
            break
        }
        foreach callee [Callees $space $symbol] {
            if {$callee ni $reached && [IsLeftBehind $fix $callee]} {
                lappend reached $callee
            }
        }
    }
    lmap name $names {
        set isOwn [expr {
            $name in [dict get $fix functions]
            || ([dict exists $fix new signatures $name]
                && ![dict get $fix new signatures $name external])
        }]
        expr {$isOwn && $name ne [lindex $names 0] ? $name : [continue]}
    }
}

proc ::memview::fix::WarnOfFrames {fixName function rows} {
    upvar 1 $fixName fix
    set ids [lsort -unique [lmap row $rows {dict get $row thread}]]
    set where [expr {[llength $ids] > 1 ? [plural [llength $ids] thread] : "thread $ids"}]
    Warn fix "$function is running in $where, and finishes in its old code"
    set pcs [lsort -unique [lmap row $rows {dict get $row pc}]]
    set copies [lsort -dictionary -unique [concat {*}[lmap pc $pcs {OldCopies $fix $pc}]]]
    if {[llength $copies]} {
        Warn fix "until $function returns it uses the old [join $copies {, }]: the compiler\
            inlined or specialised [expr {[llength $copies] > 1 ? "them" : "it"}]"
    }
    return
}

# The stop has shown which stacks might hold old code, and only those are unwound.
proc ::memview::fix::NoteRunning {fix} {
    set ranges {}
    foreach {start end mustBeIdle} [dict get $fix oldCode] {
        lappend ranges old $start $end
    }
    set running {}
    set frames {}
    try {
        foreach row [FramesWithin [dict get $fix space] $ranges [dict get $fix busy]] {
            dict set running [dict filter $row key thread function] {}
            dict lappend frames [dict get $row function] $row
        }
        dict for {function rows} $frames {
            WarnOfFrames fix $function $rows
        }
    } trap MEMVIEW message {
        Warn fix "frames may still be running old code, but they cannot be read: $message"
    }
    dict set fix running [dict keys $running]
}
