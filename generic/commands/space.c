/*
 * What a space says of itself, and pausing it.
 */
#include "commands/command.h"

#include <string.h>

#ifdef MV_NATIVE
#define IS_NATIVE true
#else
#define IS_NATIVE false
#endif

static int
FactsCmd(MvCall *callPtr)
{
    const MvSpace *spacePtr = callPtr->spacePtr;
    const MvArch *archPtr = spacePtr->archPtr;
    Tcl_Obj *factsObj = Tcl_NewDictObj();

    MvPut(factsObj, "kind", Tcl_NewStringObj(spacePtr->kind, -1));
    MvPut(factsObj, "pid", spacePtr->pid == 0 ? Tcl_NewObj() : Tcl_NewWideIntObj(spacePtr->pid));
    MvPut(factsObj, "executable", MvNewPathObj(spacePtr->executable));
    MvPut(factsObj, "arch", Tcl_NewStringObj(archPtr == NULL ? "" : archPtr->name, -1));
    MvPut(factsObj, "wordsize", MvNewUnsignedObj(spacePtr->wordSize));
    MvPut(factsObj, "byteorder", Tcl_NewStringObj(spacePtr->bigEndian ? "big" : "little", -1));
    MvPut(factsObj, "signal",
          Tcl_NewStringObj(spacePtr->signal == 0 ? "" : Tcl_SignalId(spacePtr->signal), -1));
    MvPut(factsObj, "self", Tcl_NewBooleanObj(spacePtr->isSelf));
    MvPut(factsObj, "live", Tcl_NewBooleanObj(spacePtr->processPtr != NULL));
    MvPut(factsObj, "native", Tcl_NewBooleanObj(IS_NATIVE));
    MvPut(factsObj, "damage", MvNewTextObj(spacePtr->damage, -1));
    MvPut(factsObj, "resident", MvNewUnsignedObj(spacePtr->residentBytes));
    return MvReturn(callPtr, factsObj);
}

static Tcl_Obj *
NewRegionObj(const MvRegion *regionPtr)
{
    unsigned bits = regionPtr->permissions;
    const char letters[] = {bits & MV_READ ? 'r' : '-', bits & MV_WRITE ? 'w' : '-',
                            bits & MV_EXECUTE ? 'x' : '-'};
    Tcl_Obj *regionObj = Tcl_NewDictObj();

    MvPut(regionObj, "start", MvNewUnsignedObj(regionPtr->start));
    MvPut(regionObj, "end", MvNewUnsignedObj(regionPtr->end));
    MvPut(regionObj, "permissions", Tcl_NewStringObj(letters, sizeof letters));
    MvPut(regionObj, "path", MvNewPathObj(regionPtr->path));
    MvPut(regionObj, "offset", MvNewUnsignedObj(regionPtr->offset));
    return regionObj;
}

static int
RegionsCmd(MvCall *callPtr)
{
    const MvRegions *regionsPtr = MvSpaceRegions(callPtr->spacePtr, &callPtr->error);

    if (regionsPtr == NULL) {
        return MvRaise(callPtr);
    }
    Tcl_Obj *listObj = Tcl_NewObj();
    for (size_t i = 0; i < regionsPtr->count; i++) {
        Tcl_ListObjAppendElement(NULL, listObj, NewRegionObj(&regionsPtr->items[i]));
    }
    return MvReturn(callPtr, listObj);
}

static Tcl_Obj *
NewThreadObj(const MvArch *archPtr, const MvThread *threadPtr, MvSharedRegisters *sharedPtr)
{
    const MvRegisters *registersPtr = &threadPtr->registers;
    bool known = archPtr != NULL && registersPtr->known[archPtr->pc];
    Tcl_Obj *threadObj = Tcl_NewDictObj();

    MvPut(threadObj, "thread", Tcl_NewWideIntObj(threadPtr->id));
    MvPut(threadObj, "name", MvNewTextObj(threadPtr->name, -1));
    MvPut(threadObj, "pc",
          known ? MvNewUnsignedObj(registersPtr->values[archPtr->pc]) : Tcl_NewObj());
    MvPut(threadObj, "sp",
          known ? MvNewUnsignedObj(registersPtr->values[archPtr->sp]) : Tcl_NewObj());
    MvPut(threadObj, "registers", MvNewRegistersObj(archPtr, registersPtr, sharedPtr));
    return threadObj;
}

static int
ThreadsCmd(MvCall *callPtr)
{
    const MvSpace *spacePtr = callPtr->spacePtr;
    Tcl_Obj *listObj = Tcl_NewObj();
    MvSharedRegisters shared = {0};

    for (size_t i = 0; i < spacePtr->threadCount; i++) {
        Tcl_ListObjAppendElement(NULL, listObj,
                                 NewThreadObj(spacePtr->archPtr, &spacePtr->threads[i], &shared));
    }
    return MvReturn(callPtr, listObj);
}

/* Implements [engine::epoch]: a number that lasts for one pause, or nothing while it runs. */
static int
EpochCmd(MvCall *callPtr)
{
    const MvSpace *spacePtr = callPtr->spacePtr;
    bool settled = spacePtr->still || spacePtr->threads != NULL;

    return MvReturn(callPtr, settled ? MvNewUnsignedObj(spacePtr->epoch) : Tcl_NewObj());
}

typedef struct {
    MvCall *callPtr;
    int code;
} Body;

static bool
TriedToYield(Tcl_Interp *interp)
{
    return strcmp(Tcl_GetStringResult(interp), "cannot yield: C stack busy") == 0;
}

static bool
RunBody(void *data, MvError *errorPtr)
{
    Body *bodyPtr = data;
    Tcl_Interp *interp = bodyPtr->callPtr->interp;

    bodyPtr->code = Tcl_EvalObjEx(interp, bodyPtr->callPtr->objv[0], 0);
    return bodyPtr->code != TCL_ERROR || !TriedToYield(interp) ||
           MvFail(errorPtr, MV_USAGE, "cannot yield inside a pause: the target would stay stopped");
}

static int
Pause(MvCall *callPtr, bool allThreads)
{
    Body body = {callPtr, TCL_OK};

    if (!MvSpacePause(callPtr->spacePtr, allThreads, RunBody, &body, &callPtr->error)) {
        return MvRaise(callPtr);
    }
    return body.code;
}

static int
PauseCmd(MvCall *callPtr)
{
    return Pause(callPtr, false);
}

/* Implements [engine::pauseAll], which also shows this process's other threads. */
static int
PauseAllCmd(MvCall *callPtr)
{
    return Pause(callPtr, true);
}

/* Implements [engine::unsigned]: the number that any spelling of an address stands for. */
static int
UnsignedCmd(MvCall *callPtr)
{
    uint64_t value;

    if (!MvGetUnsigned(callPtr, callPtr->objv[0], Tcl_GetString(callPtr->objv[1]), &value)) {
        return MvRaise(callPtr);
    }
    return MvReturn(callPtr, MvNewUnsignedObj(value));
}

MV_COMMANDS(Space) = {
    {"pause", PauseCmd, "space script", 1, 1, "run a script while the target is stopped"},
    {"engine::pauseAll", PauseAllCmd, "space script", 1, 1, NULL},
    {"engine::facts", FactsCmd, "space", 0, 0, NULL},
    {"engine::regions", RegionsCmd, "space", 0, 0, NULL},
    {"engine::threads", ThreadsCmd, "space", 0, 0, NULL},
    {"engine::epoch", EpochCmd, "space", 0, 0, NULL},
    {"engine::unsigned", UnsignedCmd, "word what", 2, 2, NULL},
    {0},
};
