# Giving native frames their names.

proc ::memview::c::annotate {space frames} {
    lmap frame $frames {
        if {[dict get $frame lang] eq "c" && [dict get $frame module] ne {}} {
            set address [expr {[dict get $frame pc] - ![dict get $frame detail exact]}]
            set symbol [memview::symbol $space $address]
            if {[dict size $symbol]} {
                dict set frame function [dict get $symbol name]
            }
        }
        set frame
    }
}
