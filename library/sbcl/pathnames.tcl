# The printed form of a pathname, physical or logical.

oo::define ::memview::sbcl::Lisp {
    # A namestring is kept only once it has been asked for.
    method PathnameForm {pathname} {
        set text [my NamedSlot $pathname NAMESTRING]
        if {$text ne {} && [my IsString $text]} {
            return #P[my Form $text 1]
        }
        return #P[memview::sbcl::quoted [if {[my IsA $pathname COMMON-LISP:LOGICAL-PATHNAME]} {
            my LogicalNamestring $pathname
        } else {
            my PhysicalNamestring $pathname
        }]]
    }

    # The keyword ABSOLUTE or RELATIVE, then the words of the directory's parts. Some releases keep
    # the list in a cons with its hash.
    method Directory {pathname} {
        set directory [my Slot $pathname DIRECTORY DIR+HASH]
        if {[my IsCons $directory] && [my IsCons [my Car $directory]]} {
            set directory [my Car $directory]
        }
        set parts [lassign [my List $directory 64] start]
        list [if {$start ne {}} {my SymbolName $start}] {*}$parts
    }

    # A dot has to be escaped where it would be taken for the one before the type.
    method PhysicalNamestring {pathname} {
        set parts [lassign [my Directory $pathname] start]
        set parts [lmap part $parts {string cat [my PathnamePart $part] /}]
        set isRooted [expr {$start eq "ABSOLUTE" && ![string match ~* [lindex $parts 0]]}]
        set name [my PathnamePart [my Slot $pathname NAME]]
        if {[my IsOmitted [my Slot $pathname TYPE]]} {
            set file [string index $name 0][string map {. \\.} [string range $name 1 end]]
        } else {
            set file $name.[string map {. \\.} [my PathnamePart [my Slot $pathname TYPE]]]
        }
        string cat [string repeat / $isRooted] [join $parts {}] $file
    }

    method LogicalNamestring {pathname} {
        set parts [lassign [my Directory $pathname] start]
        set text [my String [my Slot [my Slot $pathname HOST HOST-OR-DEVICE] NAME]]:
        append text [if {$start eq "RELATIVE"} {string cat {;}}] \
            {*}[lmap part $parts {string cat [my PathnamePart $part] {;}}] \
            [my PathnamePart [my Slot $pathname NAME]]
        foreach slot {TYPE VERSION} {
            if {[my IsOmitted [my Slot $pathname $slot]]} {
                break
            }
            append text . [my PathnamePart [my Slot $pathname $slot]]
        }
        return $text
    }

    method IsOmitted {part} {
        expr {[my IsSymbol $part] && [my SymbolName $part] in {NIL UNSPECIFIC}}
    }

    # A pattern is a list of pieces, each of which is a plain part or a set of characters.
    method PathnamePart {part} {
        if {[my HasSlot $part PIECES]} {
            join [lmap piece [my List [my Slot $part PIECES] 64] {my PlainPart $piece}] {}
        } else {
            my PlainPart $part
        }
    }

    method PlainPart {part} {
        if {[my IsString $part]} {
            return [regsub -all {^~|[*?[\\]} [my String $part] {\\&}]
        }
        if {[my IsFixnum $part]} {
            return [my Fixnum $part]
        }
        if {[my IsCons $part]} {
            if {[my SymbolName [my Car $part]] eq "HOME"} {
                return ~[my String [my Car [my Cdr $part]]]
            }
            return \[[my String [my Cdr $part]]\]
        }
        switch [my SymbolName $part] {
            NIL - UNSPECIFIC {}
            HOME {return ~}
            UP - BACK {return ..}
            WILD-INFERIORS {return **}
            WILD - MULTI-CHAR-WILD {return *}
            SINGLE-CHAR-WILD {return ?}
            default {my SymbolName $part}
        }
    }
}
