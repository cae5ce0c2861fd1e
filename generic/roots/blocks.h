/*
 * For this folder: a heap block that has a C type.
 */
#ifndef MV_ROOTS_BLOCKS_H
#define MV_ROOTS_BLOCKS_H

#include "heap/graph.h"
#include "roots/roots.h"

/* The `data` of a node type whose blocks each hold one object of a C type, or an array of them. */
typedef struct {
    MvType *declaredPtr;
    uint64_t size; /* Of one. */
    bool isArray;
    bool hasSlots;
} MvBlockLayout;

/* NULL for a node type that has none. */
const MvBlockLayout *MvLayoutOf(const MvNodeType *typePtr);

/* Whether a block is rather an array of a type than one of it with room to spare. */
bool MvLooksLikeArray(MvGraph *graphPtr, MvNode node, MvType *declaredPtr);

/*
 * Whether a struct points to its own kind and is the start of a larger one. A block with room to
 * spare then holds one of those, however much it looks like an array.
 */
bool MvIsBaseStruct(const MvRootSearch *searchPtr, const MvType *structPtr);

/* The node type for blocks of a complete C type, or NULL without memory. */
const MvNodeType *MvBlockType(MvGraph *graphPtr, const char *lang, MvType *declaredPtr,
                              bool isArray);

/* Visits the slots of a block, whose offsets are from its start, each with the word in it. */
typedef bool MvBlockSlotProc(void *data, const MvSlot *slotPtr, uint64_t word);
bool MvEachBlockSlot(MvGraph *graphPtr, MvNode node, const MvBlockLayout *layoutPtr,
                     MvBlockSlotProc *proc, void *data);

/* The flags of the edge that a slot holds. */
unsigned MvSlotEdgeFlags(MvSlotKind kind);

#endif
