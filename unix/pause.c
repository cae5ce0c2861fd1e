/*
 * Who does the tracing. Another process is traced by a thread that lives for one stop, since
 * Yama may allow only an ancestor to trace. A process cannot trace itself, so this one is traced
 * by a child that shares its memory.
 */
#include "unix.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRACER_STACK_SIZE ((size_t)1 << 20)

typedef struct {
    MvProcess *processPtr;
    const MvThread *sparedPtr;
    MvStopProc *proc;
    void *data;
    MvError *errorPtr;
    atomic_bool permitted;
    bool ok;
} Job;

static void *
RunJob(void *data)
{
    Job *jobPtr = data;

    jobPtr->ok = MvTrace(jobPtr->processPtr, jobPtr->sparedPtr, jobPtr->proc, jobPtr->data,
                         jobPtr->errorPtr);
    return NULL;
}

/* A tracer inherits the mask, so that none of the host's signal handlers runs on it. */
static sigset_t
BlockSignals(void)
{
    sigset_t all;
    sigset_t old;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    return old;
}

static bool
StartThread(pthread_t *threadPtr, void *(*run)(void *), void *data, MvError *errorPtr)
{
    sigset_t mask = BlockSignals();
    int failure = pthread_create(threadPtr, NULL, run, data);

    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    errno = failure;
    return failure == 0 || MvFailSystem(errorPtr, "cannot start a thread");
}

/*
 * The kernel clears a thread's id, which ends pthread_join, a moment before it detaches that
 * thread's tracees. Those that stopped were detached by hand, so only a stuck one waits for this.
 */
static bool
RunInThread(Job *jobPtr)
{
    pthread_t thread;

    if (!StartThread(&thread, RunJob, jobPtr, jobPtr->errorPtr)) {
        return false;
    }
    pthread_join(thread, NULL);
    return jobPtr->ok;
}

static int
RunHelper(void *data)
{
    Job *jobPtr = data;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (!atomic_load(&jobPtr->permitted)) {
        sched_yield();
    }
    RunJob(jobPtr);
    return 0;
}

/* The helper borrows this thread's thread-local storage, which is safe while this thread waits. */
static bool
RunInHelper(Job *jobPtr)
{
    char *stack = MvScratchAlloc(TRACER_STACK_SIZE);

    if (stack == NULL) {
        return MvFailMemory(jobPtr->errorPtr);
    }
    MvSetError(jobPtr->errorPtr, MV_UNAVAILABLE, "the helper that stops the threads was killed");

    /* With no exit signal, the host sees no SIGCHLD and its own waits pass the helper by. */
    sigset_t mask = BlockSignals();
    pid_t helper = clone(RunHelper, stack + TRACER_STACK_SIZE, CLONE_VM | CLONE_FILES, jobPtr);
    if (helper < 0) {
        MvSetSystemError(jobPtr->errorPtr, "cannot start a helper process");
    } else {
        prctl(PR_SET_PTRACER, (unsigned long)helper);
        atomic_store(&jobPtr->permitted, true);
        while (waitpid(helper, NULL, __WALL) < 0 && errno == EINTR) {
        }
    }
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    MvScratchFree(stack, TRACER_STACK_SIZE);
    return jobPtr->ok;
}

static bool
IsolateSelf(void *data, const MvStop *stopPtr, MvError *errorPtr)
{
    Job *jobPtr = data;

    if (MvProcessThreadCount(jobPtr->processPtr) == 1) {
        return jobPtr->proc(jobPtr->data, stopPtr, errorPtr);
    }
    jobPtr->sparedPtr = &stopPtr->threads[0];

    /* A thread has one tracer, so threads that each want the others stopped take turns. */
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&turn);
    bool ok = RunInHelper(jobPtr);
    pthread_mutex_unlock(&turn);
    return ok;
}

bool
MvProcessIsolate(MvProcess *processPtr, MvStopProc *proc, void *data, MvError *errorPtr)
{
    Job job = {.processPtr = processPtr, .proc = proc, .data = data, .errorPtr = errorPtr};

    return processPtr->isSelf ? MvWithOwnThread(IsolateSelf, &job, errorPtr) : RunInThread(&job);
}

/* The tracing thread hands the stop to the caller's thread, and waits to have it back. */
typedef struct {
    Job job;
    pthread_t tracer;
    sem_t ready, finished;
    const MvStop *stopPtr; /* NULL if the process could not be stopped. */
} Handover;

static void
Await(sem_t *semaphorePtr)
{
    while (sem_wait(semaphorePtr) != 0 && errno == EINTR) {
    }
}

static bool
HandOver(void *data, const MvStop *stopPtr, MvError *errorPtr)
{
    Handover *handoverPtr = data;

    (void)errorPtr;
    handoverPtr->stopPtr = stopPtr;
    sem_post(&handoverPtr->ready);
    Await(&handoverPtr->finished);
    return true;
}

static void *
RunHandover(void *data)
{
    Handover *handoverPtr = data;

    RunJob(&handoverPtr->job);
    sem_post(&handoverPtr->ready);
    return NULL;
}

static void
HandBack(void *data)
{
    Handover *handoverPtr = data;

    sem_post(&handoverPtr->finished);
    pthread_join(handoverPtr->tracer, NULL);
}

bool
MvProcessPause(MvProcess *processPtr, MvStopProc *proc, void *data, MvError *errorPtr)
{
    if (processPtr->isSelf) {
        return MvWithOwnThread(proc, data, errorPtr);
    }
    Handover handover = {
        .job = {.processPtr = processPtr,
                .proc = HandOver,
                .data = &handover,
                .errorPtr = errorPtr},
    };
    volatile bool ok = false;

    sem_init(&handover.ready, 0, 0);
    sem_init(&handover.finished, 0, 0);
    if (!StartThread(&handover.tracer, RunHandover, &handover, errorPtr)) {
        return false;
    }
    /* The target is released even if `proc` ends the calling thread. */
    pthread_cleanup_push(HandBack, &handover);
    Await(&handover.ready);
    ok = handover.stopPtr != NULL && proc(data, handover.stopPtr, errorPtr);
    pthread_cleanup_pop(1);
    return ok;
}
