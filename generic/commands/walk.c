/*
 * The engine of [memview::walk]: following a linked list.
 */
#include "commands/types.h"

#include <string.h>

#define MAX_NODES 10000000

/* A member, by a list of names that leads to it. Its offset is from the start of the node. */
typedef struct {
    MvMember member;
    MvMember parent;
} Field;

typedef struct {
    Field link, shown;
    size_t limit, count;
    Tcl_Obj *listObj; /* What is given for each node. */
    const char *end;
} Walk;

static bool
FindField(MvCall *callPtr, MvType *typePtr, Tcl_Obj *pathObj, Field *fieldPtr)
{
    Tcl_Size count;
    Tcl_Obj **names;

    *fieldPtr = (Field){.member.typePtr = typePtr};
    if (!MvGetList(callPtr, pathObj, &count, &names)) {
        return false;
    }
    for (Tcl_Size i = 0; i < count; i++) {
        fieldPtr->parent = fieldPtr->member;
        if (!MvFindMember(fieldPtr->parent.typePtr, Tcl_GetString(names[i]), &fieldPtr->member,
                          &callPtr->error)) {
            return false;
        }
        fieldPtr->member.offset += fieldPtr->parent.offset;
    }
    return true;
}

static bool
Advance(MvCall *callPtr, const Walk *walkPtr, MvAddress *addressPtr)
{
    return MvSpaceReadWord(callPtr->spacePtr, *addressPtr + walkPtr->link.member.offset, addressPtr,
                           &callPtr->error);
}

/* Drops the nodes that were seen twice. Two walkers a ring's length apart meet where it starts. */
static bool
TrimRing(MvCall *callPtr, Walk *walkPtr, MvAddress head, size_t period)
{
    MvAddress ahead = head;
    MvAddress behind = head;
    size_t count = 0;

    for (; count < walkPtr->count && (count < period || ahead != behind); count++) {
        if (!Advance(callPtr, walkPtr, &ahead) ||
            (count >= period && !Advance(callPtr, walkPtr, &behind))) {
            return false;
        }
    }
    walkPtr->count = count;
    walkPtr->end = "cycle";
    return true;
}

/* A bitfield has no address of its own, so it is picked out of the struct around it. */
static Tcl_Obj *
ReadField(MvCall *callPtr, const Field *fieldPtr, MvAddress node)
{
    if (fieldPtr->member.bitSize == 0) {
        return MvReadValue(callPtr, fieldPtr->member.typePtr, node + fieldPtr->member.offset);
    }
    Tcl_Obj *parentObj =
        MvReadValue(callPtr, fieldPtr->parent.typePtr, node + fieldPtr->parent.offset);
    if (parentObj == NULL) {
        return NULL;
    }
    Tcl_Obj *nameObj = Tcl_NewStringObj(fieldPtr->member.name, -1);
    Tcl_Obj *valueObj;

    Tcl_DictObjGet(NULL, parentObj, nameObj, &valueObj);
    valueObj = Tcl_DuplicateObj(valueObj);
    MvDiscard(nameObj);
    MvDiscard(parentObj);
    return valueObj;
}

/* Adds a node, and gives the address of the next. */
static bool
TakeNode(MvCall *callPtr, Walk *walkPtr, MvAddress *addressPtr)
{
    MvAddress node = *addressPtr;

    if (!Advance(callPtr, walkPtr, addressPtr)) {
        return false;
    }
    Tcl_Obj *valueObj = walkPtr->shown.member.name == NULL
                            ? MvNewUnsignedObj(node)
                            : ReadField(callPtr, &walkPtr->shown, node);
    if (valueObj == NULL) {
        return false;
    }
    Tcl_ListObjAppendElement(NULL, walkPtr->listObj, valueObj);
    walkPtr->count++;
    return true;
}

/*
 * Brent's method notices a ring within three times its number of nodes, with no table of those
 * seen. So the walk goes that far past the limit before it is cut.
 */
static bool
Follow(MvCall *callPtr, MvAddress head, Walk *walkPtr)
{
    MvAddress address = head;
    MvAddress marked = 0;
    size_t mark = 0;

    for (walkPtr->end = "null"; address != 0 && walkPtr->count <= 3 * walkPtr->limit;) {
        size_t count = walkPtr->count;

        if (address == marked) {
            return TrimRing(callPtr, walkPtr, head, count - mark);
        }
        if ((count & (count + 1)) == 0) {
            marked = address;
            mark = count;
        }
        if (!TakeNode(callPtr, walkPtr, &address)) {
            walkPtr->end = "fault";
            return callPtr->error.code == MV_FAULT;
        }
    }
    return true;
}

static Tcl_Obj *
NewResultObj(const Walk *walkPtr)
{
    bool cut = walkPtr->count > walkPtr->limit;
    Tcl_Size kept = (Tcl_Size)(cut ? walkPtr->limit : walkPtr->count);
    Tcl_Obj *resultObj = Tcl_NewDictObj();

    Tcl_ListObjReplace(NULL, walkPtr->listObj, kept, 3 * MAX_NODES + 1, 0, NULL);
    MvPut(resultObj, "nodes", walkPtr->listObj);
    MvPut(resultObj, "end", Tcl_NewStringObj(cut ? "limit" : walkPtr->end, -1));
    return resultObj;
}

static int
WalkCmd(MvCall *callPtr)
{
    MvAddress address;
    uint64_t limit;
    MvType *typePtr;
    Walk walk = {0};

    if (!MvGetAddress(callPtr, callPtr->objv[0], &address) ||
        (typePtr = MvGetType(callPtr, Tcl_GetString(callPtr->objv[1]))) == NULL ||
        !FindField(callPtr, typePtr, callPtr->objv[2], &walk.link) ||
        !FindField(callPtr, typePtr, callPtr->objv[3], &walk.shown) ||
        !MvGetUnsigned(callPtr, callPtr->objv[4], "limit", &limit) ||
        (typePtr = MvResolveType(walk.link.member.typePtr, &callPtr->error)) == NULL) {
        return MvRaise(callPtr);
    }
    if (typePtr->kind != MV_TYPE_POINTER &&
        (typePtr->kind != MV_TYPE_INTEGER || typePtr->size != callPtr->spacePtr->wordSize)) {
        return MvRaiseNew(callPtr, MV_USAGE, "the link \"%.60s\" is not a pointer or a word",
                          Tcl_GetString(callPtr->objv[2]));
    }
    walk.limit = limit == 0 || limit > MAX_NODES ? MAX_NODES : (size_t)limit;
    walk.listObj = Tcl_NewObj();

    bool ok = Follow(callPtr, address, &walk);
    Tcl_Obj *resultObj = ok ? NewResultObj(&walk) : NULL;

    if (!ok) {
        MvDiscard(walk.listObj);
    }
    return MvReturn(callPtr, resultObj);
}

MV_COMMANDS(Walk) = {
    {"engine::walk", WalkCmd, "space address type link field limit", 5, 5, NULL},
    {0},
};
