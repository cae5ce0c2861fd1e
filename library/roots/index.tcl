# Elsewhere, memview.tcl makes a command that says what it needs.
if {[namespace which ::memview::modules] ne {}} {
    autoload roots/roots roots
}
