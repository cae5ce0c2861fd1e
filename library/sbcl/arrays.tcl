# Vectors, strings, array headers and hash tables.

oo::define ::memview::sbcl::Lisp {
    method VectorLength {vector} {
        expr {[my Word [expr {($vector & ~$LowMask) + $W}]] >> $FixnumShift}
    }

    method VectorData {vector} {
        expr {($vector & ~$LowMask) + 2 * $W}
    }

    method Element {vector index} {
        my Ref $vector [expr {2 + $index}]
    }

    # The objects in a simple vector.
    method Elements {vector {limit 4194304}} {
        if {($vector & $LowMask) != $OtherTag} {
            my Damaged $vector "a vector"
        }
        set words [my Words [my VectorData $vector] [expr {min([my VectorLength $vector], $limit)}]]
        if {$Collecting} {lmap word $words {my Follow $word}} else {set words}
    }

    method IsString {word} {
        string match simple-*-string [my Kind $word]
    }

    # The text of a simple string.
    method String {string {limit 4096} {first 0}} {
        lassign [my Words [my Base $string] 2] header length
        set count [expr {max(0, min(($length >> $FixnumShift) - $first, $limit))}]
        set data [my VectorData $string]
        if {($header & 0xff) == $Learnt(stringTag)} {
            return [memview::read $Target [expr {$data + $first}] bytes $count]
        }
        if {[my HeaderName $header] ne "simple-character-string"} {
            my Damaged $string "a string"
        }
        memview::sbcl::characters [memview::read $Target [expr {$data + 4 * $first}] u32 $count]
    }

    method IsArrayHeader {kind} {
        regexp {^simple-array$|^complex-.*(array|vector|string)} $kind
    }

    # Where any array keeps its elements: a simple vector, an index in it, and the dimensions.
    method ArrayContents {array} {
        if {![my IsArrayHeader [my Kind $array]]} {
            return [list $array 0 [my VectorLength $array]]
        }
        set first [my SlotIndex array dimensions]
        set rank [expr {min([my Length $array] - $first, 255)}]
        set dimensions [lmap word [my Words [expr {[my Base $array] + $first * $W}] $rank] {
            expr {$word >> $FixnumShift}
        }]
        if {$rank == 1} {
            set dimensions [expr {[my Field $array array.fill-pointer] >> $FixnumShift}]
        }
        set start 0
        for {set hops 0} {$hops < 64 && [my IsArrayHeader [my Kind $array]]} {incr hops} {
            incr start [expr {[my Field $array array.displacement] >> $FixnumShift}]
            set array [my Field $array array.data]
        }
        if {![my IsPointer $array] || [dict get [my Rule $array] bits] eq {}} {
            my Damaged $array "an array's data"
        }
        list $array $start $dimensions
    }

    # The printed form of an element of a vector that is not a simple vector.
    method RawElement {vector index} {
        set bits [dict get [my Rule $vector] bits]
        set address [expr {[my VectorData $vector] + $index * $bits / 8}]
        set kind [my Kind $vector]
        switch -glob $kind {
            *-nil {return NIL}
            *-float {return [my RawNumber $address [string range $kind 13 end]]}
            *-fixnum {return [my Fixnum [my Word $address]]}
            *-signed-byte-* {return [memview::read $Target $address i$bits]}
        }
        set value [memview::read $Target $address u[expr {max($bits, 8)}]]
        if {[string match *-string $kind]} {
            return [memview::sbcl::characterForm $value]
        }
        expr {$value >> $index * $bits % 8 & (1 << $bits) - 1}
    }

    method IsHashTable {instance} {
        my IsA $instance COMMON-LISP:HASH-TABLE
    }

    method HashCount {table} {
        my Fixnum [my Slot $table %COUNT NUMBER-ENTRIES]
    }

    # Rows {key value address-of-value}. The pairs start at element 2. Element 0, if it is a
    # number, counts those that have ever been used.
    method HashEntries {table limit} {
        set pairs [my Slot $table PAIRS TABLE]
        set used [expr {[my VectorLength $pairs] / 2 - 1}]
        set mark [my Word [my VectorData $pairs]]
        if {[my IsFixnum $mark]} {
            set used [expr {min($used, [my Fixnum $mark])}]
        }
        set entries {}
        for {set i 1} {$i <= $used && [llength $entries] < $limit} {incr i} {
            set address [expr {[my VectorData $pairs] + 2 * $i * $W}]
            lassign [my Words $address 2] key value
            if {![my IsUnbound $key] && ![my IsUnbound $value]} {
                lappend entries [list [my Follow $key] $value [expr {$address + $W}]]
            }
        }
        return $entries
    }
}
