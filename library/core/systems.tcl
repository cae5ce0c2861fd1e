# The registry of type systems, and their instances in each space.

::memview::core::require core/command

namespace eval ::memview::core {
    variable userSystems {}

    # By space, then by lang.
    variable instances {}

    # How long to wait for a steady moment, in milliseconds.
    variable patience 2000
}

# The most general comes first: C, then the other built-in ones, then users'.
proc ::memview::core::allLangs {} {
    variable builtinSystems
    variable userSystems
    dict keys [dict merge $builtinSystems $userSystems]
}

proc ::memview::core::knownLang {word} {
    if {$word in [allLangs]} {
        return $word
    }
    choose lang $word [allLangs]
}

proc ::memview::core::ClassOf {lang} {
    variable builtinSystems
    variable userSystems
    if {$lang eq {}} {
        return ::memview::TypeSystem
    }
    if {[dict exists $userSystems $lang]} {
        return [dict get $userSystems $lang]
    }
    lassign [dict get $builtinSystems [knownLang $lang]] file class
    require $file
    return $class
}

# The instance for a language. With none, a plain one, which knows only the space.
proc ::memview::core::system {space lang} {
    variable instances
    if {![dict exists $instances $space $lang]} {
        memview::engine::facts $space
        dict set instances $space $lang [[ClassOf $lang] new $space $lang]
    }
    dict get $instances $space $lang
}

# The type systems asked for, or with none asked for, those that the space holds.
proc ::memview::core::systems {space {langs {}}} {
    set systems {}
    foreach lang [allLangs] {
        if {[llength $langs] ? $lang in $langs : [[system $space $lang] present]} {
            lappend systems [system $space $lang]
        }
    }
    return $systems
}

# Lets each do its slow work for a job before the target is stopped.
proc ::memview::core::prepare {systems job} {
    foreach system $systems {
        $system prepare $job
    }
}

# Runs a script in the caller's frame while the space is paused, by `pause` or `pauseAll`, at a
# moment that suits every system. A target that offers none for long is read as it is.
proc ::memview::core::steadily {pause space systems script} {
    variable patience
    set facts [memview::engine::facts $space]
    set canRetry [expr {[dict get $facts live] && ![dict get $facts self]
                        && [memview::engine::epoch $space] eq {}}]
    set deadline [expr {[clock milliseconds] + ($canRetry ? $patience : -1)}]
    while 1 {
        $pause $space {
            if {[clock milliseconds] > $deadline || 0 ni [lmap each $systems {$each steady}]} {
                return [uplevel 1 $script]
            }
        }
        after 1
    }
}

# A new space that holds the target as it is now.
proc ::memview::core::snapshot {space} {
    if {[dict get [memview::engine::facts $space] self]} {
        return [memview::engine::snapshot $space]
    }
    set systems [systems $space]
    prepare $systems snapshot
    steadily memview::pause $space $systems {memview::engine::snapshot $space}
}

# Call it before saying that a space lacks something: its file may have lost it.
proc ::memview::core::refuseDamaged {space} {
    set damage [dict get [memview::engine::facts $space] damage]
    if {$damage ne {}} {
        throw {MEMVIEW FORMAT} $damage
    }
}

proc ::memview::core::forgetSystems {spacePattern langPattern} {
    variable instances
    dict for {space systems} [dict filter $instances key $spacePattern] {
        dict for {lang system} [dict filter $systems key $langPattern] {
            dict unset instances $space $lang
            retire $system
        }
        if {![dict size [dict get $instances $space]]} {
            dict unset instances $space
        }
    }
}

proc ::memview::core::IsTypeSystem {class} {
    if {$class eq "::memview::TypeSystem"} {
        return 1
    }
    expr {1 in [lmap parent [info class superclasses $class] {IsTypeSystem $parent}]}
}

proc ::memview::core::RegisterSystem {lang class options} {
    variable userSystems
    set command [uplevel [dict get $options caller] [list namespace which $class]]
    if {$command eq {} || ![info object isa class $command] || ![IsTypeSystem $command]} {
        throw {MEMVIEW USAGE} "\"$class\" is not a subclass of memview::TypeSystem"
    }
    if {![regexp {^[[:alpha:]][\w+-]*$} $lang]} {
        throw {MEMVIEW USAGE} "bad name \"$lang\" for a type system: use one word, such as lua"
    }
    forgetSystems * $lang
    dict set userSystems $lang $command
    return
}

::memview::core::command typesystem {
    summary "register a type system"
    words {name class}
    run ::memview::core::RegisterSystem
}
