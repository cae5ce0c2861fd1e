# Runs each test file in a process of its own. Arguments are tcltest's options.
package require tcltest 2.5

tcltest::configure -testdir [file dirname [file normalize [info script]]] {*}$argv
exit [tcltest::runAllTests]
