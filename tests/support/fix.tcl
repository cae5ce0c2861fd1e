# A subject is a C file that runs here or in another process, and that a test edits and fixes.
# There is one at a time, in the array `subject`: its space, pid, folder, file and module.

# The flags of an optimised build that can be fixed.
proc padded {} {
    list -O2 -fpatchable-function-entry=5
}

# Builds C source in a folder of its own, and runs it. `where` is self or pid for a library, or else
# program. `flags` may name other files of the module.
proc startSubject {where source {compiler gcc} {flags {}} {name subject.c}} {
    global subject
    array unset subject
    set subject(file) [writeFile subject[incr ::subjectsMade]/$name $source]
    set subject(folder) [file dirname $subject(file)]
    set subject(module) $subject(folder)/[expr {$where eq "program" ? "program" : "lib.so"}]
    set kind [expr {
        $where eq "program" ? [list -rdynamic [objectOf fix/host.c]] : {-shared -fPIC}
    }]
    exec $compiler -g -pthread {*}$kind -o $subject(module) $subject(file) {*}$flags 2>@1
    runSubject $where
}

proc runSubject {where} {
    global subject
    if {$where eq "self"} {
        load [compile gcc call.so [fixture fix/call.c] {*}[extensionFlags]] Call
        array set subject [list space self pid [pid]]
        ask nothing
        return
    }
    set host [expr {$where eq "program" ? {} : [list [compileFixture fix/host.c]]}]
    set subject(pid) [startTarget {*}$host $subject(module)]
    set subject(space) [memview::open pid $subject(pid)]
}

proc objectOf {source} {
    compile gcc [file rootname [file tail $source]].o -g -c -fPIC [fixture $source]
}

proc stopSubject {} {
    global subject
    if {$subject(space) ne "self"} {
        memview::close $subject(space)
        stopTarget $subject(pid)
    }
}

# Calls one of the subject's functions.
proc ask {function {number 0}} {
    global subject
    if {$subject(space) eq "self"} {
        return [::callLibrary $subject(module) $function $number]
    }
    tellTarget $subject(pid) "$function $number"
    awaitReady $subject(pid)
}

proc askText {function {number 0}} {
    memview::read $::subject(space) [ask $function $number] string
}

# Replaces each old text of a file, which must be there, by the new one.
proc editFile {path args} {
    set source [readFile $path]
    foreach {old new} $args {
        if {[string first $old $source] < 0} {
            error "$path does not hold \"$old\""
        }
        set source [string map [list $old $new] $source]
    }
    writeFile $path $source
}

proc fixSubject {args} {
    memview::fix $::subject(space) $::subject(file) -format dict {*}$args
}

# Edits the subject, fixes it, and returns the report.
proc edit {args} {
    editFile $::subject(file) {*}$args
    fixSubject
}
