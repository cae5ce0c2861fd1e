/*
 * What the files of the Linux back end share. Nothing declared here allocates with malloc.
 */
#ifndef MV_UNIX_H
#define MV_UNIX_H

#include "platform.h"

#include <sys/types.h>

struct MvProcess {
    pid_t pid;
    pid_t tid; /* A live thread. Once the main one has ended, memory is reached through another. */
    bool isSelf;
    const MvArch *archPtr;
    uint64_t startTime, startStack; /* A reused pid changes the first, and exec the second. */
};

/* The fields of /proc/PID/task/TID/stat that matter here. */
typedef struct {
    char name[32];
    char state;
    pid_t parent;
    uint64_t threadCount, startTime, startStack;
} MvTaskStat;

/* Opens /proc/PID/NAME through a live thread. */
int MvProcOpen(const MvProcess *processPtr, const char *name);

/* Reads up to `size` bytes of such a file. */
size_t MvProcRead(const MvProcess *processPtr, const char *name, void *buffer, size_t size);

/* False when the thread is gone. */
bool MvReadTaskStat(pid_t pid, pid_t tid, MvTaskStat *statPtr);

static inline bool
MvTaskHasEnded(const MvTaskStat *statPtr)
{
    return statPtr->state == 'Z' || statPtr->state == 'X';
}

/* Visits the process's threads until the visitor returns false; false if it did. */
bool MvEachTask(pid_t pid, bool (*proc)(void *data, pid_t tid), void *data);

/* Says why this process may not trace or read that one. */
void MvExplainDenial(const MvProcess *processPtr, MvError *errorPtr);

/*
 * Stops every thread but the one given, if any, calls `proc` and lets them go. The caller is the
 * tracer, and must end soon after: only that frees a thread that never did stop.
 */
bool MvTrace(MvProcess *processPtr, const MvThread *sparedPtr, MvStopProc *proc, void *data,
             MvError *errorPtr);

/* Calls `proc` with the calling thread, whose frames stay as the registers describe them. */
bool MvWithOwnThread(MvStopProc *proc, void *data, MvError *errorPtr);

#endif
