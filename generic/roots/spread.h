/*
 * Typed heaps: a block that a typed pointer leads to has that pointer's target type, and so on.
 */
#ifndef MV_ROOTS_SPREAD_H
#define MV_ROOTS_SPREAD_H

#include "heap/graph.h"
#include "type/type.h"

/* Whether any module but memview has debug information of its own. */
bool MvHasTypesToSpread(MvSpace *spacePtr);

/* Adds a root for each variable that points into the heap, and retypes the blocks that it can. */
bool MvSpreadTypes(MvGraph *graphPtr, const char *lang, MvError *errorPtr);

/* The C type, as declared, of the blocks of a node type or of their elements; or NULL. */
MvType *MvSpreadTypeOf(const MvNodeType *typePtr);

#endif
