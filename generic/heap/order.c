/*
 * Putting a graph's objects in address order. Walkers add them in long ascending runs, so it is
 * runs that are sorted, and they are cut only where they interleave.
 */
#include "heap/store.h"

/* Consecutive nodes that ascend and do not overlap. `start` is the address of the first. */
typedef struct {
    MvAddress start;
    MvNode first, last;
} Run;

/* A binary heap, with the lowest start on top. */
typedef MV_ARRAY(Run) Runs;

static bool
ListRuns(const MvGraph *graphPtr, Runs *runsPtr)
{
    MvAddress end = UINT64_MAX;

    for (MvNode node = 1; node <= graphPtr->lastNode; node++) {
        MvAddress start = MvStartOf(graphPtr, node);

        if (!MvBelongsInIndex(graphPtr, node)) {
            end = UINT64_MAX;
            continue;
        }
        if (start >= end && end != UINT64_MAX) {
            runsPtr->items[runsPtr->count - 1].last = node;
        } else if (!MvScratchAppend(runsPtr, (Run){start, node, node})) {
            return false;
        }
        end = MvEndOf(graphPtr, node);
    }
    return true;
}

static void
SiftDown(Runs *runsPtr, size_t place)
{
    Run *runs = runsPtr->items;
    Run moved = runs[place];

    for (size_t child; (child = 2 * place + 1) < runsPtr->count; place = child) {
        child += child + 1 < runsPtr->count && runs[child + 1].start < runs[child].start;
        if (moved.start <= runs[child].start) {
            break;
        }
        runs[place] = runs[child];
    }
    runs[place] = moved;
}

/* The last node of the lowest run that comes before all of the other runs. */
static MvNode
LastInTurn(const MvGraph *graphPtr, const Runs *runsPtr)
{
    const Run *runs = runsPtr->items;
    MvAddress limit = UINT64_MAX;
    MvNode low = runs[0].first;
    MvNode high = runs[0].last;

    for (size_t i = 1; i <= 2 && i < runsPtr->count; i++) {
        limit = runs[i].start < limit ? runs[i].start : limit;
    }
    while (low < high) {
        MvNode middle = high - (high - low) / 2;

        if (MvStartOf(graphPtr, middle) < limit) {
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    return low;
}

/* Appends part of a run. Of two objects that overlap, the one that was added later stays. */
static size_t
Append(MvGraph *graphPtr, MvNode first, MvNode last, MvNode *order, size_t count)
{
    while (count > 0 && first <= last &&
           MvStartOf(graphPtr, first) < MvEndOf(graphPtr, order[count - 1])) {
        MvNodeRemove(graphPtr, order[count - 1] > first ? first++ : order[--count]);
    }
    for (MvNode node = first; node <= last; node++) {
        order[count++] = node;
    }
    return count;
}

size_t
MvOrderObjects(MvGraph *graphPtr, MvNode *order)
{
    Runs runs = {0};
    size_t count = 0;

    MvGraphExpect(graphPtr, ListRuns(graphPtr, &runs));
    for (size_t place = runs.count / 2; place-- > 0;) {
        SiftDown(&runs, place);
    }
    while (runs.count > 0) {
        Run *topPtr = &runs.items[0];
        MvNode last = LastInTurn(graphPtr, &runs);

        count = Append(graphPtr, topPtr->first, last, order, count);
        if (last == topPtr->last) {
            *topPtr = runs.items[--runs.count];
        } else {
            *topPtr = (Run){MvStartOf(graphPtr, last + 1), last + 1, topPtr->last};
        }
        SiftDown(&runs, 0);
    }
    MvScratchRelease(&runs);
    return count;
}
