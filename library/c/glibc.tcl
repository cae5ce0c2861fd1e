# Whether a program uses a malloc that is known, and where its code is.

namespace eval ::memview::c {
    # The newest release whose arenas and thread caches are known.
    variable newestGlibc 2.41

    # How far malloc.c's code, much of which has no symbol, lies around malloc itself.
    variable mallocCode {before 20480 after 8192}
}

# The module that holds glibc: its shared library, or else a program that is linked statically.
proc ::memview::c::GlibcModule {modules} {
    foreach module $modules {
        if {[regexp {/libc(\.so\.6|-2\.[\d.]+so)( \(deleted\))?$} [dict get $module path]]} {
            return $module
        }
    }
    lindex $modules 0
}

proc ::memview::c::SymbolIn {space module name} {
    try {
        memview::symbol $space $name [dict get $module start]
    } trap MEMVIEW {} {}
}

proc ::memview::c::mallocAddress {space} {
    set symbol [SymbolIn $space [GlibcModule [memview::modules $space]] malloc]
    if {[dict size $symbol]} {
        dict get $symbol address
    }
}

proc ::memview::c::isInMalloc {space malloc pc} {
    variable mallocCode
    if {$pc eq {} || $pc < $malloc - [dict get $mallocCode before]
        || $pc > $malloc + [dict get $mallocCode after]} {
        return 0
    }
    set symbol [memview::symbol $space $pc]
    expr {![dict size $symbol]
          || [regexp {alloc|free|memalign|chunk|tcache|trim|heap} [dict get $symbol name]]}
}

proc ::memview::c::segments {module kinds} {
    concat {*}[lmap segment [dict get $module segments] {
        if {[dict get $segment kind] ni $kinds} {
            continue
        }
        list [dict get $segment start] [dict get $segment end]
    }]
}

# The address of some text among a module's constants, or nothing.
proc ::memview::c::FindText {space module text} {
    foreach {start end} [concat [segments $module rodata] [segments $module text]] {
        set found [memview::search $space string $text -from $start -to $end -limit 1]
        if {[llength $found]} {
            return $found
        }
    }
}

proc ::memview::c::CheckGlibcVersion {space module} {
    variable newestGlibc
    set address [FindText $space $module " release version 2."]
    if {$address ne {} && [regexp {2\.\d+} [memview::read $space $address string 32] version]
        && [package vcompare $version $newestGlibc] > 0} {
        throw {MEMVIEW UNSUPPORTED} \
            "the malloc of glibc $version is not known: the newest known is $newestGlibc's"
    }
}

# Whether glibc's own calls have been bound to a symbol.
proc ::memview::c::IsBound {space glibc symbol} {
    foreach {start end} [segments $glibc data] {
        if {[dict size $symbol] && [llength [memview::search $space word \
                [dict get $symbol address] -from $start -to $end -limit 1]]} {
            return 1
        }
    }
    return 0
}

# The name of a module whose malloc may be used in place of glibc's, if any. One that was loaded
# late is not, and old loaders have one just for their own start.
proc ::memview::c::OtherAllocator {space modules glibc} {
    foreach module $modules {
        set name [lindex [split [dict get $module path] /] end]
        set malloc [SymbolIn $space $module malloc]
        if {$module eq $glibc || [string match ld-* $name] || ![dict size $malloc]} {
            continue
        }
        if {[IsBound $space $glibc $malloc]
            || ![IsBound $space $glibc [SymbolIn $space $glibc malloc]]} {
            return $name
        }
    }
}

# The module of glibc, if its malloc is the program's and is known.
proc ::memview::c::checkedGlibc {space modules} {
    set glibc [GlibcModule $modules]
    set other [OtherAllocator $space $modules $glibc]
    if {$other ne {}} {
        throw {MEMVIEW UNSUPPORTED} \
            "the allocator in $other is not known, so its blocks are left out"
    }
    CheckGlibcVersion $space $glibc
    return $glibc
}

# The release that began to mask the links of free lists brought this complaint with it.
proc ::memview::c::masksLinks {space glibc} {
    llength [FindText $space $glibc "unaligned fastbin chunk"]
}
