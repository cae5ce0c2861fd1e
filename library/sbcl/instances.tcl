# Structures, conditions and CLOS objects: their types, and their slots by name.

oo::define ::memview::sbcl::Lisp {
    method IsInstance {word} {
        expr {($word & $LowMask) == $InstanceTag}
    }

    # Of an instance or a funcallable instance.
    method LayoutOf {object} {
        if {$Learnt(compact)} {
            set layout [expr {[my Header $object] >> 32}]
        } else {
            set layout [my Ref $object [my LayoutIndex [my IsInstance $object]]]
        }
        if {![my IsInstance $layout]} {
            my Damaged $object "an instance with a layout"
        }
        return $layout
    }

    # The word that has the layout, where the header does not.
    method LayoutIndex {isInstance} {
        expr {$isInstance ? 1 : [my SlotIndex funcallable-instance layout]}
    }

    # The word, counted from the header, of the slot whose index is 0.
    method FirstIndex {object} {
        expr {[my IsInstance $object] ? 1 : [my SlotIndex funcallable-instance info]}
    }

    # A layout's defstruct description, or nothing if it is a CLOS class's.
    method Description {layout} {
        set info [my Ref $layout $Learnt(infoIndex)]
        if {[my IsInstance $info]} {
            return $info
        }
    }

    # By name, each slot's index and its kind of raw data (0 for none).
    method StructureSlots {layout} {
        my Cached slots.$layout {
            set description [my Description $layout]
            set slots {}
            set list [expr {$description eq {} ? $Nil : [my Ref $description $Learnt(slotsIndex)]}]
            foreach slot [my List $list] {
                set symbol [my Ref $slot [expr {2 - $Learnt(compact)}]]
                set bits [my Ref $slot $Learnt(bitsIndex)]
                dict set slots [my SymbolName $symbol] \
                    [list [expr {$bits >> $Learnt(indexShift)}] [expr {$bits >> $FixnumShift & 7}]]
            }
            set slots
        }
    }

    method HasSlot {instance name} {
        expr {[my IsInstance $instance]
              && [dict exists [my StructureSlots [my LayoutOf $instance]] $name]}
    }

    # The word in a structure's slot. Releases rename slots, so several names may be given.
    method Slot {instance args} {
        set slots [if {[my IsInstance $instance]} {my StructureSlots [my LayoutOf $instance]}]
        foreach name $args {
            if {[dict exists $slots $name]} {
                return [my Ref $instance [expr {1 + [lindex [dict get $slots $name] 0]}]]
            }
        }
        my Damaged $instance "a structure with the slot [join $args { or }]"
    }

    # The symbol that names a layout's type.
    method LayoutSymbol {layout} {
        my Slot [my Slot $layout CLASSOID] NAME
    }

    # An anonymous class has none.
    method LayoutName {layout} {
        my Cached name.$layout {
            set name [my LayoutSymbol $layout]
            expr {$name != $Nil && [my IsSymbol $name] ? [my SymbolForm $name] : "STANDARD-OBJECT"}
        }
    }

    # The names of a layout's type and of those it inherits, each as PACKAGE:NAME.
    method Ancestors {layout} {
        my Cached ancestors.$layout {
            lmap each [list $layout {*}[lreverse [my Elements [my Slot $layout INHERITS] 64]]] {
                set name [if {[my IsInstance $each]} {my LayoutSymbol $each} else {set Nil}]
                if {$name == $Nil || ![my IsSymbol $name]} {
                    continue
                }
                string cat [my HomeName $name] : [my SymbolName $name]
            }
        }
    }

    method IsA {instance type} {
        expr {$type in [my Ancestors [my LayoutOf $instance]]}
    }

    # structure, condition or standard-object.
    method Metatype {layout} {
        if {"COMMON-LISP:CONDITION" in [my Ancestors $layout]} {
            return condition
        }
        expr {[my Description $layout] eq {} ? "standard-object" : "structure"}
    }

    method TypeName {word} {
        set word [my Follow $word]
        set kind [my Kind $word]
        if {$kind in {instance funcallable-instance}} {
            try {
                return [my LayoutName [my LayoutOf $word]]
            } trap MEMVIEW {} {}
        }
        my KindName $kind
    }

    method KindName {kind} {
        string toupper [string map {code-header code complex-rational complex} $kind]
    }

    method TypeSpellings {word} {
        set kind [my Kind $word]
        set layout [if {$kind in {instance funcallable-instance}} {my LayoutOf $word}]
        my Cached spellings.$kind.$layout {
            set names [list [my TypeName $word]]
            foreach name [if {$layout ne {}} {my Ancestors $layout}] {
                regexp {^([^:]*):(.*)} $name -> package symbol
                lappend names $name ${package}::$symbol $symbol
                if {$package eq "COMMON-LISP-USER"} {
                    lappend names CL-USER::$symbol
                }
            }
            concat {*}[lmap name $names {list $name [string tolower $name]}]
        }
    }

    # The name of the type of a raw slot, such as double-float.
    method RawType {kind} {
        if {![info exists Learnt(rawTypes)]} {
            set table [my SystemValue SB-KERNEL *RAW-SLOT-DATA*]
            set Learnt(rawTypes) [lmap data [my Elements $table] {
                string tolower [my SymbolName [my Slot $data RAW-TYPE]]
            }]
        }
        lindex $Learnt(rawTypes) $kind-1
    }

    # Rows {name address raw-type} for the slots of any instance. Most have no raw type.
    method NamedSlots {object} {
        set layout [my LayoutOf $object]
        switch [my Metatype $layout] {
            structure {my DeclaredSlots $object}
            condition {my ConditionSlots $object}
            standard-object {my StandardSlots $object}
        }
    }

    method DeclaredSlots {object} {
        set first [expr {[my Base $object] + [my FirstIndex $object] * $W}]
        lmap {name slot} [my StructureSlots [my DescribedLayout [my LayoutOf $object]]] {
            lassign $slot index kind
            list $name [expr {$first + $index * $W}] [if {$kind} {my RawType $kind}]
        }
    }

    # A condition keeps the initargs that it was made with after its declared slots. A slot that
    # has since been read or set is in a list, which overrides them.
    method ConditionSlots {condition} {
        set layout [my LayoutOf $condition]
        set names [my InitargSlots $layout]
        set declared [my StructureSlots [my DescribedLayout $layout]]
        if {![dict exists $declared ASSIGNED-SLOTS]} {
            my Damaged $condition "a condition"
        }
        set slots {}
        set index [expr {2 + [lindex $declared end 0]}]
        for {} {$index + 1 < [my Length $condition]} {incr index 2} {
            set initarg [my Ref $condition $index]
            if {[dict exists $names $initarg] && ![dict exists $slots [dict get $names $initarg]]} {
                set address [expr {[my Base $condition] + ($index + 1) * $W}]
                dict set slots [dict get $names $initarg] $address
            }
        }
        set rest [my Ref $condition [expr {1 + [lindex [dict get $declared ASSIGNED-SLOTS] 0]}]]
        lmap {name address} [dict merge $slots [my AssignedSlots $rest]] {list $name $address {}}
    }

    # The address of each value, by name, in a property list or an association list.
    method AssignedSlots {rest} {
        set slots {}
        for {set count 0} {[my IsCons $rest] && $count < 1024} {incr count} {
            set key [my Car $rest]
            if {[my IsCons $key]} {
                dict set slots [my SymbolName [my Car $key]] [expr {$key + $Offsets(cons.cdr)}]
            } else {
                set rest [my Cdr $rest]
                dict set slots [my SymbolName $key] [expr {$rest + $Offsets(cons.car)}]
            }
            set rest [my Cdr $rest]
        }
        return $slots
    }

    # A condition class that was made while SBCL was being built has no description of its own.
    method DescribedLayout {layout} {
        if {[my Description $layout] eq {} && [my Metatype $layout] eq "condition"} {
            foreach each [my Elements [my Slot $layout INHERITS] 64] {
                if {[my IsInstance $each] && [my Description $each] ne {}} {
                    return $each
                }
            }
        }
        return $layout
    }

    # The name of the slot that each initarg of a condition fills.
    method InitargSlots {layout} {
        my Cached initargs.$layout {
            set names {}
            foreach class [my List [my Slot [my Slot $layout CLASSOID] CPL] 64] {
                foreach slot [my List [my Slot $class SLOTS] 256] {
                    foreach initarg [my List [my Slot $slot INITARGS] 16] {
                        dict set names $initarg [my SymbolName [my Slot $slot NAME]]
                    }
                }
            }
            set names
        }
    }

    # A CLOS object's first slot is a vector of its values.
    method SlotVector {object} {
        set hasLayoutSlot [expr {!$Learnt(compact) && [my IsInstance $object]}]
        set vector [my Ref $object [expr {[my FirstIndex $object] + $hasLayoutSlot}]]
        if {[my Kind $vector] ne "simple-vector"} {
            my Damaged $object "an instance with a vector of slots"
        }
        return $vector
    }

    # A slot is located by an index in that vector, or if the class holds it, by a cons.
    method StandardSlots {object} {
        set data [my VectorData [my SlotVector $object]]
        lmap {name location} [my StandardLocations [my LayoutOf $object]] {
            if {[my IsFixnum $location]} {
                list $name [expr {$data + [my Fixnum $location] * $W}] {}
            } elseif {[my IsCons $location]} {
                list $name [expr {[my Base $location] + $W}] {}
            } else {
                continue
            }
        }
    }

    # The values of each slot definition of a layout.
    method Definitions {layout} {
        lmap definition [my List [my Slot $layout SLOT-LIST %INFO] 1024] {
            list $definition [my Elements [my SlotVector $definition] 64]
        }
    }

    method StandardLocations {layout} {
        my Cached locations.$layout {
            concat {*}[lmap row [my Definitions $layout] {
                lassign $row definition values
                lassign [my DefinitionIndexes [my LayoutOf $definition]] name location
                if {[llength $values] <= max($name, $location)} {
                    my Damaged $definition "a slot definition"
                }
                list [my SymbolName [lindex $values $name]] [lindex $values $location]
            }]
        }
    }

    # Slot definitions are CLOS objects too. The column of names among their own class's
    # definitions is the one that holds NAME at its own position.
    method DefinitionIndexes {layout} {
        my Cached indexes.$layout {
            set rows [lmap row [my Definitions $layout] {lindex $row 1}]
            set indexes {}
            for {set i 0} {$i < [llength $rows] && ![llength $indexes]} {incr i} {
                set symbol [lindex $rows $i $i]
                if {$symbol ne {} && [my IsSymbol $symbol] && [my SymbolName $symbol] eq "NAME"} {
                    set names [lmap row $rows {my SymbolName [lindex [list {*}$row 0] $i]}]
                    set indexes [list $i [lsearch -exact $names LOCATION]]
                }
            }
            if {![llength $indexes] || -1 in $indexes} {
                my Damaged $layout "the layout of a slot definition"
            }
            set indexes
        }
    }

    # The object in the first of these slots that an instance has, or nothing.
    method NamedSlot {object args} {
        foreach slot [my NamedSlots $object] {
            lassign $slot name address rawType
            if {$name in $args && $rawType eq {}} {
                return [my Follow [my Word $address]]
            }
        }
    }
}
