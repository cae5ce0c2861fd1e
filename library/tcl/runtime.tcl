# Whether a space holds Tcl, and where. Every Tcl, however it is linked or stripped, has a table
# of stubs that starts with a magic number.

::memview::core::require tcl/tables

namespace eval ::memview::tcl {
    # In Tcl 8. Tcl 9 adds the size of a word to 0xfca3bacb, which on 32 bits comes to the same.
    variable stubMagic 0xfca3bacf
    variable stubMagic9 0xfca3bad3
}

# The regions in which a stub table could be, the likeliest first. The table holds pointers, so
# in a library it is in the data, or in the relocated constants just before. A program may have
# it among its plain constants too.
proc ::memview::tcl::stubRegions {regions executable} {
    foreach region $regions {
        if {[string match *x [dict get $region permissions]]} {
            set isModule([dict get $region path]) 1
        }
    }
    set likely {}
    set others {}
    foreach region $regions next [lrange $regions 1 end] {
        dict with region {}
        set beforeData [expr {$next ne {} && [dict get $next path] eq $path
                              && [string match rw* [dict get $next permissions]]}]
        set named [string match -nocase *tcl* [lindex [split $path /\\] end]]
        if {![info exists isModule($path)] || [regexp {^(\[|$)} $path]
                || ![string match r* $permissions] || ($permissions eq "r-x" && $offset != 0)} {
            continue
        }
        if {$named || $path eq $executable || $beforeData || $permissions eq "rw-"} {
            lappend [expr {$named ? "likely" : "others"}] $region
        }
    }
    concat $likely $others
}

# Of all stub tables, only Tcl's and Tk's have three more hooked to them.
proc ::memview::tcl::HasCoreHooks {space address magic} {
    try {
        set hooks [pointer $space $address tcl::Stubs hooks]
        foreach table [dict values [memview::read $space $hooks tcl::StubHooks]] {
            if {[dict get [memview::read $space $table tcl::Stubs] magic] != $magic} {
                return 0
            }
        }
        return 1
    } trap {MEMVIEW FAULT} {} {
        return 0
    }
}

# The stub tables in a region that may be Tcl's: `stubs`, `major` (its version) and `region`.
proc ::memview::tcl::runtimesIn {space region} {
    variable stubMagic
    variable stubMagic9
    set runtimes {}
    foreach major {8 9} magic [list $stubMagic $stubMagic9] {
        foreach address [memview::search $space u32 $magic \
                -from [dict get $region start] -to [dict get $region end]] {
            if {[HasCoreHooks $space $address $magic]} {
                lappend runtimes [dict create stubs $address major $major region $region]
            }
        }
    }
    return $runtimes
}

# Those of the first region that has any.
proc ::memview::tcl::findRuntimes {space regions} {
    foreach region $regions {
        set runtimes [runtimesIn $space $region]
        if {[llength $runtimes]} {
            return $runtimes
        }
    }
}
