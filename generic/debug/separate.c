/*
 * Finding debug information that is kept in another file. The places are those that gdb tries.
 */
#include "debug/image.h"

#include <libdeflate.h>
#include <stdio.h>

#define DEBUG_ROOT "/usr/lib/debug"
#define MAX_BUILD_ID 64

/* What the wanted file must have: a build id, or else a checksum. */
typedef struct {
    MvCursor buildId;
    uint32_t checksum;
} Proof;

static bool
Satisfies(const MvImage *imagePtr, const Proof *proofPtr)
{
    if (MvFindSection(imagePtr, ".debug_info") == NULL &&
        MvFindSection(imagePtr, ".debug_str") == NULL) {
        return false;
    }
    if (proofPtr->buildId.left == 0) {
        return libdeflate_crc32(0, imagePtr->bytes, imagePtr->size) == proofPtr->checksum;
    }
    return imagePtr->buildId.left == proofPtr->buildId.left &&
           memcmp(imagePtr->buildId.next, proofPtr->buildId.next, proofPtr->buildId.left) == 0;
}

/* Tries ROOT + the folder of `beside` + FOLDER + NAME. */
static MvImage *
Try(const Proof *proofPtr, const char *root, const char *beside, const char *folder,
    const char *name)
{
    const char *slash = strrchr(beside, '/');
    int length = slash == NULL ? 0 : (int)(slash - beside + 1);
    char path[3 * MV_PATH_SIZE];

    snprintf(path, sizeof path, "%s%.*s%s%s", root, length, beside, folder, name);

    MvImage *imagePtr = MvImageAtPath(path, NULL);
    if (imagePtr != NULL && !Satisfies(imagePtr, proofPtr)) {
        MvImageFree(imagePtr);
        return NULL;
    }
    return imagePtr;
}

static MvImage *
ByBuildId(const Proof *proofPtr, const char *root)
{
    char name[2 * MAX_BUILD_ID + sizeof "/.debug"];
    char *next = name;

    if (proofPtr->buildId.left == 0 || proofPtr->buildId.left > MAX_BUILD_ID) {
        return NULL;
    }
    for (size_t i = 0; i < proofPtr->buildId.left; i++) {
        next += sprintf(next, i == 0 ? "%02x/" : "%02x", proofPtr->buildId.next[i]);
    }
    memcpy(next, ".debug", sizeof ".debug");
    return Try(proofPtr, root, "", DEBUG_ROOT "/.build-id/", name);
}

static MvImage *
ByLink(const Proof *proofPtr, const char *root, const char *beside, const char *name)
{
    char debugRoot[MV_PATH_SIZE];
    MvImage *foundPtr = Try(proofPtr, root, beside, "", name);

    snprintf(debugRoot, sizeof debugRoot, "%s" DEBUG_ROOT, root);
    if (foundPtr == NULL) {
        foundPtr = Try(proofPtr, root, beside, ".debug/", name);
    }
    return foundPtr != NULL ? foundPtr : Try(proofPtr, debugRoot, beside, "", name);
}

/* .gnu_debuglink holds a file's name, padding to four bytes, and the file's CRC-32. */
MvImage *
MvFindDebugImage(const MvImage *imagePtr, const char *sysroot)
{
    MvCursor link = MvNamedSection(imagePtr, ".gnu_debuglink");
    const char *name = MvTakeString(&link);

    MvTakeBytes(&link, link.left % 4);

    Proof proof = {imagePtr->buildId, (uint32_t)MvTakeUnsigned(&link, 4)};
    MvImage *foundPtr = ByBuildId(&proof, sysroot == NULL ? "" : sysroot);

    if (foundPtr == NULL && !link.failed) {
        foundPtr = ByLink(&proof, sysroot == NULL ? "" : sysroot, imagePtr->path, name);
    }
    return foundPtr == NULL && sysroot != NULL ? MvFindDebugImage(imagePtr, NULL) : foundPtr;
}

/* .gnu_debugaltlink holds a path, which may be relative to this file, and then a build id. */
MvImage *
MvFindSharedImage(const MvImage *imagePtr, const char *sysroot)
{
    MvCursor link = MvNamedSection(imagePtr, ".gnu_debugaltlink");
    const char *name = MvTakeString(&link);
    const char *root = sysroot == NULL ? "" : sysroot;
    Proof proof = {link, 0};

    if (link.left == 0) {
        return NULL;
    }
    MvImage *foundPtr = ByBuildId(&proof, root);

    if (foundPtr == NULL) {
        foundPtr = Try(&proof, root, name[0] == '/' ? "" : imagePtr->path, "", name);
    }
    return foundPtr == NULL && sysroot != NULL ? MvFindSharedImage(imagePtr, NULL) : foundPtr;
}
