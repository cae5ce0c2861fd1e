# The disassembly of a code object, with what it calls and uses named.

namespace eval ::memview::sbcl {
    # The processor for each of the Lisp's features that names one.
    variable processors {X86-64 x86_64 X86 i386 ARM64 aarch64}

    # After one of these come bytes that describe an error, and are no instructions.
    variable traps {int3 ud2 brk}

    # The most bytes that are listed of one object.
    variable maxListing 65536
}

oo::define ::memview::sbcl::Lisp {
    method Features {} {
        if {![info exists Learnt(features)]} {
            set features [my Field [my SystemSymbol COMMON-LISP *FEATURES*] symbol.value]
            set Learnt(features) [lmap feature [my List $features] {
                if {[my IsSymbol $feature]} {my SymbolName $feature}
            }]
        }
        return $Learnt(features)
    }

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

    # Decoding resumes after a trap at the next place that something branches to.
    method ListRange {code address end} {
        set lines {}
        set targets {}
        while {$address < $end && ![my IsPadding $address $end]} {
            set size [expr {min($end - $address, 256)}]
            set rows [memview::disassemble $Target $address $size [my Processor]]
            set whole [expr {$address + $size - ($address + $size < $end ? 16 : 0)}]
            if {![llength $rows]} {
                break
            }
            foreach row $rows {
                lappend lines [my ListingLine $code $row]
                lappend targets {*}[dict values [dict filter $row key target]]
                incr address [dict get $row size]
                if {[dict get $row mnemonic] in $::memview::sbcl::traps} {
                    set address [my AfterTrap $code $address $end $targets]
                    break
                }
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

    # Code that is reached only through a table, or by a call from another function, is no target.
    # The start of a function in the map, or the next trap, then serves instead.
    method AfterTrap {code address end targets} {
        if {[my Processor] eq "aarch64"} {
            return $address
        }
        set base [my Instructions $code]
        foreach row [if {![llength [my Routines $code]]} {my FunctionMap $code}] {
            lappend targets [expr {$base + [lindex $row 1]}] [expr {$base + [lindex $row 2]}]
        }
        tcl::mathfunc::min $end {*}[lmap target $targets {
            expr {$target > $address ? $target : $end}
        }]
    }

    method ListingLine {code row} {
        set text [format "  0x%llx  %-7s %s" \
            {*}[lmap key {address mnemonic operands} {dict get $row $key}]]
        try {
            set remark [my Remark $code $row]
        } trap MEMVIEW {} {
            set remark {}
        }
        expr {$remark eq {} ? [string trimright $text] : [format "%-58s ; %s" $text $remark]}
    }

    method Remark {code row} {
        if {[dict get $row mnemonic] in $::memview::sbcl::traps} {
            return "trap"
        }
        if {[dict exists $row target]} {
            set target [dict get $row target]
            set isLocal [expr {$target >= [my Base $code] && $target < [my InstructionsEnd $code]}]
            return [if {!$isLocal || [dict get $row mnemonic] in {call bl}} {my CalleeName $target}]
        }
        set row [dict merge [my TableCell $row] $row]
        if {[dict exists $row memory]} {
            return [my MemoryName $code $row]
        }
        if {[regexp {(?:^|, )(0x[[:xdigit:]]{6,})$} [dict get $row operands] -> immediate]} {
            set word [expr {$immediate}]
            if {[my IsObject $word]} {my Summary $word} else {my CalleeName $word}
        }
    }

    # The key `memory` for an operand that counts from a register whose value is known. A call
    # loads rax with the table of functions, and a NIL that can move is kept in r12.
    method TableCell {row} {
        if {![regexp {\[(rax|r12) ([-+]) (\w+)\]} [dict get $row operands] -> base sign offset]
                || ![string is entier $offset]} {
            return
        }
        if {$base eq "r12"} {
            set start [if {[lindex [my SpaceOf $Nil] 0] eq "static-top"} {set Nil}]
        } else {
            set isCall [expr {[dict get $row mnemonic] in {call jmp} && $sign eq "+"}]
            set start [if {$isCall} {my Runtime linkage_space}]
        }
        if {$start ne {}} {
            list memory [tcl::mathop::$sign $start $offset]
        }
    }

    # What an instruction's memory operand is: a constant, a symbol's slot, or a cell of a table
    # of functions.
    method MemoryName {code row} {
        set address [dict get $row memory]
        if {[dict get $row mnemonic] eq "lea"} {
            return [if {[my IsObject $address]} {my Summary $address}]
        }
        set word [my Word $address]
        if {$address >= [my Base $code] && $address < [my Instructions $code]} {
            return [my Summary $word]
        }
        set symbol [expr {$address - $Offsets(symbol.value)}]
        if {[my IsObject $symbol] && [my IsSymbol $symbol]} {
            return [my Summary $symbol]
        }
        my CalleeName $word
    }

    method CalleeName {address} {
        my Cached callee.$address {my FindCallee $address}
    }

    # A call goes to a function's instructions, or to a jump within an fdefn.
    method FindCallee {address} {
        foreach words {0 2} {
            set fdefn [expr {[my Base $address] - $words * $W + $OtherTag}]
            if {[my IsObject $fdefn] && [my Kind $fdefn] eq "fdefn"} {
                return [my line [my PrintName [my Field $fdefn fdefn.name]]]
            }
        }
        if {[my IsEntering $address]} {
            set function [expr {$address - $Offsets(simple-fun.insts)}]
            return [my line [my PrintName [my FunctionName $function]]]
        }
        set name [my NameInCode $address]
        if {$name eq {} && ![my IsImage]} {
            set symbol [memview::symbol $Target $address]
            return [if {[dict size $symbol]} {dict get $symbol name}]
        }
        return $name
    }
}
