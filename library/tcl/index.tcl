builtin tcl tcl/system ::memview::tcl::System

# A user's dumper may read a tcl::Obj before any report has run.
require tcl/layouts

autoload tcl/literals literals
AddSubcommand ::memview representation ::memview::engine::representationSubcommand
