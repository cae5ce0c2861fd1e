# Deciding what becomes of each function. Its address stays that of its first version, whose first
# instructions become a jump; so pointers stay equal, and one write takes a fix back.

namespace eval ::memview::fix {
    variable jumpSize 5

    # In hex: the mark of a branch target, gcc's or clang's padding, and the start of a frame.
    variable endbr f30f1efa
    variable padding {^(9090909090|(66|2e)*0f1f(44|80|84))}
    variable prologue ^554889e5

    # A frame's start whose next instruction cannot be the head of a loop.
    variable straightPrologue {^554889e5(488[13]ec|53|415[4-7]|(48)?897d)}
}

# The names of the compiler's own copies and parts of a function have a dot.
proc ::memview::fix::IsClone {name} {
    expr {[string first . $name] >= 0}
}

proc ::memview::fix::SourceName {name} {
    lindex [split $name .] 0
}

proc ::memview::fix::Signature {outline name} {
    if {[dict exists $outline signatures $name]} {
        return [dict get $outline signatures $name]
    }
    return {type {} external 0}
}

# When it can see every call of a static function, the optimiser may drop parameters, pass what
# they point to, or return less. gcc then gives the function another name, but clang does not.
proc ::memview::fix::MaySpecialise {fix} {
    expr {[dict get $fix unit family] eq "clang" && [dict get $fix level] ne "-O0"}
}

# Whether a function of the edited file is called as its type says.
proc ::memview::fix::NewIsConventional {fix symbol} {
    expr {[dict get $fix whole] || [dict get $symbol taken] || [dict get $symbol binding] ne "local"}
}

# Likewise for a running one. What clang passes in place of a pointer can look like the pointer.
proc ::memview::fix::OldIsConventional {fix name} {
    variable jumpSize
    set function [dict get $fix old functions $name]
    set signature [Signature [dict get $fix old] $name]
    if {[dict get $signature external] || [dict exists $fix old sites $name]
            || [dict exists $function conventional]
            || [memview::engine::isTaken [dict get $fix space] [dict get $function address]]} {
        return 1
    }
    set mayPromote [expr {
        [dict get $fix unit release] > 14 || [lsearch -regexp [dict get $fix command] ^-O(3|f)] >= 0
    }]
    if {$mayPromote && [string match {*(*\**} [dict get $signature type]]} {
        return 0
    }
    set first [expr {[lindex [FindSite $fix $name] 0] + $jumpSize}]
    memview::engine::isConventional [dict get $fix space] $first
}

proc ::memview::fix::KeepsConvention {fixName symbol} {
    upvar 1 $fixName fix
    set name [dict get $symbol name]
    if {[OldIsConventional $fix $name] && [NewIsConventional $fix $symbol]} {
        return 1
    }
    if {[dict get $symbol taken]} {
        Warn fix "$name starts at a new address, since clang may have changed how the old one is\
            called: any old pointer to it still leads to its old code"
    }
    return 0
}

# Whether old code can call the new function as it called the old one.
proc ::memview::fix::KeepsCallers {fixName symbol} {
    upvar 1 $fixName fix
    set name [dict get $symbol name]
    set old [Signature [dict get $fix old] $name]
    set before [dict get $old type]
    set after [dict get [Signature [dict get $fix new] $name] type]
    if {$before eq $after || $before eq {} || $after eq {}} {
        return [expr {![MaySpecialise $fix] || [KeepsConvention fix $symbol]}]
    }
    if {[dict get $old external] || [dict get $symbol taken]} {
        Refuse "the signature of $name was \"$before\" and is now \"$after\", and code outside the\
            file may call it: undo that, or give the new one another name"
    }
    Warn fix "the signature of $name has changed, so old code and old pointers still reach the\
        old one"
    return 0
}

proc ::memview::fix::LoopsIntoEntry {space site end} {
    foreach row [memview::disassemble $space $site [expr {$end - $site}]] {
        if {[dict exists $row target] && [dict get $row target] - $site in {1 2 3 4}} {
            return 1
        }
    }
    return 0
}

# Where a function's jump goes: {site fragile}. It is fragile if a loop starts in those bytes.
proc ::memview::fix::FindSite {fix name} {
    variable jumpSize
    variable endbr
    variable padding
    variable prologue
    variable straightPrologue
    if {[dict exists $fix old sites $name]} {
        return [list [dict get $fix old sites $name] 0]
    }
    set function [dict get $fix old functions $name]
    set site [dict get $function address]
    set end [expr {$site + [dict get $function size]}]
    set code [binary encode hex \
        [memview::read [dict get $fix space] $site bytes [expr {min(16, $end - $site)}]]]
    if {[string match $endbr* $code]} {
        set code [string range $code [string length $endbr] end]
        incr site [expr {[string length $endbr] / 2}]
    }
    if {[regexp $padding $code]} {
        return [list $site 0]
    }
    set knowsLevel [llength [ProducerWords [dict get $fix unit producer]]]
    if {[dict get $fix level] ne "-O0" || $end - $site < $jumpSize
            || !($knowsLevel || [regexp $prologue $code])} {
        Refuse "$name was optimised, and has no room for a jump: build the program with\
            -fpatchable-function-entry=5, or with -O0"
    }
    list $site [expr {
        ![regexp $straightPrologue $code] && [LoopsIntoEntry [dict get $fix space] $site $end]
    }]
}

proc ::memview::fix::Redirect {fixName index name} {
    upvar 1 $fixName fix
    set function [dict get $fix old functions $name]
    set binding [Binding [dict get $function address]]
    if {[dict get [Signature [dict get $fix old] $name] external]} {
        set binding [AsModuleSees $fix $name $binding]
    }
    dict set fix symbols $index $binding
    lassign [FindSite $fix $name] site fragile
    set end [expr {[dict get $function address] + [dict get $function size]}]
    dict set fix jumps $name [dict create symbol $index site $site end $end fragile $fragile]
    return
}

# A function with no old code in this unit, which another file may define all the same.
proc ::memview::fix::AddFunction {fixName index symbol} {
    upvar 1 $fixName fix
    set name [dict get $symbol name]
    if {[dict get $symbol binding] ne "local" && [dict exists $fix resolved names $name size]} {
        if {[dict get $symbol binding] ne "weak"} {
            Refuse "another file of the module already defines $name: rename it, or make it static"
        }
        Warn fix "the weak function $name is not used, since another file defines it"
        dict set fix symbols $index [AsModuleSees $fix $name {}]
        return
    }
    if {![dict exists $fix old signatures $name]} {
        dict lappend fix added $name
    }
    dict set fix fresh $name $index
    return
}

# Two names for one piece of old code can have only one new piece.
proc ::memview::fix::CheckSharedSites {fix} {
    set symbols [dict get $fix object symbols]
    set owners {}
    dict for {name jump} [dict get $fix jumps] {
        set site [dict get $jump site]
        if {[dict exists $owners $site]} {
            set other [dict get $owners $site]
            lassign [lmap index [list [dict get $jump symbol] [dict get $fix jumps $other symbol]] {
                dict filter [lindex $symbols $index] key section offset
            }] body otherBody
            if {$body ne $otherBody} {
                Refuse "$name and $other share their old code, so they cannot be fixed apart:\
                    build the program with -fno-ipa-icf"
            }
        }
        dict set owners $site $name
    }
}

# A frame in a fragile function would loop back into the middle of the jump.
proc ::memview::fix::SpareBusyLoops {fix} {
    set ranges {}
    dict for {name jump} [dict get $fix jumps] {
        if {[dict get $jump fragile]} {
            lappend ranges $name [dict get $jump site] [dict get $jump end]
        }
    }
    foreach row [FramesWithin [dict get $fix space] $ranges all] {
        set name [dict get $row range]
        if {[dict exists $fix jumps $name]} {
            dict unset fix jumps $name
            Warn fix "$name is not redirected: it is running a loop that starts where the jump\
                would go (build with -fpatchable-function-entry=5)"
        }
    }
    return $fix
}

proc ::memview::fix::WarnOfLosses {fix} {
    dict for {name function} [dict get $fix old functions] {
        if {![dict exists $fix jumps $name] && ![dict exists $fix new functions $name]
                && ![dict exists $fix new signatures $name] && ![IsClone $name]} {
            Warn fix "$name is no longer in the file: what still calls it runs its old code"
        }
    }
    foreach index [SectionsOf $fix startup] {
        foreach {offset symbol addend function} [dict get [Section $fix $index] slots] {
            set name [dict get [lindex [dict get $fix object symbols] $function] name]
            if {$name in [dict get $fix added]} {
                Warn fix "$name is a new constructor or destructor, and will not be run"
            }
        }
    }
    return $fix
}

# The functions that start anew although they, or the compiler's copies of them, have old code.
proc ::memview::fix::Unredirected {fix} {
    set others [dict remove [dict get $fix old functions] {*}[dict keys [dict get $fix jumps]]]
    lsort -dictionary -unique [lmap name [dict keys $others] {
        set name [SourceName $name]
        expr {[dict exists $fix fresh $name] ? $name : [continue]}
    }]
}

# Adds `jumps`, for the functions that are redirected, and `fresh`, for those that start anew.
proc ::memview::fix::MatchFunctions {fix} {
    set fix [dict replace $fix jumps {} fresh {}]
    set shared 0
    foreach {index symbol} [SymbolsOf $fix function] {
        set name [dict get $symbol name]
        if {[IsClone $name] || $name in [dict get $fix helpers]} {
            continue
        }
        incr shared [dict exists $fix old functions $name]
        if {![dict exists $fix old functions $name]} {
            AddFunction fix $index $symbol
        } elseif {[KeepsCallers fix $symbol]} {
            Redirect fix $index $name
        } else {
            dict set fix fresh $name $index
        }
    }
    if {!$shared && [dict size [dict get $fix old functions]]} {
        Refuse "the file has no function in common with [dict get $fix unit source] in\
            [dict get $fix unit path]: check its path and its -D options"
    }
    CheckSharedSites $fix
    set fix [WarnOfLosses [SpareBusyLoops $fix]]
    dict set fix unredirected [Unredirected $fix]
    dict set fix functions [lsort -dictionary \
        [dict keys [dict merge [dict get $fix jumps] [dict get $fix fresh]]]]
}
