/*
 * Immediate dominators, by Lengauer and Tarjan's algorithm with path compression. A node's rank is
 * its place in a depth-first walk.
 *
 * Most objects have one holder, so edges are not stored. One from a lower rank is accounted for as
 * it is met, and only those from higher ranks are kept for the second pass.
 */
#include "heap/analysis.h"

typedef uint32_t Rank;

typedef struct {
    Rank from;
    MvNode to;
} Pending;

typedef struct {
    Rank from;
    uint32_t next;
} BackEdge;

typedef struct {
    MvEdgeSink sink;
    Rank *ranks; /* By node. The rest are by rank. */
    Rank *ancestors;
    Rank *semis;
    uint32_t *labels; /* Until a rank is linked, the first of its back edges. */
    Rank *dominators; /* Until a rank is linked, its bucket; then its place in another's. */
    MV_ARRAY(Pending) stack;
    MV_ARRAY(BackEdge) backEdges;
} Solver;

static bool
NoteEdge(MvEdgeSink *sinkPtr, MvNode target, unsigned flags)
{
    Solver *solverPtr = (Solver *)sinkPtr;
    MvGraph *graphPtr = sinkPtr->graphPtr;
    Rank from = graphPtr->lastRank;
    Rank to = solverPtr->ranks[target];

    if (!MvRetains(graphPtr, sinkPtr->source, target, flags) || to == from) {
        return false;
    }
    if (to == 0) {
        MvGraphExpect(graphPtr, MvScratchAppend(&solverPtr->stack, (Pending){from, target}));
    } else if (solverPtr->semis[to] != MV_TOP_RANK) {
        BackEdge edge = {from, solverPtr->labels[to]};
        size_t index = solverPtr->backEdges.count;

        solverPtr->labels[to] = (uint32_t)index;
        MvGraphExpect(graphPtr, index < UINT32_MAX && MvScratchAppend(&solverPtr->backEdges, edge));
    }
    return false;
}

static void
Walk(Solver *solverPtr)
{
    MvGraph *graphPtr = solverPtr->sink.graphPtr;

    while (solverPtr->stack.count > 0 && !graphPtr->failed) {
        Pending edge = solverPtr->stack.items[--solverPtr->stack.count];
        Rank rank = solverPtr->ranks[edge.to];

        if (rank == 0) {
            rank = ++graphPtr->lastRank;
            solverPtr->ranks[edge.to] = rank;
            graphPtr->preorder[rank] = edge.to;
            solverPtr->ancestors[rank] = solverPtr->semis[rank] = edge.from;
            MvEachEdge(&solverPtr->sink, edge.to);
        } else if (edge.from < solverPtr->semis[rank]) {
            solverPtr->semis[rank] = edge.from;
        }
    }
}

static void
RankNodes(Solver *solverPtr)
{
    MvGraph *graphPtr = solverPtr->sink.graphPtr;

    graphPtr->lastRank = MV_TOP_RANK;
    MvGraphExpect(graphPtr, MvScratchAppend(&solverPtr->backEdges, (BackEdge){0}));
    for (size_t i = 0; i < graphPtr->roots.count; i++) {
        Pending edge = {MV_TOP_RANK, graphPtr->roots.items[i]};

        if (MvIsLive(graphPtr, edge.to) &&
            MvGraphExpect(graphPtr, MvScratchAppend(&solverPtr->stack, edge))) {
            Walk(solverPtr);
        }
    }
}

/*
 * The rank with the least semidominator on the way up from one, among those above `current`. On the
 * way up the path is reversed, so that coming down again to compress it needs no stack.
 */
static Rank
Evaluate(Solver *solverPtr, Rank rank, Rank current)
{
    Rank *ancestors = solverPtr->ancestors;
    Rank *labels = solverPtr->labels;
    Rank below = 0;

    while (ancestors[rank] > current) {
        Rank above = ancestors[rank];

        ancestors[rank] = below;
        below = rank;
        rank = above;
    }
    while (below != 0) {
        Rank next = ancestors[below];

        ancestors[below] = ancestors[rank];
        if (solverPtr->semis[labels[rank]] < solverPtr->semis[labels[below]]) {
            labels[below] = labels[rank];
        }
        rank = below;
        below = next;
    }
    return labels[rank];
}

/* Gives each rank whose semidominator this is its dominator, or a rank that has the same one. */
static void
EmptyBucket(Solver *solverPtr, Rank current)
{
    for (Rank rank = solverPtr->dominators[current], next; rank != 0; rank = next) {
        Rank least = Evaluate(solverPtr, rank, current);

        next = solverPtr->dominators[rank];
        solverPtr->dominators[rank] = solverPtr->semis[least] < current ? least : current;
    }
}

static void
Link(Solver *solverPtr, Rank rank)
{
    const BackEdge *edges = solverPtr->backEdges.items;
    Rank *dominators = solverPtr->dominators;
    Rank semi = solverPtr->semis[rank];

    for (uint32_t i = solverPtr->labels[rank]; i != 0; i = edges[i].next) {
        Rank other = solverPtr->semis[Evaluate(solverPtr, edges[i].from, rank)];

        semi = other < semi ? other : semi;
    }
    solverPtr->semis[rank] = semi;
    solverPtr->labels[rank] = rank;
    if (semi == solverPtr->ancestors[rank]) {
        dominators[rank] = semi;
    } else {
        dominators[rank] = dominators[semi];
        dominators[semi] = rank;
    }
}

static void
Solve(Solver *solverPtr, Rank lastRank)
{
    Rank *dominators = solverPtr->dominators;

    for (Rank rank = lastRank; rank > MV_TOP_RANK; rank--) {
        EmptyBucket(solverPtr, rank);
        Link(solverPtr, rank);
    }
    EmptyBucket(solverPtr, MV_TOP_RANK);
    for (Rank rank = MV_TOP_RANK + 1; rank <= lastRank; rank++) {
        if (dominators[rank] != solverPtr->semis[rank]) {
            dominators[rank] = dominators[dominators[rank]];
        }
    }
}

bool
MvGraphDominate(MvGraph *graphPtr)
{
    if (!MvGraphReach(graphPtr) || graphPtr->dominators != NULL) {
        return !graphPtr->failed;
    }
    size_t slots = MvGraphSlots(graphPtr);
    Solver solver = {.sink = {.graphPtr = graphPtr, .found = NoteEdge}};
    uint32_t **tables[] = {&solver.ranks,  &solver.ancestors,   &solver.semis,
                           &solver.labels, &graphPtr->preorder, &graphPtr->dominators};

    for (size_t i = 0; i < MV_COUNT(tables); i++) {
        *tables[i] = MvTableAlloc(slots, sizeof(Rank));
        MvGraphExpect(graphPtr, *tables[i] != NULL);
    }
    if (!graphPtr->failed) {
        RankNodes(&solver);
    }
    MvScratchRelease(&solver.stack);
    MvTableFree(solver.ranks, slots, sizeof(Rank));
    if (!graphPtr->failed) {
        solver.dominators = graphPtr->dominators;
        Solve(&solver, graphPtr->lastRank);
    }
    MvScratchRelease(&solver.backEdges);
    MvTableFree(solver.ancestors, slots, sizeof(Rank));
    MvTableFree(solver.semis, slots, sizeof(Rank));
    MvTableFree(solver.labels, slots, sizeof(Rank));
    return !graphPtr->failed;
}
