# What can be said of one malloc block.

::memview::core::require c/malloc

namespace eval ::memview::c {
    variable previewBytes 80
    variable previewWords 4

    # How many chunks to walk from the start of a heap, and how many to check after a later one.
    variable walkLimit 20000
    variable runToTrust 16
}

# The text that it starts with, or else its first words.
proc ::memview::c::blockSummary {space wordSize reference} {
    variable previewBytes
    variable previewWords
    dict with reference {}
    set bytes [memview::read $space $address bytes [expr {min($block, $previewBytes)}]]

    # A pointer's six bytes may all be printable.
    if {[regexp {^[ -~\t\n]{7,}|^[ -~]{3,5}(?=\0)} $bytes text]} {
        return \"$text\"
    }
    set words [memview::read $space $address word [expr {min($block / $wordSize, $previewWords)}]]
    concat [lmap word $words {format [expr {$word < 0x10000 ? "%lld" : "0x%llx"}] $word}] \
        [if {$block > $previewWords * $wordSize} {list ...}]
}

# The addresses of the sound chunks that follow one another from here, and of the next.
proc ::memview::c::ChunkRun {space chunk last limit} {
    set run [list $chunk]
    while {$chunk < $last && [llength $run] <= $limit} {
        set size [chunkSize $space $chunk]
        if {$size == 0 || $size % 16 != 0 || $chunk + $size > $last} {
            break
        }
        lappend run [incr chunk $size]
    }
    return $run
}

# The chunk of a heap that holds a word. Far into a large heap, only a block's start is known.
proc ::memview::c::ChunkInHeap {system heap word header} {
    variable walkLimit
    variable runToTrust
    set space [$system space]
    dict with heap {}
    set last [expr {$top != 0 ? $top : $end - 2 * $header}]
    set run [$system remember "chunks $start" {
        ChunkRun $space [expr {($start + $header + 15) / 16 * 16 - $header}] $last $walkLimit
    }]
    set index [lsearch -bisect -integer $run [expr {$word - $header}]]
    if {$index < [llength $run] - 1} {
        return [lindex $run $index]
    }
    if {$word % 16 == 0 && $word < $last} {
        set run [ChunkRun $space [expr {$word - $header}] $last $runToTrust]
        if {[llength $run] > $runToTrust || [lindex $run end] == $last} {
            return [lindex $run 0]
        }
    }
}

# A free chunk is marked in the next one, unless it is in a cache or a fast bin. Then its first word
# is a link, which masking makes unlike any pointer or common number.
proc ::memview::c::ChunkState {space survey block next} {
    if {!([dict get [memview::read $space $next glibc::Chunk] size] & 1)} {
        return "free "
    }
    set link [expr {[memview::read $space $block word] ^ ($block >> 12)}]
    foreach heap [dict get $survey heaps] {
        if {$link % 8 == 0
            && ($link == 0 || ([dict get $heap start] <= $link && $link < [dict get $heap end]))
            && [dict get $survey masked]} {
            return "probably free "
        }
    }
}

proc ::memview::c::Meaning {state block size word} {
    dict create kind heap tag malloc summary [string cat "${state}heap block of $size bytes" \
        [if {$word > $block} {format " at 0x%llx + %lld" $block [expr {$word - $block}]}]]
}

# A block with a mapping of its own is known from its first page.
proc ::memview::c::MappedMeaning {space word header} {
    variable pageSize
    set page [expr {$word - $word % $pageSize}]
    set chunk [memview::read $space [expr {$page + 16 - $header}] glibc::Chunk]
    set size [expr {[dict get $chunk size] - 2 + 16 - $header}]
    if {[dict get $chunk prev_size] == 16 - $header && $size > 0 && $size % $pageSize == 0
        && $word >= $page + 16} {
        Meaning {} [expr {$page + 16}] [expr {$size - 16}] $word
    }
}

proc ::memview::c::HeapMeaning {system word} {
    set space [$system space]
    memview::read $space $word u8
    set wordSize [dict get [$system facts] wordsize]
    set header [expr {2 * $wordSize}]
    set survey [$system remember malloc {surveyMalloc $space [$system facts] [$system regions]}]
    foreach heap [dict get $survey heaps] {
        if {[dict get $heap start] <= $word && $word < [dict get $heap end]} {
            set chunk [ChunkInHeap $system $heap $word $header]
            if {$chunk eq {}} {
                return
            }
            set size [chunkSize $space $chunk]
            set block [expr {$chunk + $header}]
            return [Meaning [ChunkState $space $survey $block [expr {$chunk + $size}]] \
                $block [expr {$size - $wordSize}] $word]
        }
    }
    MappedMeaning $space $word $header
}

# What `whatis` says of a word that points into a block; nothing for any other.
proc ::memview::c::blockMeaning {system word} {
    try {
        HeapMeaning $system $word
    } trap MEMVIEW {} {}
}

# The reference of a block, given as the graph gives it, that holds one of a type or an array.
proc ::memview::c::typedBlock {space block type} {
    if {[string match {*\[\]} [dict get $block type]]} {
        set element [memview::type $space $type]
        set count [expr {[dict get $block span] / [dict get $element size]}]
        set type "[dict get $element handle]\[$count\]"
    }
    set handle [dict get [memview::type $space $type] handle]
    dict create address [dict get $block address] type $handle
}

# Only the whole heap's graph knows a block's type, so it is built only for the start of a block,
# in a program that has types.
proc ::memview::c::recognizeBlock {system address} {
    if {![string match {summary {heap block of * bytes}} \
            [dict filter [blockMeaning $system $address] key summary]]} {
        return
    }
    set space [$system space]
    try {
        if {![memview::spread $space]} {
            return
        }
        set block [memview::heap find $space $address -lang [$system lang] -format dict]
        set type [dict get $block type]
        if {![regexp {^(malloc-|corrupt )} $type] && [dict get $block address] == $address} {
            typedBlock $space $block [regsub {\[\]$} $type {}]
        }
    } trap MEMVIEW {} {}
}
