/*
 * The survey of Tcl's heap, which gives each of its bytes to one node.
 */
#include "heap/tclheap.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A slot whose first word is an address of code seems to have a count above this. */
#define USUAL_REFCOUNT 0xffff

/* An object that has been met, and whose own steps are yet to run. */
typedef struct {
    MvAddress address, end;
    const MvShape *shapePtr;
    size_t name; /* An offset in the survey's names, or 0. */
    bool isOwn;
} Pending;

typedef MV_ARRAY(Pending) PendingList;

typedef struct {
    MvVisitor visitor;
    MvTclHeap *heapPtr;
    bool tally;
    int64_t size; /* Claimed so far by the node in hand. */
    PendingList objects;
    MV_ARRAY(char) names;

    /* Without the batches: values that have been reached, and words that may be pointers. */
    MvAddresses values, suspects;

    MvAddresses blocks;
} Survey;

static void
Clear(void *statePtr)
{
    MvTclHeap *heapPtr = statePtr;

    MvMarksFree(&heapPtr->claimed);
    MvMarksFree(&heapPtr->disputed);
    MvMapClear(&heapPtr->kinds, NULL);
    MvMapClear(&heapPtr->suffixes, NULL);
    MvPlanRelease(heapPtr->planPtr);
    MvArenaFree(&heapPtr->arena);
}

/* It takes the place of the heap of the space's earlier graph. */
static MvTclHeap *
Begin(MvGraph *graphPtr, MvPlan *planPtr, MvError *errorPtr)
{
    static const MvStateKey key = {sizeof(MvTclHeap), Clear};
    MvSpace *spacePtr = MvGraphSpace(graphPtr);
    MvTclHeap *heapPtr = MvSpaceState(spacePtr, &key);
    MvMarks marks = {.shift = spacePtr->wordSize == sizeof(uint64_t) ? 3 : 2};
    const MvNodeType *untypedPtr = MvGraphType(graphPtr, MV_TCL_LANG, MV_TCL_UNTYPED, 0);

    if (heapPtr == NULL || untypedPtr == NULL) {
        (void)MvFailMemory(errorPtr);
        return NULL;
    }
    if (untypedPtr->data != NULL) {
        MvSetError(errorPtr, MV_USAGE, "Tcl's heap is already in this graph");
        return NULL;
    }
    planPtr->refCount++;
    Clear(heapPtr);
    *heapPtr = (MvTclHeap){.graphPtr = graphPtr,
                           .planPtr = planPtr,
                           .layout = planPtr->layout,
                           .wordSize = spacePtr->wordSize,
                           .bigEndian = spacePtr->bigEndian,
                           .claimed = marks,
                           .disputed = marks};

    /* This sets the `data` that was tested above. */
    MvTclValueKind(heapPtr, 0);
    return heapPtr;
}

static inline MvNode
AddNode(Survey *surveyPtr, MvNodeType *typePtr, MvAddress address, uint64_t span, int64_t size)
{
    MvGraph *graphPtr = surveyPtr->heapPtr->graphPtr;
    uint64_t extra = size > (int64_t)span ? (uint64_t)size - span : 0;

    if (surveyPtr->tally) {
        MvGraphTally(typePtr, address, span + extra);
        return MV_NO_NODE;
    }
    MvNode node = MvGraphAdd(graphPtr, typePtr, address, span);

    if (extra != 0) {
        MvNodeGrow(graphPtr, node, extra);
    }
    return node;
}

/* What the steps of a shape call. */

static void
OwnBlock(MvVisitor *visitorPtr, MvAddress address)
{
    Survey *surveyPtr = (Survey *)visitorPtr;
    uint64_t request;
    uint64_t size = MvTclBlockSize(surveyPtr->heapPtr, address, &request);

    if (size != 0 && MvMark(visitorPtr->claimedPtr, address)) {
        surveyPtr->size += (int64_t)size;
    }
}

static size_t
KeepName(Survey *surveyPtr, const char *name)
{
    size_t offset = surveyPtr->names.count + 1;
    size_t size = strlen(name) + 1;

    if (size == 1 || surveyPtr->tally) {
        return 0;
    }
    if (!MvScratchReserve(&surveyPtr->names, offset + size)) {
        surveyPtr->heapPtr->failed = true;
        return 0;
    }
    memcpy(surveyPtr->names.items + offset, name, size);
    surveyPtr->names.count += size;
    return offset;
}

/*
 * One that lies within its holder's memory, as on a stack, takes those bytes with it. One that is
 * named by its holder belongs to whom that does.
 */
static void
Postpone(Survey *surveyPtr, const MvScope *scopePtr, const char *name)
{
    Pending object = {scopePtr->address, scopePtr->end, scopePtr->shapePtr,
                      KeepName(surveyPtr, name), name[0] != '\0' && surveyPtr->visitor.isOwn};

    if (scopePtr->end != 0) {
        surveyPtr->size -= (int64_t)(scopePtr->end - scopePtr->address);
    }
    surveyPtr->heapPtr->failed |= !MvScratchAppend(&surveyPtr->objects, object);
}

static bool
Claim(MvVisitor *visitorPtr, const MvScope *scopePtr, bool isObject)
{
    Survey *surveyPtr = (Survey *)visitorPtr;
    MvTclHeap *heapPtr = surveyPtr->heapPtr;
    const MvShape *shapePtr = scopePtr->shapePtr;
    char name[MV_NAME_SIZE];
    uint64_t request;

    if (!MvMark(&heapPtr->claimed, scopePtr->address)) {
        if (!isObject && MvMark(&heapPtr->disputed, scopePtr->address) &&
            heapPtr->disputeCount++ == 0) {
            heapPtr->firstDispute = scopePtr->address;
        }
        return false;
    }
    if (!isObject) {
        surveyPtr->size += (int64_t)MvTclBlockSize(heapPtr, scopePtr->address, &request);
        return true;
    }
    bool takesLabels = shapePtr->kind == MV_SHAPE_OBJECT && shapePtr->name.count == 0;

    MvSpellInFull(visitorPtr, NULL, takesLabels ? scopePtr : NULL, name);
    Postpone(surveyPtr, scopePtr, name);
    return false;
}

static void
ReachValue(Survey *surveyPtr, MvAddress address, int32_t leastRefCount)
{
    MvTclHeap *heapPtr = surveyPtr->heapPtr;

    if (MvTclLooksLikeValue(heapPtr, address, leastRefCount) &&
        MvMark(&heapPtr->claimed, address)) {
        MvTclAppend(heapPtr, &surveyPtr->values, address);
    }
}

static void
Reach(MvVisitor *visitorPtr, const MvScope *scopePtr, const MvStep *stepPtr, MvAddress target)
{
    Survey *surveyPtr = (Survey *)visitorPtr;

    (void)scopePtr;
    if (stepPtr->edgeFlags & MV_EDGE_AMBIGUOUS) {
        MvTclAppend(surveyPtr->heapPtr, &surveyPtr->suspects, target);
    } else {
        ReachValue(surveyPtr, target, 0);
    }
}

/* Objects, values and blocks. */

static void
AddObject(Survey *surveyPtr, const Pending *objectPtr)
{
    MvTclHeap *heapPtr = surveyPtr->heapPtr;
    MvScope scope = {
        .shapePtr = objectPtr->shapePtr, .address = objectPtr->address, .end = objectPtr->end};
    const MvTclKind *kindPtr = MvTclObjectKind(heapPtr, &scope);
    uint64_t span = scope.end == 0 ? scope.shapePtr->size : scope.end - scope.address;
    uint64_t request;

    if (kindPtr == NULL) {
        return;
    }
    surveyPtr->size = (int64_t)MvTclBlockSize(heapPtr, scope.address, &request);
    surveyPtr->visitor.isOwn = objectPtr->isOwn;
    MvVisit(&surveyPtr->visitor, &scope);

    MvNode node = AddNode(surveyPtr, kindPtr->typePtr, scope.address, span, surveyPtr->size);

    if (objectPtr->name != 0) {
        MvNodeSetName(heapPtr->graphPtr, node, surveyPtr->names.items + objectPtr->name);
    }
    if (surveyPtr->visitor.isOwn) {
        MvNodeSetOwn(heapPtr->graphPtr, node);
    }
}

static int
ByAddress(const void *left, const void *right)
{
    MvAddress first = ((const Pending *)left)->address;
    MvAddress second = ((const Pending *)right)->address;

    return (first > second) - (first < second);
}

/* In rounds, each in the address order that the graph's index likes. */
static void
AddObjects(Survey *surveyPtr)
{
    PendingList *listPtr = &surveyPtr->objects;

    for (size_t first = 0, end; first < listPtr->count; first = end) {
        end = listPtr->count;
        qsort(listPtr->items + first, end - first, sizeof(Pending), ByAddress);
        for (size_t i = first; i < end; i++) {
            Pending object = listPtr->items[i];

            AddObject(surveyPtr, &object);
        }
    }
    listPtr->count = 0;
}

static inline void
AddValue(Survey *surveyPtr, MvAddress address, MvAddress bytes, const MvTclKind *kindPtr)
{
    uint64_t span = surveyPtr->heapPtr->layout.objSize;

    surveyPtr->size = (int64_t)span;
    if (bytes != 0) {
        OwnBlock(&surveyPtr->visitor, bytes);
    }
    if (kindPtr->typePtr->edges != NULL) {
        MvScope scope = {.shapePtr = kindPtr->shapePtr, .address = address};

        MvVisit(&surveyPtr->visitor, &scope);
    }
    AddNode(surveyPtr, kindPtr->typePtr, address, span, surveyPtr->size);
}

static bool
IsCode(const MvTclHeap *heapPtr, MvAddress address)
{
    const MvRegions *regionsPtr = MvSpaceRegions(MvGraphSpace(heapPtr->graphPtr), NULL);
    const MvRegion *regionPtr = regionsPtr == NULL ? NULL : MvFindRegion(regionsPtr, address);

    return regionPtr != NULL && (regionPtr->permissions & MV_EXECUTE);
}

/*
 * Of the slots in use, the interpreter borrows some for callbacks, which start with a function,
 * and for loops. A negative length marks a value that is being freed.
 */
static bool
IsNoValue(const MvTclHeap *heapPtr, MvAddress slot, const MvTclValue *valuePtr)
{
    return (valuePtr->bytes == 0 ? valuePtr->objType == 0 : valuePtr->length < 0) ||
           ((uint32_t)valuePtr->refCount > USUAL_REFCOUNT &&
            IsCode(heapPtr, MvGraphWord(heapPtr->graphPtr, slot)));
}

static void
AddBatch(Survey *surveyPtr, MvAddress batch)
{
    MvTclHeap *heapPtr = surveyPtr->heapPtr;
    uint64_t step = heapPtr->layout.objSize;
    uint64_t size = heapPtr->layout.batchCount * step;
    const unsigned char *bytes = MvGraphBytes(heapPtr->graphPtr, batch, size);
    const MvTclKind *kindPtr = NULL;

    for (uint64_t offset = 0; offset < size; offset += step) {
        if (MvIsMarked(&heapPtr->claimed, batch + offset)) {
            continue;
        }
        MvTclValue value = MvTclDecodeValue(heapPtr, bytes + offset);

        if (kindPtr == NULL || kindPtr->objType != value.objType) {
            kindPtr = MvTclValueKind(heapPtr, value.objType);
        }
        if (kindPtr != NULL && !IsNoValue(heapPtr, batch + offset, &value)) {
            AddValue(surveyPtr, batch + offset, value.bytes, kindPtr);
        }
    }
}

static void
AddBlocks(Survey *surveyPtr)
{
    MvTclHeap *heapPtr = surveyPtr->heapPtr;
    MvNodeType *typePtr = NULL;
    uint64_t typeRequest = 0;
    char name[MV_NAME_SIZE];

    for (size_t i = 0; i < surveyPtr->blocks.count; i++) {
        MvAddress block = surveyPtr->blocks.items[i];
        uint64_t request = 0;
        uint64_t size = MvTclBlockSize(heapPtr, block, &request);

        if (typePtr == NULL || request != typeRequest) {
            snprintf(name, sizeof name, "Tcl_Alloc-%" PRIu64, request);
            typePtr =
                MvGraphType(heapPtr->graphPtr, MV_TCL_LANG, name, MV_NODE_SCANNED | MV_NODE_BLOCK);
            typeRequest = request;
        }
        if (typePtr != NULL && MvMark(&heapPtr->claimed, block)) {
            AddNode(surveyPtr, typePtr, block, request, (int64_t)size);
        }
    }
}

static void
AddEverything(Survey *surveyPtr)
{
    MvTclHeap *heapPtr = surveyPtr->heapPtr;

    AddObjects(surveyPtr);
    for (size_t i = 0; i < heapPtr->batches.count; i++) {
        AddBatch(surveyPtr, heapPtr->batches.items[i]);
    }
    AddObjects(surveyPtr);
    MvTclListUnclaimed(heapPtr, &surveyPtr->blocks);
}

/* A block is not claimed here, since its owner may yet be found. Its header is marked instead. */
static void
Investigate(Survey *surveyPtr, MvAddress address)
{
    MvTclHeap *heapPtr = surveyPtr->heapPtr;
    uint64_t request;

    if (address % heapPtr->wordSize != 0) {
        return;
    }
    if (MvTclBlockSize(heapPtr, address, &request) == 0) {
        ReachValue(surveyPtr, address, 1);
    } else if (!MvIsMarked(&heapPtr->claimed, address) &&
               MvPeek(heapPtr->graphPtr, address, request) != NULL &&
               MvMark(&heapPtr->claimed, address - heapPtr->layout.blockSize)) {
        MvTclAppend(heapPtr, &surveyPtr->blocks, address);
        for (uint64_t i = 0; i < request / heapPtr->wordSize; i++) {
            MvTclAppend(heapPtr, &surveyPtr->suspects,
                        MvGraphWord(heapPtr->graphPtr, address + i * heapPtr->wordSize));
        }
    }
}

/* A large block that has been freed may keep its header, while its memory is used again. */
static void
DropFreedBlocks(Survey *surveyPtr)
{
    MvTclHeap *heapPtr = surveyPtr->heapPtr;
    MvAddresses *blocksPtr = &surveyPtr->blocks;
    size_t kept = 0;

    for (size_t i = 0; i < blocksPtr->count; i++) {
        MvAddress block = blocksPtr->items[i];
        uint64_t request = 0;
        uint64_t offset = 0;

        MvTclBlockSize(heapPtr, block, &request);
        while (offset < request && !MvIsMarked(&heapPtr->claimed, block + offset)) {
            offset += heapPtr->wordSize;
        }
        blocksPtr->items[kept] = block;
        kept += offset >= request;
    }
    blocksPtr->count = kept;
}

/* A word that may be a pointer is followed only when no certain one is left. */
static void
AddReachable(Survey *surveyPtr)
{
    MvTclHeap *heapPtr = surveyPtr->heapPtr;

    surveyPtr->visitor.edge = Reach;
    for (size_t done = 0; !heapPtr->failed;) {
        if (surveyPtr->objects.count > 0) {
            AddObjects(surveyPtr);
        } else if (done < surveyPtr->values.count) {
            MvAddress address = surveyPtr->values.items[done++];
            MvTclValue value = MvTclReadValue(heapPtr, address);

            AddValue(surveyPtr, address, value.bytes, MvTclValueKind(heapPtr, value.objType));
        } else if (surveyPtr->suspects.count > 0) {
            Investigate(surveyPtr, surveyPtr->suspects.items[--surveyPtr->suspects.count]);
        } else {
            break;
        }
    }
}

static const char *
WhyNoBatches(const MvTclHeap *heapPtr)
{
    if (!heapPtr->hasHeaders) {
        return "this Tcl was built without its own allocator, which knows the sizes of blocks";
    }
    return heapPtr->batches.count == 0 ? "the blocks of the system's allocator are not known"
                                       : "some of Tcl's batches of values were not found";
}

static void
NoteGaps(const MvTclHeap *heapPtr)
{
    if (!heapPtr->hasBatches) {
        MvGraphAddGap(heapPtr->graphPtr, MV_TCL_LANG, true,
                      "%s, so only what Tcl's interpreters reach is here", WhyNoBatches(heapPtr));
    }
    if (heapPtr->disputeCount > 0) {
        MvGraphAddGap(heapPtr->graphPtr, MV_TCL_LANG, false,
                      "the struct at 0x%" PRIx64 " is damaged or being changed (%" PRIu64
                      " in all): what it holds may seem to have leaked",
                      heapPtr->firstDispute, heapPtr->disputeCount);
    }
}

static void
Release(Survey *surveyPtr)
{
    MvScratchRelease(&surveyPtr->objects);
    MvScratchRelease(&surveyPtr->names);
    MvScratchRelease(&surveyPtr->values);
    MvScratchRelease(&surveyPtr->suspects);
    MvScratchRelease(&surveyPtr->blocks);
    MvScratchRelease(&surveyPtr->heapPtr->batches);
    MvScratchRelease(&surveyPtr->heapPtr->slabs);
    MvScratchRelease(&surveyPtr->heapPtr->largeBlocks);
}

static void
MeetInterp(Survey *surveyPtr, const MvTclInterp *interpPtr)
{
    MvTclHeap *heapPtr = surveyPtr->heapPtr;
    MvScope scope = {.shapePtr = heapPtr->planPtr->interpPtr, .address = interpPtr->address};
    char *suffix = MvArenaString(&heapPtr->arena, interpPtr->suffix);

    heapPtr->failed |=
        suffix == NULL || !MvMapPut(&heapPtr->suffixes, &scope.address, sizeof(MvAddress), suffix);
    if (MvMark(&heapPtr->claimed, scope.address)) {
        Postpone(surveyPtr, &scope, interpPtr->name);
    }
}

bool
MvTclHeapSurvey(MvGraph *graphPtr, MvPlan *planPtr, const MvTclInterp *interps, size_t count,
                bool tally, MvError *errorPtr)
{
    MvTclHeap *heapPtr = Begin(graphPtr, planPtr, errorPtr);

    if (heapPtr == NULL) {
        return false;
    }
    Survey survey = {.visitor = MvTclVisitor(heapPtr), .heapPtr = heapPtr, .tally = tally};

    survey.visitor.seeksOwn = MvGraphSpace(graphPtr)->isSelf;
    survey.visitor.enter = Claim;
    survey.visitor.own = OwnBlock;
    MvTclFindPools(heapPtr, interps, count);
    for (size_t i = 0; i < count; i++) {
        MeetInterp(&survey, &interps[i]);
    }
    if (heapPtr->hasBatches) {
        AddEverything(&survey);
    } else {
        AddReachable(&survey);
        DropFreedBlocks(&survey);
    }
    AddBlocks(&survey);
    NoteGaps(heapPtr);
    Release(&survey);
    if (heapPtr->failed || heapPtr->claimed.failed || heapPtr->disputed.failed) {
        return MvFailMemory(errorPtr);
    }
    return MvGraphCheck(heapPtr->graphPtr, errorPtr);
}
