/*
 * A process's regions, and the files that they map.
 */
#include "win.h"

#include <psapi.h>
#include <stdio.h>
#include <string.h>

/* The question that NtQueryVirtualMemory answers with the name of a mapped file. */
#define MAPPED_FILE_NAME 2

#define PAGES_WRITABLE                                                                             \
    (PAGE_READWRITE | PAGE_WRITECOPY | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY)
#define PAGES_READABLE (PAGES_WRITABLE | PAGE_READONLY | PAGE_EXECUTE_READ)
#define PAGES_EXECUTABLE                                                                           \
    (PAGE_EXECUTE | PAGE_EXECUTE_READ | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY)

unsigned
MvPermissions(const MEMORY_BASIC_INFORMATION *infoPtr)
{
    DWORD protection = infoPtr->Protect;

    if (infoPtr->State != MEM_COMMIT || (protection & PAGE_GUARD)) {
        return 0;
    }
    bool shared = infoPtr->Type == MEM_MAPPED &&
                  !(infoPtr->AllocationProtect & (PAGE_WRITECOPY | PAGE_EXECUTE_WRITECOPY));

    return (protection & PAGES_READABLE ? MV_READ : 0U) |
           (protection & PAGES_WRITABLE ? MV_WRITE : 0U) |
           (protection & PAGES_EXECUTABLE ? MV_EXECUTE : 0U) | (shared ? MV_SHARED : 0U);
}

void
MvLearnDrives(MvProcess *processPtr)
{
    for (int i = 0; i < MV_DRIVES; i++) {
        WCHAR drive[] = {(WCHAR)(L'A' + i), L':', L'\0'};
        WCHAR device[MAX_PATH];

        if (QueryDosDeviceW(drive, device, MV_COUNT(device)) != 0) {
            MvNarrowPath(device, wcslen(device), processPtr->devices[i], MAX_PATH);
        }
    }
}

/* What follows a folder in a path, from the slash on; NULL if the path is not in it. */
static const char *
Below(const char *folder, const char *path)
{
    size_t length = strlen(folder);

    return length > 0 && strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length
                                                                                   : NULL;
}

/* The kernel says /Device/HarddiskVolume3/x for C:/x, and /Device/Mup/host/x for //host/x. */
static void
TranslatePath(const MvProcess *processPtr, const char *kernelPath, char path[MV_PATH_SIZE])
{
    const char *rest;

    for (int i = 0; i < MV_DRIVES; i++) {
        if ((rest = Below(processPtr->devices[i], kernelPath)) != NULL) {
            snprintf(path, MV_PATH_SIZE, "%c:%s", 'A' + i, rest);
            return;
        }
    }
    if ((rest = Below("/Device/Mup", kernelPath)) != NULL) {
        snprintf(path, MV_PATH_SIZE, "/%s", rest);
    } else if ((rest = Below("/?\?", kernelPath)) != NULL) {
        snprintf(path, MV_PATH_SIZE, "%s", rest + 1);
    } else {
        snprintf(path, MV_PATH_SIZE, "%s", kernelPath);
    }
}

static void
FindMappedFile(const MvProcess *processPtr, const MEMORY_BASIC_INFORMATION *infoPtr,
               char path[MV_PATH_SIZE])
{
    struct {
        UNICODE_STRING name;
        WCHAR room[MV_PATH_SIZE];
    } answer;
    char kernelPath[MV_PATH_SIZE];

    path[0] = '\0';
    if (infoPtr->Type != MEM_PRIVATE &&
        NT_SUCCESS(NtQueryVirtualMemory(processPtr->handle, infoPtr->BaseAddress, MAPPED_FILE_NAME,
                                        &answer, sizeof answer, NULL))) {
        MvNarrowPath(answer.name.Buffer, answer.name.Length / sizeof(WCHAR), kernelPath,
                     sizeof kernelPath);
        TranslatePath(processPtr, kernelPath, path);
    }
}

/* An allocation is one VirtualAlloc, view or module. Its regions differ in their protection. */
static bool
EachRegion(MvProcess *processPtr, MvAddress start, MvAddress end, bool skipScratch,
           MvRegionProc *proc, void *data, MvError *errorPtr)
{
    MEMORY_BASIC_INFORMATION info;
    MvAddress allocation = 0;
    char path[MV_PATH_SIZE] = "";
    bool skip = false;

    for (start -= start % MV_PAGE_SIZE; start < end && MvQueryMemory(processPtr, start, &info);
         start += info.RegionSize) {
        if (info.State == MEM_FREE) {
            continue;
        }
        if ((MvAddress)info.AllocationBase != allocation) {
            allocation = (MvAddress)info.AllocationBase;
            skip = skipScratch && info.Type == MEM_PRIVATE && MvIsScratch(processPtr, allocation);
            FindMappedFile(processPtr, &info, path);
        }
        /* Windows does not say where in its file a view starts, so this counts from the view. */
        MvRegion region = {.start = start,
                           .end = start + info.RegionSize,
                           .permissions = MvPermissions(&info),
                           .path = path,
                           .offset = path[0] == '\0' ? 0 : start - allocation};

        if (!skip && !proc(data, &region, errorPtr)) {
            return false;
        }
    }
    return MvProcessCheck(processPtr, errorPtr);
}

bool
MvProcessEachRegion(MvProcess *processPtr, MvRegionProc *proc, void *data, MvError *errorPtr)
{
    return EachRegion(processPtr, 0, UINT64_MAX, false, proc, data, errorPtr);
}

/* The part of a region that is in the working set; 0 if Windows will not say. */
static uint64_t
ResidentBytes(const MvProcess *processPtr, const MvRegion *regionPtr)
{
    PSAPI_WORKING_SET_EX_INFORMATION pages[1024];
    uint64_t bytes = 0;

    for (MvAddress address = regionPtr->start; address < regionPtr->end;) {
        DWORD count = 0;

        for (; count < MV_COUNT(pages) && address < regionPtr->end; address += MV_PAGE_SIZE) {
            pages[count++].VirtualAddress = (void *)address;
        }
        if (!QueryWorkingSetEx(processPtr->handle, pages, count * sizeof pages[0])) {
            return 0;
        }
        for (DWORD i = 0; i < count; i++) {
            bytes += pages[i].VirtualAttributes.Valid ? MV_PAGE_SIZE : 0;
        }
    }
    return bytes;
}

typedef struct {
    const MvProcess *processPtr;
    MvContentProc *proc;
    void *data;
} ContentWalk;

/*
 * A page that was never touched looks like one that is paged out, and a module is relocated as it
 * loads, so whatever is readable must be copied.
 */
static bool
VisitContent(void *data, const MvRegion *regionPtr, MvError *errorPtr)
{
    const ContentWalk *walkPtr = data;

    if (!(regionPtr->permissions & MV_READ)) {
        return walkPtr->proc(walkPtr->data, regionPtr, MV_CONTENT_NONE, 0, errorPtr);
    }
    return walkPtr->proc(walkPtr->data, regionPtr, MV_CONTENT_ALL,
                         ResidentBytes(walkPtr->processPtr, regionPtr), errorPtr);
}

bool
MvProcessEachContent(MvProcess *processPtr, MvAddress start, MvAddress end, MvContentProc *proc,
                     void *data, MvError *errorPtr)
{
    ContentWalk walk = {processPtr, proc, data};

    return EachRegion(processPtr, start, end, processPtr->isSelf, VisitContent, &walk, errorPtr);
}

bool
MvProcessEachRun(MvProcess *processPtr, const MvRegion *regionPtr, MvRunProc *proc, void *data,
                 MvError *errorPtr)
{
    (void)processPtr;
    return proc(data, regionPtr->start, regionPtr->end, errorPtr);
}
