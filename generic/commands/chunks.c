/*
 * [memview::chunks], which adds the blocks of glibc's malloc to a heap graph.
 */
#include "commands/graph.h"

#include "heap/chunks.h"

#include <stdlib.h>

typedef MV_ARRAY(uint64_t) Numbers;

/* Takes a list of numbers, whose length is a multiple of `width`. */
static bool
GetNumbers(MvCall *callPtr, Tcl_Obj *listObj, int width, Numbers *numbersPtr)
{
    Tcl_Size count;
    Tcl_Obj **words;
    uint64_t number;

    if (!MvGetList(callPtr, listObj, &count, &words)) {
        return false;
    }
    if (count % width != 0) {
        return MvFail(&callPtr->error, MV_USAGE, "\"%.60s\" must have %d addresses for each entry",
                      Tcl_GetString(listObj), width);
    }
    for (Tcl_Size i = 0; i < count; i++) {
        if (!MvGetAddress(callPtr, words[i], &number)) {
            return false;
        }
        if (!MvAppend(numbersPtr, number)) {
            return MvFailMemory(&callPtr->error);
        }
    }
    return true;
}

static void
Walk(MvChunkWalk *walkPtr, const Numbers *heapsPtr, const Numbers *areasPtr, const Numbers *binsPtr)
{
    for (size_t i = 0; i < heapsPtr->count; i += 3) {
        MvWalkHeap(walkPtr, heapsPtr->items[i], heapsPtr->items[i + 1], heapsPtr->items[i + 2]);
    }
    for (size_t i = 0; i < areasPtr->count; i += 2) {
        MvWalkMapped(walkPtr, areasPtr->items[i], areasPtr->items[i + 1]);
    }
    MvGraphIndex(walkPtr->graphPtr);
    for (size_t i = 0; i < binsPtr->count; i++) {
        MvDropFastBin(walkPtr, binsPtr->items[i]);
    }
    MvDropCaches(walkPtr);
    MvGraphAddPool(walkPtr->graphPtr, walkPtr->lang, "free malloc chunks", walkPtr->freeCount,
                   walkPtr->freeBytes);
}

static int
ChunksCmd(MvCall *callPtr)
{
    Tcl_Obj *const *objv = callPtr->objv;
    MvChunkWalk walk = {.graphPtr = MvGetOpenGraph(callPtr), .lang = Tcl_GetString(objv[0])};
    Numbers heaps = {0}, areas = {0}, bins = {0};
    uint64_t masked;
    bool ok = walk.graphPtr != NULL && GetNumbers(callPtr, objv[1], 3, &heaps) &&
              GetNumbers(callPtr, objv[2], 2, &areas) && GetNumbers(callPtr, objv[3], 1, &bins) &&
              MvGetUnsigned(callPtr, objv[4], "flag", &masked);

    if (ok) {
        walk.linksAreMasked = masked != 0;
        Walk(&walk, &heaps, &areas, &bins);
    }
    free(heaps.items);
    free(areas.items);
    free(bins.items);
    return ok && MvGraphCheck(walk.graphPtr, &callPtr->error) ? TCL_OK : MvRaise(callPtr);
}

MV_COMMANDS(Chunks) = {
    {"chunks", ChunksCmd, "space lang heaps areas fastbins masked", 5, 5,
     "add glibc's malloc blocks to the heap graph, from a type system"},
    {0},
};
