# An outline is what one version of a file defines:
#
#   functions    Name to {address size}, of each that has code of its own. A fix adds the `site` of
#                its jump; and to one that it made, `global` and `conventional` if they apply.
#   signatures   Name to {type external}, of those too that were always inlined.
#   variables    Name, or FUNCTION::NAME, to {type constant external threadlocal form pieces}.
#                A piece is {address size}. There is none if the optimiser dropped the variable;
#                if it split or shrank it, `form` says how.
#   declared     Name to type, of the variables that other files define.
#   layouts      {FUNCTION TYPE} to {size members}; FUNCTION is empty at the top level.
#   enums        Likewise, to each name's value.
#
# Types are spelled without typedefs or qualifiers, so that equal strings mean equal types.

# clang may leave the function of a static unnamed, but its symbol is FUNCTION.NAME.
proc ::memview::fix::VariableName {row} {
    if {![dict get $row local]} {
        return [dict get $row name]
    }
    set function [dict get $row function]
    if {$function eq {}} {
        set function [SourceName [dict get $row symbol]]
    }
    return ${function}::[dict get $row name]
}

# Statics of one name in one function can be told apart only by their order.
proc ::memview::fix::NameVariables {rows} {
    set groups {}
    set lines [lmap row $rows {list [dict get $row line] $row}]
    foreach line [lsort -integer -index 0 $lines] {
        dict lappend groups [VariableName [lindex $line 1]] [lindex $line 1]
    }
    set variables {}
    dict for {name group} $groups {
        set stored {}
        foreach row $group {
            if {[llength [dict get $row pieces]]} {
                dict set stored [dict get $row pieces] $row
            }
        }
        set group [expr {[dict size $stored] ? [dict values $stored] : [lrange $group 0 0]}]
        set ordinal 0
        foreach row $group {
            set row [dict remove $row name local function line symbol]
            dict set row namesakes [llength $group]
            dict set variables [expr {[incr ordinal] > 1 ? "$name#$ordinal" : $name}] $row
        }
    }
    return $variables
}

proc ::memview::fix::Outline {raw} {
    dict replace $raw variables [NameVariables [dict get $raw variables]]
}

# Adds the unit as it now runs: as it was built, and then as its latest fix left it.
proc ::memview::fix::RecallUnit {fix} {
    set space [dict get $fix space]
    set unit [dict get $fix unit]
    set built [Outline [memview::engine::outline $space {*}[UnitKey $unit]]]
    set latest [LatestFix $space [UnitKey $unit]]
    set changes [expr {$latest eq {} ? {} : [dict get $latest changes]}]
    set old $built
    dict for {key entries} $changes {
        dict set old $key [dict merge [dict get $built $key] $entries]
    }
    dict set fix built $built
    dict set fix old $old
    dict set fix latest $latest
}

proc ::memview::fix::UnitKey {unit} {
    list [dict get $unit start] [dict get $unit offset]
}

# What a later fix must know, beyond the debug information of the unit as it was built.
proc ::memview::fix::Changes {built outline} {
    set changes {}
    foreach key {functions signatures variables layouts enums} {
        set original [dict get $built $key]
        dict set changes $key [dict filter [dict get $outline $key] script {name entry} {
            expr {![dict exists $original $name] || [dict get $original $name] ne $entry}
        }]
    }
    return $changes
}
