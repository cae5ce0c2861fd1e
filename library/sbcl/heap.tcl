# The Lisp's objects in the heap graph: the tables by which memview::tagged walks them.

oo::define ::memview::sbcl::Lisp {
    method heapObjects {job} {
        my Sync
        if {[my Runtime arena_chain] ni {{} 0}} {
            memview::graph $Target gap sbcl "objects in arenas are not counted"
        }
        memview::tagged $Target sbcl $job [my Scheme $job] [concat {*}[my ObjectRanges]]
        my AddNil
    }

    # NIL is aligned as no other object is, so no walk finds it. Its padding counts too.
    method AddNil {} {
        set size [expr {$Learnt(length.symbol) * $W}]
        set type [my NodeType SYMBOL $OtherTag]
        set node [memview::graph $Target add $type [my HeaderAddress $Nil] $size]
        memview::graph $Target part $node 0 [expr {[my Size $Nil] - $size}]
    }

    method heapReference {address type} {
        dict create address $address
    }

    method NodeType {name lowtag} {
        memview::graph $Target type sbcl $name collected $lowtag
    }

    method Scheme {job} {
        set rules {}
        foreach {widetag rule} [array get Rules] {
            dict set rules $widetag [dict merge $rule [my WalkRule $Widetags($widetag) $rule]]
        }
        dict create pointerBits $InstanceTag addressMask $Learnt(nameMask) consTag $ListTag \
            fixnumShift $FixnumShift null $Nil forwarding $Collecting rules $rules \
            cons [list [my NodeType CONS $ListTag] object car object cdr data {}] \
            roots [my StackType] rooted [if {$job ne "census"} {my RootedCells}] \
            layouts [list [namespace which my] LayoutShape $job]
    }

    # What the walker needs of a kind of object, besides its size. Releases put a filler's size in
    # one half of its header or the other, and rounding up makes good the word that some leave out.
    method WalkRule {kind rule} {
        if {$kind eq "filler"} {
            return {words 0 highShift 32}
        }
        set type [my NodeType [my KindName $kind] [dict get $rule lowtag]]
        if {$kind eq "simple-vector"} {
            set shape [list $type object {} object {} object {}]
            return [dict replace [my WeakVectorRule] shape $shape]
        }
        if {[dict get $rule bits] ne {}} {
            return [dict create shape [list $type data {}]]
        }
        dict replace [switch $kind {
            instance - funcallable-instance {my LayoutRule $kind}
            code-header {list boxedWord [my SlotIndex code boxed-size]}
        }] shape [list $type {*}[my PrimitiveShape [my PrimitiveOf $kind]]]
    }

    method LayoutRule {kind} {
        if {$Learnt(compact)} {
            return {layoutShift 32}
        }
        list layoutWord [my LayoutIndex [expr {$kind eq "instance"}]]
    }

    # Without a flag for them, a weak table's pairs are known by the table that they start with.
    method WeakVectorRule {} {
        set flag [my Constant VECTOR-WEAK-FLAG {}]
        if {$flag ne {}} {
            return [list weakMask [expr {$flag << [my Constant ARRAY-FLAGS-POSITION 8]}]]
        }
        set ancestor [lindex [my Elements [my Slot $Learnt(packageLayout) INHERITS]] end]
        set someTable [my Slot [my Slot $ancestor CLASSOID] SUBCLASSES]
        set slots [my StructureSlots [my LayoutOf $someTable]]
        list weakMask [expr {[my Constant VECTOR-WEAK-SUBTYPE] << 8}] \
            ownedMask [expr {[my Constant VECTOR-VALID-HASHING-SUBTYPE] << 8}] \
            ownerWord [expr {1 + [lindex [dict get $slots FLAGS] 0]}] \
            ownerMask [expr {1 << $FixnumShift}]
    }

    # A role and a name for each word. A header is never a pointer, so it can be called an object.
    method PrimitiveShape {primitive} {
        if {![info exists Primitives($primitive)] || [my IsRawSlot $primitive {}]} {
            return [expr {$primitive eq "sap" ? {object {} raw {} data {}} : {data {}}}]
        }
        set shape {object {}}
        set last [tcl::mathfunc::max {*}[dict keys $Primitives($primitive)]]
        for {set i 1} {$i <= $last} {incr i} {
            set name [regsub {\[.*} [my WordName $primitive $i] {}]
            set role [switch $primitive.$name {
                closure.fun - fdefn.raw-addr {list address}
                symbol.value - symbol.fdefn - fdefn.fun {list variable}
                weak-pointer.value - weak-pointer.next {list weak}
                default {expr {[my IsRawSlot $primitive $name] ? "raw" : "object"}}
            }]
            lappend shape $role .$name
        }
        if {$primitive ni $::memview::sbcl::openEnded} {
            lappend shape data {}
        }
        return $shape
    }

    # The shape of a layout's instances, or nothing if the layout is damaged.
    method LayoutShape {job layout widetag} {
        try {
            set type [my NodeType [my LayoutName $layout] [dict get $Rules($widetag) lowtag]]
            if {$job eq "census"} {
                return [list $type data {}]
            }
            list $type {*}[my InstanceShape $layout $Widetags($widetag)]
        } trap MEMVIEW {} {}
    }

    method InstanceShape {layout kind} {
        set layout [my DescribedLayout $layout]
        set shape [lrange [my PrimitiveShape $kind] 0 end-2]
        set first [expr {[llength $shape] / 2}]
        dict for {name slot} [my StructureSlots $layout] {
            lassign $slot index rawKind
            while {[llength $shape] < 2 * min($first + $index, 65536)} {
                lappend shape [expr {[lindex $shape end-1] eq "raw" ? "raw" : "object"}] .layout
            }
            lappend shape [expr {$rawKind ? "raw" : "object"}] .$name
        }
        if {[my Description $layout] eq {}} {
            set hasLayoutSlot [expr {!$Learnt(compact) && $kind eq "instance"}]
            lappend shape {*}[if {$hasLayoutSlot} {list object .layout}] object .slots
        }
        lappend shape object {}
    }
}
