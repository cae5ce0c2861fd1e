# Programs that link libmemview-roots.

# Compiles a program of files that are named from the top of the checkout.
proc rootsProgram {compiler flags args} {
    compile $compiler [file rootname [file tail [lindex $args 0]]] -g -pthread \
        -I$::sourceDir/generic {*}[lmap path $args {file join $::sourceDir $path}] {*}$flags \
        -L$::buildDir -Wl,-rpath,$::buildDir -lmemview-roots
}
