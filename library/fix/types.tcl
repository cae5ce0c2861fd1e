# The program's data stays where it is, so its types must not change.

proc ::memview::fix::MemberChange {old new} {
    foreach before [dict get $old members] after [dict get $new members] {
        if {$before eq $after} {
            continue
        }
        if {$before eq {} || $after eq {}} {
            set change [expr {$before eq {} ? "new" : "gone"}]
            return "member [lindex [concat $before $after] 0] is $change"
        }
        return "[DescribeMember {*}$before] is now [DescribeMember {*}$after]"
    }
    return "its size was [dict get $old size] and is now [dict get $new size]"
}

proc ::memview::fix::DescribeMember {name type offset} {
    return "\"$type $name\" at offset $offset"
}

proc ::memview::fix::CheckLayouts {old new} {
    dict for {key layout} [dict get $new layouts] {
        if {[dict exists $old layouts $key] && [dict get $old layouts $key] ne $layout} {
            Refuse "the layout of [lindex $key 1] has changed, and the program may hold some:\
                [MemberChange [dict get $old layouts $key] $layout]; undo that, or restart"
        }
    }
}

# Whether values of a type may be stored already, or be passed by another file.
proc ::memview::fix::IsInUse {old type} {
    set types [dict values [dict get $old declared]]
    dict for {key layout} [dict get $old layouts] {
        lappend types {*}[lmap member [dict get $layout members] {lindex $member 1}]
    }
    dict for {name variable} [dict get $old variables] {
        if {[llength [dict get $variable pieces]] && ![dict get $variable constant]} {
            lappend types [dict get $variable type]
        }
    }
    dict for {name signature} [dict get $old signatures] {
        if {[dict get $signature external]} {
            lappend types [dict get $signature type]
        }
    }
    regexp "[regsub -all {\W} $type {\\&}](?!\\w)" [join $types \n]
}

# An enum that only names constants may change as they may, and any enum may grow.
proc ::memview::fix::CheckEnums {old new} {
    dict for {key values} [dict get $new enums] {
        if {![dict exists $old enums $key] || [dict get $old enums $key] eq $values} {
            continue
        }
        dict for {name before} [dict get $old enums $key] {
            if {[dict exists $values $name] && [dict get $values $name] ne $before
                    && [IsInUse $old [lindex $key 1]]} {
                Refuse "$name of [lindex $key 1] was $before and is now [dict get $values $name],\
                    and the program may hold the old number: give it that number again"
            }
        }
    }
}

proc ::memview::fix::RefuseType {name before after} {
    Refuse "the type of $name was \"$before\" and is now \"$after\": undo that, or rename it to\
        start a new variable"
}

proc ::memview::fix::CheckTypes {fix} {
    set old [dict get $fix old]
    set new [dict get $fix new]
    CheckLayouts $old $new
    CheckEnums $old $new
    dict for {name type} [dict get $new declared] {
        if {[dict exists $old declared $name] && [dict get $old declared $name] ne $type
                && ![dict exists $new variables $name]} {
            RefuseType $name [dict get $old declared $name] $type
        }
    }
}
