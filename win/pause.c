/*
 * Stopping threads.
 *
 * A thread that SuspendThread stopped stays so if its stopper is killed, so that is used only on
 * this process. Another is attached to a debug object: the kernel suspends each thread until a
 * debugger takes note of it, which none does, and resumes them all when the object is closed.
 * DebugActiveProcess would do the same, but also starts a thread in the target.
 */
#include "win.h"

#include <string.h>

#define DEBUG_OBJECT_RIGHTS (STANDARD_RIGHTS_REQUIRED | SYNCHRONIZE | 0xf)

/* The stopped threads, in scratch memory. */
typedef struct {
    MvProcess *processPtr;
    MvStop stop;
    size_t capacity;
    const MvThread *ownPtr; /* In this process, the calling thread. */
    MvStopProc *proc;
    void *data;
} Job;

static void
FreeThreads(const Job *jobPtr)
{
    MvScratchFree(jobPtr->stop.threads, jobPtr->capacity * sizeof(MvThread));
}

static bool
MakeRoom(Job *jobPtr, MvError *errorPtr)
{
    if (jobPtr->stop.count < jobPtr->capacity) {
        return true;
    }
    size_t capacity = 2 * jobPtr->capacity + 16;
    MvThread *threads = MvScratchAlloc(capacity * sizeof *threads);

    if (threads == NULL) {
        return MvFailMemory(errorPtr);
    }
    if (jobPtr->stop.count > 0) {
        memcpy(threads, jobPtr->stop.threads, jobPtr->stop.count * sizeof *threads);
    }
    FreeThreads(jobPtr);
    jobPtr->stop.threads = threads;
    jobPtr->capacity = capacity;
    return true;
}

static bool
NoteThread(void *data, HANDLE thread, MvError *errorPtr)
{
    Job *jobPtr = data;

    if (!MakeRoom(jobPtr, errorPtr)) {
        return false;
    }
    MvDescribeThread(jobPtr->processPtr, thread, &jobPtr->stop.threads[jobPtr->stop.count++]);
    return true;
}

/* A thread that cannot be suspended is ending. One that starts meanwhile comes later in the list.
 */
static bool
SuspendOwn(void *data, HANDLE thread, MvError *errorPtr)
{
    Job *jobPtr = data;

    if (!MakeRoom(jobPtr, errorPtr)) {
        return false;
    }
    if (GetThreadId(thread) == GetCurrentThreadId()) {
        jobPtr->stop.threads[jobPtr->stop.count++] = *jobPtr->ownPtr;
        return true;
    }
    return SuspendThread(thread) == (DWORD)-1 || NoteThread(jobPtr, thread, errorPtr);
}

static bool
ResumeOwn(void *data, HANDLE thread, MvError *errorPtr)
{
    const Job *jobPtr = data;
    DWORD id = GetThreadId(thread);

    (void)errorPtr;
    for (size_t i = 0; i < jobPtr->stop.count; i++) {
        if (jobPtr->stop.threads[i].id == id && id != GetCurrentThreadId()) {
            ResumeThread(thread);
        }
    }
    return true;
}

static bool
IsolateSelf(void *data, const MvStop *stopPtr, MvError *errorPtr)
{
    /* Two threads that suspended each other would never run again. */
    static SRWLOCK lock = SRWLOCK_INIT;
    Job *jobPtr = data;

    jobPtr->ownPtr = &stopPtr->threads[0];
    AcquireSRWLockExclusive(&lock);
    bool ok = MvEachThread(jobPtr->processPtr, SuspendOwn, jobPtr, errorPtr) &&
              jobPtr->proc(jobPtr->data, &jobPtr->stop, errorPtr);

    MvEachThread(jobPtr->processPtr, ResumeOwn, jobPtr, NULL);
    ReleaseSRWLockExclusive(&lock);
    FreeThreads(jobPtr);
    return ok;
}

static bool
ExplainRefusal(MvProcess *processPtr, NTSTATUS status, MvError *errorPtr)
{
    BOOL debugged = FALSE;

    if (MvProcessThreadCount(processPtr) == 0) {
        return MvFail(errorPtr, MV_NOTFOUND, "process %lu has exited", processPtr->pid);
    }
    if (CheckRemoteDebuggerPresent(processPtr->handle, &debugged) && debugged) {
        return MvFail(errorPtr, MV_PERMISSION,
                      "process %lu is already being debugged: detach the debugger first",
                      processPtr->pid);
    }
    SetLastError(RtlNtStatusToDosError(status));
    return MvFailWindows(errorPtr, "cannot stop process %lu", processPtr->pid);
}

static void WINAPI
CloseDebugObject(void *object)
{
    CloseHandle(object);
}

static bool
RunAttached(Job *jobPtr, HANDLE object, MvError *errorPtr)
{
    MvProcess *processPtr = jobPtr->processPtr;
    NTSTATUS status = NtDebugActiveProcess(processPtr->handle, object);

    if (!NT_SUCCESS(status)) {
        return ExplainRefusal(processPtr, status, errorPtr);
    }
    processPtr->readableFound = 0;
    bool ok = MvEachThread(processPtr, NoteThread, jobPtr, errorPtr) &&
              (jobPtr->stop.count > 0 ||
               MvFail(errorPtr, MV_NOTFOUND, "process %lu has exited", processPtr->pid)) &&
              jobPtr->proc(jobPtr->data, &jobPtr->stop, errorPtr);

    NtRemoveProcessDebug(processPtr->handle, object);
    FreeThreads(jobPtr);
    return ok;
}

static bool
StopOther(Job *jobPtr, MvError *errorPtr)
{
    OBJECT_ATTRIBUTES attributes = {.Length = sizeof attributes};
    HANDLE object;

    /* With no flags, closing the object frees the target and does not kill it. */
    NTSTATUS status = NtCreateDebugObject(&object, DEBUG_OBJECT_RIGHTS, &attributes, 0);
    if (!NT_SUCCESS(status)) {
        return ExplainRefusal(jobPtr->processPtr, status, errorPtr);
    }
    /* The slot closes the object when it is freed, or if `proc` ends the calling thread. */
    DWORD slot = FlsAlloc(CloseDebugObject);
    if (slot == FLS_OUT_OF_INDEXES || !FlsSetValue(slot, object)) {
        FlsFree(slot);
        CloseHandle(object);
        return MvFailMemory(errorPtr);
    }
    bool ok = RunAttached(jobPtr, object, errorPtr);

    FlsFree(slot);
    return ok;
}

bool
MvProcessIsolate(MvProcess *processPtr, MvStopProc *proc, void *data, MvError *errorPtr)
{
    Job job = {.processPtr = processPtr, .proc = proc, .data = data};

    return processPtr->isSelf ? MvWithOwnThread(processPtr, IsolateSelf, &job, errorPtr)
                              : StopOther(&job, errorPtr);
}

bool
MvProcessPause(MvProcess *processPtr, MvStopProc *proc, void *data, MvError *errorPtr)
{
    return processPtr->isSelf ? MvWithOwnThread(processPtr, proc, data, errorPtr)
                              : MvProcessIsolate(processPtr, proc, data, errorPtr);
}
