/*
 * Linking one object file against a running program, into the form that debug/fixed.h describes.
 * The caller decides what each section and symbol stands for; this lays out and relocates.
 */
#ifndef MV_PATCH_LINK_H
#define MV_PATCH_LINK_H

#include "patch/object.h"

typedef struct {
    bool isBound;
    MvAddress address; /* For a thread-local, its offset in its module's block. */

    /* Of that block: its number, and its offset from the thread pointer. Each is 0 if unknown. */
    uint64_t tlsModule, tlsOffset;
} MvBinding;

/* The target's functions that tell its unwinder of new code. Each is 0 if it has none. */
typedef struct {
    MvAddress errnoLocation, registerFrames, dlopen, dlsym;
} MvUnwinderCalls;

typedef struct {
    MvAddress start; /* On a page boundary. */
    uint64_t serial;
    MvAddress owner;
    bool isDraft; /* Only its debug information is wanted, so it needs no bindings. */

    /*
     * By index. References to what is bound go to its binding, and not to the new copy. Every
     * undefined symbol must be bound; a function may be. Bound writable sections are left out.
     */
    MvBinding *sections, *symbols;
    MvUnwinderCalls unwinder;
} MvLinkPlan;

typedef struct {
    MvAddress start, header, constants; /* Where the data, the code and all else start. */
    unsigned char *image;               /* It belongs at `header`. */
    size_t imageSize;
    size_t dataOffset, dataSize; /* The part of the image that also belongs at `start`. */
    MvAddress *sections;         /* Where each new copy is. */
    MvAddress stubs;             /* For MvGateOf. */
} MvLinked;

/* Call MvLinkedFree even if it fails. */
bool MvLink(const MvObject *objectPtr, const MvLinkPlan *planPtr, MvLinked *linkedPtr,
            MvError *errorPtr);
void MvLinkedFree(MvLinked *linkedPtr);

#define MV_STUB_SIZE 32

/* Where old code must jump to reach the new copy of a function. */
static inline MvAddress
MvGateOf(const MvLinked *linkedPtr, size_t symbol)
{
    return linkedPtr->stubs + MV_STUB_SIZE * symbol;
}

#endif
