/*
 * The pages of a still space that were read last. A system call costs as much for a word as for a
 * page, so small reads go through here.
 */
#ifndef MV_SPACE_CACHE_H
#define MV_SPACE_CACHE_H

#include "space/space.h"

/* The whole page that starts at an address, until the next call; NULL if part is unreadable. */
const unsigned char *MvCachedPage(MvSpace *spacePtr, MvAddress start);
void MvCacheFree(struct MvCache *cachePtr);

#endif
