# The path of the faulty extension, built with debug information, for [load $path Buggy].
proc buggyExtension {{compiler gcc} args} {
    compile $compiler buggy.so -g [fixture tcl/buggy.c] {*}[extensionFlags] {*}$args
}
