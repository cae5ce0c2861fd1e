# What every test file and benchmark starts with: memview, tcltest and the helpers in support/.
package require tcltest 2.5
package require memview
namespace import tcltest::*

set testsDir [file dirname [file normalize [info script]]]
set sourceDir [file dirname $testsDir]
set buildDir [file dirname [lindex [lsearch -inline -index 1 [info loaded] Memview] 0]]

# Files that a test makes go here. [finish] removes it.
set workDir [file join $buildDir work [file rootname [file tail $argv0]]-[pid]]
file mkdir $workDir

foreach helper [lsort [glob -directory $testsDir support/*.tcl]] {
    source -encoding utf-8 $helper
}
unset helper

proc fixture {name} {
    file join $::testsDir fixtures $name
}

# Ends what a file left running, and removes what it made.
proc cleanUp {} {
    stopAllTargets
    cd $::buildDir
    file delete -force $::workDir
}

# The last line of a test file.
proc finish {} {
    cleanUp
    uplevel 1 tcltest::cleanupTests
}

# The error code, then the message, with which a script fails.
proc failure {script} {
    if {[catch {uplevel 1 $script} message options] != 1} {
        return [list "no error" $message]
    }
    list [dict get $options -errorcode] $message
}

proc errorCodeOf {script} {
    lindex [uplevel 1 [list failure $script]] 0
}

# One key of each row.
proc column {rows key} {
    lmap row $rows {dict get $row $key}
}

proc readFile {path {options {-encoding utf-8}}} {
    set channel [open $path]
    chan configure $channel {*}$options
    set text [read $channel]
    close $channel
    return $text
}

# Writes a file in the work folder, and returns its path.
proc writeFile {name text {options {-encoding utf-8}}} {
    set path [file join $::workDir $name]
    file mkdir [file dirname $path]
    set channel [open $path w]
    chan configure $channel {*}$options
    puts -nonewline $channel $text
    close $channel
    return $path
}

# The number of the line of a file that holds a marker, so that no test counts lines.
proc lineOf {path marker} {
    set index [lsearch -glob [split [readFile $path] \n] *$marker*]
    if {$index < 0} {
        error "no line of $path holds \"$marker\""
    }
    expr {$index + 1}
}
