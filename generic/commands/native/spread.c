/*
 * [memview::spread], which gives the blocks of a heap graph their C types.
 */
#include "commands/graph.h"

#include "commands/types.h"
#include "heap/store.h"
#include "roots/spread.h"

/* Returns the C type for each name that it gave. With no lang, only whether it has any to give. */
static int
SpreadCmd(MvCall *callPtr)
{
    if (callPtr->objc == 0) {
        return MvReturn(callPtr, Tcl_NewBooleanObj(MvHasTypesToSpread(callPtr->spacePtr)));
    }
    MvGraph *graphPtr = MvGetOpenGraph(callPtr);

    if (graphPtr == NULL ||
        !MvSpreadTypes(graphPtr, Tcl_GetString(callPtr->objv[0]), &callPtr->error)) {
        return MvRaise(callPtr);
    }
    Tcl_Obj *typesObj = Tcl_NewObj();

    for (size_t i = 0; i < graphPtr->types.count; i++) {
        const MvNodeType *typePtr = graphPtr->types.items[i];

        if (MvSpreadTypeOf(typePtr) != NULL) {
            Tcl_ListObjAppendElement(NULL, typesObj, MvNewTextObj(typePtr->name, -1));
            Tcl_ListObjAppendElement(NULL, typesObj, MvNewTypeObj(MvSpreadTypeOf(typePtr)));
        }
    }
    return MvReturn(callPtr, typesObj);
}

MV_COMMANDS(Spread) = {
    {"spread", SpreadCmd, "space ?lang?", 0, 1,
     "give the heap graph's blocks their C types, from a type system"},
    {0},
};
