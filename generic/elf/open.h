/*
 * Spaces over ELF files: cores, and programs and libraries as they would be loaded.
 */
#ifndef MV_ELF_OPEN_H
#define MV_ELF_OPEN_H

#include "space/open.h"

/* Takes over the file, even on failure. */
MvSpace *MvOpenElf(const char *path, MvFile *filePtr, const MvFileOptions *optionsPtr,
                   MvError *errorPtr);

#endif
