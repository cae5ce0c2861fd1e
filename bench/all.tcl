# Runs the benchmarks whose names match the arguments, or all, each in a process of its own.
set failed 0
set dir [file dirname [file normalize [info script]]]
foreach pattern [expr {$argc ? $argv : "*"}] {
    foreach file [lsort [glob -directory $dir $pattern.bench]] {
        puts [file rootname [file tail $file]]
        incr failed [catch {exec [info nameofexecutable] $file >@ stdout 2>@ stderr}]
    }
}
exit [expr {$failed > 0}]
