# C's part in the heap graph, mixed into its type system: malloc's blocks, and whatever may point
# to them.

oo::class create ::memview::c::Heap {
    # BlockTypes has the C type for each type of the graph that has one.
    variable MallocAddress BlockTypes

    method prepare {job} {
        set MallocAddress {}
        if {$job eq "snapshot"} {
            memview::core::require c/glibc
            set MallocAddress [memview::c::mallocAddress [my space]]
        }
        next $job
    }

    # A heap that is copied while malloc is changing it may look corrupt.
    method steady {} {
        if {[info exists MallocAddress] && $MallocAddress ne {}} {
            foreach thread [my threads] {
                if {[memview::c::isInMalloc [my space] $MallocAddress [dict get $thread pc]]} {
                    return 0
                }
            }
        }
        next
    }

    method heapObjects {job} {
        if {[llength [my threads]]} {
            memview::core::require c/chunks
            memview::c::addMallocBlocks [my space] [my lang] [my facts]
        }
        next $job
    }

    # Without types the blocks are still all there, so a failure here hides no leak.
    method heapTypes {} {
        set BlockTypes {}
        try {
            if {[dict get [my facts] native] && [llength [my threads]]} {
                set BlockTypes [memview::spread [my space] [my lang]]
            }
        } trap MEMVIEW message {
            memview::graph [my space] gap [my lang] "not all blocks have their types: $message"
        }
        next
    }

    method recognize {address} {
        set reference [next $address]
        if {[dict size $reference] || ![llength [my threads]]} {
            return $reference
        }
        memview::core::require c/blocks
        memview::c::recognizeBlock [self] $address
    }

    method heapEdges {} {
        memview::core::require c/ambiguous
        memview::c::addAmbiguousRoots [my space] [my lang] [my facts] [my threads]
        next
    }

    method whatis {word} {
        set meaning [next $word]
        if {[dict size $meaning] || ![llength [my threads]]} {
            return $meaning
        }
        memview::core::require c/blocks
        memview::c::blockMeaning [self] $word
    }

    # The reference of a block that has no type gives its size as `block`.
    method heapReference {address type} {
        if {[regexp {^malloc-(\d+)$} $type -> size]} {
            return [dict create address $address block $size]
        }
        if {[dict exists $BlockTypes $type]} {
            memview::core::require c/blocks
            set block [memview::graph [my space] find $address]
            return [memview::c::typedBlock [my space] $block [dict get $BlockTypes $type]]
        }
        if {$type eq "corrupt chunk"} {
            return [dict create address $address block 0]
        }
        next $address $type
    }

    method typeNames {reference} {
        if {![dict exists $reference block]} {
            next $reference
        }
    }

    method summary {reference} {
        if {![dict exists $reference block]} {
            return [next $reference]
        }
        memview::core::require c/blocks
        my line [memview::c::blockSummary [my space] [dict get [my facts] wordsize] $reference]
    }
}
