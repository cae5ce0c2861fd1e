#include "probe/native/origins.h"
Tcl_Obj *
MvNoteValue(Tcl_Obj *valueObj, uintptr_t caller)
{
    (void)caller;
    return valueObj;
}
