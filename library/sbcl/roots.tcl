# The roots of the heap graph: variables, closures that are global functions, threads and static
# space.

oo::define ::memview::sbcl::Lisp {
    method heapEdges {} {
        my Sync
        foreach package [my Packages] {
            my AddSymbolRoots $package
        }
        set scanned [memview::graph $Target type sbcl stack]
        foreach row [my threads] {
            set thread [my LispThread $row]
            if {$thread ne {}} {
                my AddThreadRoots $scanned $thread $row
            }
        }
        foreach space [lsearch -all -inline -index 0 [my Spaces] static*] {
            lassign $space - start end
            memview::graph $Target root $scanned "static space" $start [expr {$end - $start}]
        }
    }

    method NewRoot {kind name} {
        memview::graph $Target root [memview::graph $Target type sbcl $kind] $name
    }

    # A root leads to the symbol or the fdefn, which under the same name retains what it holds.
    method AddNamedRoot {kind name holder} {
        set found [memview::graph $Target find $holder]
        if {[dict size $found]} {
            memview::graph $Target retype [dict get $found node] \
                [my NodeType [dict get $found type] $OtherTag] $name
            memview::graph $Target edge [my NewRoot $kind $name] $holder
        }
    }

    method AddSymbolRoots {package} {
        set name [my PackageName $package]
        if {$name eq "KEYWORD"} {
            return
        }
        set isOwn [regexp {^(SB-|COMMON-LISP$)} $name]
        foreach symbol [concat {*}[lmap table [my OwnTables $package] {my TableSymbols $table}]] {
            set value [memview::read $Target [expr {$symbol + $Offsets(symbol.value)}] word]
            set isBound [expr {($value & $InstanceTag) == $InstanceTag && $value != $Nil}]
            if {($isBound || !$isOwn || [my TlsOffset $symbol]) && [my Home $symbol] == $package} {
                my AddRootsOf $symbol $isBound $isOwn
            }
        }
    }

    # Of the Lisp's own functions, none holds a user's data.
    method AddRootsOf {symbol isBound isOwn} {
        if {$isBound} {
            my AddNamedRoot variable [my SymbolForm $symbol] $symbol
        } elseif {!$isOwn} {
            set function [my FunctionOf $symbol]
            if {$function ne {} && [my Kind $function] eq "closure"} {
                my AddNamedRoot function #'[my SymbolForm $symbol] [my FunctionHolder $symbol]
            }
        }
        foreach thread [if {[my TlsOffset $symbol]} {my LispThreads}] {
            set value [my Binding $thread $symbol]
            if {$value ne {} && $value != $Nil && [my IsPointer $value]} {
                set name "[my SymbolForm $symbol] in [my ThreadLabel $thread]"
                set root [my NewRoot binding $name]
                memview::graph $Target edge $root $value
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
        foreach {name start end} [my StackPieces $thread $row] {
            memview::graph $Target root $type "$name $label" $start [expr {$end - $start}]
        }
        set start [my ThreadWord $thread binding-stack-start]
        set size [expr {[my ThreadWord $thread binding-stack-pointer] - $start}]
        memview::graph $Target root $type "outer bindings of $label" $start \
            [expr {max(0, min($size, 1 << 26))}]
        memview::graph $Target root $type "special variables of $label" $thread \
            [my Runtime dynamic_values_bytes]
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
