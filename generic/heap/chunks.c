#include "heap/chunks.h"

#include "base/cursor.h"
#include "heap/store.h"

#include <stdio.h>

#define ALIGNMENT 16
#define CACHE_BINS 64
#define LINK_SHIFT 12

/* After damage, a run of this many sound chunks shows that the walk is back in step. */
#define RUN_TO_TRUST 64

enum {
    PREVIOUS_IN_USE = 1,
    IS_MAPPED = 2,
    CHUNK_FLAGS = 7
};

/* A heap's bytes. `limit` is the lowest address at which no ordinary chunk can start. */
typedef struct {
    const unsigned char *bytes;
    MvAddress start, limit, end;
    unsigned wordSize;
    bool bigEndian;
    bool hasTop;
} Heap;

static unsigned
WordSize(const MvChunkWalk *walkPtr)
{
    return MvGraphSpace(walkPtr->graphPtr)->wordSize;
}

static const MvNodeType *
BlockType(MvChunkWalk *walkPtr, uint64_t size)
{
    char name[64];

    snprintf(name, sizeof name, "malloc-%" PRIu64, size);
    MvNodeType *typePtr =
        MvGraphType(walkPtr->graphPtr, walkPtr->lang, name, MV_NODE_SCANNED | MV_NODE_BLOCK);

    if (typePtr != NULL) {
        typePtr->content = MvHashSpan;
    }
    return typePtr;
}

static void
AddBlock(MvChunkWalk *walkPtr, MvAddress address, uint64_t size)
{
    uint64_t slot = size / ALIGNMENT;
    bool isSmall = slot < MV_COUNT(walkPtr->smallTypes) - 1;

    if (isSmall && walkPtr->smallTypes[slot] == NULL) {
        walkPtr->smallTypes[slot] = BlockType(walkPtr, size);
    }
    MvGraphAdd(walkPtr->graphPtr, isSmall ? walkPtr->smallTypes[slot] : BlockType(walkPtr, size),
               address, size);
}

static uint64_t
PreviousSize(const Heap *heapPtr, MvAddress chunk)
{
    return MvLoad(heapPtr->bytes + (chunk - heapPtr->start), heapPtr->wordSize, heapPtr->bigEndian);
}

static uint64_t
SizeWord(const Heap *heapPtr, MvAddress chunk)
{
    return PreviousSize(heapPtr, chunk + heapPtr->wordSize);
}

static uint64_t
SizeOf(const Heap *heapPtr, MvAddress chunk)
{
    return SizeWord(heapPtr, chunk) & ~(uint64_t)CHUNK_FLAGS;
}

static bool
IsSound(const Heap *heapPtr, MvAddress chunk)
{
    uint64_t size = SizeOf(heapPtr, chunk);

    return size >= 4 * heapPtr->wordSize && size % ALIGNMENT == 0 &&
           size <= heapPtr->end - 2 * heapPtr->wordSize - chunk &&
           !(SizeWord(heapPtr, chunk) & IS_MAPPED);
}

/* Where something else has moved the break, malloc ends its part with two bare headers. */
static bool
IsFence(const Heap *heapPtr, MvAddress chunk)
{
    uint64_t header = 2 * heapPtr->wordSize;

    return heapPtr->end - chunk >= 2 * header && SizeOf(heapPtr, chunk) == header &&
           SizeOf(heapPtr, chunk + header) == header;
}

static bool
StartsSoundRun(const Heap *heapPtr, MvAddress chunk)
{
    for (int i = 0; i < RUN_TO_TRUST && chunk < heapPtr->limit; i++) {
        if (!IsSound(heapPtr, chunk)) {
            return i > 0 && IsFence(heapPtr, chunk);
        }
        uint64_t size = SizeOf(heapPtr, chunk);

        chunk += size;
        if (!(SizeWord(heapPtr, chunk) & PREVIOUS_IN_USE) && PreviousSize(heapPtr, chunk) != size) {
            return false;
        }
    }
    return true;
}

static MvAddress
Resume(const Heap *heapPtr, MvAddress chunk)
{
    do {
        chunk += ALIGNMENT;
    } while (chunk < heapPtr->limit && !StartsSoundRun(heapPtr, chunk));
    return chunk;
}

/* What lies between a bad header and the next good one is kept as one object, and scanned. */
static MvAddress
SkipDamage(MvChunkWalk *walkPtr, const Heap *heapPtr, MvAddress chunk)
{
    MvGraph *graphPtr = walkPtr->graphPtr;
    MvAddress next = Resume(heapPtr, chunk);
    MvAddress block = chunk + 2 * heapPtr->wordSize;

    MvGraphAdd(graphPtr, MvGraphType(graphPtr, walkPtr->lang, "corrupt chunk", MV_NODE_SCANNED),
               block, next - chunk - heapPtr->wordSize);
    MvGraphAddGap(graphPtr, walkPtr->lang, false,
                  "corrupt chunk at 0x%" PRIx64 " (block 0x%" PRIx64 "): its size is 0x%" PRIx64
                  ", so %" PRIu64 " bytes were not walked; the block before it may have overflowed",
                  chunk, block, SizeWord(heapPtr, chunk), next - chunk);
    return next;
}

static MvAddress
TakeChunk(MvChunkWalk *walkPtr, const Heap *heapPtr, MvAddress chunk)
{
    uint64_t size = SizeOf(heapPtr, chunk);
    MvAddress next = chunk + size;
    bool saidFree = !(SizeWord(heapPtr, next) & PREVIOUS_IN_USE);

    if (saidFree && PreviousSize(heapPtr, next) == size) {
        walkPtr->freeCount++;
        walkPtr->freeBytes += size;
        return next;
    }
    AddBlock(walkPtr, chunk + 2 * heapPtr->wordSize, size - heapPtr->wordSize);
    if (saidFree && next < heapPtr->limit && IsSound(heapPtr, next)) {
        return SkipDamage(walkPtr, heapPtr, next);
    }
    return next;
}

static void
WalkChunks(MvChunkWalk *walkPtr, const Heap *heapPtr, MvAddress end)
{
    MvAddress reserved = heapPtr->start;

    for (MvAddress chunk = heapPtr->start; chunk < heapPtr->limit;) {
        if (IsSound(heapPtr, chunk)) {
            chunk = TakeChunk(walkPtr, heapPtr, chunk);
        } else if (heapPtr->hasTop && IsFence(heapPtr, chunk)) {
            MvGraphReserve(walkPtr->graphPtr, reserved, chunk + 4 * heapPtr->wordSize);
            reserved = chunk = Resume(heapPtr, chunk);
        } else {
            chunk = SkipDamage(walkPtr, heapPtr, chunk);
        }
    }
    MvGraphReserve(walkPtr->graphPtr, reserved, end);
}

void
MvWalkHeap(MvChunkWalk *walkPtr, MvAddress start, MvAddress top, MvAddress end)
{
    const MvSpace *spacePtr = MvGraphSpace(walkPtr->graphPtr);
    uint64_t header = 2 * spacePtr->wordSize;
    Heap heap = {.start = MvRoundUp(start + header, ALIGNMENT) - header,
                 .limit = top != 0 ? top : end - 4 * header + 1,
                 .end = top != 0 ? top + header : end,
                 .wordSize = spacePtr->wordSize,
                 .bigEndian = spacePtr->bigEndian,
                 .hasTop = top != 0};

    if (heap.start <= heap.limit && heap.limit < heap.end) {
        heap.bytes = MvGraphBytes(walkPtr->graphPtr, heap.start, heap.end - heap.start);
    }
    if (heap.bytes == NULL) {
        MvGraphAddGap(walkPtr->graphPtr, walkPtr->lang, true,
                      "cannot read all of malloc's heap at 0x%" PRIx64, start);
        return;
    }
    WalkChunks(walkPtr, &heap, end);
}

/* The size of the mapping whose chunk starts `lead` bytes into it, or 0. */
static uint64_t
MappingSize(MvChunkWalk *walkPtr, MvAddress mapping, uint64_t lead)
{
    uint64_t sizeWord = MvGraphWord(walkPtr->graphPtr, mapping + lead + WordSize(walkPtr));
    uint64_t size = sizeWord - IS_MAPPED + lead;

    return sizeWord > IS_MAPPED && size % MV_PAGE_SIZE == 0 &&
                   MvGraphWord(walkPtr->graphPtr, mapping + lead) == lead
               ? size
               : 0;
}

/* memalign leaves the mapping's first header, and writes another before the aligned block. */
static uint64_t
AlignedLead(MvChunkWalk *walkPtr, MvAddress mapping, uint64_t lead, uint64_t size)
{
    uint64_t header = 2 * WordSize(walkPtr);

    for (uint64_t align = 2 * ALIGNMENT; align < size; align *= 2) {
        uint64_t other = MvRoundUp(mapping + lead + header, align) - header - mapping;

        other += other - lead < 2 * header ? align : 0;
        if (other + header < size && MappingSize(walkPtr, mapping, other) == size) {
            return other;
        }
    }
    return lead;
}

static void
FindMappings(MvChunkWalk *walkPtr, MvAddress start, MvAddress end)
{
    MvGraph *graphPtr = walkPtr->graphPtr;
    uint64_t header = 2 * WordSize(walkPtr);
    uint64_t lead = ALIGNMENT - header;
    MvAddress page = MvNextRun(graphPtr, MvRoundUp(start, MV_PAGE_SIZE)).start;

    while (page >= start && page < end) {
        uint64_t size = MappingSize(walkPtr, page, lead);

        if (size == 0 || size > end - page) {
            size = MV_PAGE_SIZE;
        } else {
            uint64_t offset = AlignedLead(walkPtr, page, lead, size) + header;

            MvGraphAdd(graphPtr, BlockType(walkPtr, size - offset), page + offset, size - offset);
            MvGraphReserve(graphPtr, page, page + size);
        }
        page = MvNextRun(graphPtr, page + size).start;
    }
}

void
MvWalkMapped(MvChunkWalk *walkPtr, MvAddress start, MvAddress end)
{
    for (MvInterval part = MvNextUnreserved(walkPtr->graphPtr, start, end); part.start < part.end;
         part = MvNextUnreserved(walkPtr->graphPtr, part.end, end)) {
        FindMappings(walkPtr, part.start, part.end);
    }
}

/* The block that starts at an address, if it has that size or `size` is 0. */
static MvNode
BlockAt(MvGraph *graphPtr, MvAddress address, uint64_t size)
{
    MvNode node = MvGraphFind(graphPtr, address);

    return node != MV_NO_NODE && MvNodeAddress(graphPtr, node) == address &&
                   (size == 0 || MvNodeSpan(graphPtr, node) == size)
               ? node
               : MV_NO_NODE;
}

static MvAddress
NextLink(const MvChunkWalk *walkPtr, MvAddress block)
{
    return MvGraphWord(walkPtr->graphPtr, block) ^
           (walkPtr->linksAreMasked ? block >> LINK_SHIFT : 0);
}

/* Each link is `offset` short of its block. A ring ends, since a removed block is not found. */
static void
DropList(MvChunkWalk *walkPtr, MvAddress link, uint64_t offset)
{
    MvGraph *graphPtr = walkPtr->graphPtr;
    MvAddress block = 0;

    for (uint64_t size = 0; link != 0; link = NextLink(walkPtr, block)) {
        MvNode node = BlockAt(graphPtr, link + offset, size);

        if (node == MV_NO_NODE) {
            block = block == 0 ? link + offset : block;
            MvGraphAddGap(graphPtr, walkPtr->lang, false,
                          "corrupt chunk at 0x%" PRIx64 " (block 0x%" PRIx64
                          "): a free list breaks there; it may have been used after it was freed",
                          block - 2 * WordSize(walkPtr), block);
            return;
        }
        block = link + offset;
        size = MvNodeSpan(graphPtr, node);
        walkPtr->freeCount++;
        walkPtr->freeBytes += size + WordSize(walkPtr);
        MvNodeRemove(graphPtr, node);
    }
}

void
MvDropFastBin(MvChunkWalk *walkPtr, MvAddress firstChunk)
{
    DropList(walkPtr, firstChunk, 2 * WordSize(walkPtr));
}

static uint64_t
BinBlockSize(const MvChunkWalk *walkPtr, size_t bin)
{
    return 3 * WordSize(walkPtr) + bin * ALIGNMENT;
}

/* A thread's cache is a counter for each bin, of `width` bytes, and then the first block of each.
 */
static MvAddress
BinHead(const MvChunkWalk *walkPtr, MvAddress cache, size_t width, size_t bin)
{
    return MvGraphWord(walkPtr->graphPtr, cache + CACHE_BINS * width + bin * WordSize(walkPtr));
}

/*
 * Nothing leads to a cache but a thread-local with no symbol. It is known by its shape: some bin is
 * in use, and exactly those that have a count start with a block, which is of the bin's size.
 */
static bool
IsCache(const MvChunkWalk *walkPtr, MvAddress cache, size_t width)
{
    const unsigned char *counts = MvGraphBytes(walkPtr->graphPtr, cache, CACHE_BINS * width);
    size_t used = 0;
    size_t odd = 0;

    for (size_t bin = 0; counts != NULL && bin < CACHE_BINS && odd <= 1; bin++) {
        MvAddress head = BinHead(walkPtr, cache, width, bin);
        bool counted = MvLoad(counts + bin * width, width, false) != 0;

        if (counted && BlockAt(walkPtr->graphPtr, head, BinBlockSize(walkPtr, bin)) != MV_NO_NODE) {
            used++;
        } else {
            odd += counted || head != 0;
        }
    }
    return odd <= 1 && used > odd; /* One bin may be damaged, or in the middle of a change. */
}

static void
DropCachesOfWidth(MvChunkWalk *walkPtr, size_t width)
{
    MvGraph *graphPtr = walkPtr->graphPtr;
    unsigned wordSize = WordSize(walkPtr);
    uint64_t size = MvRoundUp(CACHE_BINS * (width + wordSize) + wordSize, ALIGNMENT) - wordSize;

    for (MvNode node = MvGraphLastNode(graphPtr); node != MV_NO_NODE; node--) {
        /* A chunk is not split to leave less than the smallest one. */
        if (MvNodeSpan(graphPtr, node) - size > ALIGNMENT || MvNodeTypeOf(graphPtr, node) == NULL) {
            continue;
        }
        MvAddress cache = MvNodeAddress(graphPtr, node);

        if (IsCache(walkPtr, cache, width)) {
            for (size_t bin = 0; bin < CACHE_BINS; bin++) {
                DropList(walkPtr, BinHead(walkPtr, cache, width, bin), 0);
            }
        }
    }
}

/* The counters grew in glibc 2.30, and in some distributions before that. */
void
MvDropCaches(MvChunkWalk *walkPtr)
{
    DropCachesOfWidth(walkPtr, sizeof(uint16_t));
    if (!walkPtr->linksAreMasked) {
        DropCachesOfWidth(walkPtr, sizeof(uint8_t));
    }
}
