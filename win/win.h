/*
 * What the files of the Windows back end share. Nothing declared here allocates from a heap, which
 * is why threads and mapped files are asked of ntdll and not of the Win32 wrappers around it.
 */
#ifndef MV_WIN_H
#define MV_WIN_H

#include "platform.h"

#include <windows.h>
#include <winternl.h>

/* ntdll exports these, and mingw-w64's headers do not declare them. */
NTSTATUS NTAPI NtCreateDebugObject(HANDLE *objectPtr, ACCESS_MASK access,
                                   OBJECT_ATTRIBUTES *attributesPtr, ULONG flags);
NTSTATUS NTAPI NtDebugActiveProcess(HANDLE process, HANDLE object);
NTSTATUS NTAPI NtRemoveProcessDebug(HANDLE process, HANDLE object);
NTSTATUS NTAPI NtGetNextThread(HANDLE process, HANDLE thread, ACCESS_MASK access, ULONG attributes,
                               ULONG flags, HANDLE *nextPtr);
NTSTATUS NTAPI NtQueryVirtualMemory(HANDLE process, const void *address, int kind, void *buffer,
                                    SIZE_T size, SIZE_T *usedPtr);

#define MV_DRIVES 26

struct MvProcess {
    HANDLE handle; /* While it is open, the pid names no other process. */
    DWORD pid;
    bool isSelf;
    char name[32];                     /* Of its program. */
    char devices[MV_DRIVES][MAX_PATH]; /* What each drive letter stands for, or "". */

    /* The ranges last found to be readable, and the tick count at which they are forgotten. */
    struct {
        MvAddress start, end;
    } readable[32];
    size_t readableFound;
    uint64_t readableUntil;
};

/* As MvSetSystemError, for GetLastError. */
void MvSetWindowsError(MvError *errorPtr, const char *format, ...) MV_PRINTF(2, 3);
#define MvFailWindows(...) (MvSetWindowsError(__VA_ARGS__), false)

/* Converts `length` units to UTF-8. What does not fit is cut off. */
void MvNarrow(const WCHAR *text, size_t length, char *buffer, size_t size);

/* The same, with the slashes that Tcl writes. */
void MvNarrowPath(const WCHAR *path, size_t length, char *buffer, size_t size);

/* Whether an allocation of this process is a scratch block. */
bool MvIsScratch(MvProcess *processPtr, MvAddress allocation);

/* False above the highest address. */
static inline bool
MvQueryMemory(const MvProcess *processPtr, MvAddress address, MEMORY_BASIC_INFORMATION *infoPtr)
{
    return VirtualQueryEx(processPtr->handle, (void *)address, infoPtr, sizeof *infoPtr) != 0;
}

/* A guard page has none: touching one, even from outside, can stop its stack from growing. */
unsigned MvPermissions(const MEMORY_BASIC_INFORMATION *infoPtr);

/* Finds what the drive letters stand for, by which mapped files are named. */
void MvLearnDrives(MvProcess *processPtr);

/* Visits the live threads, oldest first, until the visitor fails. The handle is only lent. */
typedef bool MvThreadProc(void *data, HANDLE thread, MvError *errorPtr);
bool MvEachThread(const MvProcess *processPtr, MvThreadProc *proc, void *data, MvError *errorPtr);

/* Describes a suspended thread. */
void MvDescribeThread(const MvProcess *processPtr, HANDLE thread, MvThread *threadPtr);

/* Calls `proc` with the calling thread, whose frames stay as the registers describe them. */
bool MvWithOwnThread(const MvProcess *processPtr, MvStopProc *proc, void *data, MvError *errorPtr);

#endif
