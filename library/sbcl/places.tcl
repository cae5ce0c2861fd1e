# From a name as a user types it to a tagged word: app::*cache*, 'car, #'car or #'(setf car).

namespace eval ::memview::sbcl {
    # A package's or a symbol's name: plain characters, escaped ones, and runs between bars.
    variable tokenPattern {(?:[^\s()'"`,;:|\\]|\\.|\|(?:[^|\\]|\\.)*\|)+}

    # What may stand around a symbol, and what the place then is.
    variable quotings {
        {^#'\(\s*setf\s+(.*\S)\s*\)$} setf
        {^#'(.*)} function
        {^'(.*)} symbol
    }
}

# What a token could name: first as the reader takes it, then with its case kept.
proc ::memview::sbcl::Readings {token} {
    set read {}
    set kept {}
    foreach part [regexp -all -inline {\\.|\|(?:[^|\\]|\\.)*\||[^|\\]+} $token] {
        if {[regexp {^[|\\]} $part]} {
            set part [regsub -all {\\(.)|\|} $part {\1}]
            append read $part
        } else {
            append read [string toupper $part]
        }
        append kept $part
    }
    list $read $kept
}

oo::define ::memview::sbcl::Lisp {
    # {what package name}, where `what` is value, symbol, function or setf; or nothing.
    method ParsePlace {text} {
        set what value
        foreach {pattern meaning} $::memview::sbcl::quotings {
            if {[regexp -nocase $pattern $text -> text]} {
                set what $meaning
                break
            }
        }
        set token $::memview::sbcl::tokenPattern
        if {[regexp "^:($token)\$" $text -> name]} {
            return [list $what KEYWORD $name]
        }
        if {[regexp "^(?:($token)::?)?($token)\$" $text -> package name]} {
            list $what $package $name
        }
    }

    method PlaceWord {what packageToken token where} {
        set symbol [my ReadSymbol $packageToken $token]
        switch $what {
            symbol {return $symbol}
            value {return [my SymbolValue $symbol $where]}
        }
        set function [my FunctionOf $symbol [expr {$what eq "setf"}]]
        if {$function eq {}} {
            set name [my line [my SymbolForm $symbol]]
            throw {MEMVIEW NOTFOUND} \
                "the Lisp function [expr {$what eq "setf" ? "(SETF $name)" : $name}] is undefined"
        }
        return $function
    }

    method ReadPackage {token} {
        if {$token eq {}} {
            return [my UserPackage]
        }
        foreach name [memview::sbcl::Readings $token] {
            set package [my FindPackage $name]
            if {$package ne {}} {
                return $package
            }
        }
        throw {MEMVIEW NOTFOUND} "no Lisp package is named \"[my line $token]\""
    }

    method ReadSymbol {packageToken token} {
        set package [my ReadPackage $packageToken]
        foreach name [memview::sbcl::Readings $token] {
            set symbol [my FindSymbol $package $name]
            if {$symbol ne {}} {
                return $symbol
            }
        }
        throw {MEMVIEW NOTFOUND} "no Lisp symbol \"[my line $token]\" is in the package\
            [my line [my PackageName $package]]: write it as [my Suggestion $token]"
    }

    # The same name in one of the program's own packages. Reading all their names takes a while,
    # so it is not done for what may be a C name on its way to another type system.
    method Suggestion {token} {
        if {![regexp {^[*&]*[\w.]+$|->|\[} $token]} {
            foreach package [my ProgramPackages] {
                set name [lindex [memview::sbcl::Readings $token] 0]
                set symbol [my FindInTables [my OwnTables $package] $name]
                if {$symbol ne {}} {
                    return [my line [my SymbolForm $symbol]]
                }
            }
        }
        return package::name
    }

    # The global value, unless a thread was named and has a binding of its own.
    method SymbolValue {symbol where} {
        set value {}
        if {"-thread" in [dict get $where given] || "-frame" in [dict get $where given]} {
            set value [my Binding [my LispThread [dict get $where thread]] $symbol]
        }
        if {$value eq {}} {
            set value [my Field $symbol symbol.value]
        }
        if {[my IsUnbound $value]} {
            set name [my line [my SymbolForm $symbol]]
            throw {MEMVIEW NOTFOUND} "the Lisp variable $name is unbound: write '$name for the\
                symbol or #'$name for its function, or give -thread for a thread's binding"
        }
        return $value
    }

    # A symbol's function or SETF function, or nothing.
    method FunctionOf {symbol {isSetf 0}} {
        set cell [my FunctionCell $symbol $isSetf]
        if {$cell ne {} && ([my Word $cell] & $LowMask) == $FunTag} {
            my Follow [my Word $cell]
        }
    }

    # The address of the word that has the function: in the symbol itself, or in an fdefn. An fdefn
    # that has no slot in the symbol is among its info.
    method FunctionCell {symbol {isSetf 0}} {
        if {!$isSetf && [info exists Offsets(symbol.fdefn)]} {
            set word [my Field $symbol symbol.fdefn]
            return [expr {[my Kind $word] eq "fdefn" ? $word + $Offsets(fdefn.fun)
                                                     : $symbol + $Offsets(symbol.fdefn)}]
        }
        foreach word [my InfoWords $symbol] {
            if {[my Kind $word] eq "fdefn"} {
                set name [my Field $word fdefn.name]
                if {$isSetf ? [string match "(SETF *" [my Print $name line]] : $name == $symbol} {
                    return [expr {$word + $Offsets(fdefn.fun)}]
                }
            }
        }
    }

    # The info is a vector or an instance, perhaps in a cons with the property list.
    method InfoWords {symbol} {
        set info [my Field $symbol symbol.info]
        if {[my IsCons $info]} {
            set info [my Cdr $info]
        }
        set words {}
        if {[my Kind $info] in {instance simple-vector}} {
            for {set i 1} {$i < min([my Length $info], 1024)} {incr i} {
                lappend words [my Ref $info $i]
            }
        }
        return $words
    }
}
