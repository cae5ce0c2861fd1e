/*
 * What the optimiser has made of a running function: how it takes its arguments, and which other
 * functions it holds copies of.
 */
#include "commands/native/fix.h"

#include "debug/scope.h"

/* NULL if the address in the command's first word has no debug information. */
static MvDie *
GetFunction(MvCall *callPtr, MvAddress *addressPtr)
{
    MvModule *modulePtr = MvGetAddress(callPtr, callPtr->objv[0], addressPtr)
                              ? MvGetModuleAt(callPtr, callPtr->objv[0])
                              : NULL;

    return modulePtr == NULL ? NULL : MvFunctionAt(modulePtr, *addressPtr);
}

/* The bit of the register that holds all of a parameter; or 0. */
static uint32_t
RegisterBit(MvDie *parameterPtr, MvAddress address)
{
    const MvAttribute *locationPtr = MvOwnAttribute(parameterPtr, DW_AT_location);

    if (locationPtr == NULL) {
        return 0;
    }
    MvCursor code = MvExpressionAt(locationPtr, address);

    return code.left == 1 && code.next[0] >= DW_OP_reg0 && code.next[0] <= DW_OP_reg31
               ? UINT32_C(1) << (code.next[0] - DW_OP_reg0)
               : 0;
}

/* Before any instruction has run, only what was passed can have a register to itself. */
static bool
ReceivesEachParameter(MvDie *functionPtr, MvAddress first)
{
    size_t count;
    MvDie *children = MvDieChildren(functionPtr, &count);
    uint32_t used = 0;

    for (size_t i = 0; i < count; i++) {
        if (children[i].tag == DW_TAG_formal_parameter) {
            uint32_t bit = RegisterBit(&children[i], first);

            if (bit == 0 || (used & bit)) {
                return false;
            }
            used |= bit;
        }
    }
    return true;
}

/* Of a result in two registers, the optimiser may keep either half, and in the first. */
static bool
ReturnsOneWord(MvDie *functionPtr)
{
    MvType *declaredPtr = MvTypeOf(functionPtr, NULL);
    const MvType *typePtr = declaredPtr == NULL ? NULL : MvResolveType(declaredPtr, NULL);

    return typePtr != NULL && typePtr->size <= sizeof(uint64_t);
}

/*
 * Implements [engine::isConventional]: whether the debug information shows that a function is
 * called as its type says. The address is that of its first instruction after any padding.
 */
static int
IsConventionalCmd(MvCall *callPtr)
{
    MvAddress first;
    MvDie *functionPtr = GetFunction(callPtr, &first);

    return MvReturn(callPtr, Tcl_NewBooleanObj(functionPtr != NULL && ReturnsOneWord(functionPtr) &&
                                               ReceivesEachParameter(functionPtr, first)));
}

static void
AppendInlined(Tcl_Obj *namesObj, MvDie *scopePtr, int depth)
{
    size_t count;
    MvDie *children = MvDieChildren(scopePtr, &count);

    for (size_t i = 0; i < count && depth < MV_MAX_DIE_DEPTH; i++) {
        if (children[i].tag == DW_TAG_inlined_subroutine) {
            Tcl_ListObjAppendElement(NULL, namesObj, MvNewTextObj(MvDieName(&children[i]), -1));
        }
        AppendInlined(namesObj, &children[i], depth + 1);
    }
}

/* Implements [engine::inlined]: the name of each call inlined in the function at an address. */
static int
InlinedCmd(MvCall *callPtr)
{
    MvAddress address;
    MvDie *functionPtr = GetFunction(callPtr, &address);
    Tcl_Obj *namesObj = Tcl_NewObj();

    if (functionPtr != NULL) {
        AppendInlined(namesObj, functionPtr, 0);
    }
    return MvReturn(callPtr, namesObj);
}

MV_COMMANDS(Optimised) = {
    {"engine::isConventional", IsConventionalCmd, "space address", 1, 1, NULL},
    {"engine::inlined", InlinedCmd, "space address", 1, 1, NULL},
    {0},
};
