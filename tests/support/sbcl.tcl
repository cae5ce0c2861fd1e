# Running SBCL: Debian's, or the release that is installed in the folder MEMVIEW_SBCL.

proc sbclCommand {args} {
    if {![info exists ::env(MEMVIEW_SBCL)]} {
        return [list sbcl {*}$args]
    }
    list env SBCL_HOME=$::env(MEMVIEW_SBCL)/lib/sbcl $::env(MEMVIEW_SBCL)/bin/sbcl {*}$args
}

# The command that runs a file of tests/fixtures/sbcl. A small heap keeps its cores small.
proc lispFixture {name args} {
    sbclCommand --dynamic-space-size 128MB --script [fixture sbcl/$name.lisp] -- {*}$args
}

# What a fresh Lisp prints for a form.
proc lispValue {form} {
    exec {*}[sbclCommand --noinform --no-sysinit --no-userinit --non-interactive \
        --eval "(princ $form)"]
}

proc stockImage {} {
    lispValue {(sb-ext:native-namestring (truename sb-ext:*core-pathname*))}
}

# The summaries of an object's fields, by name.
proc fieldSummaries {space place args} {
    concat {*}[lmap field [dict get [memview::dump $space $place -format dict {*}$args] fields] {
        list [dict get $field name] [dict get $field summary]
    }]
}

# Dumps one object of each type in a Lisp's heap, and returns what went wrong.
proc lispDumpProblems {space} {
    lmap row [memview::heap census $space -lang sbcl -format dict] {
        if {![catch {memview::dump $space [dict get $row sample] -limit 6} text]
                && ![regexp {#<(damaged|unreadable|unknown)|unknown header|\(0x\w+ is not} $text]} {
            continue
        }
        list [dict get $row type] $text
    }
}
