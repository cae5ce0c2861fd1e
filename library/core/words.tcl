# What a single word means.

::memview::core::require core/regions core/text

proc ::memview::core::RegionMeaning {space word} {
    set regions [regions $space]
    set region [lindex $regions [regionIndex $regions $word]]
    if {![dict size $region]} {
        return
    }
    set kind [dict get $region kind]
    if {[dict exists $region thread]} {
        set thread [dict get $region thread]
        return [dict create kind stack summary "stack of thread $thread" thread $thread]
    }
    set path [dict get $region path]
    set name [if {[string index $path 0] ne "\["} {lindex [split $path /] end}]
    set offset [hex [expr {$word - [dict get $region start]}]]
    dict create kind region tag $kind summary [string trim "$name $kind region + $offset"]
}

# A weak answer, such as "any even word is a fixnum", is used only when there is no other.
proc ::memview::core::whatis {space word langs} {
    set fallback [dict create kind integer summary $word]
    set meaning {}
    foreach system [lreverse [systems $space $langs]] {
        set answer [$system whatis $word]
        if {![dict size $answer]} {
            continue
        }
        dict set answer lang [$system lang]
        if {![dict exists $answer weak] || [llength $langs]} {
            set meaning $answer
            break
        }
        set fallback $answer
    }
    if {![dict size $meaning]} {
        set meaning [RegionMeaning $space $word]
    }
    if {![dict size $meaning]} {
        set meaning $fallback
    }
    dict remove [dict merge {kind {} tag {} summary {} lang {}} $meaning] weak
}
