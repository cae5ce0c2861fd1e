# An object word by word, for `dump`.

namespace eval ::memview::sbcl {
    # The slots of primitive objects that hold no Lisp object, as KIND.SLOT.
    variable rawSlots {
        bignum.* *-float.* sap.* simd-pack*.lo-value simd-pack*.hi-value simd-pack*.p?
        symbol.hash symbol.tls-index fdefn.raw-addr fdefn.unused fdefn.bits code.boxed-size
        simple-fun.self funcallable-instance.trampoline funcallable-instance.instword?
    }

    # The primitive objects whose last slot repeats.
    variable openEnded {array bignum closure code funcallable-instance instance}

    # How many words are shown of an object whose header is not known.
    variable unknownWords 8

    # The most fields of one object, whatever limit was asked for.
    variable maxFields 1000000
}

oo::define ::memview::sbcl::Lisp {
    method Describe {word limit} {
        set kind [my Kind $word]
        set object [dict create type [my TypeName $word] summary [my Summary $word] fields {}]
        if {![my IsPointer $word]} {
            return $object
        }
        if {$kind eq "unknown"} {
            return [dict replace $object fields [my UnknownFields $word]]
        }
        set limit [expr {$limit > 0 ? $limit : $::memview::sbcl::maxFields}]
        dict set object size [my Size $word]
        dict merge $object [switch -glob $kind {
            cons {dict create fields [my ConsFields $word]}
            instance - funcallable-instance {my DescribeInstance $word $kind $limit}
            simple-fun {my DescribeFunction $word}
            code-header {my DescribeCode $word $limit}
            default {
                if {$kind ne "symbol" && [dict get [my Rule $word] bits] ne {}} {
                    my DescribeVector $word $kind $limit
                } else {
                    my DescribePrimitive $word $kind $limit
                }
            }
        }]
    }

    # The row for a word that holds a Lisp object. `object` is given if it has to be decoded first.
    method ObjectField {name address {object {}}} {
        set raw [my Word $address]
        dict replace [my DerivedField $name [my Follow [expr {$object eq {} ? $raw : $object}]]] \
            address $address raw $raw
    }

    # The row for an object that no word points to.
    method DerivedField {name object} {
        set field [dict create name $name raw $object tag [my TagName $object]]
        if {![my IsPointer $object]} {
            return [dict replace $field summary [my Summary $object]]
        }
        set target [dict create address $object]
        dict replace $field summary [my preview $target] target $target
    }

    method RawField {name address {summary {}}} {
        set raw [my Word $address]
        dict create name $name address $address raw $raw tag raw \
            summary [expr {$summary eq {} ? $raw : $summary}]
    }

    method HeaderField {object} {
        set address [my HeaderAddress $object]
        set header [my Word $address]
        dict create name header address $address raw $header tag [my TagName $header] \
            summary "[my KindName [my HeaderName $header]] header"
    }

    method UnknownFields {object} {
        set fields {}
        try {
            for {set i 0} {$i < $::memview::sbcl::unknownWords} {incr i} {
                lappend fields [my RawField \[$i\] [expr {[my Base $object] + $i * $W}]]
            }
        } trap {MEMVIEW FAULT} {} {}
        return $fields
    }

    method ConsFields {cons} {
        lmap slot {car cdr} {my ObjectField $slot [expr {$cons + $Offsets(cons.$slot)}]}
    }

    # The name of a word of a primitive object. Its last slot may repeat.
    method WordName {primitive index} {
        set slots [if {[info exists Primitives($primitive)]} {set Primitives($primitive)}]
        set last [lindex [dict keys $slots] end]
        if {$primitive in $::memview::sbcl::openEnded && $last ne {} && $index >= $last} {
            return "[string map {info value} [dict get $slots $last]]\[[expr {$index - $last}]\]"
        }
        expr {[dict exists $slots $index] ? [dict get $slots $index] : "\[$index\]"}
    }

    # NIL has no hash: that word is its car or its cdr, and its value is the other.
    method PrimitiveField {object primitive index} {
        set name [my WordName $primitive $index]
        set address [expr {[my HeaderAddress $object] + $index * $W}]
        if {$object == $Nil && $name eq "hash"} {
            return [my ObjectField [expr {$address == [my Base $Nil] ? "car" : "cdr"}] $address]
        }
        switch $primitive.$name {
            symbol.name {return [my ObjectField $name $address [my NameString $object]]}
            closure.fun {return [my ObjectField $name $address [my SimpleFunOf $object]]}
        }
        if {[my IsRawSlot $primitive $name]} {
            return [my RawField $name $address [my RawSummary $primitive $name $address]]
        }
        my ObjectField $name $address
    }

    # With no name, whether all of them are.
    method IsRawSlot {primitive name} {
        foreach pattern $::memview::sbcl::rawSlots {
            if {[string match $pattern $primitive.$name]} {
                return 1
            }
        }
        return 0
    }

    method PrimitiveOf {kind} {
        expr {[my IsArrayHeader $kind] ? "array" : [string tolower [my KindName $kind]]}
    }

    method RawSummary {primitive name address} {
        if {[string match *-float $primitive] && $name in {value real imag data}} {
            set type [expr {$name eq "data" ? $primitive : [string map {complex- {}} $primitive]}]
            return [my RawNumber $address $type]
        }
        format #x%llX [my Word $address]
    }

    method DescribePrimitive {object kind limit} {
        set primitive [my PrimitiveOf $kind]
        set length [expr {$object == $Nil ? $Learnt(length.symbol) : [my Length $object]}]
        if {$primitive ni $::memview::sbcl::openEnded && [info exists Learnt(length.$primitive)]} {
            set length [expr {min($length, $Learnt(length.$primitive))}]
        }
        set fields [list [my HeaderField $object]]
        for {set i 1} {$i < min($length, $limit)} {incr i} {
            lappend fields [my PrimitiveField $object $primitive $i]
        }
        if {$kind eq "symbol" && ![info exists Offsets(symbol.package)]} {
            lappend fields [my PackageField $object]
        }
        dict create fields $fields omitted [expr {max($length - $i, 0)}]
    }

    # The symbol has only its package's id, in some bits of a word that is already shown.
    method PackageField {symbol} {
        set home [my Home $symbol]
        dict replace [my DerivedField package [expr {$home eq {} ? $Nil : $home}]] \
            raw [my PackageId $symbol] tag package-id
    }

    method DescribeVector {vector kind limit} {
        set fields [list [my HeaderField $vector] \
            [my ObjectField length [expr {$vector + $Offsets(vector.length)}]]]
        set length [my VectorLength $vector]
        set bits [dict get [my Rule $vector] bits]
        set step [expr {$bits == 0 ? max($length, 1) : max(8 * $W / $bits, 1)}]
        for {set i 0} {$bits && $i < $length && [llength $fields] < $limit} {incr i $step} {
            set address [expr {[my VectorData $vector] + $i * $bits / 8}]
            if {$kind eq "simple-vector"} {
                lappend fields [my ObjectField \[$i\] $address]
            } else {
                set count [expr {min($step, $length - $i)}]
                lappend fields [my PackedField $vector $address $i $count]
            }
        }
        set omitted [expr {$bits ? max($length - $i + $step - 1, 0) / $step : 0}]
        dict create fields $fields omitted $omitted
    }

    # One word of a specialised vector, with the elements that it holds.
    method PackedField {vector address first count} {
        set last [expr {$first + $count - 1}]
        set forms {}
        if {[my IsString $vector]} {
            set forms [list \"[my String $vector $count $first]\"]
        } else {
            for {set i $first} {$i <= $last} {incr i} {
                lappend forms [my RawElement $vector $i]
            }
        }
        set separator [expr {$count > 32 ? "" : " "}]
        my RawField [expr {$count > 1 ? "\[$first..$last\]" : "\[$first\]"}] $address \
            [my line [join $forms $separator]]
    }

    method SlotField {name address rawType} {
        if {$rawType eq {}} {
            return [my ObjectField $name $address]
        }
        dict replace [my RawField $name $address [my RawNumber $address $rawType]] tag raw-$rawType
    }

    # Its own words come first, then the slots that it keeps elsewhere, then a table's entries.
    # If its slots cannot be named, it has raw words and the reason.
    method DescribeInstance {object kind limit} {
        try {
            set slots [concat [my DeclaredSlots $object] [my NamedSlots $object]]
        } trap MEMVIEW message {
            return [dict create fields [my UnknownFields $object] error $message]
        }
        set rows [my InstanceRows $object $kind $slots]
        set fields [list [my HeaderField $object]]
        if {$Learnt(compact)} {
            lappend fields [my LayoutField DerivedField [my LayoutOf $object]]
        }
        set room [expr {max($limit - [llength $fields], 0)}]
        lappend fields {*}[lmap row [lrange $rows 0 $room-1] {my {*}$row}]
        set omitted [expr {max([llength $rows] - $room, 0)}]
        if {[my IsHashTable $object]} {
            set entries [my HashEntries $object [expr {$limit - [llength $fields]}]]
            foreach entry $entries {
                lassign $entry key - address
                lappend fields [my ObjectField "\[[my line [my Print $key line] 40]\]" $address]
            }
            incr omitted [expr {max([my HashCount $object] - [llength $entries], 0)}]
        }
        dict create fields $fields omitted $omitted
    }

    # A layout says nothing of one instance, so -depth does not follow it.
    method LayoutField {method word} {
        dict remove [my $method layout $word] target
    }

    # For each field, the call that makes it. A layout ends with the raw words of a bitmap.
    method InstanceRows {object kind slots} {
        set named [concat {*}[lmap slot $slots {list [lindex $slot 1] $slot}]]
        set rows {}
        set isLayout [expr {[my LayoutOf $object] == [my LayoutOf $Learnt(packageLayout)]}]
        set rawEnd 0
        for {set i 1} {$i < [my Length $object]} {incr i} {
            set address [expr {[my Base $object] + $i * $W}]
            if {[dict exists $named $address]} {
                lappend rows [list SlotField {*}[dict get $named $address]]
                set rawEnd [expr {$address + [my RawSize [lindex [dict get $named $address] 2]]}]
                dict unset named $address
            } elseif {$address < $rawEnd || $isLayout && $i > 1} {
                lappend rows [list RawField \[$i\] $address]
            } elseif {$i < [my FirstIndex $object]} {
                lappend rows [list PrimitiveField $object $kind $i]
            } elseif {[my Ref $object $i] == [my LayoutOf $object] && !$Learnt(compact)} {
                lappend rows [list LayoutField ObjectField $address]
            } else {
                lappend rows [list ObjectField [my UndeclaredName $object $i] $address]
            }
        }
        concat $rows [lmap slot [dict values $named] {list SlotField {*}$slot}]
    }

    # The name of a word of an instance that is no slot.
    method UndeclaredName {object index} {
        set word [my Ref $object $index]
        switch [my Metatype [my LayoutOf $object]] {
            standard-object {
                if {$word == [my SlotVector $object]} {
                    return slots
                }
            }
            condition {
                if {[dict exists [my InitargSlots [my LayoutOf $object]] $word]} {
                    return initarg
                }
            }
        }
        return \[$index\]
    }

    method RawSize {rawType} {
        switch $rawType {
            double-float - complex-single-float {return 8}
            complex-double-float {return 16}
            default {return $W}
        }
    }
}
