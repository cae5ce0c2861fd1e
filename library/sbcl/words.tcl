# Tagged words, headers, and the simplest objects: conses and symbols.

oo::define ::memview::sbcl::Lisp {
    method Word {address} {
        memview::read $Target [expr {max($address, 0)}] word
    }

    method Words {address count} {
        memview::read $Target $address word [expr {max($count, 0)}]
    }

    method Base {object} {
        expr {$object & ~$LowMask}
    }

    # NIL is tagged as a list, and its header is where a symbol's would be.
    method HeaderAddress {object} {
        expr {$object == $Nil ? $Nil - $OtherTag : $object & ~$LowMask}
    }

    method IsPointer {word} {
        expr {($word & $InstanceTag) == $InstanceTag}
    }

    # In a collection, an object that has been copied starts with a mark and its new address.
    method Follow {word} {
        if {$Collecting && [my IsPointer $word] && [my SpaceOf $word] ne {}} {
            try {
                lassign [my Words [my Base $word] 2] mark copy
                set isMarked [expr {($W == 8 ? $mark & 0xff : $mark) == 1}]
                if {$isMarked && ($copy & $LowMask) == ($word & $LowMask)} {
                    return $copy
                }
            } trap {MEMVIEW FAULT} {} {}
        }
        return $word
    }

    # The object in a word of another, counted from its header.
    method Ref {object index} {
        set word [memview::read $Target [expr {($object & ~$LowMask) + $index * $W}] word]
        expr {$Collecting ? [my Follow $word] : $word}
    }

    # The object in a slot of a primitive object, such as symbol.value.
    method Field {object slot} {
        if {![info exists Offsets($slot)]} {
            my Refuse "slot $slot"
        }
        my Follow [my Word [expr {$object + $Offsets($slot)}]]
    }

    method SlotIndex {primitive slot} {
        foreach {index name} $Primitives($primitive) {
            if {$name eq $slot} {
                return $index
            }
        }
        my Refuse "slot $primitive.$slot"
    }

    method Header {object} {
        memview::read $Target [expr {$object & ~$LowMask}] word
    }

    method Damaged {word what} {
        throw {MEMVIEW FORMAT} "[format 0x%llx $word] is not $what"
    }

    method IsFixnum {word} {
        expr {($word & (1 << $FixnumShift) - 1) == 0}
    }

    method IsUnbound {word} {
        expr {($word & 0xff) == $Learnt(unbound)}
    }

    method Signed {value bits} {
        expr {$value - ($value >> $bits - 1 << $bits)}
    }

    method Fixnum {word} {
        expr {[my Signed $word [expr {8 * $W}]] >> $FixnumShift}
    }

    # A fixnum's or a bignum's value; nothing for any other word.
    method Integer {word} {
        if {[my IsFixnum $word]} {
            return [my Fixnum $word]
        }
        if {($word & $LowMask) == $OtherTag && [my HeaderName [my Header $word]] eq "bignum"} {
            set size [expr {([my Header $word] >> 8 & 0xffff) * $W}]
            set bytes [memview::read $Target [expr {[my Base $word] + $W}] bytes $size]
            my Signed 0x0[binary encode hex [string reverse $bytes]] [expr {max(8 * $size, 1)}]
        }
    }

    method HeaderName {word} {
        set widetag [expr {$word & 0xff}]
        if {[info exists Widetags($widetag)]} {
            return $Widetags($widetag)
        }
    }

    method IsHeader {word} {
        info exists Rules([expr {$word & 0xff}])
    }

    # What a word is: fixnum, cons, a widetag's name, or unknown. No method runs more often, so
    # this one spells out its tests.
    method Kind {word} {
        if {($word & (1 << $FixnumShift) - 1) == 0} {
            return fixnum
        }
        if {$word == $Nil} {
            return symbol
        }
        set lowtag [expr {$word & $LowMask}]
        if {($word & $InstanceTag) != $InstanceTag} {
            set known [expr {[my HeaderName $word] ne {} && ![my IsHeader $word]}]
            return [expr {$known ? [my HeaderName $word] : "unknown"}]
        }
        set widetag [memview::read $Target [expr {$word - $lowtag}] u8]
        if {![info exists Rules($widetag)]} {
            return [expr {$lowtag == $ListTag ? "cons" : "unknown"}]
        }
        expr {[dict get $Rules($widetag) lowtag] == $lowtag ? $Widetags($widetag) : "unknown"}
    }

    method Rule {object} {
        set widetag [expr {[my Header $object] & 0xff}]
        if {![info exists Rules($widetag)]} {
            my Damaged $object "an object with a header"
        }
        return $Rules($widetag)
    }

    # The words of an object with a header, without padding.
    method Length {object} {
        set header [my Header $object]
        set rule [my Rule $object]
        dict with rule {}
        if {$bits ne {}} {
            set size [expr {([my VectorLength $object] + $pad) * $bits}]
            return [expr {$words + ($size + 8 * $W - 1) / (8 * $W)}]
        }
        set extra [expr {$extraBit && $header >> $extraBit & 1}]
        expr {$words + (($header >> $shift) + $bias & $mask) + $extra}
    }

    # NIL has a word of padding on either side, so that it is aligned as a cons.
    method Size {object} {
        set words [expr {$object == $Nil ? $Learnt(length.symbol) + 2
                         : [my IsCons $object] ? 2 : [my Length $object]}]
        expr {($words + 1 & ~1) * $W}
    }

    # Whether a word points into the Lisp's spaces, at what its lowtag promises.
    method IsObject {word} {
        if {![my IsPointer $word] || [my SpaceOf $word] eq {}} {
            return 0
        }
        try {
            expr {[my Kind [my Follow $word]] ni {unknown filler}}
        } trap {MEMVIEW FAULT} {} {
            return 0
        }
    }

    # The tagged word for the object whose header is at an address, or nothing.
    method TagHeaderAt {address} {
        try {
            expr {$address + [dict get [my Rule $address] lowtag]}
        } trap MEMVIEW {} {}
    }

    method TagName {word} {
        if {[my IsFixnum $word]} {
            return fixnum
        }
        if {[my IsPointer $word]} {
            set names [dict create $ListTag list $InstanceTag instance $FunTag fun $OtherTag other]
            return [dict get $names [expr {$word & $LowMask}]]-pointer
        }
        expr {[my HeaderName $word] ne {} ? [my HeaderName $word] : "unknown"}
    }

    # The `kind`, `tag` and `summary` of a word, going by its own bits.
    method Meaning {word} {
        set tag [my TagName $word]
        if {[my IsPointer $word]} {
            return [list kind pointer tag $tag summary [my Summary $word]]
        }
        if {[my IsHeader $word]} {
            return [list kind header tag $tag summary "header of a [string toupper $tag]"]
        }
        list kind immediate tag $tag summary [my Summary $word]
    }

    method IsCons {word} {
        expr {($word & $LowMask) == $ListTag && $word != $Nil}
    }

    method Car {cons} {
        my Ref $cons 0
    }

    method Cdr {cons} {
        my Ref $cons 1
    }

    # The limit ends a ring.
    method List {list {limit 4096}} {
        set elements {}
        for {} {[my IsCons $list] && [llength $elements] < $limit} {set list [my Cdr $list]} {
            lappend elements [my Car $list]
        }
        return $elements
    }

    method Sequence {word} {
        if {($word & $LowMask) == $ListTag} {my List $word} else {my Elements $word}
    }

    method IsSymbol {word} {
        expr {$word == $Nil
              || ($word & $LowMask) == $OtherTag
                 && ([my Header $word] & 0xff) == $Learnt(symbolTag)}
    }

    method SymbolName {symbol} {
        if {![my IsSymbol $symbol]} {
            my Damaged $symbol "a symbol"
        }
        my String [my NameString $symbol] 1024
    }

    method NameString {symbol} {
        my Follow [expr {[my Word [expr {$symbol + $Offsets(symbol.name)}]] & $Learnt(nameMask)}]
    }
}
