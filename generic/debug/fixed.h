/*
 * How a fix lies in a target, so that any later reader, of the process or of its core, finds it.
 *
 * A fix is an ELF executable in anonymous memory, linked at the addresses that it has there. The
 * whole file, debug sections too, starts at the start of an executable region; its writable data
 * lies just below. The header below follows the ELF header.
 */
#ifndef MV_DEBUG_FIXED_H
#define MV_DEBUG_FIXED_H

#include "space/space.h"

#include <elf.h>
#include <string.h>

#define MV_FIX_MAGIC "mvfix 1"

typedef struct {
    Elf64_Ehdr elf;
    char magic[8];
    uint64_t imageSize; /* The notes of library/fix/history.tcl follow the image. */
    uint64_t serial;    /* A later fix of the process has a larger one. */
    uint64_t inEffect;  /* 0 once it is taken back. Frames and pointers may still lead into it. */
    MvAddress owner;    /* In the module that was fixed, whose thread-locals it uses. */
} MvFixHeader;

/* False unless a fix starts at the start of the region. */
static inline bool
MvReadFixHeader(MvSpace *spacePtr, const MvRegion *regionPtr, MvFixHeader *headerPtr)
{
    return (regionPtr->permissions & MV_EXECUTE) && regionPtr->path[0] == '\0' &&
           MvSpaceReadAll(spacePtr, regionPtr->start, headerPtr, sizeof *headerPtr, NULL) &&
           memcmp(headerPtr->magic, MV_FIX_MAGIC, sizeof headerPtr->magic) == 0;
}

#endif
