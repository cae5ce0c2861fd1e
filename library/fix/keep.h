/*
 * clang changes the parameters and the result of a static function when it can see every call. Old
 * code will call the new function too, so the fixed file is compiled within this one: an annotation
 * counts as a use of the function's address, and emits nothing.
 */
#ifdef MEMVIEW_FIXED
#pragma clang attribute push(__attribute__((annotate("memview"))), apply_to = function)
#include MEMVIEW_FIXED
#pragma clang attribute pop
#endif
