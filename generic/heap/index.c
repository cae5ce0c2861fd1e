/*
 * From an address to the object that holds it. Objects are kept in address order, and a table of
 * buckets leads to within a few of the one wanted.
 */
#include "heap/store.h"

#include <string.h>

/* Objects that start further apart than this are in different clusters. */
#define CLUSTER_GAP (UINT64_C(1) << 22)
#define OBJECTS_PER_BUCKET 4

static MvAddress
EndOf(const MvGraph *graphPtr, MvNode node)
{
    const MvRecord *recordPtr = MvRecordOf(graphPtr, node);
    uint64_t span = recordPtr->span;

    return recordPtr->address + (span == 0 ? 1 : span);
}

static MvAddress
StartOf(const MvGraph *graphPtr, MvNode node)
{
    return MvRecordOf(graphPtr, node)->address;
}

/* Where the ascending run that starts at `first` ends. */
static size_t
RunEnd(const MvGraph *graphPtr, const MvNode *nodes, size_t first, size_t count)
{
    size_t end = first < count ? first + 1 : count;

    while (end < count && StartOf(graphPtr, nodes[end - 1]) <= StartOf(graphPtr, nodes[end])) {
        end++;
    }
    return end;
}

static void
Merge(const MvGraph *graphPtr, const MvNode *from, size_t first, size_t middle, size_t end,
      MvNode *to)
{
    size_t left = first;
    size_t right = middle;

    for (size_t i = first; i < end; i++) {
        bool takeLeft = right == end || (left < middle && StartOf(graphPtr, from[left]) <=
                                                              StartOf(graphPtr, from[right]));

        to[i] = from[takeLeft ? left++ : right++];
    }
}

/* A natural merge sort, since walkers give long ascending runs. */
static bool
SortByAddress(const MvGraph *graphPtr, MvNode *nodes, size_t count)
{
    if (RunEnd(graphPtr, nodes, 0, count) == count) {
        return true;
    }
    MvNode *spare = MvTableAlloc(count, sizeof *spare);
    MvNode *from = nodes;
    MvNode *to = spare;

    if (spare == NULL) {
        return false;
    }
    for (size_t merges = 2; merges > 1;) {
        merges = 0;
        for (size_t first = 0, end; first < count; first = end, merges++) {
            size_t middle = RunEnd(graphPtr, from, first, count);

            end = RunEnd(graphPtr, from, middle, count);
            Merge(graphPtr, from, first, middle, end, to);
        }
        MvNode *merged = to;

        to = from;
        from = merged;
    }
    if (from != nodes) {
        memcpy(nodes, from, count * sizeof *nodes);
    }
    MvTableFree(spare, count, sizeof *spare);
    return true;
}

/* Of two that overlap, the one added later stays. Returns how many are left. */
static size_t
DropOverlapped(MvGraph *graphPtr, MvNode *nodes, size_t count)
{
    size_t kept = 0;
    MvAddress end = 0;

    for (size_t i = 0; i < count; i++) {
        MvNode node = nodes[i];

        if (StartOf(graphPtr, node) < end) {
            if (nodes[kept - 1] > node) {
                MvNodeRemove(graphPtr, node);
                continue;
            }
            MvNodeRemove(graphPtr, nodes[--kept]);
        }
        nodes[kept++] = node;
        end = EndOf(graphPtr, node);
    }
    return kept;
}

/* Makes a cluster of order[first] to order[end - 1]. */
static bool
AddCluster(MvGraph *graphPtr, size_t first, size_t end)
{
    MvIndex *indexPtr = &graphPtr->index;
    MvCluster cluster = {.start = StartOf(graphPtr, indexPtr->order[first]),
                         .firstBucket = indexPtr->buckets.count};
    uint64_t lastOffset = StartOf(graphPtr, indexPtr->order[end - 1]) - cluster.start;

    cluster.size = EndOf(graphPtr, indexPtr->order[end - 1]) - cluster.start;
    while (lastOffset >> cluster.shift > (end - first) * 2 / OBJECTS_PER_BUCKET) {
        cluster.shift++;
    }
    cluster.lastBucket = (size_t)(lastOffset >> cluster.shift);
    if (!MvScratchReserve(&indexPtr->buckets, cluster.firstBucket + cluster.lastBucket + 2)) {
        return false;
    }
    uint32_t *buckets = indexPtr->buckets.items + cluster.firstBucket;
    size_t filled = 0;

    for (size_t i = first; i < end; i++) {
        uint64_t bucket = (StartOf(graphPtr, indexPtr->order[i]) - cluster.start) >> cluster.shift;

        while (filled <= bucket) {
            buckets[filled++] = (uint32_t)i;
        }
    }
    buckets[filled++] = (uint32_t)end;
    indexPtr->buckets.count += filled;
    indexPtr->high = cluster.start + cluster.size;
    return MvScratchAppend(&indexPtr->clusters, cluster);
}

static bool
AddClusters(MvGraph *graphPtr)
{
    MvIndex *indexPtr = &graphPtr->index;
    const MvNode *order = indexPtr->order;
    size_t first = 0;

    indexPtr->low = StartOf(graphPtr, order[0]);
    for (size_t i = 1; i <= indexPtr->count; i++) {
        if (i == indexPtr->count ||
            StartOf(graphPtr, order[i]) - StartOf(graphPtr, order[i - 1]) > CLUSTER_GAP) {
            if (!AddCluster(graphPtr, first, i)) {
                return false;
            }
            first = i;
        }
    }
    return true;
}

static bool
IsIndexed(const MvGraph *graphPtr, MvNode node)
{
    return !(MvRecordOf(graphPtr, node)->marks & (MV_IS_GONE | MV_IS_ROOT));
}

/* The objects of the old index, then those added since. */
static size_t
ListObjects(const MvGraph *graphPtr, MvNode *nodes)
{
    const MvIndex *indexPtr = &graphPtr->index;
    size_t count = 0;

    for (size_t i = 0; i < indexPtr->count; i++) {
        nodes[count] = indexPtr->order[i];
        count += IsIndexed(graphPtr, indexPtr->order[i]);
    }
    for (MvNode node = indexPtr->lastNode + 1; node <= graphPtr->lastNode; node++) {
        nodes[count] = node;
        count += IsIndexed(graphPtr, node);
    }
    return count;
}

void
MvGraphIndex(MvGraph *graphPtr)
{
    MvIndex *indexPtr = &graphPtr->index;

    while (indexPtr->lastNode < graphPtr->lastNode &&
           !IsIndexed(graphPtr, indexPtr->lastNode + 1)) {
        indexPtr->lastNode++;
    }
    if (indexPtr->lastNode == graphPtr->lastNode) {
        return;
    }
    size_t capacity = indexPtr->count + (graphPtr->lastNode - indexPtr->lastNode);
    MvNode *nodes = MvTableAlloc(capacity, sizeof *nodes);

    if (!MvGraphExpect(graphPtr, nodes != NULL)) {
        return;
    }
    size_t count = ListObjects(graphPtr, nodes);

    MvIndexFree(indexPtr);
    *indexPtr = (MvIndex){.order = nodes, .capacity = capacity, .lastNode = graphPtr->lastNode};
    if (MvGraphExpect(graphPtr, SortByAddress(graphPtr, nodes, count))) {
        indexPtr->count = DropOverlapped(graphPtr, nodes, count);
        MvGraphExpect(graphPtr, AddClusters(graphPtr));
    }
}

void
MvIndexFree(MvIndex *indexPtr)
{
    MvTableFree(indexPtr->order, indexPtr->capacity, sizeof(MvNode));
    MvScratchRelease(&indexPtr->clusters);
    MvScratchRelease(&indexPtr->buckets);
}

/* Makes the cluster that holds an address the recent one. */
static bool
SelectCluster(MvIndex *indexPtr, MvAddress address)
{
    size_t low = 0;
    size_t high =
        address < indexPtr->low || address >= indexPtr->high ? 0 : indexPtr->clusters.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const MvCluster *clusterPtr = &indexPtr->clusters.items[middle];

        if (address < clusterPtr->start) {
            high = middle;
        } else if (address - clusterPtr->start >= clusterPtr->size) {
            low = middle + 1;
        } else {
            indexPtr->recent = *clusterPtr;
            return true;
        }
    }
    return false;
}

/* The last object of the recent cluster that starts at or before an address. */
static MvNode
Preceding(const MvGraph *graphPtr, MvAddress address)
{
    const MvIndex *indexPtr = &graphPtr->index;
    const MvCluster *clusterPtr = &indexPtr->recent;
    uint64_t bucket = (address - clusterPtr->start) >> clusterPtr->shift;
    const uint32_t *bounds = indexPtr->buckets.items + clusterPtr->firstBucket +
                             (bucket < clusterPtr->lastBucket ? bucket : clusterPtr->lastBucket);
    size_t low = bounds[0];
    size_t high = bounds[1];

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (StartOf(graphPtr, indexPtr->order[middle]) <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return indexPtr->order[low - 1];
}

MvNode
MvGraphFind(MvGraph *graphPtr, MvAddress address)
{
    MvIndex *indexPtr = &graphPtr->index;

    if (address - indexPtr->recent.start >= indexPtr->recent.size &&
        !SelectCluster(indexPtr, address)) {
        return MV_NO_NODE;
    }
    MvNode node = Preceding(graphPtr, address);

    if (address >= EndOf(graphPtr, node)) {
        return MV_NO_NODE;
    }
    while ((MvRecordOf(graphPtr, node)->marks & (MV_IS_PART | MV_IS_GONE)) == MV_IS_PART) {
        node = (MvNode)*MvExtraOf(graphPtr, node);
    }
    return MvRecordOf(graphPtr, node)->marks & MV_IS_GONE ? MV_NO_NODE : node;
}
