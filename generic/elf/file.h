/*
 * What the files of this folder share.
 */
#ifndef MV_ELF_FILE_H
#define MV_ELF_FILE_H

#include "base/cursor.h"
#include "space/open.h"

#include <gelf.h>

/* An ELF file that is being made into a stored space. */
typedef struct {
    const char *path;
    MvSpace *spacePtr;
    MvFile file;
    GElf_Ehdr header;
    MV_ARRAY(GElf_Phdr) segments;
} MvElfFile;

unsigned MvSegmentPermissions(const GElf_Phdr *segmentPtr);

bool MvLoadCore(const MvElfFile *elfPtr, MvError *errorPtr);

/* Calls `proc` for each note in the bytes, until it fails. Stops quietly at a cut-off note. */
typedef bool MvNoteProc(void *data, const char *owner, unsigned type, MvCursor contents,
                        MvError *errorPtr);
bool MvEachNote(MvCursor notes, MvNoteProc *proc, void *data, MvError *errorPtr);

/* Lets the space find the files that its regions name, where the options say they now are. */
bool MvFindFilesOnDisk(MvSpace *spacePtr, const MvFileOptions *optionsPtr, MvError *errorPtr);

#endif
