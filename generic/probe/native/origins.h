/*
 * Where an extension made each value and block, for the leak check.
 */
#ifndef MV_PROBE_ORIGINS_H
#define MV_PROBE_ORIGINS_H

#include "probe/native/watch.h"

/* Notes that a value was just made for the code at an address, and returns it. */
Tcl_Obj *MvNoteValue(Tcl_Obj *valueObj, uintptr_t caller);

/* The hook on Tcl_DuplicateObj, which copies.c has. */
extern MvHook *const mvDuplicateHooks[];

#endif
