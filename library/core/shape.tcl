# A shape says what the parts of a result are, which a Tcl value does not. It is one of:
#
#   text, boolean, address                   An empty one that is not text is unknown.
#   number, bytes, id                        Text groups the digits of one, and scales the next.
#   {list SHAPE}
#   {map SHAPE}                              A dict with any keys.
#   {dict {KEY SHAPE ...}}                   A key that is not listed is text.
#   a name given to [shape]                  So that a shape can contain itself.

namespace eval ::memview::core {
    variable shapes {}
}

proc ::memview::core::shape {name definition} {
    variable shapes
    dict set shapes $name $definition
}

proc ::memview::core::expandShape {shape} {
    variable shapes
    expr {[dict exists $shapes $shape] ? [dict get $shapes $shape] : $shape}
}

proc ::memview::core::keyShape {shape key} {
    set keys [lindex [expandShape $shape] 1]
    expr {[dict exists $keys $key] ? [dict get $keys $key] : "text"}
}
