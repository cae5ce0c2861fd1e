/*
 * The engine of [memview::walk]: following a linked list.
 */
#include "commands/types.h"

#include <stdlib.h>
#include <string.h>

#define MAX_NODES 20000000

typedef struct {
    MV_ARRAY(MvAddress) nodes;
    const char *end;
} Walk;

/* A member, by a list of names that leads to it. Its offset is from the start of the node. */
typedef struct {
    MvMember member;
    MvMember parent;
} Field;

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

/* Drops the nodes that were seen twice, given the length of the ring. */
static void
TrimRing(Walk *walkPtr, size_t period)
{
    size_t first = 0;

    while (first + period < walkPtr->nodes.count &&
           walkPtr->nodes.items[first] != walkPtr->nodes.items[first + period]) {
        first++;
    }
    walkPtr->nodes.count = first + period;
    walkPtr->end = "cycle";
}

/*
 * Brent's method notices a ring within three times its number of nodes, with no table of those
 * seen. So the walk goes that far past the limit before it is cut.
 */
static bool
Follow(MvCall *callPtr, MvAddress address, uint64_t linkOffset, size_t linkSize, size_t limit,
       Walk *walkPtr)
{
    size_t mark = 0;

    for (walkPtr->end = "null"; address != 0 && walkPtr->nodes.count <= 3 * limit;) {
        size_t count = walkPtr->nodes.count;
        MvAddress next;

        if (count > 0 && walkPtr->nodes.items[mark] == address) {
            TrimRing(walkPtr, count - mark);
            break;
        }
        if (!MvSpaceReadUnsigned(callPtr->spacePtr, address + linkOffset, linkSize, &next, NULL)) {
            walkPtr->end = "fault";
            break;
        }
        if (!MvAppend(&walkPtr->nodes, address)) {
            return MvFailMemory(&callPtr->error);
        }
        mark = (count & (count + 1)) == 0 ? count : mark;
        address = next;
    }
    if (walkPtr->nodes.count > limit) {
        walkPtr->nodes.count = limit;
        walkPtr->end = "limit";
    }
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

static Tcl_Obj *
NewResultObj(MvCall *callPtr, Walk *walkPtr, const Field *fieldPtr)
{
    Tcl_Obj *nodesObj = Tcl_NewListObj((Tcl_Size)walkPtr->nodes.count, NULL);

    for (size_t i = 0; i < walkPtr->nodes.count; i++) {
        MvAddress node = walkPtr->nodes.items[i];
        Tcl_Obj *valueObj = fieldPtr->member.name == NULL ? MvNewUnsignedObj(node)
                                                          : ReadField(callPtr, fieldPtr, node);

        if (valueObj == NULL && callPtr->error.code == MV_FAULT) {
            walkPtr->end = "fault";
            break;
        }
        if (valueObj == NULL) {
            MvDiscard(nodesObj);
            return NULL;
        }
        Tcl_ListObjAppendElement(NULL, nodesObj, valueObj);
    }
    Tcl_Obj *resultObj = Tcl_NewDictObj();

    MvPut(resultObj, "nodes", nodesObj);
    MvPut(resultObj, "end", Tcl_NewStringObj(walkPtr->end, -1));
    return resultObj;
}

static int
WalkCmd(MvCall *callPtr)
{
    MvAddress address;
    uint64_t limit;
    MvType *typePtr;
    Field link;
    Field shown;

    if (!MvGetAddress(callPtr, callPtr->objv[0], &address) ||
        (typePtr = MvGetType(callPtr, Tcl_GetString(callPtr->objv[1]))) == NULL ||
        !FindField(callPtr, typePtr, callPtr->objv[2], &link) ||
        !FindField(callPtr, typePtr, callPtr->objv[3], &shown) ||
        !MvGetUnsigned(callPtr, callPtr->objv[4], "limit", &limit) ||
        (typePtr = MvResolveType(link.member.typePtr, &callPtr->error)) == NULL) {
        return MvRaise(callPtr);
    }
    if (typePtr->kind != MV_TYPE_POINTER &&
        (typePtr->kind != MV_TYPE_INTEGER || typePtr->size != callPtr->spacePtr->wordSize)) {
        return MvRaiseNew(callPtr, MV_USAGE, "the link \"%.60s\" is not a pointer or a word",
                          Tcl_GetString(callPtr->objv[2]));
    }
    Walk walk = {0};
    bool ok = Follow(callPtr, address, link.member.offset, (size_t)typePtr->size,
                     limit == 0 || limit > MAX_NODES ? MAX_NODES : (size_t)limit, &walk);
    Tcl_Obj *resultObj = ok ? NewResultObj(callPtr, &walk, &shown) : NULL;

    free(walk.nodes.items);
    return MvReturn(callPtr, resultObj);
}

MV_COMMANDS(Walk) = {
    {"engine::walk", WalkCmd, "space address type link field limit", 5, 5, NULL},
    {0},
};
