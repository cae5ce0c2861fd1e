# The language of heapshapes.tcl, and its translation into the plan that [memview::survey] runs.
#
# A shape says what one struct owns and refers to. It is of one of these kinds:
#
#   view NAME TYPE STEPS              Memory that is counted elsewhere, such as an inner struct.
#   part NAME TYPE STEPS              A block that belongs to the one object that leads to it.
#   shared NAME TYPE NOUN STEPS       A part while its refCount is 1, and else an object.
#   object NAME TYPE OPTIONS STEPS    A node of the graph. OPTIONS has its census `type`, perhaps
#                                     its `name`, and whether it is an `owner` or a `class`.
#   rep TYPENAMES STEPS               A view of the tcl::Obj of values of those types.
#
# A PATH leads to a number. It starts with a member of the struct, a constant, `this` (the struct's
# address), `i` (its index), `end` (where a segment ends) or the NAME of a shape that led here.
# Then `.member` and `(PATH)` select, and `->Type` follows a pointer to a tcl::Type or a word. With
# `&` before it, it is the address of what it names. Unreadable memory makes it 0.
#
# A LABEL is text with any of <number PATH>, <string PATH> (a C string), <value PATH> (a Tcl_Obj),
# <prefix PATH> (a namespace's name, or nothing for ::), <command PATH> and <suffix PATH> (which
# interpreter that is, unless it is the main one). An edge is called by its label and by those of
# the steps that led to it, joined with "of".

namespace eval ::memview::tcl::plan {
    # By name: `kind struct options steps`.
    variable shapes {}

    # The shape of each type of value.
    variable reps {}

    # Plans by the sizes that they depend on.
    variable plans {}

    # While a plan is being made.
    variable space {}
    variable types {}
    variable struct {}
    variable steps {}

    # As in generic/heap/graph.h and shape.h.
    variable flagBits {counted 1 ambiguous 2 weak 4 block 8 owner 2 class 4}

    variable nowhere {zero 0 {}}
}

# Declarations.

proc ::memview::tcl::plan::view {name struct steps} {
    Declare $name view $struct {} $steps
}

proc ::memview::tcl::plan::part {name struct steps} {
    Declare $name part $struct {} $steps
}

proc ::memview::tcl::plan::shared {name struct noun steps} {
    Declare $name shared $struct [list type $noun sharers refCount] $steps
}

proc ::memview::tcl::plan::object {name struct options steps} {
    Declare $name object $struct $options $steps
}

proc ::memview::tcl::plan::rep {typeNames steps} {
    variable reps
    view "[lindex $typeNames 0] rep" Obj $steps
    foreach typeName $typeNames {
        dict set reps $typeName "[lindex $typeNames 0] rep"
    }
}

proc ::memview::tcl::plan::Declare {name kind struct options steps} {
    variable shapes
    if {![dict exists $shapes $name]} {
        dict set shapes $name [dict create number [expr {[dict size $shapes] + 1}] kind $kind \
            struct $struct steps $steps {*}[dict merge {type {} name {} is {} sharers 0} $options]]
    }
}

# Steps that make edges.

# A reference that is counted in a Tcl_Obj's refCount. A weak one does not keep it alive.
proc ::memview::tcl::plan::holds {path label {weak {}}} {
    Step edge flags [Flags counted {*}$weak] at [Path $path] label [Label $label]
}

proc ::memview::tcl::plan::holdsEach {array count label} {
    Step edges flags [Flags counted] at [Path $array] by [Path $count] label [Label $label]
}

proc ::memview::tcl::plan::holdsUpTo {start end label} {
    Step span flags [Flags counted] at [Path $start] by [Path $end] label [Label $label]
}

# A pointer to a value that is not counted.
proc ::memview::tcl::plan::refersTo {path label} {
    Step edge at [Path $path] label [Label $label]
}

# A word that may point to anything.
proc ::memview::tcl::plan::mayHold {path label} {
    Step edge flags [Flags ambiguous] at [Path $path] label [Label $label]
}

proc ::memview::tcl::plan::mayHoldUpTo {start end label} {
    Step span flags [Flags ambiguous] at [Path $start] by [Path $end] label [Label $label]
}

# Pointers to blocks that may have no shape, or no other holder. With no path, the whole struct's.
proc ::memview::tcl::plan::keeps {args} {
    variable struct
    foreach path $args {
        Step edge flags [Flags ambiguous block] at [Path $path] label [Label "the $path"]
    }
    if {![llength $args]} {
        Step span flags [Flags ambiguous block] at [Path this] by [Path &this->${struct}(1)] \
            label [Label "a member"]
    }
}

# Steps that lead to blocks and shapes.

# Blocks that hold no pointer. One that is shared is counted with the first to own it.
proc ::memview::tcl::plan::owns {args} {
    foreach path $args {
        Step own at [Path $path]
    }
}

# The arrays of some of TclOO's lists. One whose count is 0 may point to what has been freed.
proc ::memview::tcl::plan::ownsLists {count args} {
    foreach list $args {
        when "$list.$count != 0" [list owns $list.list]
    }
}

proc ::memview::tcl::plan::enter {path shape {label {}}} {
    Step enter at [Path $path] shape [Number $shape] label [Label $label]
}

proc ::memview::tcl::plan::each {array count shape {label {}}} {
    Step each at [Path $array] by [Path $count] shape [Number $shape] label [Label $label]
}

# A linked list of parts. `next` is a path from one of them.
proc ::memview::tcl::plan::chain {first next shape {label {}} {last 0}} {
    variable shapes
    Step chain at [Path $first] by [PathFrom [dict get $shapes $shape struct] $next] \
        until [Path $last] shape [Number $shape] label [Label $label]
}

# The entries of the hash table that a path names.
proc ::memview::tcl::plan::table {path shape {label {}}} {
    view "$shape bucket" word [list chain this->word nextPtr $shape]
    owns $path.buckets
    each $path.buckets $path.numBuckets "$shape bucket" $label
}

proc ::memview::tcl::plan::lookup {table key shape {label {}}} {
    Step lookup at [Path $table] by [Path $key] shape [Number $shape] label [Label $label]
}

proc ::memview::tcl::plan::segments {marker top shape} {
    Step segments at [Path $marker] by [Path $top] shape [Number $shape]
}

# Other steps.

# Takes pairs of a condition and steps, and runs the first that holds; a last word is for none.
# A condition is tests joined by &&: A == B, A != B, A & B, A is TEXT, A starts TEXT,
# A unclaimed (no shape has it), or self (memview's own data is being looked for).
proc ::memview::tcl::plan::when {args} {
    if {[llength $args] <= 1} {
        return [eval [lindex $args 0]]
    }
    set rest [lassign $args condition body]
    Step when tests [lmap test [split [string map {&& \0} $condition] \0] {Test {*}$test}] \
        body [Steps $body] otherwise [Steps [list when {*}$rest]]
}

# The object in hand is memview's own; or in a part, the objects that the part names.
proc ::memview::tcl::plan::mine {} {
    Step mine
}

# What makes two values without strings equal. It comes first in a rep.
proc ::memview::tcl::plan::equalsInteger {path} {
    set size [lindex [Path $path] 2 end 1]
    Step number at [Path $path] by [Path $size]
}

proc ::memview::tcl::plan::equalsBytes {start count {unit 1}} {
    Step bytes at [Path $start] by [Path $count] until [Path $unit]
}

proc ::memview::tcl::plan::equalsElements {} {
    Step parts
}

# The translation.

proc ::memview::tcl::plan::Step {kind args} {
    variable steps
    variable nowhere
    set defaults [dict create flags 0 at $nowhere by $nowhere until $nowhere shape 0 label {} \
        tests {} body {} otherwise {}]
    lappend steps [list $kind {*}[dict values [dict merge $defaults $args]]]
}

proc ::memview::tcl::plan::Steps {script} {
    variable steps
    set outer $steps
    set steps {}
    eval $script
    set inner $steps
    set steps $outer
    return $inner
}

proc ::memview::tcl::plan::Flags {args} {
    variable flagBits
    tcl::mathop::| {*}[lmap flag $args {dict get $flagBits $flag}]
}

proc ::memview::tcl::plan::Number {shape} {
    variable shapes
    dict get $shapes $shape number
}

proc ::memview::tcl::plan::Test {left {operator self} {right 0}} {
    if {$operator eq "self"} {
        set left 0
    }
    list $operator [Path $left] [expr {$operator in {is starts} ? $right : [Path $right]}]
}

proc ::memview::tcl::plan::Label {text} {
    if {[string first < $text] < 0} {
        return [if {$text ne {}} {list [list text $text]}]
    }
    set pieces {}
    foreach {plain field} [split [string map {-> -> < \0 > \0} $text] \0] {
        lassign $field kind path
        lappend pieces {*}[Label $plain]
        if {$kind eq "command"} {
            lappend pieces [list prefix [Path $path->Command.nsPtr->Namespace.fullName]] \
                {text ::} [list string [Path &$path->Command.hPtr->HashEntry.key]]
        } elseif {$kind ne {}} {
            lappend pieces [list $kind [Path $path]]
        }
    }
    return $pieces
}

# What [memview::type] says, with `members` as a dict of offsets and types.
proc ::memview::tcl::plan::Type {name} {
    variable space
    variable types
    if {![dict exists $types $name]} {
        set prefix [if {[string match {[A-Z]*} $name]} {string cat tcl::}]
        set type [memview::type $space $prefix$name]
        dict set types $name [dict replace $type members [Members $type 0]]
    }
    dict get $types $name
}

proc ::memview::tcl::plan::Members {type base} {
    variable space
    set members {}
    foreach member [dict get $type members] {
        set offset [expr {$base + [dict get $member offset]}]
        if {[dict get $member name] eq {}} {
            lappend members {*}[Members [memview::type $space [dict get $member type]] $offset]
        } else {
            lappend members [dict get $member name] [list $offset [dict get $member type]]
        }
    }
    return $members
}

proc ::memview::tcl::plan::Path {text} {
    variable struct
    PathFrom $struct $text
}

# Splits a path before each selector, and keeps what is in parentheses whole.
proc ::memview::tcl::plan::Selectors {text} {
    set selectors {}
    foreach {plain index} [split $text ()] {
        lappend selectors {*}[string map {-> " >" . " ."} $plain] \
            {*}[if {$index ne {}} {list ($index}]
    }
    return $selectors
}

proc ::memview::tcl::plan::PathFrom {type text} {
    variable shapes
    if {[string is entier -strict $text]} {
        return [list zero 0 [list [list [expr {$text % 2**64}] 0 0 {}]]]
    }
    set selectors [lassign [Selectors [string trimleft $text &]] first]
    set origin address
    set shape 0
    if {$first in {this i end}} {
        set origin [dict get {this address i index end end} $first]
        set type {}
    } elseif {[dict exists $shapes $first]} {
        set shape [Number $first]
        set type [dict get $shapes $first struct]
    } else {
        set selectors [linsert $selectors 0 .$first]
    }
    list $origin $shape [Hops $type $selectors [expr {![string match &* $text]}]]
}

# The hops for the selectors that follow a place of a type; with no type, a plain number.
proc ::memview::tcl::plan::Hops {type selectors load} {
    set hops {}
    lassign {0 0 {}} offset scale index
    foreach selector $selectors {
        set word [string range $selector 1 end]
        switch [string index $selector 0] {
            . {
                lassign [dict get [Type $type] members $word] within type
                incr offset $within
            }
            ( {
                set type [dict get [dict merge [list target $type] [Type $type]] target]
                set scale [dict get [Type $type] size]
                set index [list [Path $word]]
            }
            > {
                if {$type ne {}} {
                    lappend hops [list $offset [dict get [Type $type] size] $scale $index]
                }
                lassign [list $word 0 0 {}] type offset scale index
            }
        }
    }
    if {$type ne {}} {
        lappend hops [list $offset [expr {$load ? [dict get [Type $type] size] : 0}] $scale $index]
    }
    return $hops
}

proc ::memview::tcl::plan::Shape {shape} {
    variable struct [dict get $shape struct]
    list [dict get $shape kind] [dict get [Type $struct] size] [Flags {*}[dict get $shape is]] \
        [Label [dict get $shape type]] [Label [dict get $shape name]] \
        [Path [dict get $shape sharers]] [Steps [dict get $shape steps]]
}

# Translating a shape may declare another.
proc ::memview::tcl::plan::Make {forSpace} {
    variable space $forSpace
    variable types {}
    variable shapes
    variable reps
    set translated {}
    for {set i 0} {$i < [dict size $shapes]} {incr i} {
        lappend translated [Shape [lindex [dict values $shapes] $i]]
    }
    set types {}
    list [::memview::tcl::heapLayout $space] $translated \
        [lmap {typeName shape} $reps {list $typeName [Number $shape]}] \
        [Number Interp] [Number ForeignRep]
}

proc ::memview::tcl::heapPlan {space} {
    ::memview::core::require tcl/heaplayouts tcl/heapshapes
    upvar 0 plan::plans plans
    set key [lmap type {word long tcl::Obj} {sizeOf $space $type}]
    if {![dict exists $plans $key]} {
        dict set plans $key [plan::Make $space]
    }
    dict get $plans $key
}
