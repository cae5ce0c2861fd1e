#include "debug/module.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <stdlib.h>

static void
FreeNames(void *statePtr)
{
    MvMapClear(statePtr, free);
}

const char *
MvDemangle(MvSpace *spacePtr, const char *name)
{
    static const MvStateKey key = {sizeof(MvMap), FreeNames};
    MvMap *namesPtr = strncmp(name, "_Z", 2) == 0 ? MvSpaceState(spacePtr, &key) : NULL;

    if (namesPtr == NULL) {
        return name;
    }
    char *plain = MvMapGet(namesPtr, name, strlen(name));

    if (plain == NULL && (plain = cplus_demangle(name, DMGL_ANSI)) != NULL &&
        !MvMapPut(namesPtr, name, strlen(name), plain)) {
        free(plain);
        return name;
    }
    return plain != NULL ? plain : name;
}
