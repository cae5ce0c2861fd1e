# Functions and the code objects that hold them. A code object is boxed words, then instructions
# with a simple-fun's header before each entry point, then a table of those entry points.

namespace eval ::memview::sbcl {
    # How far before an instruction its code object's header is looked for.
    variable maxCodeSize [expr {1 << 22}]
}

oo::define ::memview::sbcl::Lisp {
    # The simple-fun that any function runs.
    method SimpleFunOf {function} {
        for {set hops 0} {$hops < 8} {incr hops} {
            switch [my Kind $function] {
                simple-fun {return $function}
                funcallable-instance {
                    set function [my Field $function funcallable-instance.function]
                }
                closure {
                    set function [my Field $function closure.fun]
                    if {![my IsPointer $function]} {
                        set function [my Follow [expr {$function - $Offsets(simple-fun.insts)}]]
                    }
                }
                default break
            }
        }
        my Damaged $function "a function"
    }

    # A simple-fun's header holds its distance in words from the code's.
    method CodeOf {function} {
        set function [my SimpleFunOf $function]
        set distance [expr {([my Header $function] >> 8 & 0xffffff) * $W}]
        set code [expr {max([my Base $function] - $distance, 0) + $OtherTag}]
        if {[my Kind $code] ne "code-header"} {
            my Damaged $function "a function within a code object"
        }
        return $code
    }

    method BoxedSize {code} {
        expr {[my Word [expr {$code + $Offsets(code.boxed-size)}]] & 0xffffffff}
    }

    method Instructions {code} {
        expr {[my Base $code] + [my BoxedSize $code]}
    }

    method CodeEnd {code} {
        expr {[my Base $code] + [my Length $code] * $W}
    }

    # The table ends with its own length in bytes.
    method InstructionsEnd {code} {
        my Cached end.$code {
            set end [my CodeEnd $code]
            expr {$end - [memview::read $Target [expr {$end - 2}] u16]}
        }
    }

    method CodeConstants {code} {
        set first [my SlotIndex code constants]
        set count [expr {min([my BoxedSize $code] / $W - $first, 65536)}]
        lmap word [my Words [expr {[my Base $code] + $first * $W}] $count] {my Follow $word}
    }

    # The table runs backwards from before its last four bytes, which count the entries in a way
    # that differs by release. So each entry is checked instead.
    method EntryPoints {code} {
        my Cached entries.$code {
            set start [my InstructionsEnd $code]
            set end [expr {[my CodeEnd $code] - 4}]
            set count [expr {max($end - $start, 0) / 4}]
            lmap offset [lreverse [memview::read $Target [expr {$end - 4 * $count}] u32 $count]] {
                set function [expr {[my Instructions $code] + $offset + $FunTag}]
                if {$function >= $start + $FunTag || [my Kind $function] ne "simple-fun"} {
                    break
                }
                set function
            }
        }
    }

    # Whether a word is a simple-fun, and no chance likeness of one among instructions.
    method IsEntryPoint {word} {
        try {
            expr {[my IsObject $word] && [my Kind $word] eq "simple-fun"
                  && $word in [my EntryPoints [my CodeOf $word]]}
        } trap MEMVIEW {} {
            return 0
        }
    }

    # What a simple-fun has besides its instructions (NAME, ARGLIST, SOURCE or INFO) is among the
    # code's constants, or else after the slots of its debug info. Returns the address.
    method FunctionSlot {function slot} {
        set code [my CodeOf $function]
        set index [lsearch -exact [my EntryPoints $code] $function]
        if {$index < 0} {
            my Damaged $function "an entry point of its code object"
        }
        set index [expr {$index * [my Constant CODE-SLOTS-PER-SIMPLE-FUN]}]
        incr index [my Constant SIMPLE-FUN-$slot-SLOT]
        set info [my Field $code code.debug-info]
        if {[my HasSlot $info REST]} {
            set first [lindex [lsearch -inline -index 0 [my DeclaredSlots $info] REST] 1]
        } else {
            set first [expr {$code + $Offsets(code.constants)}]
        }
        expr {$first + $index * $W}
    }

    method FunctionName {function} {
        my Follow [my Word [my FunctionSlot [my SimpleFunOf $function] NAME]]
    }

    method CodeName {code} {
        set entries [my EntryPoints $code]
        if {[llength $entries]} {
            return [my FunctionName [lindex $entries 0]]
        }
        set info [my Field $code code.debug-info]
        expr {[my HasSlot $info FUN-MAP] ? [my Slot $info NAME] : $Nil}
    }

    # Whether a code object starts at `base`, and no chance likeness of its header.
    method IsCodeAt {base} {
        set code [expr {$base + $OtherTag}]
        try {
            set boxed [my BoxedSize $code]
            set info [my Field $code code.debug-info]
            expr {$boxed % $W == 0 && $boxed < [my Size $code]
                  && $boxed >= $Offsets(code.constants) + $OtherTag && [my IsObject $info]
                  && ([my HasSlot $info FUN-MAP] || [my Routines $code] ne {})}
        } trap MEMVIEW {} {
            return 0
        }
    }

    # The code object that holds an address, or nothing. It can only be the nearest before it.
    method CodeAt {address} {
        lassign [my SpaceOf $address] name start
        if {$name ni {text dynamic read-only static}} {
            return
        }
        set start [expr {max($start, $address - $::memview::sbcl::maxCodeSize)}]
        set mark [binary format c [my Constant CODE-HEADER-WIDETAG]]
        set end [expr {[my Base $address] + $W}]
        for {set size 2048} {$end > $start} {set size [expr {min(2 * $size, 65536)}]} {
            set from [expr {max($start, $end - $size) & ~$LowMask}]
            try {
                set bytes [memview::read $Target $from bytes [expr {$end - $from}]]
            } trap {MEMVIEW FAULT} {} {
                return
            }
            set i [string length $bytes]
            while {[set i [string last $mark $bytes $i-1]] >= 0} {
                if {($i & $LowMask) == 0 && [my IsCodeAt [expr {$from + $i}]]} {
                    set code [expr {$from + $i + $OtherTag}]
                    return [if {$address < [my Base $code] + [my Size $code]} {set code}]
                }
            }
            set end $from
        }
    }

    # "FUNCTION+offset" for the address of an instruction, or nothing.
    method NameInCode {address} {
        set code [my CodeAt $address]
        if {$code ne {} && $address >= [my Instructions $code]} {
            try {
                lassign [my FunctionAround $code $address 1] name start
                my line $name[if {$address > $start} {format +0x%llx [expr {$address - $start}]}]
            } trap MEMVIEW {} {}
        }
    }

    method DescribeFunction {function} {
        set fields [list [my HeaderField $function] [my PrimitiveField $function simple-fun 1]]
        foreach slot {NAME ARGLIST SOURCE TYPE INFO} {
            if {[my Constant SIMPLE-FUN-$slot-SLOT {}] ne {}} {
                set address [my FunctionSlot $function $slot]
                lappend fields [my ObjectField [string tolower $slot] $address]
            }
        }
        set code [my CodeOf $function]
        lappend fields [my DerivedField code $code]
        set listing [my Listing $code [list $function]]
        dict create size [my Size $code] fields $fields listing $listing
    }

    method DescribeCode {code limit} {
        set count [expr {min([my BoxedSize $code] / $W, [my Length $code])}]
        set fields [list [my HeaderField $code]]
        for {set i 1} {$i < min($count, $limit)} {incr i} {
            lappend fields [my PrimitiveField $code code $i]
        }
        set object [dict create omitted [expr {max($count - $i, 0)}]]
        set index -1
        foreach function [my EntryPoints $code] {
            lappend fields [my DerivedField entry\[[incr index]\] $function]
        }
        dict replace $object fields $fields listing [my Listing $code [my EntryPoints $code]]
    }
}
