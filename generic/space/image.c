#include "space/image.h"

#include <string.h>

bool
MvIsLispImage(const MvFile *filePtr)
{
    char magic[4] = {0};

    MvFileRead(filePtr, 0, magic, sizeof magic);
    return memcmp(magic, "LCBS", sizeof magic) == 0;
}

MvSpace *
MvOpenLispImage(const char *path, MvFile *filePtr, MvError *errorPtr)
{
    MvFileClose(filePtr);
    MvSetError(errorPtr, MV_UNSUPPORTED, "\"%s\" is an SBCL image, which cannot be read", path);
    return NULL;
}
