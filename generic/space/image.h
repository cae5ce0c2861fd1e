/*
 * SBCL's saved images, alone or at the end of an executable.
 */
#ifndef MV_SPACE_IMAGE_H
#define MV_SPACE_IMAGE_H

#include "space/space.h"

bool MvIsLispImage(const MvFile *filePtr);

/* Takes over the file, even on failure. */
MvSpace *MvOpenLispImage(const char *path, MvFile *filePtr, MvError *errorPtr);

#endif
