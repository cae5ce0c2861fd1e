# Where the Lisp's spaces are. An image names its regions. A process has them in variables of the
# C runtime, which are dynamic symbols and so survive stripping.

namespace eval ::memview::sbcl {
    # Each space's name, and the variables of its start and its first free word.
    variable spaceVariables {
        read-only READ_ONLY_SPACE_START read_only_space_free_pointer
        fixedobj FIXEDOBJ_SPACE_START fixedobj_free_pointer
        permgen permgen_bounds permgen_space_free_pointer
        text TEXT_SPACE_START text_space_highwatermark
        text VARYOBJ_SPACE_START varyobj_free_pointer
    }
}

oo::define ::memview::sbcl::Lisp {
    method IsImage {} {
        expr {[dict get [my facts] kind] eq "image"}
    }

    # The runtime's symbol of that name, or nothing.
    method RuntimeSymbol {name} {
        if {![info exists Learnt(symbol.$name)]} {
            set Learnt(symbol.$name) [if {![my IsImage]} {memview::symbol $Target $name}]
        }
        return $Learnt(symbol.$name)
    }

    # The value of an integer or pointer variable, whose width differs by release; or nothing.
    method Runtime {name} {
        set symbol [my RuntimeSymbol $name]
        if {[dict size $symbol]} {
            set bits [expr {8 * min([dict get $symbol size], $W)}]
            memview::read $Target [dict get $symbol address] u$bits
        }
    }

    # Rows {name start end}. Dynamic space comes last.
    method Spaces {} {
        my Cached spaces {
            if {[my IsImage]} {my ImageSpaces} else {my ProcessSpaces}
        }
    }

    method ImageSpaces {} {
        set spaces {}
        foreach region [my regions] {
            set name [string trim [dict get $region path] {[]}]
            if {![dict exists $spaces $name]} {
                set starts($name) [dict get $region start]
            }
            dict set spaces $name [list $name $starts($name) [dict get $region end]]
        }
        concat [dict values [dict remove $spaces dynamic]] \
            [dict values [dict filter $spaces key dynamic]]
    }

    method ProcessSpaces {} {
        set spaces [my StaticSpaces]
        foreach {name startVariable endVariable} $::memview::sbcl::spaceVariables {
            set start [my Runtime $startVariable]
            if {$start ni {{} 0}} {
                lappend spaces [list $name $start [my Runtime $endVariable]]
            }
        }
        set start [my Runtime DYNAMIC_SPACE_START]
        set size [my Runtime dynamic_space_size]
        if {$start in {{} 0} || $size eq {}} {
            throw {MEMVIEW UNSUPPORTED} "this SBCL has no dynamic space yet, or does not say where"
        }
        lappend spaces [list dynamic $start [expr {$start + $size}]]
    }

    # A static space that has no variable is at a fixed address, which is a multiple of its size.
    method StaticSpaces {} {
        set size [expr {1 << 20}]
        set end [my Runtime static_space_free_pointer]
        if {$end in {{} 0}} {
            throw {MEMVIEW UNSUPPORTED} "this SBCL has no static space yet, or does not say where"
        }
        set start [my Runtime STATIC_SPACE_START]
        if {$start eq {}} {
            set start [expr {($end - 1) & -$size}]
        }
        set spaces [list [list static $start $end]]
        set top [my Runtime static_space_trailer_start]
        if {$top ni {{} 0}} {
            lappend spaces [list static-top $top [expr {$start + $size}]]
        }
        return $spaces
    }

    # The row of the space that holds an address, or nothing.
    method SpaceOf {address} {
        foreach space [my Spaces] {
            lassign $space - start end
            if {$address >= $start && $address < $end} {
                return $space
            }
        }
    }

    # An image's runs of objects become one region again.
    method label {regions} {
        if {![my Readable]} {
            return $regions
        }
        set labelled {}
        foreach region $regions {
            set name [my SpaceWithin $region]
            if {$name ne {}} {
                dict set region kind lisp-$name
            }
            set last [lindex $labelled end]
            if {[dict get $region path] eq {[dynamic]} && [dict size $last]
                    && [dict get $last path] eq {[dynamic]}} {
                lset labelled end [dict replace $last end [dict get $region end]]
            } else {
                lappend labelled $region
            }
        }
        return $labelled
    }

    method SpaceWithin {region} {
        foreach space [lreverse [my Spaces]] {
            lassign $space name start end
            if {$start < [dict get $region end] && $end > [dict get $region start]} {
                return $name
            }
        }
    }

    method Features {} {
        if {![info exists Learnt(features)]} {
            set features [my SystemValue COMMON-LISP *FEATURES*]
            set Learnt(features) [lmap feature [my List $features] {
                if {[my IsSymbol $feature]} {my SymbolName $feature}
            }]
        }
        return $Learnt(features)
    }

    # The version is no variable, but a constant of the function that returns it.
    method Version {} {
        set symbol [my SystemSymbol COMMON-LISP LISP-IMPLEMENTATION-VERSION TableSymbols]
        set function [my FunctionOf $symbol]
        foreach constant [if {$function ne {}} {my CodeConstants [my CodeOf $function]}] {
            if {[my IsString $constant] && [regexp {^\d+\.\d} [my String $constant]]} {
                return [my String $constant]
            }
        }
    }
}
