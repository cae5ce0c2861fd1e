# What memview asks of a space that holds a Lisp. The other files of this folder add methods to
# this class, each for one job. None tests a version: learn.tcl reads the layout from the Lisp.
#
# A reference's `address` is the tagged word.

oo::class create ::memview::sbcl::Lisp {
    # What learn.tcl found, which holds for as long as the space is open.
    variable Target W Nil LowMask ListTag InstanceTag FunTag OtherTag FixnumShift
    variable Learnt Constants Widetags Primitives Offsets Rules

    # What holds only until the target runs again.
    variable Cache Collecting

    method present {} {
        return 1
    }

    # Starts every method that reads the Lisp. One that reads only the runtime's threads need learn
    # no further than the stage `primitives`.
    method Sync {{stage all}} {
        set failure [my remember failure.$stage {
            try {
                my remember refreshed {my Refresh}
                my Learn $stage
            } trap MEMVIEW {message options} {
                list [dict get $options -errorcode] $message
            } on ok {} {}
        }]
        if {[llength $failure]} {
            throw {*}$failure
        }
    }

    method Refresh {} {
        array unset Cache
        set Target [my space]
        set W [dict get [my facts] wordsize]
        set Collecting [expr {[my Runtime gc_active_p] ni {{} 0}}]
    }

    # For questions that every report asks: a Lisp that cannot be read must not hide the C.
    method Readable {{stage all}} {
        try {
            my Sync $stage
            return 1
        } trap MEMVIEW {} {
            return 0
        }
    }

    # The script's result, computed in the caller's frame once until the target runs again.
    method Cached {key script} {
        if {![info exists Cache($key)]} {
            set Cache($key) [uplevel 1 $script]
        }
        return $Cache($key)
    }

    # A snapshot learns for itself. Here it only has to be taken at a steady moment.
    method prepare {job} {
        set stage [expr {$job eq "snapshot" ? "primitives" : "all"}]
        if {![info exists Learnt($stage)]} {
            my Readable $stage
        }
    }

    method info {} {
        if {[my Readable]} {
            dict create sbcl [dict create version [my Version] collecting $Collecting]
        }
    }

    method locate {name where} {
        set place [my ParsePlace $name]
        if {[llength $place]} {
            my Sync
            dict create address [my PlaceWord {*}$place $where]
        }
    }

    # An object is known by its tagged word, or by the address of its header.
    method recognize {address} {
        if {![my Readable] || [my SpaceOf $address] eq {}} {
            return
        }
        set word [if {$address & $LowMask} {my Follow $address} else {my TagHeaderAt $address}]
        if {$word ne {} && [my IsObject $word]} {
            dict create address $word
        }
    }

    # Its own type, then those it inherits from, each in the ways that people write it.
    method typeNames {reference} {
        my Sync
        try {
            my TypeSpellings [my WordOf $reference]
        } trap MEMVIEW {} {}
    }

    method describe {reference limit} {
        my Sync
        my Describe [my WordOf $reference] $limit
    }

    method summary {reference} {
        my Sync
        my Summary [my WordOf $reference]
    }

    method value {reference} {
        my Sync
        set word [my WordOf $reference]
        my Kind $word ;# A wild pointer is an error here, though not within another object.
        my Print $word whole
    }

    method base {reference} {
        my Sync
        my Base [my WordOf $reference]
    }

    # Any integer could be an immediate, so that answer is a weak one.
    method whatis {word} {
        if {![my Readable] || $word >> 8 * $W} {
            return
        }
        if {[my IsObject $word]} {
            return [dict create kind pointer tag [my TagName $word] type [my TypeName $word] \
                summary [my preview [dict create address $word]]]
        }
        set code [my NameInCode $word]
        if {$code ne {}} {
            return [dict create kind code tag return-address summary $code]
        }
        dict create {*}[my Meaning $word] weak 1
    }

    method WordOf {reference} {
        set word [dict get $reference address]
        if {$word >> 8 * $W} {
            throw {MEMVIEW USAGE} "[format 0x%llx $word] does not fit in this Lisp's words"
        }
        my Follow $word
    }
}

::memview::core::require sbcl/runtime sbcl/learn sbcl/words sbcl/instances sbcl/packages \
    sbcl/places sbcl/arrays sbcl/atoms sbcl/print sbcl/pathnames sbcl/describe sbcl/code \
    sbcl/debug sbcl/listing sbcl/remarks sbcl/linkage sbcl/threads sbcl/stack sbcl/pages sbcl/heap \
    sbcl/roots
