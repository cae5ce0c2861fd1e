# Learns how this Lisp lays out its objects, from the Lisp itself. Each step needs only those
# before it:
#
#   NIL             the lowtags, and how a symbol holds its name
#   package SB-VM   how an instance leads to the names of its slots
#   its constants   the widetags; they also check what was inferred so far
#   its tables      the slots of the primitive objects, and the element sizes of vectors
#
# All of these were in the image when the process started, so no collection moves them.

namespace eval ::memview::sbcl {
    # The slots that are used without a check.
    variable neededSlots {
        cons.car cons.cdr symbol.info vector.length array.dimensions code.boxed-size code.constants
        closure.fun simple-fun.insts fdefn.fun funcallable-instance.info thread.next
    }

    # How most headers give their object's size. LearnRules explains the keys.
    variable plainRule {words 1 shift 8 bias 0 mask 0xff extraBit 0 bits {} pad 0}
}

oo::define ::memview::sbcl::Lisp {
    # Learns what is not yet known, up to the stage `primitives` or `all`.
    method Learn {stage} {
        try {
            if {![info exists Learnt(primitives)]} {
                array unset Constants
                my LearnNil
                my LearnSymbolName
                set Learnt(vm) [my SearchForPackage SB-VM LearnDescriptions]
                my LearnWidetags
                my LearnPrimitives
                set Learnt(primitives) 1
            }
            if {![info exists Learnt($stage)]} {
                my LearnRules
                my LearnPackages
                set Learnt($stage) 1
            }
        } trap {MEMVIEW FORMAT} message {
            my Refuse "layout ($message)"
        } trap ARITH {} - trap {TCL LOOKUP} {} - trap {TCL READ} {} {
            my Refuse "layout (its own tables make no sense)"
        }
    }

    method Refuse {what} {
        throw {MEMVIEW UNSUPPORTED} "cannot learn this SBCL's $what: it is damaged, or of a\
            release or a build that memview does not read"
    }

    # NIL is a cons whose car and cdr both point to itself.
    method LearnNil {} {
        set LowMask [expr {2 * $W - 1}]
        set ListTag [expr {$W - 1}]
        set OtherTag [expr {$ListTag + $W}]
        set InstanceTag [expr {$ListTag - $W / 2}]
        set FunTag [expr {$OtherTag - $W / 2}]
        foreach space [lsearch -all -inline -index 0 [my Spaces] static*] {
            lassign $space - start end
            set Nil [expr {($start + $LowMask & ~$LowMask) + $ListTag}]
            foreach {car cdr} [my Words [expr {$Nil - $ListTag}] [expr {($end - $Nil) / $W}]] {
                if {$car == $Nil && $cdr == $Nil} {
                    return
                }
                incr Nil [expr {2 * $W}]
            }
        }
        my Refuse NIL
    }

    # NIL is also a symbol. Its name is in one of its slots, perhaps with other bits on top.
    method LearnSymbolName {} {
        set Learnt(nameMask) [expr {(1 << min(48, 8 * $W)) - 1}]
        set Learnt(symbolTag) [expr {[my Word [expr {$Nil - $OtherTag}]] & 0xff}]
        for {set slot 1} {$slot < 8} {incr slot} {
            set Offsets(symbol.name) [expr {$slot * $W - $OtherTag}]
            try {
                set name [my NameString $Nil]
                lassign [my Words [my Base $name] 2] header length
                if {[memview::read $Target [my VectorData $name] string 4] eq "NIL"} {
                    set Learnt(stringTag) [expr {$header & 0xff}]
                    set FixnumShift [lsearch {3 6 12 24} $length]
                    if {$FixnumShift > 0} {
                        return
                    }
                }
            } trap {MEMVIEW FAULT} {} {}
        }
        my Refuse symbols
    }

    # Runs a script for each aligned match in some spaces. Searching stops when the script does.
    method EachMatch {variableName spaces type value script} {
        upvar 1 $variableName match
        foreach space $spaces {
            lassign $space - from to
            while {[llength [set found [memview::search $Target $type $value \
                    -from $from -to $to -align $W -limit 1]]]} {
                set match [lindex $found 0]
                try {
                    uplevel 1 $script
                } on return result {
                    return -level 2 $result
                }
                set from [expr {$match + $W}]
            }
        }
    }

    # A package is an instance whose first slot is its name. `test` is a method that says whether
    # such an instance is one.
    method SearchForPackage {name test} {
        set length [expr {[string length $name] << $FixnumShift}]
        set pattern [binary format [dict get {4 i 8 w} $W]a*x $length $name]
        set spaces [lsearch -all -inline -index 0 -regexp [my Spaces] {read-only|dynamic}]
        my EachMatch string $spaces bytes $pattern {
            my EachMatch slot [lrange $spaces end end] word [expr {$string - $W + $OtherTag}] {
                set instance [expr {($slot - $W & ~$LowMask) + $InstanceTag}]
                if {[my $test $instance $slot]} {
                    return $instance
                }
            }
        }
        my Refuse "package $name"
    }

    # The slots of an instance, without their names. The first is slot 1 unless the layout is.
    method FirstSlots {instance} {
        if {($instance & $LowMask) == $InstanceTag} {
            my Words [my Base $instance] 16
        }
    }

    method IsNamed {instance name} {
        set symbol [lindex [my FirstSlots $instance] [expr {2 - $Learnt(compact)}]]
        expr {$symbol ne {} && [my IsSymbol $symbol] && [my SymbolName $symbol] eq $name}
    }

    # Finds where a layout keeps its defstruct description, and where that keeps its slots. The
    # first slot of each kind of description is its name.
    method LearnDescriptions {package nameSlot} {
        set Learnt(compact) [expr {$nameSlot == [my Base $package] + $W}]
        try {
            set index -1
            foreach word [my FirstSlots [my LayoutOf $package]] {
                incr index
                if {$index > 1 && [my SpaceOf $word] ne {} && [my IsNamed $word PACKAGE]} {
                    set Learnt(infoIndex) $index
                    return [my LearnSlotList $word]
                }
            }
        } trap MEMVIEW {} {}
        return 0
    }

    method LearnSlotList {description} {
        set index -1
        foreach word [my FirstSlots $description] {
            incr index
            if {$index > 1 && [my IsCons $word] && [my IsNamed [my Car $word] %NAME]} {
                set Learnt(slotsIndex) $index
                return [my LearnSlotBits [lmap slot [my List $word] {my FirstSlots $slot}]]
            }
        }
        return 0
    }

    # One word of a slot's description has its index, above some flags.
    method LearnSlotBits {slots} {
        set first [expr {1 - $Learnt(compact)}]
        for {set index 2} {$index < 8} {incr index} {
            for {set shift $FixnumShift} {$shift < 16} {incr shift} {
                set indexes [lmap slot $slots {expr {[lindex $slot $index] >> $shift}}]
                if {[lrange $indexes 0 3] eq [lmap i {0 1 2 3} {expr {$first + $i}}]} {
                    set Learnt(bitsIndex) $index
                    set Learnt(indexShift) $shift
                    return 1
                }
            }
        }
        return 0
    }

    # The slot in which a known constant has its value is where every symbol has.
    method LearnWidetags {} {
        set externals [my TableIndex [my Slot $Learnt(vm) EXTERNAL-SYMBOLS] TableSymbols]
        set slot -1
        if {[dict exists $externals N-WORD-BYTES]} {
            set words [my Words [my Base [dict get $externals N-WORD-BYTES]] 4]
            set slot [lsearch -exact $words [expr {$W << $FixnumShift}]]
        }
        if {$slot < 1} {
            my Refuse constants
        }
        set Offsets(symbol.value) [expr {$slot * $W - $OtherTag}]
        array unset Widetags
        dict for {name symbol} [dict filter $externals key *-WIDETAG] {
            set value [my Field $symbol symbol.value]
            if {[my IsFixnum $value]} {
                set Widetags([my Fixnum $value]) [string tolower [regsub -- -WIDETAG$ $name {}]]
            }
        }
        set Learnt(unbound) [my Constant UNBOUND-MARKER-WIDETAG]
        my CheckInferences
    }

    method CheckInferences {} {
        foreach {name inferred} [list LIST-POINTER-LOWTAG $ListTag OTHER-POINTER-LOWTAG $OtherTag \
                INSTANCE-POINTER-LOWTAG $InstanceTag FUN-POINTER-LOWTAG $FunTag \
                N-FIXNUM-TAG-BITS $FixnumShift SYMBOL-WIDETAG $Learnt(symbolTag) \
                SIMPLE-BASE-STRING-WIDETAG $Learnt(stringTag) N-WIDETAG-BITS 8] {
            if {[my Constant $name] != $inferred} {
                my Refuse "tags ($name is not $inferred)"
            }
        }
    }

    method VmSymbol {name} {
        lassign [my OwnTables $Learnt(vm)] external internal
        set symbol [my FindInTables $external $name]
        expr {$symbol ne {} ? $symbol : [my FindInTables $internal $name BoundSymbols]}
    }

    # A constant of SB-VM. Releases drop some, so there may be a default.
    method Constant {name args} {
        if {![info exists Constants($name)]} {
            set symbol [my VmSymbol $name]
            set Constants($name) [if {$symbol ne {}} {my Integer [my Field $symbol symbol.value]}]
        }
        if {$Constants($name) eq {} && ![llength $args]} {
            my Refuse "constant $name"
        }
        expr {$Constants($name) ne {} ? $Constants($name) : [lindex $args 0]}
    }

    method VmTable {name} {
        set symbol [my VmSymbol $name]
        if {$symbol eq {}} {
            my Refuse "table $name"
        }
        my Sequence [my Field $symbol symbol.value]
    }

    # Primitives(NAME) is a dict of slot names by index. Offsets(NAME.SLOT) is from the tagged word.
    method LearnPrimitives {} {
        foreach object [my VmTable *PRIMITIVE-OBJECTS*] {
            set name [string tolower [my SymbolName [my Slot $object NAME]]]
            set lowtag [my Slot $object LOWTAG]
            set lowtag [expr {$lowtag == $Nil ? 0 : [my Constant [my SymbolName $lowtag]]}]
            set Primitives($name) {}
            foreach slot [my Sequence [my Slot $object SLOTS]] {
                if {[my IsCons $slot]} {
                    lassign [my List $slot 2] index symbol
                } else {
                    lassign [list [my Slot $slot OFFSET] [my Slot $slot NAME]] index symbol
                }
                set slotName [string tolower [my SymbolName $symbol]]
                dict set Primitives($name) [my Fixnum $index] $slotName
                set Offsets($name.$slotName) [expr {[my Fixnum $index] * $W - $lowtag}]
            }
            set Learnt(length.$name) [my Fixnum [my Slot $object LENGTH]]
        }
        foreach slot $::memview::sbcl::neededSlots {
            if {![info exists Offsets($slot)]} {
                my Refuse "slot $slot"
            }
        }
    }

    # Rules(WIDETAG) gives an object's lowtag and its size in words, before rounding up to even:
    #
    #   words + ((header >> shift) + bias & mask) + (header >> extraBit & 1)
    #
    # A vector has `bits` for each of its elements, and `pad` more elements than its length.
    method LearnRules {} {
        array unset Rules
        foreach {widetag kind} [array get Widetags] {
            if {$kind ni {character unbound-marker no-tls-value-marker}
                    && !($kind eq "single-float" && $W == 8)} {
                set Rules($widetag) [dict merge $::memview::sbcl::plainRule \
                    [list lowtag $OtherTag] [my RuleFor $kind]]
            }
        }
        foreach properties [my VmTable *SPECIALIZED-ARRAY-ELEMENT-TYPE-PROPERTIES*] {
            lassign [lmap slot {TYPECODE N-BITS N-PAD-ELEMENTS} {
                my Fixnum [my Slot $properties $slot]
            }] widetag bits pad
            if {[info exists Rules($widetag)]} {
                set Rules($widetag) \
                    [dict replace $Rules($widetag) words 2 mask 0 bits $bits pad $pad]
            }
        }
    }

    method RuleFor {kind} {
        set short [my Constant SHORT-HEADER-MAX-WORDS]
        switch -regexp [expr {[my IsArrayHeader $kind] ? "array" : $kind}] {
            ^instance$ {
                set flag [my Constant STABLE-HASH-REQUIRED-FLAG -1]
                list lowtag $InstanceTag shift [my Constant INSTANCE-LENGTH-SHIFT 8] \
                    mask [my Constant INSTANCE-LENGTH-MASK $short] extraBit [expr {$flag + 1}]
            }
            ^closure$ {list lowtag $FunTag mask $short}
            ^funcallable-instance$ {list lowtag $FunTag}
            ^simple-fun$ {list lowtag $FunTag words 2 mask 0}
            ^code-header$ {list words 0 shift [my Constant CODE-HEADER-SIZE-SHIFT 8] mask 0x3fffff}
            ^(bignum|filler)$ {list mask [expr {$W == 8 ? 0xffffffff : 0x7fffff}]}
            ^fdefn$ {list words $Learnt(length.fdefn) mask 0}
            ^symbol$ {
                if {[my Constant EXTENDED-SYMBOL-SIZE {}] eq {}} {
                    list words $Learnt(length.symbol) mask 0
                }
            }
            ^array$ {
                set position [my Constant ARRAY-RANK-POSITION {}]
                if {$position ne {}} {
                    list words [my SlotIndex array dimensions] shift $position bias 1
                } else {
                    list mask $short
                }
            }
        }
    }
}
