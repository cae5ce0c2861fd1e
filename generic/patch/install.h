/*
 * Changing a running process, wholly or not at all, in one stop of all its threads.
 */
#ifndef MV_PATCH_INSTALL_H
#define MV_PATCH_INSTALL_H

#include "space/space.h"

#define MV_MAX_BUSY_THREADS 256

/* New memory, and what it starts with. */
typedef struct {
    MvRegion region;
    const unsigned char *bytes;
    size_t size;
} MvMapping;

/* Bytes to replace, provided that they are still as expected. */
typedef struct {
    MvAddress address;
    const unsigned char *before, *after;
    size_t size;
} MvEdit;

/* Code that the change makes old. */
typedef struct {
    MvAddress start, end;
    bool mustBeIdle; /* It branches back into the bytes that are replaced. */
} MvOldCode;

typedef struct {
    MV_ARRAY(MvMapping) mappings;
    MV_ARRAY(MvEdit) edits;
    MV_ARRAY(MvOldCode) oldCode;

    /* Results. */
    int64_t busyThreads[MV_MAX_BUSY_THREADS]; /* The first that may have a frame in old code. */
    size_t busyCount;
    uint64_t stoppedMicroseconds;
} MvChange;

bool MvInstallChange(MvProcess *processPtr, MvChange *changePtr, MvError *errorPtr);

/* Replaces each address of an indirect function's resolver by that of the code that it chooses. */
bool MvCallResolvers(MvProcess *processPtr, MvAddress *addresses, size_t count, MvError *errorPtr);

#endif
