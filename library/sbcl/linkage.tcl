# The linkage table, through whose cells some releases call global functions.

oo::define ::memview::sbcl::Lisp {
    # The names of the cells, symbols or fdefns, in a vector of equal vectors; or nothing.
    method LinkageNames {} {
        my Cached linkageNames {
            set symbol [my VmSymbol *LINKAGE-NAME-MAP*]
            if {$symbol ne {}} {my Field $symbol symbol.value}
        }
    }

    # The function whose cell is so many bytes into the table, or nothing.
    method LinkageName {offset} {
        set names [my LinkageNames]
        if {$names eq {} || $offset < 0 || $offset % $W} {
            return
        }
        set length [expr {max([my VectorLength [my Element $names 0]], 1)}]
        set name $names
        foreach index [list [expr {$offset / $W / $length}] [expr {$offset / $W % $length}]] {
            if {[my Kind $name] ne "simple-vector" || $index >= [my VectorLength $name]} {
                return
            }
            set name [my Element $name $index]
        }
        switch [my Kind $name] {
            symbol {my Summary $name}
            fdefn {my FdefnName $name}
        }
    }

    # The table's address, or nothing.
    method LinkageTable {} {
        my Cached linkageTable {
            if {[my LinkageNames] ne {}} {
                if {[my IsImage]} {my InferLinkageTable} else {my Runtime linkage_space}
            }
        }
    }

    # An image does not say where the table will be. It lies below text space, on one side or the
    # other of the table that leads to C: the side that gives a name to every call in PRINT.
    method InferLinkageTable {} {
        set text [lindex [lsearch -inline -index 0 [my Spaces] text] 1]
        set print [my FunctionOf [my SystemSymbol COMMON-LISP PRINT TableSymbols]]
        if {$text eq {} || $print eq {}} {
            return
        }
        set cells [my CalledCells [my SimpleFunOf $print]]
        set upper [expr {$text - ($W << [my Constant N-LINKAGE-INDEX-BITS])}]
        set lower [expr {$upper - [my Constant ALIEN-LINKAGE-SPACE-SIZE]}]
        set tables [lmap table [list $upper $lower] {
            if {{} in [lmap cell $cells {my LinkageName [expr {$cell - $table}]}]} {
                continue
            }
            set table
        }]
        if {[llength $tables] == 1} {
            lindex $tables 0
        }
    }

    # The addresses through which a function calls, up to its first trap.
    method CalledCells {function} {
        set start [expr {$function + $Offsets(simple-fun.insts)}]
        set size [expr {min([my InstructionsEnd [my CodeOf $function]] - $start, 4096)}]
        set cells {}
        foreach row [memview::disassemble $Target $start [expr {max($size, 0)}] [my Processor]] {
            if {[dict get $row mnemonic] eq "int3"} {
                break
            }
            if {[dict get $row mnemonic] eq "call" && [dict exists $row memory]} {
                lappend cells [dict get $row memory]
            }
        }
        return $cells
    }
}
