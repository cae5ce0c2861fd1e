# The type system of C, and of C++ as plain data.

::memview::core::require c/regions c/frames

namespace eval ::memview::c {
    # Modules, native frames and DWARF's types need ELF, which a Windows build does not read.
    variable native [llength [info commands ::memview::modules]]
}

oo::class create ::memview::c::System {
    superclass ::memview::TypeSystem

    method Modules {} {
        if {$::memview::c::native} {
            my remember modules {memview::modules [my space]}
        }
    }

    method present {} {
        expr {[llength [my Modules]] > 0}
    }

    method info {} {
        dict create modules [lmap module [my Modules] {dict get $module path}]
    }

    method label {regions} {
        memview::c::labelRegions $regions [my Modules]
    }

    method stack {row} {
        if {!$::memview::c::native} {
            return $row
        }
        if {[dict get $row pc] eq {}} {
            return [dict replace $row end "the thread's registers are not known"]
        }
        dict merge $row [memview::unwind [my space] [dict get $row registers]]
    }

    method annotate {row} {
        dict set row frames [memview::c::annotate [my space] [dict get $row frames]]
    }

    method whatis {word} {
        set symbol [if {$::memview::c::native} {memview::symbol [my space] $word}]
        if {[dict size $symbol]} {
            dict create kind symbol tag [dict get $symbol kind] \
                summary [memview::c::symbolText $symbol $word]
        }
    }
}

proc ::memview::c::symbolText {symbol address} {
    set offset [expr {$address - [dict get $symbol address]}]
    string cat [dict get $symbol name] [if {$offset > 0} {format +0x%llx $offset}]
}
