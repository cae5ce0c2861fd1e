/*
 * All but the entry points runs while every thread is stopped, and so allocates nothing.
 */
#include "patch/install.h"

#ifdef __x86_64__

#include "inject.h"

#include <string.h>
#include <threads.h>
#include <time.h>

#define MAX_STACK_SCANNED ((size_t)1 << 20)
#define MAX_ATTEMPTS 50

/* In the kernel's signal frame, the flags and then the code segment follow the saved pc. */
#define WORDS_TO_SEGMENT 2
#define USER_CODE_SEGMENT 0x33

typedef struct {
    MvInjector injector;
    MvChange *changePtr;
    MvAddress low, high; /* Around all the old code. */
    bool isBusy;         /* The thread at hand may have a frame in it. */
    bool tryLater;
} Job;

static uint64_t
Microseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

static bool
CheckStopped(const MvStop *stopPtr, MvError *errorPtr)
{
    for (size_t i = 0; i < stopPtr->count; i++) {
        if (!stopPtr->threads[i].registers.known[mvX86_64.pc]) {
            return MvFail(errorPtr, MV_REFUSED,
                          "thread %" PRId64 " is stuck in the kernel: try again when it moves",
                          stopPtr->threads[i].id);
        }
    }
    return stopPtr->count > 0 || MvFail(errorPtr, MV_NOTFOUND, "the process has exited");
}

static bool
CheckEdit(MvProcess *processPtr, const MvEdit *editPtr, MvError *errorPtr)
{
    unsigned char bytes[256];

    for (size_t done = 0; done < editPtr->size; done += sizeof bytes) {
        size_t size = editPtr->size - done < sizeof bytes ? editPtr->size - done : sizeof bytes;

        if (MvProcessRead(processPtr, editPtr->address + done, bytes, size) != size ||
            memcmp(bytes, editPtr->before + done, size) != 0) {
            return MvFail(errorPtr, MV_REFUSED,
                          "something else has just changed the bytes at 0x%" PRIx64 ": try again",
                          editPtr->address);
        }
    }
    return true;
}

/* The edit that would leave a thread at this address in the middle of an instruction. */
static const MvEdit *
EditAround(const MvChange *changePtr, MvAddress pc)
{
    for (size_t i = 0; i < changePtr->edits.count; i++) {
        const MvEdit *editPtr = &changePtr->edits.items[i];

        if (pc > editPtr->address && pc - editPtr->address < editPtr->size) {
            return editPtr;
        }
    }
    return NULL;
}

static void
NotePossiblePc(Job *jobPtr, MvAddress pc)
{
    const MvChange *changePtr = jobPtr->changePtr;

    for (size_t i = 0; i < changePtr->oldCode.count; i++) {
        const MvOldCode *codePtr = &changePtr->oldCode.items[i];

        if (pc > codePtr->start && pc < codePtr->end) {
            jobPtr->isBusy = true;
            jobPtr->tryLater |= codePtr->mustBeIdle;
        }
    }
}

/*
 * Any word of a stack may be where a frame will resume. A signal handler that will return into
 * the middle of an edit cannot be stepped out of it, and has to be waited for.
 */
static void
ScanStack(Job *jobPtr, MvAddress sp)
{
    uint64_t words[2048 + WORDS_TO_SEGMENT];
    size_t stride = sizeof words - WORDS_TO_SEGMENT * sizeof words[0];

    for (size_t done = 0; done < MAX_STACK_SCANNED; done += stride) {
        size_t size = MvProcessRead(jobPtr->injector.processPtr, sp + done, words, sizeof words);

        for (size_t i = 0; i + WORDS_TO_SEGMENT < size / sizeof words[0]; i++) {
            if (words[i] > jobPtr->low && words[i] < jobPtr->high) {
                NotePossiblePc(jobPtr, words[i]);
                jobPtr->tryLater |= (uint16_t)words[i + WORDS_TO_SEGMENT] == USER_CODE_SEGMENT &&
                                    EditAround(jobPtr->changePtr, words[i]) != NULL;
            }
        }
        if (size < sizeof words) {
            return;
        }
    }
    jobPtr->isBusy = true;
}

static bool
ClearThread(Job *jobPtr, const MvThread *threadPtr, MvError *errorPtr)
{
    MvAddress pc = threadPtr->registers.values[mvX86_64.pc];
    MvChange *changePtr = jobPtr->changePtr;
    const MvEdit *editPtr = EditAround(changePtr, pc);

    jobPtr->isBusy = false;
    NotePossiblePc(jobPtr, pc);
    if (changePtr->oldCode.count > 0) {
        ScanStack(jobPtr, threadPtr->registers.values[mvX86_64.sp] / 8 * 8);
    }
    if (jobPtr->isBusy && changePtr->busyCount < MV_MAX_BUSY_THREADS) {
        changePtr->busyThreads[changePtr->busyCount++] = threadPtr->id;
    }
    if (jobPtr->tryLater) {
        return MvFail(errorPtr, MV_REFUSED,
                      "thread %" PRId64 " will come back to the first bytes of a function, where "
                      "the jump must go: try again, or build with -fpatchable-function-entry=5",
                      threadPtr->id);
    }
    return editPtr == NULL ||
           MvInjectStepOut(threadPtr, editPtr->address, editPtr->address + editPtr->size, errorPtr);
}

static bool
WriteEdits(const Job *jobPtr, MvError *errorPtr)
{
    const MvEdit *edits = jobPtr->changePtr->edits.items;

    for (size_t i = 0; i < jobPtr->changePtr->edits.count; i++) {
        if (!MvInjectWrite(&jobPtr->injector, edits[i].address, edits[i].after, edits[i].size,
                           errorPtr)) {
            for (size_t j = 0; j <= i; j++) {
                MvInjectWrite(&jobPtr->injector, edits[j].address, edits[j].before, edits[j].size,
                              NULL);
            }
            return false;
        }
    }
    return true;
}

static bool
MapAndEdit(const Job *jobPtr, const MvThread *threadPtr, MvError *errorPtr)
{
    const MvMapping *mappings = jobPtr->changePtr->mappings.items;
    size_t mapped = 0;
    bool ok = true;

    while (ok && mapped < jobPtr->changePtr->mappings.count) {
        const MvMapping *mappingPtr = &mappings[mapped];

        ok = MvInjectMap(&jobPtr->injector, threadPtr, &mappingPtr->region, errorPtr);
        mapped += ok;
        ok = ok && MvInjectWrite(&jobPtr->injector, mappingPtr->region.start, mappingPtr->bytes,
                                 mappingPtr->size, errorPtr);
    }
    ok = ok && WriteEdits(jobPtr, errorPtr);
    while (!ok && mapped > 0) {
        MvInjectUnmap(&jobPtr->injector, threadPtr, &mappings[--mapped].region);
    }
    return ok;
}

static bool
Install(void *data, const MvStop *stopPtr, MvError *errorPtr)
{
    Job *jobPtr = data;
    const MvChange *changePtr = jobPtr->changePtr;
    bool ok = CheckStopped(stopPtr, errorPtr);

    for (size_t i = 0; ok && i < changePtr->edits.count; i++) {
        ok = CheckEdit(jobPtr->injector.processPtr, &changePtr->edits.items[i], errorPtr);
    }
    for (size_t i = 0; ok && i < stopPtr->count; i++) {
        ok = ClearThread(jobPtr, &stopPtr->threads[i], errorPtr);
    }
    return ok && MapAndEdit(jobPtr, &stopPtr->threads[0], errorPtr);
}

bool
MvInstallChange(MvProcess *processPtr, MvChange *changePtr, MvError *errorPtr)
{
    Job job = {.changePtr = changePtr, .low = UINT64_MAX, .tryLater = true};
    bool ok = false;

    for (size_t i = 0; i < changePtr->oldCode.count; i++) {
        const MvOldCode *codePtr = &changePtr->oldCode.items[i];

        job.low = codePtr->start < job.low ? codePtr->start : job.low;
        job.high = codePtr->end > job.high ? codePtr->end : job.high;
    }
    if (!MvInjectorOpen(&job.injector, processPtr, errorPtr)) {
        return false;
    }
    for (int attempt = 0; job.tryLater && attempt < MAX_ATTEMPTS; attempt++) {
        if (attempt > 0) {
            (void)thrd_sleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
        }
        uint64_t start = Microseconds();

        job.tryLater = false;
        changePtr->busyCount = 0;
        ok = MvProcessIsolate(processPtr, Install, &job, errorPtr);
        changePtr->stoppedMicroseconds = Microseconds() - start;
    }
    MvInjectorClose(&job.injector);
    return ok;
}

typedef struct {
    MvInjector injector;
    MvAddress *addresses;
    size_t count;
} Resolvers;

static bool
CallEach(void *data, const MvStop *stopPtr, MvError *errorPtr)
{
    const Resolvers *resolversPtr = data;
    bool ok = CheckStopped(stopPtr, errorPtr);

    for (size_t i = 0; ok && i < resolversPtr->count; i++) {
        ok = MvInjectCall(&resolversPtr->injector, &stopPtr->threads[0], resolversPtr->addresses[i],
                          &resolversPtr->addresses[i], errorPtr);
    }
    return ok;
}

bool
MvCallResolvers(MvProcess *processPtr, MvAddress *addresses, size_t count, MvError *errorPtr)
{
    Resolvers resolvers = {.addresses = addresses, .count = count};

    if (!MvInjectorOpen(&resolvers.injector, processPtr, errorPtr)) {
        return false;
    }
    bool ok = MvProcessIsolate(processPtr, CallEach, &resolvers, errorPtr);

    MvInjectorClose(&resolvers.injector);
    return ok;
}

#endif
