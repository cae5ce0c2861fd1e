/*
 * The small files of /proc, as proc(5) describes them.
 */
#include "unix.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Reads a file and closes it. The kernel gives such a file whole, or a page at a time. */
static size_t
Slurp(int fd, void *buffer, size_t size)
{
    if (fd < 0) {
        return 0;
    }
    MvFile file = {.handle = fd};
    size_t count = MvFileRead(&file, 0, buffer, size);

    MvFileClose(&file);
    return count;
}

static int
OpenTaskFile(pid_t pid, pid_t tid, const char *name)
{
    char path[128];

    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

int
MvProcOpen(const MvProcess *processPtr, const char *name)
{
    return OpenTaskFile(processPtr->pid, processPtr->tid, name);
}

size_t
MvProcRead(const MvProcess *processPtr, const char *name, void *buffer, size_t size)
{
    return Slurp(MvProcOpen(processPtr, name), buffer, size);
}

bool
MvReadTaskStat(pid_t pid, pid_t tid, MvTaskStat *statPtr)
{
    enum {
        PARENT = 4,
        THREAD_COUNT = 20,
        START_TIME = 22,
        START_STACK = 28
    };
    char text[1024];
    uint64_t fields[START_STACK + 1];

    text[Slurp(OpenTaskFile(pid, tid, "stat"), text, sizeof text - 1)] = '\0';

    /* The name is in parentheses, and may itself hold any character. */
    const char *name = strchr(text, '(');
    char *next = strrchr(text, ')');
    if (name == NULL || next == NULL || strlen(next) < sizeof ") S") {
        return false;
    }
    snprintf(statPtr->name, sizeof statPtr->name, "%.*s", (int)(next - name - 1), name + 1);
    statPtr->state = next[2];
    next += strlen(") S");
    for (size_t i = PARENT; i <= START_STACK; i++) {
        fields[i] = strtoull(next, &next, 10);
    }
    statPtr->parent = (pid_t)fields[PARENT];
    statPtr->threadCount = fields[THREAD_COUNT];
    statPtr->startTime = fields[START_TIME];
    statPtr->startStack = fields[START_STACK];
    return true;
}

bool
MvEachTask(pid_t pid, bool (*proc)(void *data, pid_t tid), void *data)
{
    alignas(struct dirent64) char entries[4096];
    char path[64];
    bool more = true;

    snprintf(path, sizeof path, "/proc/%d/task", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_DIRECTORY);
    if (fd < 0) {
        return true;
    }
    for (ssize_t size; more && (size = getdents64(fd, entries, sizeof entries)) > 0;) {
        for (ssize_t offset = 0; more && offset < size;) {
            const struct dirent64 *entryPtr = (const struct dirent64 *)(entries + offset);
            pid_t tid = (pid_t)strtol(entryPtr->d_name, NULL, 10);

            more = tid == 0 || proc(data, tid);
            offset += entryPtr->d_reclen;
        }
    }
    close(fd);
    return more;
}

static long
StatusField(const char *status, const char *label)
{
    const char *line = strstr(status, label);

    return line == NULL ? 0 : strtol(line + strlen(label), NULL, 10);
}

void
MvExplainDenial(const MvProcess *processPtr, MvError *errorPtr)
{
    char status[4096];
    char scope = '0';

    status[MvProcRead(processPtr, "status", status, sizeof status - 1)] = '\0';
    Slurp(open("/proc/sys/kernel/yama/ptrace_scope", O_RDONLY | O_CLOEXEC), &scope, 1);

    long tracer = StatusField(status, "\nTracerPid:");
    if (tracer != 0) {
        MvSetError(errorPtr, MV_PERMISSION,
                   "process %d is already being traced by %ld: detach that debugger first",
                   processPtr->pid, tracer);
    } else if (scope != '0' && StatusField(status, "\nUid:") == (long)geteuid()) {
        MvSetError(errorPtr, MV_PERMISSION,
                   "not allowed to attach to process %d, as kernel.yama.ptrace_scope is %c: run "
                   "as root, or set it to 0 with sysctl",
                   processPtr->pid, scope);
    } else {
        MvSetError(errorPtr, MV_PERMISSION,
                   "not allowed to attach to process %d: run as root (with CAP_SYS_PTRACE in a "
                   "container), or as its owner with kernel.yama.ptrace_scope at 0",
                   processPtr->pid);
    }
}
