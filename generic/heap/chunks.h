/*
 * The chunks of glibc's malloc. library/c/malloc.tcl finds the arenas and says where to walk.
 *
 * A chunk starts with two words: the size of the one before, if that is free, and its own size with
 * three flags. The block that malloc returned follows, and takes in the next chunk's first word.
 */
#ifndef MV_HEAP_CHUNKS_H
#define MV_HEAP_CHUNKS_H

#include "heap/graph.h"

/* Each step adds to the graph, and they are taken in this order. */
typedef struct {
    MvGraph *graphPtr;
    const char *lang;
    bool linksAreMasked; /* A free list's link is xored with its own address, shifted. */

    /* The rest starts zeroed. */
    const MvNodeType *smallTypes[256];
    uint64_t freeCount, freeBytes;
} MvChunkWalk;

/* Walks the chunks of a heap. They end at the top chunk, or with `top` 0, at a fence near `end`. */
void MvWalkHeap(MvChunkWalk *walkPtr, MvAddress start, MvAddress top, MvAddress end);

/* Finds the chunks that are mappings of their own, outside the heaps. */
void MvWalkMapped(MvChunkWalk *walkPtr, MvAddress start, MvAddress end);

/* Takes out the chunks of a fast bin or of the threads' caches, which look as if in use. */
void MvDropFastBin(MvChunkWalk *walkPtr, MvAddress firstChunk);
void MvDropCaches(MvChunkWalk *walkPtr);

#endif
