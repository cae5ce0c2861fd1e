/*
 * Files, whose paths are UTF-8, and scratch memory.
 */
#include "win.h"

/* ReadFile counts in 32 bits. */
#define MOST_READ ((size_t)1 << 30)

/*
 * Windows has no flag with which to mark an allocation, and a list of them would need a lock. So a
 * scratch block follows a page that starts with this function of its own address.
 */
static uint64_t
ScratchMark(MvAddress allocation)
{
    return allocation ^ UINT64_C(0xa35c96e1d40b7f28);
}

void *
MvScratchAlloc(size_t size)
{
    if (size == 0 || size > SIZE_MAX - MV_PAGE_SIZE) {
        return NULL;
    }
    uint64_t *markPtr =
        VirtualAlloc(NULL, MV_PAGE_SIZE + size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    if (markPtr == NULL) {
        return NULL;
    }
    *markPtr = ScratchMark((MvAddress)markPtr);
    return (char *)markPtr + MV_PAGE_SIZE;
}

void
MvScratchFree(void *bytes, size_t size)
{
    (void)size;
    if (bytes != NULL) {
        VirtualFree((char *)bytes - MV_PAGE_SIZE, 0, MEM_RELEASE);
    }
}

/* Large pages need a privilege, so there is no advice to give. */
void
MvScratchWillFill(void *bytes, size_t size)
{
    (void)bytes;
    (void)size;
}

bool
MvIsScratch(MvProcess *processPtr, MvAddress allocation)
{
    uint64_t mark;

    return MvProcessRead(processPtr, allocation, &mark, sizeof mark) == sizeof mark &&
           mark == ScratchMark(allocation);
}

static HANDLE
OpenForReading(const char *path)
{
    WCHAR wide[MV_PATH_SIZE];

    if (MultiByteToWideChar(CP_UTF8, 0, path, -1, wide, MV_COUNT(wide)) == 0) {
        return INVALID_HANDLE_VALUE;
    }
    /* The last flag lets a folder be opened, so that it is refused as what it is. */
    return CreateFileW(wide, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                       NULL, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
}

bool
MvFileOpen(const char *path, MvFile *filePtr, MvError *errorPtr)
{
    BY_HANDLE_FILE_INFORMATION info;
    HANDLE handle = OpenForReading(path);

    if (handle == INVALID_HANDLE_VALUE) {
        return MvFailWindows(errorPtr, "cannot open \"%s\"", path);
    }
    if (GetFileType(handle) != FILE_TYPE_DISK || !GetFileInformationByHandle(handle, &info) ||
        (info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY)) {
        CloseHandle(handle);
        return MvFail(errorPtr, MV_FORMAT, "\"%s\" is not a regular file", path);
    }
    *filePtr = (MvFile){.handle = (intptr_t)handle,
                        .size = (uint64_t)info.nFileSizeHigh << 32 | info.nFileSizeLow};
    return true;
}

void
MvFileClose(MvFile *filePtr)
{
    CloseHandle((HANDLE)filePtr->handle);
}

size_t
MvFileRead(const MvFile *filePtr, uint64_t offset, void *buffer, size_t size)
{
    size_t done = 0;

    while (done < size) {
        OVERLAPPED place = {.Offset = (DWORD)(offset + done),
                            .OffsetHigh = (DWORD)((offset + done) >> 32)};
        DWORD count = (DWORD)(size - done < MOST_READ ? size - done : MOST_READ);

        if (!ReadFile((HANDLE)filePtr->handle, (char *)buffer + done, count, &count, &place) ||
            count == 0) {
            break;
        }
        done += count;
    }
    return done;
}

/* The files with holes are ELF cores, which are not read here: only the end narrows a range. */
void
MvFileSkipHoles(const MvFile *filePtr, uint64_t *startPtr, uint64_t *endPtr)
{
    if (*startPtr >= filePtr->size) {
        *startPtr = *endPtr;
    } else if (*endPtr > filePtr->size) {
        *endPtr = filePtr->size;
    }
}

bool
MvFileIsWhole(const MvFile *filePtr)
{
    LARGE_INTEGER size;

    return GetFileSizeEx((HANDLE)filePtr->handle, &size) &&
           (uint64_t)size.QuadPart >= filePtr->size;
}

const unsigned char *
MvFileMap(const MvFile *filePtr)
{
    HANDLE section = CreateFileMappingW((HANDLE)filePtr->handle, NULL, PAGE_READONLY, 0, 0, NULL);

    if (section == NULL) {
        return NULL;
    }
    const unsigned char *bytes = MapViewOfFile(section, FILE_MAP_READ, 0, 0, filePtr->size);

    CloseHandle(section);
    return bytes;
}

void
MvFileUnmap(const unsigned char *bytes, uint64_t size)
{
    (void)size;
    if (bytes != NULL) {
        UnmapViewOfFile(bytes);
    }
}
