# Running SBCL: Debian's, or the release that the variable `sbclPrefix` points to.

proc sbclCommand {args} {
    if {![info exists ::sbclPrefix]} {
        return [list sbcl {*}$args]
    }
    list env SBCL_HOME=$::sbclPrefix/lib/sbcl $::sbclPrefix/bin/sbcl {*}$args
}

# The command that runs a file of tests/fixtures/sbcl. A small heap keeps its cores small.
proc lispFixture {name args} {
    sbclCommand --dynamic-space-size 128MB --script [fixture sbcl/$name.lisp] -- {*}$args
}

proc stockImage {} {
    exec {*}[sbclCommand --noinform --no-sysinit --no-userinit --non-interactive \
        --eval {(princ (sb-ext:native-namestring (truename sb-ext:*core-pathname*)))}]
}

# The summaries of an object's fields, by name.
proc fieldSummaries {space place args} {
    concat {*}[lmap field [dict get [memview::dump $space $place -format dict {*}$args] fields] {
        list [dict get $field name] [dict get $field summary]
    }]
}
