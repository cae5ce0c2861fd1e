# From an instruction to the function that it belongs to, by the compiler's debug info.
#
# A code object's map has a row {name start elsewhere} for each function in it, local ones too.
# A function's instructions are in two pieces: its body, and its error traps ("elsewhere"), which
# follow all the bodies. Offsets count from the first instruction.

namespace eval ::memview::sbcl {
    # In a packed map: the flags of a function that no constant of the Lisp names.
    variable packedFlags {VARIABLES 1 BLOCKS 2}

    # Its kinds of argument that are followed by strings, and how many.
    variable packedArgumentStrings {5 1 6 2 7 1}
}

# Takes the next of a list of bytes.
proc ::memview::sbcl::TakeByte {bytes indexName} {
    upvar 1 $indexName index
    if {$index >= [llength $bytes]} {
        throw {MEMVIEW FORMAT} "a function's debug info is damaged"
    }
    lindex $bytes [incr index]-1
}

# Takes a number of seven bits a byte, lowest first.
proc ::memview::sbcl::TakeVarint {bytes indexName} {
    upvar 1 $indexName index
    set value 0
    for {set shift 0} {$shift < 64} {incr shift 7} {
        set byte [TakeByte $bytes index]
        set value [expr {$value | ($byte & 0x7f) << $shift}]
        if {$byte < 0x80} {
            return $value
        }
    }
    throw {MEMVIEW FORMAT} "a function's debug info has a number that is too long"
}

# Steps over a length and that many bytes.
proc ::memview::sbcl::SkipBytes {bytes indexName} {
    upvar 1 $indexName index
    set length [TakeVarint $bytes index]
    incr index $length
}

proc ::memview::sbcl::SkipArguments {bytes indexName} {
    variable packedArgumentStrings
    upvar 1 $indexName index
    for {set count [TakeVarint $bytes index]} {$count > 0} {incr count -1} {
        set kind [TakeVarint $bytes index]
        if {[dict exists $packedArgumentStrings $kind]} {
            for {set i [dict get $packedArgumentStrings $kind]} {$i > 0} {incr i -1} {
                SkipBytes $bytes index
            }
        }
    }
}

# Steps over all of a packed function between its name and its offsets.
proc ::memview::sbcl::SkipDetails {bytes indexName options flags bits} {
    upvar 1 $indexName index
    set hasReturns [expr {($options >> 5 & 3) == 1}]
    foreach {flag step} {VARIABLES SkipBytes BLOCKS SkipBytes TLF-NUMBER TakeVarint
                         NON-MINIMAL-ARGUMENTS SkipArguments} {
        if {$flags & [dict get $bits $flag]} {
            $step $bytes index
        }
    }
    set count [expr {$hasReturns ? [TakeVarint $bytes index] : 0}]
    foreach flag {CLOSURE-SAVE-LOC BSP-SAVE-LOC} {
        incr count [expr {($flags & [dict get $bits $flag]) != 0}]
    }
    for {} {$count > 0} {incr count -1} {
        TakeVarint $bytes index
    }
}

oo::define ::memview::sbcl::Lisp {
    method FunctionMap {code} {
        my Cached map.$code {
            set info [my Field $code code.debug-info]
            set map [my Slot $info FUN-MAP]
            if {[my IsInstance $map]} {my ChainedMap $map} else {my PackedMap $info $map}
        }
    }

    # A chain of structures, each with its offsets packed into an integer.
    method ChainedMap {function} {
        set rows {}
        while {$function != $Nil && [llength $rows] < 65536} {
            set locations [my Integer [my Slot $function ENCODED-LOCS]]
            if {$locations eq {}} {
                my Damaged $function "a function's debug info"
            }
            set bytes [lmap i {0 1 2 3 4 5 6 7 8 9} {expr {$locations >> 8 * $i & 0xff}}]
            set index 0
            lappend rows [list [my Slot $function NAME] [memview::sbcl::TakeVarint $bytes index] \
                [memview::sbcl::TakeVarint $bytes index]]
            set function [my Slot $function NEXT]
        }
        return $rows
    }

    # A vector of signed bytes is compressed, and may have its length in front.
    method PackedBytes {vector} {
        set data [memview::read $Target [my VectorData $vector] bytes \
            [expr {min([my VectorLength $vector], 1 << 24)}]]
        if {[my Kind $vector] eq "simple-array-signed-byte-8"} {
            set zstdMagic \x28\xb5\x2f\xfd
            set data [memview::decompress [string range $data [string first $zstdMagic $data] end]]
        }
        binary scan $data cu* bytes
        return $bytes
    }

    method PackedFlags {} {
        if {![info exists Learnt(packedFlags)]} {
            set bits $::memview::sbcl::packedFlags
            foreach flag {TLF-NUMBER-BIT NON-MINIMAL-ARGUMENTS-BIT CLOSURE-SAVE-LOC-BIT
                          BSP-SAVE-LOC-BIT PREVIOUS-NAME} {
                set value [my Fixnum [my SystemValue SB-C PACKED-DEBUG-FUN-$flag]]
                dict set bits [regsub -- {-BIT$} $flag {}] $value
            }
            set Learnt(packedFlags) $bits
        }
        return $Learnt(packedFlags)
    }

    # A stream of bytes. Names are indexes into the contexts; offsets are from those before.
    method PackedMap {info vector} {
        set bytes [my PackedBytes $vector]
        set bits [my PackedFlags]
        set contexts [my Slot $info CONTEXTS]
        if {[my Kind $contexts] eq "simple-vector"} {
            set contexts [my Elements $contexts]
        }
        lassign [list [my Slot $info NAME] 0 0 0 {}] name index start elsewhere rows
        while {$index + 1 < [llength $bytes]} {
            lassign [lrange $bytes $index [incr index 2]] options flags
            if {!($flags & [dict get $bits PREVIOUS-NAME])} {
                set name [lindex $contexts [memview::sbcl::TakeVarint $bytes index]]
            }
            memview::sbcl::SkipDetails $bytes index $options $flags $bits
            incr start [memview::sbcl::TakeVarint $bytes index]
            memview::sbcl::TakeVarint $bytes index
            incr elsewhere [memview::sbcl::TakeVarint $bytes index]
            lappend rows [list [expr {$name eq {} ? $Nil : $name}] $start $elsewhere]
        }
        return $rows
    }

    # Rows {name start} of the assembler routines, if that is what the code holds. Its debug info
    # is then a table from names to lists that begin with an offset.
    method Routines {code} {
        my Cached routines.$code {
            set table [my Field $code code.debug-info]
            if {[my IsCons $table]} {
                set table [my Car $table]
            }
            set entries [if {[my Kind $table] eq "instance" && [my IsHashTable $table]} {
                my HashEntries $table 4096
            }]
            lsort -integer -index 1 [lmap entry $entries {
                lassign $entry name offsets
                list $name [my Fixnum [my Car [my Follow $offsets]]]
            }]
        }
    }

    # The printed name of the function around an address, and where that piece of it starts. A
    # return address belongs to the instruction before it; an `exact` one does not.
    method FunctionAround {code address exact} {
        set base [my Instructions $code]
        set offset [expr {$address - $base - !$exact}]
        set rows [my Routines $code]
        set column 1
        if {![llength $rows]} {
            set rows [my FunctionMap $code]
            set column [expr {[llength $rows] && $offset >= [lindex $rows 0 2] ? 2 : 1}]
        }
        if {![llength $rows]} {
            my Damaged $code "code with a map of its functions"
        }
        set found [lindex $rows 0]
        foreach row $rows {
            if {[lindex $row $column] <= $offset} {
                set found $row
            }
        }
        set name [lindex $found 0]
        set first [lindex [lsearch -inline -exact -index 0 $rows $name] 1]
        list [my Cached function.$name {my PrintName $name}] [expr {$base + $first}]
    }

    method SourceFile {code} {
        set info [my Field $code code.debug-info]
        set source [if {[my HasSlot $info SOURCE]} {my Slot $info SOURCE}]
        if {$source ne {} && [my HasSlot $source NAMESTRING]
                && [my IsString [my Slot $source NAMESTRING]]} {
            my String [my Slot $source NAMESTRING]
        }
    }
}
