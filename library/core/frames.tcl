# Threads, and their frames in all languages.

::memview::core::require core/systems

# The paused space's threads, each by the name that its language gives it if there is one.
proc ::memview::core::threads {space} {
    refuseDamaged $space
    set systems [systems $space]
    lmap thread [[system $space {}] threads] {
        foreach system $systems {
            set name [$system threadName $thread]
            if {$name ne {}} {
                dict set thread name $name
            }
        }
        set thread
    }
}

# The threads that an id or a name stands for.
proc ::memview::core::selectThreads {threads word} {
    foreach key {thread name} {
        set matches [lmap thread $threads {
            if {[dict get $thread $key] ne [string trim $word]} {
                continue
            }
            set thread
        }]
        if {[llength $matches]} {
            return $matches
        }
    }
    throw {MEMVIEW NOTFOUND} "no thread \"$word\": memview::threads lists them"
}

# A thread's row. Each type system in turn adds its frames to those of the ones before it.
proc ::memview::core::captureStack {systems thread} {
    set row [dict merge $thread {frames {} end {} notes {}}]
    foreach system $systems {
        try {
            set row [$system stack $row]
        } trap MEMVIEW message {
            dict lappend row notes "no [$system lang] frames: $message"
        }
    }
    return $row
}

# The rows of what is suspended. With -thread, only of what belongs to one of the threads.
proc ::memview::core::tasks {systems threads options} {
    set ids [lmap thread $threads {dict get $thread thread}]
    lmap task [concat {*}[lmap system $systems {$system tasks}]] {
        set task [dict merge {thread {} name {} frames {} end {} notes {}} $task]
        if {[dict get $options -thread] ne {} && [dict get $task thread] ni $ids} {
            continue
        }
        set task
    }
}

# Adds what needs no stopped target, and numbers the frames.
proc ::memview::core::finishStack {systems row} {
    foreach system $systems {
        set row [$system annotate $row]
    }
    set index -1
    dict set row frames [lmap frame [dict get $row frames] {
        dict merge [list index [incr index] lang {} function {} module {} file {} line {} pc {}] \
            $frame
    }]
}

# The innermost frame with an index or a function's name. If none has that whole name, it may be
# the end of one: what follows a namespace, a package or a class.
proc ::memview::core::selectFrame {row word langs} {
    set key [expr {[string is digit -strict $word] ? "index" : "function"}]
    set partial {}
    foreach frame [dict get $row frames] {
        set name [dict get $frame $key]
        if {[llength $langs] && $key eq "function" && [dict get $frame lang] ni $langs} {
            continue
        }
        if {$name eq $word || $name eq "::$word" || $name eq [string toupper $word]} {
            return $frame
        }
        if {[lindex [split $name ": "] end] in [list $word [string toupper $word]]} {
            lappend partial $frame
        }
    }
    lindex $partial 0
}
