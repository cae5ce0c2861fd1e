builtin c c/system ::memview::c::System
