# The disassembly of a code object. remarks.tcl names what its instructions call and use.

namespace eval ::memview::sbcl {
    # The processor for each of the Lisp's features that names one.
    variable processors {X86-64 x86_64 X86 i386 ARM64 aarch64}

    # The most bytes that are listed of one object.
    variable maxListing 65536
}

oo::define ::memview::sbcl::Lisp {
    method Processor {} {
        dict for {feature processor} $::memview::sbcl::processors {
            if {$feature in [my Features]} {
                return $processor
            }
        }
    }

    # Lines for some of a code object's functions, or if it has none, for its assembler routines.
    method Listing {code functions} {
        if {![dict get [my facts] native] || [my Processor] eq {}} {
            return [list "(no disassembler for this platform)"]
        }
        set lines {}
        set room $::memview::sbcl::maxListing
        foreach piece [my Pieces $code $functions] {
            lassign $piece name start end
            set size [expr {min($end - $start, $room)}]
            lappend lines [my PrintName $name]: \
                {*}[my ListRange $code $start [expr {$start + $size}]]
            if {[incr room [expr {$start - $end}]] < 0} {
                return [lappend lines "(the rest is left out: memview::disassemble shows it)"]
            }
        }
        return $lines
    }

    # Rows {name start end}. Each piece runs up to the next.
    method Pieces {code functions} {
        set pieces [lmap function $functions {
            list [my FunctionName $function] [expr {$function + $Offsets(simple-fun.insts)}]
        }]
        set bounds [lmap function [my EntryPoints $code] {my Base $function}]
        foreach routine [my Routines $code] {
            lappend bounds [expr {[my Instructions $code] + [lindex $routine 1]}]
            lappend pieces [list [lindex $routine 0] [lindex $bounds end]]
        }
        set bounds [lsort -integer [lappend bounds [my InstructionsEnd $code]]]
        lmap piece $pieces {
            set next [lindex $bounds [lsearch -bisect -integer $bounds [lindex $piece 1]]+1]
            lappend piece [expr {$next eq {} ? [lindex $piece 1] : $next}]
        }
    }

    # Decodes a few instructions at a time, since it has to start again after each trap.
    method ListRange {code address end} {
        set lines {}
        while {$address < $end && ![my IsPadding $address $end]} {
            set size [expr {min($end - $address, 128)}]
            set rows [memview::disassemble $Target $address $size [my Processor]]
            set whole [expr {$address + $size - ($address + $size < $end ? 16 : 0)}]
            if {![llength $rows]} {
                break
            }
            foreach row $rows {
                incr address [dict get $row size]
                if {[dict get $row mnemonic] eq "int3"} {
                    lassign [my Trap $address $end] name address
                    lappend lines [my ListingLine $row $name]
                    break
                }
                lappend lines [my ListingLine $row [my Remark $code $row]]
                if {$address >= $whole || [my IsPadding $address $end]} {
                    break
                }
            }
        }
        return $lines
    }

    method IsPadding {address end} {
        set size [expr {$end - $address}]
        expr {$size < 32 && [string trim [memview::read $Target $address bytes $size] \0] eq {}}
    }

    method ListingLine {row remark} {
        set text [format "  0x%llx  %-7s %s" \
            [dict get $row address] [dict get $row mnemonic] [dict get $row operands]]
        expr {$remark eq {} ? [string trimright $text] : [format "%-58s ; %s" $text $remark]}
    }

    # An x86 trap's name and the address of the next instruction, from the bytes that follow it:
    # its kind, and for an error, where each argument is. The kinds from ERROR-TRAP up are one error
    # each; an error that can be continued has its number in the next byte.
    method Trap {address end} {
        try {
            set bytes [memview::read $Target $address u8 [expr {min($end - $address, 64)}]]
            set index 0
            set kind [memview::sbcl::TakeByte $bytes index]
            if {$kind >= [my Constant ERROR-TRAP]} {
                set trap [my InternalError [expr {$kind - [my Constant ERROR-TRAP]}]]
            } elseif {$kind == [my Constant CERROR-TRAP]} {
                set trap [my InternalError [memview::sbcl::TakeByte $bytes index]]
            } else {
                set trap [list [my TrapName $kind] 0]
            }
            for {lassign $trap name count} {$count > 0} {incr count -1} {
                memview::sbcl::TakeVarint $bytes index
            }
            list $name [expr {$address + $index}]
        } trap MEMVIEW {} {
            list "a trap of unknown length, so the rest is left out" $end
        }
    }

    method TrapName {kind} {
        set names [my Cached traps {
            set externals [my TableIndex [my Slot $Learnt(vm) EXTERNAL-SYMBOLS] TableSymbols]
            concat {*}[lmap name [dict keys $externals *-TRAP] {list [my Constant $name {}] $name}]
        }]
        if {![dict exists $names $kind]} {
            my Refuse "trap $kind"
        }
        dict get $names $kind
    }

    # An error's name and how many arguments it has. The Lisp lists (description name . count).
    method InternalError {number} {
        my Cached error.$number {
            set errors [my SystemValue SB-C +BACKEND-INTERNAL-ERRORS+]
            if {$number >= [my VectorLength $errors]} {
                my Refuse "error $number"
            }
            set rest [my Cdr [my Element $errors $number]]
            list [my line [my SymbolName [my Car $rest]]] [my Fixnum [my Cdr $rest]]
        }
    }
}
