/*
 * The record of origins. Addresses are kept complemented, or they would seem to hold what leaks.
 */
#include "probe/native/origins.h"

#include <stdlib.h>
#include <string.h>

#define MAX_MARKED_BYTES 32

/*
 * Tcl frees strings and numbers inline, where no hook sees it, and reuses their places at once. So
 * a record has a mark by which to know its value again: a number, or a hash of how a string began.
 */
typedef struct {
    enum {
        MARK_NONE,
        MARK_TEXT,
        MARK_NUMBER,
        MARK_BLOCK
    } kind;
    uint64_t size, hash;
} Mark;

typedef struct {
    Mark mark;
    MvOrigin deeds[MV_DEEDS];
    bool isMissingReference;
} Record;

typedef struct {
    MvWatch watch;
    MvSpace *beforePtr;
    MvMap records;
    MvArena arena;
    MV_ARRAY(uintptr_t) reprieved;

    /* The site of the last deed, which is that of the next if no command has begun or ended. */
    const MvSite *sitePtr;
    int commandCount, level;
} Origins;

static void EndOrigins(MvWatch *watchPtr);

const MvWatchKind mvOriginsKind = {
    sizeof(Origins),
    (MvHook *const *const[]){mvMakerHooks, mvDuplicateHooks, NULL},
    EndOrigins,
};

static Mark
MarkOf(const Tcl_Obj *valueObj)
{
    if (valueObj->typePtr != NULL && valueObj->typePtr->freeIntRepProc != NULL) {
        return (Mark){MARK_NONE, 0, 0};
    }
    if (valueObj->bytes == NULL) {
        return (Mark){MARK_NUMBER, 0, ~(uint64_t)valueObj->internalRep.longValue};
    }
    size_t size = valueObj->length < MAX_MARKED_BYTES ? (size_t)valueObj->length : MAX_MARKED_BYTES;

    return (Mark){size == 0 ? MARK_NONE : MARK_TEXT, size, MvHash(0, valueObj->bytes, size)};
}

/* `text` is the value's string, or a copy of as much of it as the mark covers. */
static bool
Bears(const Tcl_Obj *valueObj, const void *text, Mark mark)
{
    switch (mark.kind) {
    case MARK_TEXT:
        return text != NULL && valueObj->length >= (int)mark.size &&
               MvHash(0, text, mark.size) == mark.hash;
    case MARK_NUMBER:
        return ~(uint64_t)valueObj->internalRep.longValue == mark.hash;
    default:
        return mark.kind == MARK_NONE;
    }
}

static Record *
FindRecord(const MvWatch *watchPtr, uintptr_t address)
{
    uintptr_t key = ~address;

    return MvMapGet(&((const Origins *)watchPtr)->records, &key, sizeof key);
}

/* Without memory there is no record, and a leak is reported without its line. */
static Record *
NeedRecord(MvWatch *watchPtr, const void *address)
{
    Origins *originsPtr = (Origins *)watchPtr;
    uintptr_t key = ~(uintptr_t)address;
    Record *recordPtr = FindRecord(watchPtr, (uintptr_t)address);

    if (recordPtr != NULL) {
        return recordPtr;
    }
    recordPtr = MvArenaAlloc(&originsPtr->arena, 1, sizeof *recordPtr);
    return recordPtr && MvMapPut(&originsPtr->records, &key, sizeof key, recordPtr) ? recordPtr
                                                                                    : NULL;
}

static const MvSite *
CurrentSite(MvWatch *watchPtr)
{
    Origins *originsPtr = (Origins *)watchPtr;
    const Interp *iPtr = (Interp *)watchPtr->interp;

    if (originsPtr->sitePtr == NULL || originsPtr->commandCount != iPtr->cmdCount ||
        originsPtr->level != iPtr->numLevels) {
        originsPtr->sitePtr = MvWatchedSite(watchPtr->interp);
        originsPtr->commandCount = iPtr->cmdCount;
        originsPtr->level = iPtr->numLevels;
    }
    return originsPtr->sitePtr;
}

/* The mark of a block is its size. A return address is just past its call. */
static void
NoteMade(const void *address, Mark mark, uintptr_t caller)
{
    for (MvWatch *watchPtr = NULL; (watchPtr = MvNextWatcher(&mvOriginsKind, watchPtr)) != NULL;) {
        Record *recordPtr = NeedRecord(watchPtr, address);

        if (recordPtr != NULL) {
            *recordPtr =
                (Record){.mark = mark, .deeds[MV_MADE] = {CurrentSite(watchPtr), caller - 1}};
        }
    }
}

Tcl_Obj *
MvNoteValue(Tcl_Obj *valueObj, uintptr_t caller)
{
    if (valueObj != NULL && MvOriginsWanted()) {
        NoteMade(valueObj, MarkOf(valueObj), caller);
    }
    return valueObj;
}

char *
MvNoteBlock(char *block, size_t size, uintptr_t caller)
{
    if (block != NULL) {
        NoteMade(block, (Mark){MARK_BLOCK, size, 0}, caller);
    }
    return block;
}

void
MvNoteChange(Tcl_Obj *valueObj, MvDeed deed, uintptr_t function)
{
    for (MvWatch *watchPtr = NULL; (watchPtr = MvNextWatcher(&mvOriginsKind, watchPtr)) != NULL;) {
        Record *recordPtr = NeedRecord(watchPtr, valueObj);

        if (recordPtr == NULL) {
            continue;
        }
        if (!Bears(valueObj, valueObj->bytes, recordPtr->mark)) {
            *recordPtr = (Record){0};
        }
        recordPtr->mark = MarkOf(valueObj);
        recordPtr->deeds[deed] = (MvOrigin){CurrentSite(watchPtr), function};
    }
}

void
MvReprieve(Tcl_Obj *valueObj)
{
    Origins *originsPtr = (Origins *)MvNextWatcher(&mvOriginsKind, NULL);

    if (originsPtr != NULL && MvAppend(&originsPtr->reprieved, ~(uintptr_t)valueObj)) {
        valueObj->refCount += MV_REPRIEVE;
    }
}

void
MvExtendReprieve(const MvWatch *watchPtr, MvAddress address)
{
    Record *recordPtr = FindRecord(watchPtr, (uintptr_t)address);

    if (recordPtr != NULL) {
        recordPtr->isMissingReference = true;
    }
}

static void
EndOrigins(MvWatch *watchPtr)
{
    Origins *originsPtr = (Origins *)watchPtr;

    for (size_t i = 0; i < originsPtr->reprieved.count; i++) {
        Tcl_Obj *valueObj = (Tcl_Obj *)~originsPtr->reprieved.items[i];
        const Record *recordPtr = FindRecord(watchPtr, (uintptr_t)valueObj);

        if (valueObj->refCount >= MV_REPRIEVE && !(recordPtr && recordPtr->isMissingReference)) {
            valueObj->refCount -= MV_REPRIEVE - 1;
            Tcl_DecrRefCount(valueObj);
        }
    }
    free(originsPtr->reprieved.items);
    MvSpaceRelease(originsPtr->beforePtr);
    MvMapClear(&originsPtr->records, NULL);
    MvArenaFree(&originsPtr->arena);
}

/* Any interpreter of the thread may free it, and so may memview. */
void
MvForgetOrigin(const void *address)
{
    for (MvWatch *watchPtr = mvWatches.firstPtr; watchPtr != NULL; watchPtr = watchPtr->nextPtr) {
        Record *recordPtr =
            watchPtr->kindPtr == &mvOriginsKind ? FindRecord(watchPtr, (uintptr_t)address) : NULL;

        if (recordPtr != NULL) {
            *recordPtr = (Record){0};
        }
    }
}

MvOrigin
MvValueOrigin(const MvWatch *watchPtr, MvGraph *graphPtr, MvAddress address, MvDeed deed)
{
    const Record *recordPtr = FindRecord(watchPtr, (uintptr_t)address);
    const void *bytes = recordPtr == NULL ? NULL : MvGraphBytes(graphPtr, address, sizeof(Tcl_Obj));
    Tcl_Obj value;

    if (bytes == NULL || recordPtr->mark.kind == MARK_BLOCK) {
        return (MvOrigin){0};
    }
    memcpy(&value, bytes, sizeof value);
    const void *text = MvGraphBytes(graphPtr, (uintptr_t)value.bytes, recordPtr->mark.size);

    return Bears(&value, text, recordPtr->mark) ? recordPtr->deeds[deed] : (MvOrigin){0};
}

MvOrigin
MvBlockOrigin(const MvWatch *watchPtr, MvAddress address, uint64_t size)
{
    const Record *recordPtr = FindRecord(watchPtr, (uintptr_t)address);
    bool isKnown =
        recordPtr != NULL && recordPtr->mark.kind == MARK_BLOCK && recordPtr->mark.size == size;

    return isKnown ? recordPtr->deeds[MV_MADE] : (MvOrigin){0};
}

/*
 * Implements [engine::origins space], which starts a record of origins and returns its id. It keeps
 * the snapshot, so that this is freed however the script ends.
 */
static int
OriginsCmd(MvCall *callPtr)
{
    Origins *originsPtr = (Origins *)MvStartWatch(callPtr, &mvOriginsKind);

    if (originsPtr == NULL) {
        return MvRaise(callPtr);
    }
    originsPtr->beforePtr = MvSpaceRetain(callPtr->spacePtr);
    return MvReturn(callPtr, Tcl_NewWideIntObj(originsPtr->watch.id));
}

/* Implements [engine::before id], which opens that snapshot again. */
static int
BeforeCmd(MvCall *callPtr)
{
    const Origins *originsPtr = (Origins *)MvGetWatch(callPtr, callPtr->objv[0], &mvOriginsKind);

    return MvReturnSpace(callPtr, originsPtr == NULL ? NULL : MvSpaceRetain(originsPtr->beforePtr));
}

MV_COMMANDS(Origins) = {
    {"engine::origins", OriginsCmd, "space", 0, 0, NULL},
    {"engine::before", BeforeCmd, "id", 1, 1, NULL},
    {0},
};
