/*
 * Marks blocks by their types, pins those that an ambiguous word may refer to, slides the rest
 * together, and rewrites the pointers to them.
 *
 * The collector's own memory is scanned like any other, so it records offsets and never addresses.
 */
#include "compact.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define ARENA_SIZE ((size_t)64 << 20)
#define GRAIN 16
#define POISON 0xdb

typedef struct {
    const MemviewType *type;
    size_t start, size;
    size_t newStart;
    uint32_t nextUnscanned;
    bool isLive, isPinned;
} Block;

/* Blocks are numbered from 1, in address order. */
typedef struct {
    size_t used;
    uint32_t blockCount, firstUnscanned;
    Block blocks[ARENA_SIZE / GRAIN + 1];
    uint32_t owners[ARENA_SIZE / GRAIN]; /* The block of each grain; 0 in a gap. */
    _Alignas(GRAIN) unsigned char bytes[ARENA_SIZE];
} Arena;

/* A typed pointer into the arena. Its location is complemented, or it would pin its own block. */
typedef struct {
    uintptr_t hiddenLocation;
    size_t offset;
} Reference;

static Arena *arena;
static Reference *references;
static size_t referenceCount, referenceRoom;

/* With a spare byte, so that a pointer just past the end of a block still belongs to it. */
static size_t
Span(size_t size)
{
    return (size / GRAIN + 1) * GRAIN;
}

static void
SetOwner(size_t start, size_t end, uint32_t number)
{
    for (size_t grain = start / GRAIN; grain < end / GRAIN; grain++) {
        arena->owners[grain] = number;
    }
}

static void
AddBlock(const MemviewType *type, size_t start, size_t size)
{
    arena->blocks[++arena->blockCount] = (Block){.type = type, .start = start, .size = size};
    arena->used = start + Span(size);
    SetOwner(start, arena->used, arena->blockCount);
}

static bool
MapArena(void)
{
    if (arena == NULL) {
        void *pages = mmap(NULL, sizeof *arena, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

        arena = pages == MAP_FAILED ? NULL : pages;
    }
    return arena != NULL;
}

void *
CompactNew(const MemviewType *type, size_t count)
{
    size_t unit = type == NULL ? 1 : MemviewTypeSize(type);

    if (!MapArena() || unit == 0 || count > ARENA_SIZE / unit ||
        Span(count * unit) > ARENA_SIZE - arena->used) {
        return NULL;
    }
    size_t start = arena->used;

    AddBlock(type, start, count * unit);
    return memset(arena->bytes + start, 0, count * unit);
}

static bool
Remember(void *location, size_t offset)
{
    if (referenceCount == referenceRoom) {
        size_t room = 2 * referenceRoom + 64;
        Reference *grown = realloc(references, room * sizeof *grown);

        if (grown == NULL) {
            return false;
        }
        references = grown;
        referenceRoom = room;
    }
    references[referenceCount++] = (Reference){~(uintptr_t)location, offset};
    return true;
}

/* Marks the block that a value points into. With no location to rewrite, it must stay put. */
static void
Reach(const void *value, void *location)
{
    size_t offset = (uintptr_t)value - (uintptr_t)arena->bytes;
    uint32_t number = offset < arena->used ? arena->owners[offset / GRAIN] : 0;
    Block *block = &arena->blocks[number];

    if (number == 0) {
        return;
    }
    if (location == NULL || !Remember(location, offset)) {
        block->isPinned = true;
    }
    if (!block->isLive) {
        block->isLive = true;
        block->nextUnscanned = arena->firstUnscanned;
        arena->firstUnscanned = number;
    }
}

static void
MarkRoot(void *unused, const MemviewRoot *root)
{
    (void)unused;
    if ((uintptr_t)root->location - (uintptr_t)arena >= sizeof *arena) {
        Reach(root->value, root->type == NULL ? NULL : root->location);
    }
}

/* A packed struct may hold a pointer at any offset. */
static void *
PointerAt(size_t offset)
{
    void *value;

    memcpy(&value, arena->bytes + offset, sizeof value);
    return value;
}

static void
MarkAmbiguous(size_t start, size_t end)
{
    for (size_t offset = start + -start % sizeof(void *); offset + sizeof(void *) <= end;
         offset += sizeof(void *)) {
        Reach(PointerAt(offset), NULL);
    }
}

typedef struct {
    size_t element; /* Where the object that is being scanned starts. */
    size_t done;
} Scan;

/* What lies between slots, such as an array of char, may hold a copy of a pointer too. */
static void
MarkSlot(void *data, const MemviewSlot *slot)
{
    Scan *scan = data;
    size_t offset = scan->element + slot->offset;

    MarkAmbiguous(scan->done, offset);
    Reach(PointerAt(offset), slot->kind == MEMVIEW_SLOT_TYPED ? arena->bytes + offset : NULL);
    scan->done = offset + sizeof(void *);
}

static void
MarkFields(const Block *block)
{
    size_t unit = block->type == NULL ? 0 : MemviewTypeSize(block->type);
    size_t end = block->start + block->size;
    Scan scan = {block->start, block->start};

    for (; unit > 0 && scan.element < end; scan.element += unit) {
        MemviewEachSlot(block->type, unit, MarkSlot, &scan);
    }
    MarkAmbiguous(scan.done, end);
}

/* Blocks keep their order, so one that slides cannot run into one that is pinned. */
static CompactCounts
Plan(void)
{
    CompactCounts counts = {0};
    size_t next = 0;

    for (uint32_t number = 1; number <= arena->blockCount; number++) {
        Block *block = &arena->blocks[number];

        if (block->isLive) {
            block->newStart = block->isPinned ? block->start : next;
            next = block->newStart + Span(block->size);
            counts.live++;
            counts.moved += block->newStart != block->start;
            counts.pinned += block->isPinned;
        }
    }
    counts.freed = arena->blockCount - counts.live;
    return counts;
}

static void
Rewrite(void)
{
    for (size_t i = 0; i < referenceCount; i++) {
        size_t offset = references[i].offset;
        const Block *block = &arena->blocks[arena->owners[offset / GRAIN]];
        void *value = arena->bytes + block->newStart + (offset - block->start);

        /* A pointer that does not change may be in read-only memory. */
        if (block->newStart != block->start) {
            memcpy((void *)~references[i].hiddenLocation, &value, sizeof value);
        }
    }
    referenceCount = 0;
}

/* Poison makes a pointer that was hidden from the collector fail at once. */
static void
Vacate(size_t start, size_t end)
{
    memset(arena->bytes + start, POISON, end - start);
    SetOwner(start, end, 0);
}

static void
Slide(void)
{
    uint32_t count = arena->blockCount;
    size_t end = arena->used;

    arena->blockCount = 0;
    arena->used = 0;
    for (uint32_t number = 1; number <= count; number++) {
        Block block = arena->blocks[number];

        if (block.isLive) {
            Vacate(arena->used, block.newStart);
            memmove(arena->bytes + block.newStart, arena->bytes + block.start, block.size);
            AddBlock(block.type, block.newStart, block.size);
        }
    }
    Vacate(arena->used, end);
}

bool
CompactCollect(CompactCounts *counts)
{
    *counts = (CompactCounts){0};
    if (arena == NULL) {
        return true;
    }
    if (!MemviewEachRoot(MEMVIEW_EVERYWHERE | MEMVIEW_EXACT, MarkRoot, NULL)) {
        for (uint32_t number = 1; number <= arena->blockCount; number++) {
            arena->blocks[number].isLive = arena->blocks[number].isPinned = false;
        }
        arena->firstUnscanned = 0;
        referenceCount = 0;
        return false;
    }
    while (arena->firstUnscanned != 0) {
        const Block *block = &arena->blocks[arena->firstUnscanned];

        arena->firstUnscanned = block->nextUnscanned;
        MarkFields(block);
    }
    *counts = Plan();
    Rewrite();
    Slide();
    return true;
}
