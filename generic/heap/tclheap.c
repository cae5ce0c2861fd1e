/*
 * The survey of Tcl's heap, which gives each of its bytes to one node.
 */
#include "heap/tclsurvey.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A slot whose first word is an address of code seems to have a count above this. */
#define USUAL_REFCOUNT 0xffff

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
AddNode(MvTclSurvey *surveyPtr, MvNodeType *typePtr, MvAddress address, uint64_t span, int64_t size)
{
    MvGraph *graphPtr = surveyPtr->heapPtr->graphPtr;
    uint64_t extra = size > (int64_t)span ? (uint64_t)size - span : 0;

    for (uint64_t i = 0; !surveyPtr->heapPtr->hasBatches && i < span;
         i += surveyPtr->heapPtr->wordSize) {
        MvMark(&surveyPtr->covered, address + i);
    }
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
    MvTclSurvey *surveyPtr = (MvTclSurvey *)visitorPtr;
    uint64_t request;
    uint64_t size = MvTclBlockSize(surveyPtr->heapPtr, address, &request);

    if (size != 0 && MvMark(visitorPtr->claimedPtr, address)) {
        surveyPtr->size += (int64_t)size;
    }
}

static size_t
KeepName(MvTclSurvey *surveyPtr, const char *name)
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
Postpone(MvTclSurvey *surveyPtr, const MvScope *scopePtr, const char *name)
{
    MvTclObject object = {scopePtr->address, scopePtr->end, scopePtr->shapePtr,
                          KeepName(surveyPtr, name), name[0] != '\0' && surveyPtr->visitor.isOwn};

    if (scopePtr->end != 0) {
        surveyPtr->size -= (int64_t)(scopePtr->end - scopePtr->address);
    }
    surveyPtr->heapPtr->failed |= !MvScratchAppend(&surveyPtr->objects, object);
}

static bool
Claim(MvVisitor *visitorPtr, const MvScope *scopePtr, bool isObject)
{
    MvTclSurvey *surveyPtr = (MvTclSurvey *)visitorPtr;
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

/* Objects, values and blocks. */

static void
AddObject(MvTclSurvey *surveyPtr, const MvTclObject *objectPtr)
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
    MvAddress first = ((const MvTclObject *)left)->address;
    MvAddress second = ((const MvTclObject *)right)->address;

    return (first > second) - (first < second);
}

/* In rounds, each in the address order that the graph's index likes. */
void
MvTclAddObjects(MvTclSurvey *surveyPtr)
{
    MvTclObjects *listPtr = &surveyPtr->objects;

    for (size_t first = 0, end; first < listPtr->count; first = end) {
        end = listPtr->count;
        qsort(listPtr->items + first, end - first, sizeof(MvTclObject), ByAddress);
        for (size_t i = first; i < end; i++) {
            MvTclObject object = listPtr->items[i];

            AddObject(surveyPtr, &object);
        }
    }
    listPtr->count = 0;
}

static inline void
AddValue(MvTclSurvey *surveyPtr, MvAddress address, MvAddress bytes, const MvTclKind *kindPtr)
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

void
MvTclAddValue(MvTclSurvey *surveyPtr, MvAddress address)
{
    MvTclValue value = MvTclReadValue(surveyPtr->heapPtr, address);

    AddValue(surveyPtr, address, value.bytes, MvTclValueKind(surveyPtr->heapPtr, value.objType));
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
AddBatch(MvTclSurvey *surveyPtr, MvAddress batch)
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
AddBlocks(MvTclSurvey *surveyPtr)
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
AddEverything(MvTclSurvey *surveyPtr)
{
    MvTclHeap *heapPtr = surveyPtr->heapPtr;

    MvTclAddObjects(surveyPtr);
    for (size_t i = 0; i < heapPtr->batches.count; i++) {
        AddBatch(surveyPtr, heapPtr->batches.items[i]);
    }
    MvTclAddObjects(surveyPtr);
    MvTclListUnclaimed(heapPtr, &surveyPtr->blocks);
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
Release(MvTclSurvey *surveyPtr)
{
    MvMarksFree(&surveyPtr->covered);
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
MeetInterp(MvTclSurvey *surveyPtr, const MvTclInterp *interpPtr)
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
    MvTclSurvey survey = {.visitor = MvTclVisitor(heapPtr), .heapPtr = heapPtr, .tally = tally};

    survey.covered.shift = heapPtr->claimed.shift;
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
        MvTclAddReachable(&survey);
    }
    AddBlocks(&survey);
    NoteGaps(heapPtr);
    Release(&survey);
    if (heapPtr->failed || heapPtr->claimed.failed || heapPtr->disputed.failed) {
        return MvFailMemory(errorPtr);
    }
    return MvGraphCheck(heapPtr->graphPtr, errorPtr);
}
