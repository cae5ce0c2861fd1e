/*
 * Stopping a process's threads with ptrace, and letting them go as they were.
 *
 * PTRACE_SEIZE and PTRACE_INTERRUPT send no signal, so the kernel resumes the threads if the
 * tracer dies. Stops are only peeked at (WNOWAIT): a signal that one of them caught then stays with
 * its thread even if the tracer is killed.
 */
#include "unix.h"

#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MAX_THREADS 65536

/* A thread in uninterruptible sleep cannot stop. After this long it is reported without registers.
 */
#define PATIENCE_SECONDS 2.0

typedef enum {
    STOPPING,
    STOPPED,
    SPARED,
    ENDED
} State;

typedef struct {
    pid_t tid;
    State state;
    int signal; /* One that the stop caught, to be handed back. */
} Tracee;

typedef struct {
    MvProcess *processPtr;
    const MvThread *sparedPtr;
    MvError *errorPtr;
    size_t count;
    Tracee tracees[MAX_THREADS];
    MvThread threads[MAX_THREADS];
} Trace;

static double
Now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static bool
HasEnded(const Trace *tracePtr, pid_t tid)
{
    MvTaskStat stat;

    return !MvReadTaskStat(tracePtr->processPtr->pid, tid, &stat) || MvTaskHasEnded(&stat);
}

static bool
Seize(void *data, pid_t tid)
{
    Trace *tracePtr = data;
    State state = STOPPING;

    for (size_t i = 0; i < tracePtr->count; i++) {
        if (tracePtr->tracees[i].tid == tid) {
            return true;
        }
    }
    if (tracePtr->count == MAX_THREADS) {
        return MvFail(tracePtr->errorPtr, MV_LIMIT, "the process has more than %d threads",
                      MAX_THREADS);
    }
    if (tracePtr->sparedPtr != NULL && tracePtr->sparedPtr->id == tid) {
        state = SPARED;
    } else if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) == 0) {
        ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    } else if (errno == ESRCH || HasEnded(tracePtr, tid)) {
        return true;
    } else {
        MvExplainDenial(tracePtr->processPtr, tracePtr->errorPtr);
        return false;
    }
    tracePtr->tracees[tracePtr->count++] = (Tracee){.tid = tid, .state = state};
    return true;
}

static void
Poll(const Trace *tracePtr, Tracee *traceePtr)
{
    siginfo_t info = {0};

    if (waitid(P_PID, (id_t)traceePtr->tid, &info,
               WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) {
        traceePtr->state = ENDED;
    } else if (info.si_pid == 0) {
        /* A main thread that ends before the others is not announced. */
        if (traceePtr->tid == tracePtr->processPtr->pid && HasEnded(tracePtr, traceePtr->tid)) {
            traceePtr->state = ENDED;
        }
    } else if (info.si_code == CLD_TRAPPED) {
        traceePtr->state = STOPPED;
        traceePtr->signal = info.si_status >> 8 == PTRACE_EVENT_STOP ? 0 : info.si_status;
    } else if (info.si_code != CLD_STOPPED) {
        /* Another thread's exec waits for this one's reaping. The exit status is the parent's. */
        if (traceePtr->tid != tracePtr->processPtr->pid) {
            waitid(P_PID, (id_t)traceePtr->tid, &info, WEXITED | WNOHANG | __WALL);
        }
        traceePtr->state = ENDED;
    }
}

static void
AwaitStops(Trace *tracePtr)
{
    double deadline = Now() + PATIENCE_SECONDS;

    for (unsigned round = 0; Now() < deadline; round++) {
        bool waiting = false;

        for (size_t i = 0; i < tracePtr->count; i++) {
            if (tracePtr->tracees[i].state == STOPPING) {
                Poll(tracePtr, &tracePtr->tracees[i]);
                waiting |= tracePtr->tracees[i].state == STOPPING;
            }
        }
        if (!waiting) {
            return;
        }
        nanosleep(&(struct timespec){.tv_nsec = round < 100 ? 10000 : 1000000}, NULL);
    }
}

/* Only a running thread can start another, so a listing that finds none new is complete. */
static bool
StopAll(Trace *tracePtr)
{
    for (;;) {
        size_t known = tracePtr->count;
        bool ok = MvEachTask(tracePtr->processPtr->pid, Seize, tracePtr);

        if (tracePtr->count > known) {
            AwaitStops(tracePtr);
        }
        if (!ok || tracePtr->count == known) {
            return ok;
        }
    }
}

static void
ReadRegisters(const MvArch *archPtr, MvThread *threadPtr)
{
    unsigned done = 0;

    /* The slots of a set are listed together. */
    for (size_t i = 0; i < archPtr->slotCount; i++) {
        unsigned set = archPtr->slots[i].set;
        unsigned char bytes[1024];
        struct iovec vector = {bytes, sizeof bytes};

        if (set != done &&
            ptrace(PTRACE_GETREGSET, (pid_t)threadPtr->id, (void *)(uintptr_t)set, &vector) == 0) {
            MvDecodeRegisters(archPtr, set, bytes, vector.iov_len, &threadPtr->registers);
        }
        done = set;
    }
}

static MvStop
DescribeThreads(Trace *tracePtr)
{
    MvStop stop = {.threads = tracePtr->threads};

    for (size_t i = 0; i < tracePtr->count; i++) {
        const Tracee *traceePtr = &tracePtr->tracees[i];
        MvThread *threadPtr = &stop.threads[stop.count];
        MvTaskStat stat;

        if (traceePtr->state == SPARED) {
            *threadPtr = *tracePtr->sparedPtr;
            stop.count++;
        } else if (traceePtr->state != ENDED &&
                   MvReadTaskStat(tracePtr->processPtr->pid, traceePtr->tid, &stat)) {
            threadPtr->id = traceePtr->tid;
            memcpy(threadPtr->name, stat.name, sizeof threadPtr->name);
            ReadRegisters(tracePtr->processPtr->archPtr, threadPtr);
            stop.count++;
        }
    }
    return stop;
}

bool
MvTrace(MvProcess *processPtr, const MvThread *sparedPtr, MvStopProc *proc, void *data,
        MvError *errorPtr)
{
    if (!MvProcessCheck(processPtr, errorPtr)) {
        return false;
    }
    Trace *tracePtr = MvScratchAlloc(sizeof *tracePtr);
    if (tracePtr == NULL) {
        return MvFailMemory(errorPtr);
    }
    tracePtr->processPtr = processPtr;
    tracePtr->sparedPtr = sparedPtr;
    tracePtr->errorPtr = errorPtr;

    bool ok = StopAll(tracePtr) && MvProcessCheck(processPtr, errorPtr);
    if (ok) {
        MvStop stop = DescribeThreads(tracePtr);
        ok = proc(data, &stop, errorPtr);
    }
    for (size_t i = 0; i < tracePtr->count; i++) {
        const Tracee *traceePtr = &tracePtr->tracees[i];

        if (traceePtr->state == STOPPED) {
            ptrace(PTRACE_DETACH, traceePtr->tid, NULL, (void *)(intptr_t)traceePtr->signal);
        }
    }
    MvScratchFree(tracePtr, sizeof *tracePtr);
    return ok;
}
