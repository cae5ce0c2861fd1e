/*
 * Profiles: tallies of events by site.
 */
#include "probe/native/profile.h"

#include <tclCompile.h>

/* Sharers are looked for at the first few events of a tally, as the very first may be untypical. */
#define MAX_SEARCHES 3

typedef struct Tally {
    MvEvent event;
    uint64_t count, cost;
    Tcl_Obj *sharersObj; /* Or NULL. */

    /* Of compiles: the last code, which may have been freed, and its source. */
    const ByteCode *codePtr;
    const char *source;
    struct Tally *nextPtr;
} Tally;

typedef struct {
    MvWatch watch;
    uint64_t threshold;
    MvMap byEvent;
    MvArena arena;
    Tally *firstPtr;
    bool exhausted; /* Memory ran out, and events were lost. */
} Profile;

static void EndProfile(MvWatch *watchPtr);

static const MvWatchKind profileKind = {
    sizeof(Profile),
    (MvHook *const *const[]){mvConversionHooks, mvParsingHooks, mvCopyHooks, mvCompileHooks, NULL},
    EndProfile,
};

Tcl_Interp *
MvProfiled(size_t size)
{
    for (MvWatch *watchPtr = NULL; (watchPtr = MvNextWatcher(&profileKind, watchPtr)) != NULL;) {
        if (size >= ((Profile *)watchPtr)->threshold) {
            return watchPtr->interp;
        }
    }
    return NULL;
}

/* The next profile of an interpreter, whether or not it is running. NULL asks for the first. */
static Profile *
NextProfile(Tcl_Interp *interp, const Profile *previousPtr)
{
    MvWatch *watchPtr = previousPtr == NULL ? mvWatches.firstPtr : previousPtr->watch.nextPtr;

    while (watchPtr != NULL && (watchPtr->kindPtr != &profileKind || watchPtr->interp != interp)) {
        watchPtr = watchPtr->nextPtr;
    }
    return (Profile *)watchPtr;
}

static Tally *
FindTally(Profile *profilePtr, const MvEvent *eventPtr)
{
    Tally *tallyPtr = MvMapGet(&profilePtr->byEvent, eventPtr, sizeof *eventPtr);

    if (tallyPtr != NULL) {
        return tallyPtr;
    }
    tallyPtr = MvArenaAlloc(&profilePtr->arena, 1, sizeof *tallyPtr);
    if (eventPtr->sitePtr == NULL || tallyPtr == NULL ||
        !MvMapPut(&profilePtr->byEvent, eventPtr, sizeof *eventPtr, tallyPtr)) {
        profilePtr->exhausted = true;
        return NULL;
    }
    *tallyPtr = (Tally){.event = *eventPtr, .nextPtr = profilePtr->firstPtr};
    profilePtr->firstPtr = tallyPtr;
    return tallyPtr;
}

static void
Count(Tcl_Interp *interp, const MvEvent *eventPtr, size_t size, Tcl_Obj *sharedObj)
{
    for (Profile *profilePtr = NULL; (profilePtr = NextProfile(interp, profilePtr)) != NULL;) {
        Tally *tallyPtr = size >= profilePtr->threshold ? FindTally(profilePtr, eventPtr) : NULL;

        if (tallyPtr == NULL) {
            continue;
        }
        tallyPtr->count++;
        tallyPtr->cost += size;
        if (sharedObj != NULL && tallyPtr->count <= MAX_SEARCHES) {
            if (tallyPtr->sharersObj != NULL) {
                Tcl_DecrRefCount(tallyPtr->sharersObj);
            }
            mvWatches.muted++;
            tallyPtr->sharersObj = MvFindSharers(interp, sharedObj);
            Tcl_IncrRefCount(tallyPtr->sharersObj);
            mvWatches.muted--;
        }
    }
}

void
MvCountEvent(Tcl_Interp *interp, const MvEvent *eventPtr, size_t size)
{
    Count(interp, eventPtr, size, NULL);
}

void
MvCountCopy(Tcl_Obj *valueObj, const char *type, const char *detail, size_t size)
{
    Tcl_Interp *interp = size == 0 ? NULL : MvProfiled(size);

    if (interp == NULL) {
        return;
    }
    /* Tcl copies these for its own ends whenever an error unwinds. */
    const Interp *iPtr = (Interp *)interp;

    if (valueObj == NULL || (valueObj != iPtr->errorInfo && valueObj != iPtr->errorStack)) {
        Count(interp, &(MvEvent){MvWatchedSite(interp), "copy", type, type, detail}, size,
              valueObj);
    }
}

/* All live bytecode is in the interpreter's table of lines, but an address may have been reused. */
static bool
KeptLastCode(Tcl_Interp *interp, const Tally *tallyPtr)
{
    return Tcl_FindHashEntry(((Interp *)interp)->lineBCPtr, tallyPtr->codePtr) != NULL &&
           tallyPtr->codePtr->source == tallyPtr->source;
}

/*
 * A line that calls many procs, or runs many callbacks, compiles each once and keeps the code. So
 * a compile counts only when the code that the site compiled before has been thrown away.
 */
void
MvCountCompile(Tcl_Interp *interp, const char *type, const void *code)
{
    const ByteCode *codePtr = code;
    size_t size = (size_t)codePtr->numSrcBytes;
    MvEvent event = {MvWatchedScriptSite(interp, codePtr->source, size), "compile", MV_PURE_STRING,
                     type, codePtr->procPtr != NULL ? "body" : ""};

    for (Profile *profilePtr = NULL; (profilePtr = NextProfile(interp, profilePtr)) != NULL;) {
        Tally *tallyPtr = FindTally(profilePtr, &event);

        if (tallyPtr == NULL) {
            continue;
        }
        if (tallyPtr->codePtr == NULL || !KeptLastCode(interp, tallyPtr)) {
            tallyPtr->count++;
            tallyPtr->cost += size;
        }
        tallyPtr->codePtr = codePtr;
        tallyPtr->source = codePtr->source;
    }
}

static void
EndProfile(MvWatch *watchPtr)
{
    Profile *profilePtr = (Profile *)watchPtr;

    MvSettleConversion();
    if (NextProfile(watchPtr->interp, NULL) == NULL) {
        MvUnhookCompiler(watchPtr->interp);
    }
    for (const Tally *tallyPtr = profilePtr->firstPtr; tallyPtr; tallyPtr = tallyPtr->nextPtr) {
        if (tallyPtr->sharersObj != NULL) {
            Tcl_DecrRefCount(tallyPtr->sharersObj);
        }
    }
    MvMapClear(&profilePtr->byEvent, NULL);
    MvArenaFree(&profilePtr->arena);
}

/* Implements [engine::profile threshold], which starts a profile and returns its id. */
static int
ProfileCmd(MvCall *callPtr)
{
    bool isFirst = NextProfile(callPtr->interp, NULL) == NULL;
    uint64_t threshold;

    if (!MvGetUnsigned(callPtr, callPtr->objv[0], "-threshold", &threshold)) {
        return MvRaise(callPtr);
    }
    MvFindValueTypes();
    MvSettleConversion();
    Profile *profilePtr = (Profile *)MvStartWatch(callPtr, &profileKind);

    if (profilePtr == NULL) {
        return MvRaise(callPtr);
    }
    profilePtr->threshold = threshold;
    if (isFirst) {
        MvHookCompiler(callPtr->interp);
    }
    return MvReturn(callPtr, Tcl_NewWideIntObj(profilePtr->watch.id));
}

static Tcl_Obj *
NewTallyObj(const Tally *tallyPtr)
{
    Tcl_Obj *rowObj = Tcl_NewDictObj();

    MvPut(rowObj, "kind", Tcl_NewStringObj(tallyPtr->event.kind, -1));
    MvPut(rowObj, "from", Tcl_NewStringObj(tallyPtr->event.from, -1));
    MvPut(rowObj, "to", Tcl_NewStringObj(tallyPtr->event.to, -1));
    MvPutSite(rowObj, tallyPtr->event.sitePtr);
    MvPut(rowObj, "count", MvNewUnsignedObj(tallyPtr->count));
    MvPut(rowObj, "cost", MvNewUnsignedObj(tallyPtr->cost));
    MvPut(rowObj, "detail", Tcl_NewStringObj(tallyPtr->event.detail, -1));
    MvPut(rowObj, "sharers", tallyPtr->sharersObj != NULL ? tallyPtr->sharersObj : Tcl_NewObj());
    return rowObj;
}

/*
 * Implements [engine::events id]: the `tallies` so far, and whether this build of Tcl lets the
 * profile see `copies`, `parsing`, and which of the thread's `interps` is running.
 */
static int
EventsCmd(MvCall *callPtr)
{
    const Profile *profilePtr = (Profile *)MvGetWatch(callPtr, callPtr->objv[0], &profileKind);

    if (profilePtr == NULL) {
        return MvRaise(callPtr);
    }
    MvSettleConversion();
    if (profilePtr->exhausted) {
        return MvRaiseNew(callPtr, MV_LIMIT, "out of memory while profiling: raise -threshold");
    }
    Tcl_Obj *resultObj = Tcl_NewDictObj();
    Tcl_Obj *talliesObj = Tcl_NewObj();

    for (const Tally *tallyPtr = profilePtr->firstPtr; tallyPtr; tallyPtr = tallyPtr->nextPtr) {
        Tcl_ListObjAppendElement(NULL, talliesObj, NewTallyObj(tallyPtr));
    }
    MvPut(resultObj, "tallies", talliesObj);
    MvPut(resultObj, "copies", Tcl_NewBooleanObj(MvHooksDivertCore(mvCopyHooks)));
    MvPut(resultObj, "parsing", Tcl_NewBooleanObj(MvHooksDivertCore(mvParsingHooks)));
    MvPut(resultObj, "interps", Tcl_NewBooleanObj(MvWatchesKnowInterp()));
    return MvReturn(callPtr, resultObj);
}

MV_COMMANDS(Profile) = {
    {"engine::profile", ProfileCmd, "threshold", 1, 1, NULL},
    {"engine::events", EventsCmd, "id", 1, 1, NULL},
    {0},
};
