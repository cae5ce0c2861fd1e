/*
 * Spaces over files and byte strings.
 */
#include "space/open.h"

#include "space/image.h"
#include "space/stored.h"

#ifdef MV_NATIVE
#include "elf/open.h"
#endif

#include <string.h>

static bool
OpenNonEmpty(const char *path, MvFile *filePtr, MvError *errorPtr)
{
    if (!MvFileOpen(path, filePtr, errorPtr)) {
        return false;
    }
    if (filePtr->size == 0) {
        MvFileClose(filePtr);
        return MvFail(errorPtr, MV_FORMAT, "\"%s\" is empty", path);
    }
    return true;
}

MvSpace *
MvOpenFile(const char *path, const MvFileOptions *optionsPtr, MvError *errorPtr)
{
    char magic[4] = {0};
    MvFile file;

    if (!OpenNonEmpty(path, &file, errorPtr)) {
        return NULL;
    }
    /* An image may be the tail of an ELF program, so it is looked for first. */
    if (MvIsLispImage(&file)) {
        return MvOpenLispImage(path, &file, errorPtr);
    }
    MvFileRead(&file, 0, magic, sizeof magic);
    if (memcmp(magic, "\177ELF", sizeof magic) != 0) {
        MvSetError(errorPtr, MV_FORMAT,
                   "\"%s\" is not an ELF core or program, nor an SBCL image: decompress it if it "
                   "is packed, or give -base to read raw bytes",
                   path);
    } else {
#ifdef MV_NATIVE
        return MvOpenElf(path, &file, optionsPtr, errorPtr);
#else
        (void)optionsPtr;
        MvSetError(errorPtr, MV_UNSUPPORTED, "ELF files can be read only on Linux");
#endif
    }
    MvFileClose(&file);
    return NULL;
}

static MvSpace *
FinishRaw(MvSpace *spacePtr, MvExtent extent, MvError *errorPtr)
{
    bool ok = MvStoredAddWithRegion(spacePtr, extent, MV_READ, "", errorPtr);

    return MvStoredFinish(spacePtr, ok, errorPtr);
}

MvSpace *
MvOpenRawFile(const char *path, MvAddress base, MvError *errorPtr)
{
    MvFile file;

    if (!OpenNonEmpty(path, &file, errorPtr)) {
        return NULL;
    }
    MvExtent extent = {.start = base, .end = base + file.size, .storage = MV_IN_FILE};
    MvSpace *spacePtr = MvStoredCreate("bytes", &file, errorPtr);

    return spacePtr == NULL ? NULL : FinishRaw(spacePtr, extent, errorPtr);
}

MvSpace *
MvOpenBytes(const unsigned char *bytes, size_t size, MvAddress base, MvError *errorPtr)
{
    MvExtent extent = {.start = base, .end = base + size, .storage = MV_IN_MEMORY};
    MvSpace *spacePtr = MvStoredCreate("bytes", NULL, errorPtr);

    if (spacePtr == NULL) {
        return NULL;
    }
    if (size > 0) {
        extent.bytes = MvScratchAlloc(size);
        if (extent.bytes == NULL) {
            return MvStoredFinish(spacePtr, MvFailMemory(errorPtr), errorPtr);
        }
        memcpy(extent.bytes, bytes, size);
    }
    return FinishRaw(spacePtr, extent, errorPtr);
}
