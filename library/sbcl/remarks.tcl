# What an instruction calls or uses, by name. An instruction is a row of memview::disassemble.

oo::define ::memview::sbcl::Lisp {
    method Remark {code row} {
        try {
            if {[dict get $row mnemonic] in {ud2 brk}} {
                return trap
            } elseif {[dict exists $row target]} {
                my TargetName $code $row
            } elseif {[dict exists $row memory]} {
                my MemoryName $code $row [dict get $row memory]
            } elseif {[string match *0x* [dict get $row operands]]} {
                my OperandName $code $row
            }
        } trap MEMVIEW {} {}
    }

    method IsWithin {code address} {
        expr {$address >= [my Base $code] && $address < [my InstructionsEnd $code]}
    }

    # A jump within the code needs no name.
    method TargetName {code row} {
        set target [dict get $row target]
        if {[dict get $row mnemonic] in {call bl} || ![my IsWithin $code $target]} {
            my CalleeName $target
        }
    }

    # A constant, or memory that counts from a register whose value is known: a call loads rax
    # with the linkage table, and a NIL that can move is kept in r12.
    method OperandName {code row} {
        set operands [dict get $row operands]
        if {[regexp {\[(rax|r12) ([-+]) (0x[[:xdigit:]]+)\]} $operands -> base sign offset]} {
            if {$base eq "r12" && [lindex [my SpaceOf $Nil] 0] eq "static-top"} {
                my MemoryName $code $row [tcl::mathop::$sign $Nil $offset]
            } elseif {$base eq "rax" && [dict get $row mnemonic] in {call jmp}} {
                my LinkageName [expr {"$sign$offset"}]
            }
        } elseif {[regexp {(?:^|, )(0x[[:xdigit:]]{6,})$} $operands -> immediate]} {
            my AddressName $code [expr {$immediate}]
        }
    }

    # A constant of the code, a cell of a table of functions, or a symbol's value.
    method MemoryName {code row address} {
        if {[dict get $row mnemonic] eq "lea"} {
            return [my AddressName $code $address]
        }
        if {[my IsWithin $code $address]} {
            set isBoxed [expr {$address < [my Instructions $code]}]
            return [if {$isBoxed} {my Summary [my Word $address]}]
        }
        set table [my LinkageTable]
        set name [if {$table ne {}} {my LinkageName [expr {$address - $table}]}]
        if {$name ne {}} {
            return $name
        }
        set symbol [expr {$address - $Offsets(symbol.value)}]
        if {[my IsObject $symbol] && [my IsSymbol $symbol]} {
            return [my Summary $symbol]
        }
        my CalleeName [my Word $address]
    }

    # Instructions can look like any object, so an address among them is named as a place in code.
    method AddressName {code address} {
        if {[my IsWithin $code $address] || [lindex [my SpaceOf $address] 0] eq "text"} {
            return [if {[my IsEntryPoint $address]} {
                my Summary $address
            } else {
                my CalleeName $address
            }]
        }
        if {[my IsObject $address]} {my Summary $address} else {my CalleeName $address}
    }

    method CalleeName {address} {
        my Cached callee.$address {my FindCallee $address}
    }

    # A call goes to Lisp instructions, to a jump within an fdefn or a generic function, or to C.
    method FindCallee {address} {
        set function [expr {$address - $Offsets(simple-fun.insts)}]
        if {[my IsEntryPoint $function]} {
            return [my line [my PrintName [my FunctionName $function]]]
        }
        set name [my NameInCode $address]
        if {$name ne {}} {
            return $name
        }
        foreach words {0 2 4} {
            set object [my TagHeaderAt [expr {[my Base $address] - $words * $W}]]
            switch [if {$object ne {} && [my IsObject $object]} {my Kind $object}] {
                fdefn {return [my FdefnName $object]}
                funcallable-instance {return [my Summary $object]}
            }
        }
        if {![my IsImage] && [my SpaceOf $address] eq {}} {
            my ForeignName $address
        }
    }

    # Lisp calls C through a table of jumps.
    method ForeignName {address} {
        set symbol [memview::symbol $Target $address]
        if {![dict size $symbol]} {
            set jump [lindex [memview::disassemble $Target $address 8 [my Processor]] 0]
            if {[dict exists $jump memory] && [dict get $jump mnemonic] eq "jmp"} {
                set symbol [memview::symbol $Target [my Word [dict get $jump memory]]]
            }
        }
        if {[dict size $symbol]} {
            dict get $symbol name
        }
    }

    method FdefnName {fdefn} {
        my line [my PrintName [my Field $fdefn fdefn.name]]
    }
}
