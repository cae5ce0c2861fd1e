/*
 * [memview::size]. The types that come by the million are measured here, by the layouts that the
 * library declares. The library measures every other type, and any that has a dumper.
 */
#include "probe/value.h"

#include "commands/types.h"

#include <stdlib.h>
#include <string.h>

typedef enum {
    KIND_INT,
    KIND_DOUBLE,
    KIND_STRING,
    KIND_BYTEARRAY,
    KIND_LIST,
    KIND_DICT,
    KIND_OTHER,
    KIND_UNTYPED
} Kind;

static const char *const kindNames[KIND_OTHER] = {"int",       "double", "string",
                                                  "bytearray", "list",   "dict"};

typedef struct {
    uint64_t size;
    uint64_t capacityOffset;
} Shape;

typedef struct {
    MvCall *callPtr;
    const Tcl_ObjType *types[KIND_OTHER]; /* NULL for one that has a dumper. */
    Shape string, stringBytes, byteArray, list, dict, dictEntry;
    Tcl_HashTable seen;          /* Values and stores that more than one thing may hold. */
    MV_ARRAY(Tcl_Obj *) pending; /* Each with a reference, lest a dumper's script free it. */
    uint64_t total;
} Walk;

static bool
FindShape(MvCall *callPtr, const char *name, const char *capacityName, Shape *shapePtr)
{
    MvType *typePtr = MvGetType(callPtr, name);
    MvMember member = {0};

    if (typePtr == NULL ||
        (capacityName != NULL && !MvFindMember(typePtr, capacityName, &member, &callPtr->error))) {
        return false;
    }
    *shapePtr = (Shape){typePtr->size, member.offset};
    return true;
}

static bool
FindShapes(Walk *walkPtr)
{
    MvCall *callPtr = walkPtr->callPtr;
    Tcl_Obj *selfObj = Tcl_NewStringObj("self", -1);

    callPtr->spacePtr = MvGetSpace(callPtr, selfObj);
    MvDiscard(selfObj);
    return callPtr->spacePtr != NULL &&
           FindShape(callPtr, "tcl::String", "maxChars", &walkPtr->string) &&
           FindShape(callPtr, "tcl::String", "allocated", &walkPtr->stringBytes) &&
           FindShape(callPtr, "tcl::ByteArray", "allocated", &walkPtr->byteArray) &&
           FindShape(callPtr, "tcl::List", "maxElemCount", &walkPtr->list) &&
           FindShape(callPtr, "tcl::Dict", NULL, &walkPtr->dict) &&
           FindShape(callPtr, "tcl::ChainEntry", NULL, &walkPtr->dictEntry);
}

static int
FindTypes(Walk *walkPtr)
{
    Tcl_Interp *interp = walkPtr->callPtr->interp;

    if (MvCallValueLibrary(interp, "typesWithDumpers", 0, NULL) != TCL_OK) {
        return TCL_ERROR;
    }
    for (size_t i = 0; i < MV_COUNT(kindNames); i++) {
        Tcl_Obj *nameObj = Tcl_NewStringObj(kindNames[i], -1);
        Tcl_Obj *dumpedObj = NULL;

        Tcl_DictObjGet(NULL, Tcl_GetObjResult(interp), nameObj, &dumpedObj);
        MvDiscard(nameObj);
        walkPtr->types[i] = dumpedObj == NULL ? Tcl_GetObjType(kindNames[i]) : NULL;
    }
    return TCL_OK;
}

static Kind
KindOf(const Walk *walkPtr, const Tcl_Obj *valueObj)
{
    size_t kind = 0;

    if (valueObj->typePtr == NULL) {
        return KIND_UNTYPED;
    }
    while (kind < KIND_OTHER && walkPtr->types[kind] != valueObj->typePtr) {
        kind++;
    }
    return (Kind)kind;
}

static uint64_t
Capacity(const Tcl_Obj *valueObj, const Shape *shapePtr)
{
    const char *rep = valueObj->internalRep.twoPtrValue.ptr1;
    uint32_t capacity;

    memcpy(&capacity, rep + shapePtr->capacityOffset, sizeof capacity);
    return capacity;
}

static bool
IsNew(Walk *walkPtr, const void *pointer)
{
    int isNew;

    Tcl_CreateHashEntry(&walkPtr->seen, pointer, &isNew);
    return isNew != 0;
}

/* The Tcl_Obj, its string, and any rep that holds no values. All empty strings share one byte. */
static uint64_t
OwnSize(const Walk *walkPtr, const Tcl_Obj *valueObj, Kind kind)
{
    uint64_t room = valueObj->bytes == NULL ? 0 : (uint64_t)valueObj->length;
    uint64_t size = sizeof *valueObj;

    if (kind == KIND_STRING) {
        size +=
            walkPtr->string.size + (Capacity(valueObj, &walkPtr->string) + 1) * sizeof(Tcl_UniChar);
        if (valueObj->bytes != NULL && Capacity(valueObj, &walkPtr->stringBytes) > room) {
            room = Capacity(valueObj, &walkPtr->stringBytes);
        }
    } else if (kind == KIND_BYTEARRAY) {
        size += walkPtr->byteArray.size + Capacity(valueObj, &walkPtr->byteArray);
    }
    return size + (room > 0 ? room + 1 : 0);
}

/* Counts a value that has not been met before, or leaves it for later if it may hold others. */
static bool
Add(Walk *walkPtr, Tcl_Obj *valueObj)
{
    Kind kind = KindOf(walkPtr, valueObj);

    if (kind != KIND_LIST && kind != KIND_DICT && kind != KIND_OTHER) {
        walkPtr->total += OwnSize(walkPtr, valueObj, kind);
        return true;
    }
    if (!MvAppend(&walkPtr->pending, valueObj)) {
        return MvFailMemory(&walkPtr->callPtr->error);
    }
    Tcl_IncrRefCount(valueObj);
    return true;
}

static bool
AddElement(Walk *walkPtr, Tcl_Obj *valueObj)
{
    return (Tcl_IsShared(valueObj) && !IsNew(walkPtr, valueObj)) || Add(walkPtr, valueObj);
}

static bool
ExpandList(Walk *walkPtr, Tcl_Obj *listObj)
{
    Tcl_Size count;
    Tcl_Obj **elements;
    bool ok = true;

    walkPtr->total += OwnSize(walkPtr, listObj, KIND_LIST);
    if (!IsNew(walkPtr, listObj->internalRep.twoPtrValue.ptr1)) {
        return true;
    }
    walkPtr->total += walkPtr->list.size + Capacity(listObj, &walkPtr->list) * sizeof(Tcl_Obj *);
    Tcl_ListObjGetElements(NULL, listObj, &count, &elements);
    for (Tcl_Size i = 0; ok && i < count; i++) {
        ok = AddElement(walkPtr, elements[i]);
    }
    return ok;
}

/* A Dict begins with its hash table. */
static bool
ExpandDict(Walk *walkPtr, Tcl_Obj *dictObj)
{
    Tcl_HashTable *tablePtr = dictObj->internalRep.twoPtrValue.ptr1;
    Tcl_HashSearch search;
    bool ok = true;

    walkPtr->total += OwnSize(walkPtr, dictObj, KIND_DICT) + walkPtr->dict.size +
                      (uint64_t)tablePtr->numEntries * walkPtr->dictEntry.size;
    if (tablePtr->buckets != tablePtr->staticBuckets) {
        walkPtr->total += (uint64_t)tablePtr->numBuckets * sizeof(Tcl_HashEntry *);
    }
    for (Tcl_HashEntry *entryPtr = Tcl_FirstHashEntry(tablePtr, &search); ok && entryPtr != NULL;
         entryPtr = Tcl_NextHashEntry(&search)) {
        ok = AddElement(walkPtr, entryPtr->key.objPtr) &&
             AddElement(walkPtr, Tcl_GetHashValue(entryPtr));
    }
    return ok;
}

/* The library answers with numbers: its size, its store's address and size, then its children. */
static bool
AddAnswer(Walk *walkPtr, Tcl_Obj *answerObj)
{
    MvCall *callPtr = walkPtr->callPtr;
    uint64_t numbers[3];
    Tcl_Size count;
    Tcl_Obj **words;

    if (!MvGetList(callPtr, answerObj, &count, &words)) {
        return false;
    }
    for (Tcl_Size i = 0; i < count; i++) {
        uint64_t number;

        if (!MvGetUnsigned(callPtr, words[i], "size", &number)) {
            return false;
        }
        void *pointer = (void *)(uintptr_t)number;

        if (i < (Tcl_Size)MV_COUNT(numbers)) {
            numbers[i] = number;
        } else if (IsNew(walkPtr, pointer) && !Add(walkPtr, pointer)) {
            return false;
        }
    }
    if (count >= (Tcl_Size)MV_COUNT(numbers)) {
        walkPtr->total += numbers[0];
        walkPtr->total += IsNew(walkPtr, (void *)(uintptr_t)numbers[1]) ? numbers[2] : 0;
    }
    return true;
}

static int
Expand(Walk *walkPtr, Tcl_Obj *valueObj)
{
    Tcl_Interp *interp = walkPtr->callPtr->interp;
    Kind kind = KindOf(walkPtr, valueObj);
    bool ok;

    if (kind == KIND_LIST) {
        ok = ExpandList(walkPtr, valueObj);
    } else if (kind == KIND_DICT) {
        ok = ExpandDict(walkPtr, valueObj);
    } else {
        Tcl_Obj *addressObj = MvNewAddressObj(valueObj);

        if (MvCallValueLibrary(interp, "measure", 1, &addressObj) != TCL_OK) {
            return TCL_ERROR;
        }
        ok = AddAnswer(walkPtr, Tcl_GetObjResult(interp));
    }
    return ok ? TCL_OK : MvRaise(walkPtr->callPtr);
}

static int
SizeCmd(MvCall *callPtr)
{
    Walk walk = {.callPtr = callPtr};
    int code = FindTypes(&walk);

    Tcl_InitHashTable(&walk.seen, TCL_ONE_WORD_KEYS);
    IsNew(&walk, callPtr->objv[0]);
    if (code == TCL_OK && !(FindShapes(&walk) && Add(&walk, callPtr->objv[0]))) {
        code = MvRaise(callPtr);
    }
    while (walk.pending.count > 0) {
        Tcl_Obj *valueObj = walk.pending.items[--walk.pending.count];

        code = code == TCL_OK ? Expand(&walk, valueObj) : code;
        Tcl_DecrRefCount(valueObj);
    }
    free((void *)walk.pending.items);
    Tcl_DeleteHashTable(&walk.seen);
    return code == TCL_OK ? MvReturn(callPtr, MvNewUnsignedObj(walk.total)) : code;
}

MV_COMMANDS(Size) = {
    {"size", SizeCmd, "value", 1, 1, "the bytes that a value and all it holds occupy"},
    {0},
};
