# The methods by which the Tcl type system takes part in the heap reports. The reference of
# anything but a value has the type of its node as `struct`.

oo::class create ::memview::tcl::Heap {
    # What an interpreter is called in a report.
    method InterpTitle {row} {
        set title "the interpreter"
        if {[llength [dict get $row name]]} {
            set title "interpreter [my line [dict get $row name]]"
        }
        if {[dict get $row thread] ni [list {} [dict get [my facts] pid]]} {
            append title " of thread [dict get $row thread]"
        }
        return $title
    }

    method heapObjects {job} {
        memview::core::require tcl/heapplan
        set interps [lmap row [my interps] {
            set title [my InterpTitle $row]
            list [dict get $row address] $title [if {$title ne "the interpreter"} {
                string cat " in " $title
            }]
        }]
        if {[llength $interps]} {
            memview::survey [my space] [heapPlan [my space]] $interps $job
        }
    }

    # The C state that memview keeps in each interpreter that has loaded it.
    method MarkOwnState {interp} {
        set space [my space]
        set table [pointer $space $interp tcl::Interp assocData]
        set data [findByName $space $table memview]
        if {$data != 0} {
            set state [memview::graph $space find [pointer $space $data tcl::AssocData clientData]]
            if {[dict size $state]} {
                memview::graph $space own [dict get $state node]
            }
        }
    }

    method heapEdges {} {
        if {![my supported]} {
            return
        }
        set space [my space]
        set root [memview::graph $space root [memview::graph $space type [my lang] root] Tcl]
        foreach row [my interps] {
            memview::graph $space edge $root [dict get $row address]
            if {[dict get [my facts] self]} {
                my MarkOwnState [dict get $row address]
            }
        }
    }

    method heapReference {address type} {
        if {[regexp {^Tcl_Alloc-(\d+)$} $type -> size]} {
            return [dict create lang c address $address block $size]
        }
        set reference [list address $address]
        if {[lindex [my typeNames $reference] 0] ne [string trimright $type ']} {
            dict set reference struct $type
        }
        return $reference
    }

    method typeNames {reference} {
        if {![dict exists $reference struct]} {
            next $reference
        }
    }

    method summary {reference} {
        if {![dict exists $reference struct]} {
            return [next $reference]
        }
        my line <[dict get $reference struct]>
    }
}

oo::define ::memview::tcl::System mixin ::memview::tcl::Heap
