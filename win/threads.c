/*
 * A process's threads, with their names and registers.
 */
#include "win.h"

#include <string.h>

#define THREAD_RIGHTS                                                                              \
    (THREAD_QUERY_INFORMATION | THREAD_GET_CONTEXT | THREAD_SUSPEND_RESUME | SYNCHRONIZE)

/* The question that NtQueryInformationThread answers with what SetThreadDescription set. */
#define THREAD_NAME ((THREADINFOCLASS)38)

bool
MvEachThread(const MvProcess *processPtr, MvThreadProc *proc, void *data, MvError *errorPtr)
{
    HANDLE thread = NULL;
    HANDLE next;
    bool ok = true;

    while (ok &&
           NT_SUCCESS(NtGetNextThread(processPtr->handle, thread, THREAD_RIGHTS, 0, 0, &next))) {
        if (thread != NULL) {
            CloseHandle(thread);
        }
        thread = next;

        /* A thread that has ended is listed for as long as anyone holds a handle to it. */
        ok = WaitForSingleObject(thread, 0) != WAIT_TIMEOUT || proc(data, thread, errorPtr);
    }
    if (thread != NULL) {
        CloseHandle(thread);
    }
    return ok;
}

static bool
CountThread(void *data, HANDLE thread, MvError *errorPtr)
{
    (void)thread;
    (void)errorPtr;
    ++*(size_t *)data;
    return true;
}

size_t
MvProcessThreadCount(MvProcess *processPtr)
{
    size_t count = 0;

    MvEachThread(processPtr, CountThread, &count, NULL);
    return count;
}

static void
TakeRegisters(const CONTEXT *contextPtr, MvRegisters *registersPtr)
{
    /* In the order of their DWARF numbers. */
    const uint64_t general[] = {
        contextPtr->Rax, contextPtr->Rdx, contextPtr->Rcx, contextPtr->Rbx, contextPtr->Rsi,
        contextPtr->Rdi, contextPtr->Rbp, contextPtr->Rsp, contextPtr->R8,  contextPtr->R9,
        contextPtr->R10, contextPtr->R11, contextPtr->R12, contextPtr->R13, contextPtr->R14,
        contextPtr->R15, contextPtr->Rip,
    };

    for (unsigned number = 0; number < MV_COUNT(general); number++) {
        MvSetRegister(registersPtr, number, general[number]);
    }
    MvDecodeRegisters(MvHostArch(), MV_SET_FLOAT, (const unsigned char *)&contextPtr->FltSave,
                      sizeof contextPtr->FltSave, registersPtr);
}

/* As on Linux, a thread that has not been named goes by its program's name. */
static void
Identify(const MvProcess *processPtr, HANDLE thread, MvThread *threadPtr)
{
    struct {
        UNICODE_STRING name;
        WCHAR room[MAX_PATH];
    } answer;

    *threadPtr = (MvThread){.id = GetThreadId(thread)};
    if (NT_SUCCESS(NtQueryInformationThread(thread, THREAD_NAME, &answer, sizeof answer, NULL)) &&
        answer.name.Length > 0) {
        MvNarrow(answer.name.Buffer, answer.name.Length / sizeof(WCHAR), threadPtr->name,
                 sizeof threadPtr->name);
    } else {
        memcpy(threadPtr->name, processPtr->name, sizeof threadPtr->name);
    }
}

/* Suspending a thread only asks it to stop. Getting its context waits until it has. */
void
MvDescribeThread(const MvProcess *processPtr, HANDLE thread, MvThread *threadPtr)
{
    CONTEXT context = {.ContextFlags = CONTEXT_FULL};

    Identify(processPtr, thread, threadPtr);
    if (GetThreadContext(thread, &context)) {
        TakeRegisters(&context, &threadPtr->registers);
    }
}

bool
MvWithOwnThread(const MvProcess *processPtr, MvStopProc *proc, void *data, MvError *errorPtr)
{
    CONTEXT context;
    MvThread thread;
    MvStop stop = {.threads = &thread, .count = 1};

    Identify(processPtr, GetCurrentThread(), &thread);
    RtlCaptureContext(&context);
    TakeRegisters(&context, &thread.registers);
    return proc(data, &stop, errorPtr);
}
