# Packages, and the symbols in them. Tables are searched from end to end, since the way that a
# name is hashed changes from release to release.

oo::define ::memview::sbcl::Lisp {
    # The symbols in one of a package's two tables.
    method TableSymbols {table} {
        set cells [my Slot $table %CELLS CELLS]
        if {[my IsCons $cells]} {
            set cells [my Cdr $cells]
        }
        lmap word [my Elements $cells] {
            if {($word & $LowMask) != $OtherTag && $word != $Nil} {
                continue
            }
            set word
        }
    }

    # Those that have a value. They are few, so their names are soon read.
    method BoundSymbols {table} {
        set offset $Offsets(symbol.value)
        set unbound $Learnt(unbound)
        lmap symbol [my TableSymbols $table] {
            if {([memview::read $Target [expr {$symbol + $offset}] word] & 0xff) == $unbound} {
                continue
            }
            set symbol
        }
    }

    # A table's symbols by name. `which` is TableSymbols or BoundSymbols.
    method TableIndex {table which} {
        my Cached index.$table.$which {my ByName [my $which $table]}
    }

    # This loop is much of the time that learning takes, so the common case is spelt out in it.
    method ByName {symbols} {
        lassign [list $Offsets(symbol.name) $Learnt(nameMask) $Learnt(stringTag)] offset mask tag
        set index {}
        foreach symbol $symbols {
            set word [memview::read $Target [expr {$symbol + $offset}] word]
            set header [expr {($word & $mask) - $OtherTag}]
            if {$header > 0 && [memview::read $Target $header u8] == $tag} {
                dict set index [memview::read $Target [expr {$header + 2 * $W}] string 1024] $symbol
            } else {
                dict set index [my SymbolName $symbol] $symbol
            }
        }
        return $index
    }

    method FindInTables {tables name {which TableSymbols}} {
        foreach table $tables {
            set index [my TableIndex $table $which]
            if {[dict exists $index $name]} {
                return [dict get $index $name]
            }
        }
    }

    method OwnTables {package} {
        list [my Slot $package EXTERNAL-SYMBOLS] [my Slot $package INTERNAL-SYMBOLS]
    }

    # The external tables of the packages that it uses.
    method InheritedTables {package} {
        my Elements [my Slot $package TABLES] 1024
    }

    # As FIND-SYMBOL.
    method FindSymbol {package name {which TableSymbols}} {
        my FindInTables [concat [my OwnTables $package] [my InheritedTables $package]] $name $which
    }

    method SystemPackage {name} {
        set package [my FindPackage $name]
        if {$package eq {}} {
            my Refuse "package $name"
        }
        return $package
    }

    # One of the Lisp's own symbols, which never move.
    method SystemSymbol {packageName name {which BoundSymbols}} {
        set key symbol.$packageName:$name
        if {![info exists Learnt($key)]} {
            set Learnt($key) [my FindSymbol [my SystemPackage $packageName] $name $which]
        }
        if {$Learnt($key) eq {}} {
            my Refuse "symbol ${packageName}::$name"
        }
        return $Learnt($key)
    }

    method SystemValue {packageName name} {
        my Field [my SystemSymbol $packageName $name] symbol.value
    }

    method IsPackage {instance args} {
        try {
            expr {[my Kind $instance] eq "instance"
                  && [my LayoutOf $instance] == $Learnt(packageLayout)}
        } trap MEMVIEW {} {
            return 0
        }
    }

    # The registry is a variable of SB-IMPL.
    method LearnPackages {} {
        set Learnt(packageLayout) [my LayoutOf $Learnt(vm)]
        set tables [lreverse [my OwnTables [my SearchForPackage SB-IMPL IsPackage]]]
        foreach name {*ALL-PACKAGES* *PACKAGE-NAMES*} {
            set Learnt(registry) [my FindInTables $tables $name BoundSymbols]
            if {$Learnt(registry) ne {}} {
                return [my LearnHomes [dict create $Nil [my SystemPackage COMMON-LISP] \
                    [my VmSymbol N-WORD-BYTES] $Learnt(vm)]]
            }
        }
        my Refuse "list of packages"
    }

    # A symbol holds its package, or else its package's id in 16 bits of one of its words. `homes`
    # has the packages of some symbols.
    method LearnHomes {homes} {
        if {[info exists Offsets(symbol.package)]} {
            return
        }
        foreach index [list 0 {*}[dict keys $Primitives(symbol)]] {
            foreach shift [list $FixnumShift 0 8 16 24 32 40 48] {
                set Learnt(idPosition) [list [expr {$index * $W - $OtherTag}] $shift]
                if {0 ni [lmap {symbol package} $homes {
                    expr {[my PackageId $symbol] == [my Fixnum [my Slot $package ID]]}
                }]} {
                    return
                }
            }
        }
        my Refuse "package ids"
    }

    method PackageId {symbol} {
        lassign $Learnt(idPosition) offset shift
        expr {[my Word [expr {$symbol + $offset}]] >> $shift & 0xffff}
    }

    # The registry has been several kinds of table, but packages are never deep in it.
    method PackagesIn {word depth} {
        switch [my Kind $word] {
            cons {set parts [my List $word]}
            simple-vector {set parts [my Elements $word]}
            instance {
                if {[my IsPackage $word]} {
                    return $word
                }
                set parts [if {[my HasSlot $word STORAGE]} {my Slot $word STORAGE}]
            }
            default return
        }
        concat {*}[lmap part [if {$depth > 0} {set parts}] {
            if {![my IsPointer $part]} {
                continue
            }
            my PackagesIn $part [expr {$depth - 1}]
        }]
    }

    method Packages {} {
        my Cached packages {
            lsort -unique [my PackagesIn [my Field $Learnt(registry) symbol.value] 3]
        }
    }

    # Those that are not the Lisp's own.
    method ProgramPackages {} {
        lmap package [my Packages] {
            if {[regexp {^(SB-|COMMON-LISP$|KEYWORD$)} [my PackageName $package]]} {
                continue
            }
            set package
        }
    }

    # A deleted package has none.
    method PackageName {package} {
        my Cached packageName.$package {
            set name [my Slot $package %NAME]
            if {[my IsString $name]} {my String $name}
        }
    }

    # The package with a name or a nickname, or nothing.
    method FindPackage {name} {
        foreach package [my Packages] {
            if {[my PackageName $package] eq $name} {
                return $package
            }
        }
        foreach package [my Packages] {
            foreach key [my Sequence [my Slot $package %NICKNAMES KEYS]] {
                if {[my IsString $key] && [my String $key] eq $name} {
                    return $package
                }
            }
        }
    }

    # A symbol's package, or nothing if it is uninterned.
    method Home {symbol} {
        if {[info exists Offsets(symbol.package)]} {
            set package [my Field $symbol symbol.package]
            return [if {[my IsInstance $package]} {set package}]
        }
        set byId [my Cached packagesById {
            concat {*}[lmap package [my Packages] {list [my Fixnum [my Slot $package ID]] $package}]
        }]
        set id [my PackageId $symbol]
        if {[dict exists $byId $id]} {
            dict get $byId $id
        }
    }

    method HomeName {symbol} {
        set package [my Home $symbol]
        if {$package ne {}} {
            my PackageName $package
        }
    }

    # A dict whose keys are the symbols in some tables.
    method SymbolSet {tables} {
        my Cached set.$tables {
            set symbols {}
            foreach table $tables {
                foreach symbol [my TableSymbols $table] {
                    dict set symbols $symbol {}
                }
            }
            set symbols
        }
    }

    # The package in which names are read and printed.
    method UserPackage {} {
        my Cached user {
            set package [my FindPackage COMMON-LISP-USER]
            expr {$package ne {} ? $package : [my SystemPackage COMMON-LISP]}
        }
    }

    method NeedsNoPrefix {symbol name} {
        set user [my UserPackage]
        if {[dict exists [my SymbolSet [my OwnTables $user]] $symbol]} {
            return 1
        }
        set shadowed [my Cached shadowed {
            lmap shadow [my List [my Slot $user %SHADOWING-SYMBOLS]] {my SymbolName $shadow}
        }]
        expr {$name ni $shadowed && [dict exists [my SymbolSet [my InheritedTables $user]] $symbol]}
    }

    # As PRIN1 prints it in CL-USER.
    method SymbolForm {symbol} {
        my Cached form.$symbol {
            set name [my SymbolName $symbol]
            string cat [my SymbolPrefix $symbol $name] [memview::sbcl::token $name]
        }
    }

    method SymbolPrefix {symbol name} {
        set home [my HomeName $symbol]
        if {$home eq "KEYWORD"} {
            return :
        }
        if {[my NeedsNoPrefix $symbol $name]} {
            return
        }
        if {$home eq {}} {
            return #:
        }
        set externals [my SymbolSet [my Slot [my Home $symbol] EXTERNAL-SYMBOLS]]
        return [memview::sbcl::token $home][expr {[dict exists $externals $symbol] ? ":" : "::"}]
    }
}
