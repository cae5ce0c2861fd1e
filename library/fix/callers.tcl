# Deciding whether old callers can call the new version of a function.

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
    expr {
        [dict get $fix whole] || [dict get $symbol taken] || [dict get $symbol binding] ne "local"
    }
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
