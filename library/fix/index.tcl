# Elsewhere, memview.tcl makes commands that say what they need.
if {[namespace which ::memview::modules] ne {}} {
    autoload fix/fix fix unfix
}
