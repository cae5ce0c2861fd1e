# The roots of the heap graph: variables, global functions that are closures, threads and static
# space.

oo::define ::memview::sbcl::Lisp {
    method heapEdges {} {
        my Sync
        foreach global [my Globals] {
            lassign $global kind name cells
            my AddRoot $kind $name {*}[lmap cell $cells {my Follow [my Word $cell]}]
        }
        my AddBindings
        foreach row [my threads] {
            set thread [my LispThread $row]
            if {$thread ne {}} {
                my AddThreadRoots [my StackType] $thread $row
            }
        }
        foreach space [lsearch -all -inline -index 0 [my Spaces] static*] {
            lassign $space - start end
            memview::graph $Target root [my StackType] "static space" $start [expr {$end - $start}]
        }
    }

    # The type of the roots whose words may or may not be objects.
    method StackType {} {
        memview::graph $Target type sbcl stack fleeting
    }

    method AddRoot {kind name args} {
        set root [memview::graph $Target root [memview::graph $Target type sbcl $kind] $name]
        foreach object $args {
            memview::graph $Target edge $root $object
        }
    }

    method PackageSymbols {packages} {
        set tables [concat {*}[lmap package $packages {my OwnTables $package}]]
        lsort -integer -unique [concat {*}[lmap table $tables {my TableSymbols $table}]]
    }

    # The symbols that have a value in the heap, and those that threads have bound.
    method Specials {} {
        my Cached specials {
            lassign [list [my SlotIndex symbol value] {} {}] index valued bound
            set hasSlot [info exists Offsets(symbol.tls-index)]
            foreach symbol [my PackageSymbols [my Packages]] {
                set words [memview::read $Target [expr {$symbol - $OtherTag}] word 3]
                set value [lindex $words $index]
                if {($value & $InstanceTag) == $InstanceTag
                        && $value != $Nil && $value != $symbol} {
                    lappend valued $symbol
                }
                if {$hasSlot ? [my TlsOffset $symbol] : [lindex $words 0] >> 32} {
                    lappend bound $symbol
                }
            }
            dict create valued $valued bound $bound
        }
    }

    # Rows {kind name cells}. The cells are the addresses of the words that the root stands for.
    method Globals {} {
        my Cached globals {
            concat [my Closures] [lmap symbol [dict get [my Specials] valued] {
                list variable [my SymbolForm $symbol] [expr {$symbol + $Offsets(symbol.value)}]
            }]
        }
    }

    method RootedCells {} {
        concat {*}[lmap global [my Globals] {lindex $global 2}]
    }

    # None of the Lisp's own functions holds a user's data. An fdefn may reach a closure twice: the
    # second time through a trampoline.
    method Closures {} {
        lmap symbol [my PackageSymbols [my ProgramPackages]] {
            set function [my FunctionOf $symbol]
            if {$function eq {} || [my Kind $function] ne "closure"} {
                continue
            }
            set cells [set cell [my FunctionCell $symbol]]
            if {[info exists Offsets(fdefn.raw-addr)]} {
                lappend cells [expr {$cell - $Offsets(fdefn.fun) + $Offsets(fdefn.raw-addr)}]
            }
            list function #'[my SymbolForm $symbol] $cells
        }
    }

    method AddBindings {} {
        foreach thread [my LispThreads] {
            foreach symbol [dict get [my Specials] bound] {
                set value [my Binding $thread $symbol]
                if {$value ni [list {} $Nil] && [my IsPointer $value]} {
                    my AddRoot binding "[my SymbolForm $symbol] in [my ThreadLabel $thread]" $value
                }
            }
        }
    }

    method ThreadLabel {thread} {
        my Cached label.$thread {
            set name [my NameOf [my ThreadObject $thread]]
            expr {$name eq {} ? "a thread" : "thread \"$name\""}
        }
    }

    # Its registers, its stack, its own values of variables, and those that its bindings hide.
    method AddThreadRoots {type thread row} {
        set label [my ThreadLabel $thread]
        set root [memview::graph $Target root $type "registers of $label"]
        dict for {name word} [dict get $row registers] {
            if {[my IsObject $word]} {
                memview::graph $Target edge $root [my Follow $word] $name ambiguous
            }
        }
        set pieces [my StackPieces $thread $row]
        if {$Collecting} {
            lassign $pieces - start end
            my MendList [concat [dict values [dict get $row registers]] \
                [my Words $start [expr {min(($end - $start) / $W, 4096)}]]]
        }
        foreach {name start end} $pieces {
            memview::graph $Target root $type "$name $label" $start [expr {$end - $start}]
        }
        set start [my ThreadWord $thread binding-stack-start]
        set size [expr {[my ThreadWord $thread binding-stack-pointer] - $start}]
        memview::graph $Target root $type "outer bindings of $label" $start \
            [expr {max(0, min($size, 1 << 26))}]
        memview::graph $Target root $type "special variables of $label" $thread \
            [my Runtime dynamic_values_bytes]
    }

    # A collector that runs out of room while it copies a list has cut the list in two. The last
    # copy, which ends a page, has no cdr yet, and the old cdr is under a forwarding pointer. Both
    # ends are still among the words of the collector's frames, so they are joined as ambiguous.
    method MendList {words} {
        set cuts {}
        set rests {}
        foreach word [lsort -unique $words] {
            set found [memview::graph $Target find $word]
            if {![dict size $found] || [dict get $found type] ne "CONS"} {
                continue
            }
            if {![dict size [memview::graph $Target find [expr {[my Base $word] + 2 * $W}]]]} {
                lappend cuts [dict get $found node]
            }
            if {[my IsCons $word]} {
                lappend rests $word
            }
        }
        foreach node [lsort -unique $cuts] {
            foreach rest $rests {
                memview::graph $Target edge $node $rest cdr ambiguous
            }
        }
    }

    # Triples {name start end} that cover a control stack: one for each run of a function's frames.
    method StackPieces {thread row} {
        lassign [my StackBounds $thread] low high
        set frames [dict get [my Frames [memview::unwind $Target [dict get $row registers]]] frames]
        set pieces {}
        foreach frame $frames {
            set sp [dict get $frame sp]
            set isLisp [expr {[dict get $frame lang] eq "sbcl"}]
            set name "[expr {$isLisp ? [dict get $frame function] : {C code}}] in"
            if {$sp < $low || $sp >= $high || $name eq [lindex $pieces end-2]
                    || [llength $pieces] && $sp <= [lindex $pieces end-1]} {
                continue
            }
            if {[llength $pieces]} {
                lset pieces end $sp
            }
            lappend pieces $name $sp $high
        }
        expr {[llength $pieces] ? $pieces : [list "the stack of" $low $high]}
    }
}
