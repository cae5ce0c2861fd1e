# What can be said of a malloc block that has no type.

namespace eval ::memview::c {
    variable previewBytes 80
    variable previewWords 4
}

# The text that it starts with, or else its first words.
proc ::memview::c::blockSummary {space wordSize reference} {
    variable previewBytes
    variable previewWords
    dict with reference {}
    set bytes [memview::read $space $address bytes [expr {min($block, $previewBytes)}]]

    # A pointer's six bytes may all be printable.
    if {[regexp {^[ -~\t\n]{7,}|^[ -~]{3,5}(?=\0)} $bytes text]} {
        return \"$text\"
    }
    set words [memview::read $space $address word [expr {min($block / $wordSize, $previewWords)}]]
    concat [lmap word $words {format [expr {$word < 0x10000 ? "%lld" : "0x%llx"}] $word}] \
        [if {$block > $previewWords * $wordSize} {list ...}]
}
