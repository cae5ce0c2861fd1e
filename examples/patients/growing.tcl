# A Tcl server that keeps every reply it has ever made.
namespace eval server {
    variable cache {}
}

proc server::handle {request} {
    variable cache
    dict set cache $request [string repeat "reply to $request " 20]
    set ::session$request [clock seconds]
}

for {set request 0} {$request < 50000} {incr request} {
    server::handle $request
}
puts ready
gets stdin
