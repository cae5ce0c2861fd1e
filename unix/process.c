/*
 * Opening a process, and reading its memory and its files.
 */
#include "unix.h"

#include "base/cursor.h"

#include <elf.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

int64_t
MvOwnPid(void)
{
    return getpid();
}

typedef struct {
    MvProcess *processPtr;
    MvTaskStat stat;
} Search;

/* Stops the search at a thread that still has the process's memory. */
static bool
SkipEndedTask(void *data, pid_t tid)
{
    Search *searchPtr = data;

    if (!MvReadTaskStat(searchPtr->processPtr->pid, tid, &searchPtr->stat) ||
        MvTaskHasEnded(&searchPtr->stat)) {
        return true;
    }
    searchPtr->processPtr->tid = tid;
    return false;
}

static bool
FindLiveTask(MvProcess *processPtr, uint64_t *startTimePtr, uint64_t *startStackPtr)
{
    Search search = {.processPtr = processPtr};

    if (!MvReadTaskStat(processPtr->pid, processPtr->pid, &search.stat)) {
        return false;
    }
    *startTimePtr = search.stat.startTime;
    processPtr->tid = processPtr->pid;
    if (MvTaskHasEnded(&search.stat) && MvEachTask(processPtr->pid, SkipEndedTask, &search)) {
        return false;
    }
    *startStackPtr = search.stat.startStack;
    return true;
}

bool
MvProcessCheck(MvProcess *processPtr, MvError *errorPtr)
{
    uint64_t startTime;
    uint64_t startStack;

    /* A process that is exiting has let go of its memory, and shows no stack. */
    if (!FindLiveTask(processPtr, &startTime, &startStack) || startTime != processPtr->startTime ||
        startStack == 0) {
        return MvFail(errorPtr, MV_NOTFOUND, "process %d has exited", processPtr->pid);
    }
    if (startStack != processPtr->startStack) {
        return MvFail(errorPtr, MV_NOTFOUND, "process %d now runs another program: open it again",
                      processPtr->pid);
    }
    return true;
}

static ssize_t
ReadRemote(const MvProcess *processPtr, MvAddress address, void *buffer, size_t size)
{
    struct iovec local = {buffer, size};
    struct iovec remote = {(void *)(uintptr_t)address, size};

    return process_vm_readv(processPtr->tid, &local, 1, &remote, 1, 0);
}

size_t
MvProcessRead(MvProcess *processPtr, MvAddress address, void *buffer, size_t size)
{
    size_t done = 0;
    bool retried = false;

    while (done < size) {
        ssize_t count = ReadRemote(processPtr, address + done, (char *)buffer + done, size - done);

        if (count > 0) {
            done += (size_t)count;
        } else if (errno == ESRCH && !retried && MvProcessCheck(processPtr, NULL)) {
            retried = true; /* The thread had ended, and the check found another. */
        } else {
            break;
        }
    }
    return done;
}

static bool
LearnFacts(MvProcess *processPtr, MvProcessFacts *factsPtr, MvError *errorPtr)
{
    unsigned char header[sizeof(Elf32_Ehdr)] = {0};
    char link[64];
    char byte;

    /* The kernel checks permission before the address, so a null read tests just that. */
    if (ReadRemote(processPtr, 0, &byte, 1) < 0 && errno == EPERM) {
        MvExplainDenial(processPtr, errorPtr);
        return false;
    }
    *factsPtr = (MvProcessFacts){0};
    snprintf(link, sizeof link, "/proc/%d/exe", processPtr->tid);
    if (readlink(link, factsPtr->executable, sizeof factsPtr->executable - 1) < 0) {
        return MvFail(errorPtr, MV_NOTFOUND,
                      "process %d has no program: it is exiting, or is a kernel thread",
                      processPtr->pid);
    }
    if (MvProcRead(processPtr, "exe", header, sizeof header) < sizeof header) {
        return MvFail(errorPtr, MV_PERMISSION, "cannot read \"%s\", the program of process %d",
                      factsPtr->executable, processPtr->pid);
    }
    unsigned machine = (unsigned)MvLoad(header + offsetof(Elf32_Ehdr, e_machine), 2, false);
    factsPtr->archPtr = processPtr->archPtr = MvArchForMachine(machine);
    if (factsPtr->archPtr == NULL) {
        return MvFail(errorPtr, MV_UNSUPPORTED,
                      "process %d runs on ELF machine %u, which is unknown", processPtr->pid,
                      machine);
    }
    factsPtr->longSize = factsPtr->archPtr->wordSize;
    factsPtr->auxvSize = MvProcRead(processPtr, "auxv", factsPtr->auxv, sizeof factsPtr->auxv);
    return true;
}

MvProcess *
MvProcessOpen(int64_t pid, MvProcessFacts *factsPtr, MvError *errorPtr)
{
    MvProcess process = {.pid = (pid_t)pid, .isSelf = pid == getpid()};

    if (pid > INT_MAX || !FindLiveTask(&process, &process.startTime, &process.startStack)) {
        MvSetError(errorPtr, MV_NOTFOUND, "no process %" PRId64 " is running", pid);
        return NULL;
    }
    if (!LearnFacts(&process, factsPtr, errorPtr)) {
        return NULL;
    }
    MvProcess *processPtr = malloc(sizeof *processPtr);
    if (processPtr == NULL) {
        (void)MvFailMemory(errorPtr);
        return NULL;
    }
    *processPtr = process;
    return processPtr;
}

void
MvProcessClose(MvProcess *processPtr)
{
    free(processPtr);
}

size_t
MvProcessThreadCount(MvProcess *processPtr)
{
    MvTaskStat stat;

    return MvReadTaskStat(processPtr->pid, processPtr->tid, &stat) ? stat.threadCount : 0;
}

static bool
OpenIfInode(const char *path, uint64_t inode, MvFile *filePtr)
{
    if (!MvFileOpen(path, filePtr, NULL)) {
        return false;
    }
    if (filePtr->inode != inode) {
        MvFileClose(filePtr);
        return false;
    }
    return true;
}

bool
MvProcessOpenMapped(MvProcess *processPtr, const MvRegion *regionPtr, MvFile *filePtr,
                    MvError *errorPtr)
{
    char contained[MV_PATH_SIZE + 32];
    char program[32];
    char mapping[96];

    snprintf(contained, sizeof contained, "/proc/%d/root%s", processPtr->tid, regionPtr->path);
    snprintf(program, sizeof program, "/proc/%d/exe", processPtr->tid);
    snprintf(mapping, sizeof mapping, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, processPtr->tid,
             regionPtr->start, regionPtr->end);

    /* The last is always the right file, but only root may open it. */
    if (OpenIfInode(contained, regionPtr->inode, filePtr) ||
        OpenIfInode(regionPtr->path, regionPtr->inode, filePtr) ||
        OpenIfInode(program, regionPtr->inode, filePtr) || MvFileOpen(mapping, filePtr, NULL)) {
        return true;
    }
    return MvFail(errorPtr, MV_NOTFOUND,
                  "\"%s\" is unreadable, or no longer the file that process %d mapped: run as root "
                  "to reach the old one",
                  regionPtr->path, processPtr->pid);
}
