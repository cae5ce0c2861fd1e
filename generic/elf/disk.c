/*
 * Finding the files that a core names.
 */
#include "elf/file.h"
#include "space/stored.h"

#include <stdio.h>

static bool
OpenOnDisk(void *data, MvSpace *spacePtr, const MvRegion *regionPtr, MvFile *filePtr,
           MvError *errorPtr)
{
    const char *executable = data;
    char path[2 * MV_PATH_SIZE];

    if (executable != NULL && spacePtr->executable != NULL &&
        strcmp(regionPtr->path, spacePtr->executable) == 0) {
        return MvFileOpen(executable, filePtr, errorPtr);
    }
    snprintf(path, sizeof path, "%s%s", spacePtr->sysroot == NULL ? "" : spacePtr->sysroot,
             regionPtr->path);
    return MvFileOpen(path, filePtr, errorPtr);
}

bool
MvFindFilesOnDisk(MvSpace *spacePtr, const MvFileOptions *optionsPtr, MvError *errorPtr)
{
    char *executable = NULL;

    if (optionsPtr->executable != NULL &&
        (executable = MvArenaString(&spacePtr->arena, optionsPtr->executable)) == NULL) {
        return MvFailMemory(errorPtr);
    }
    if (optionsPtr->sysroot != NULL &&
        (spacePtr->sysroot = MvArenaString(&spacePtr->arena, optionsPtr->sysroot)) == NULL) {
        return MvFailMemory(errorPtr);
    }
    MvStoredSetMappedFiles(spacePtr, (MvMappedFiles){.openMapped = OpenOnDisk, .data = executable});
    return true;
}
