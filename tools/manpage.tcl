# Prints the manual page, made from the commands' own definitions so that it cannot go stale.
#
# usage: tclsh manpage.tcl DOC-FOLDER

package require memview
memview::core::require core/command
namespace path memview::core

proc roff {text} {
    string map {\\ \\e - \\-} $text
}

proc printOptions {options} {
    puts .RS
    dict for {option declaration} $options {
        lassign $declaration kind default help
        puts ".TP\n\\fB[roff $option]\\fR \\fI[roff $kind]\\fR\n\\&[roff $help]"
    }
    puts .RE
}

proc printCommand {name} {
    set catalog [memview::engine::catalog]
    if {[dict exists $catalog $name]} {
        set definition [dict merge {options {}} [dict get $catalog $name]]
    } else {
        set definition [dict replace [definition $name] usage [usage $name]]
    }
    puts ".TP\n\\fBmemview::$name\\fR \\fI[roff [dict get $definition usage]]\\fR"
    puts "[roff [string totitle [dict get $definition summary] 0 0]]."
    printOptions [dict get $definition options]
}

puts ".TH memview n \"\" [package present memview] \"Tcl extensions\""
puts {.SH NAME
memview \- see what is really in the memory of Tcl, C and SBCL programs
.SH SYNOPSIS
\fBpackage require memview\fR
.br
\fBmemview\fR \fIcommand pid\fR|\fIfile\fR ?\fIarg\fR ...?    (from the shell)
.SH DESCRIPTION
memview reads values, heaps and stacks in this process, another process or a core file.
A \fIspace\fR is \fBself\fR, or what \fBmemview::open\fR returns.
A \fIplace\fR is an address, a C expression, a qualified Tcl variable or a Lisp symbol.
A command that takes \fB\-format\fR is a report, and returns text for people unless told otherwise.
Every error code starts with \fBMEMVIEW\fR.
.SH COMMANDS}
foreach name [lsort [commandNames]] {
    printCommand $name
}
puts ".SH \"SEE ALSO\"\nThe manual, in [roff [lindex $argv 0]]: start with cookbook.md."
