/*
 * What the files of the linker share.
 */
#ifndef MV_PATCH_LINKER_H
#define MV_PATCH_LINKER_H

#include "patch/link.h"

/* Each symbol has one in the table of addresses, whether or not it uses it. */
typedef struct {
    uint64_t value;
    uint64_t tlsModule, tlsOffset; /* What __tls_get_addr takes. */
} MvTableEntry;

/* At the start of a fix's data. The code in gate.c knows this layout. */
typedef struct {
    uint64_t isOpen;
    uint64_t hasXsave;
    MvUnwinderCalls calls;
    MvAddress frames;
    uint64_t libgccObject[16];
} MvGateState;

typedef struct {
    const MvObject *objectPtr;
    const MvLinkPlan *planPtr;
    MvLinked *linkedPtr;
    uint64_t *offsets; /* Of each section in the image; 0 if it has no bytes there. */
    MvAddress table, opener;
} MvLinker;

static inline unsigned char *
MvImageBytesAt(const MvLinker *linkerPtr, MvAddress address)
{
    return linkerPtr->linkedPtr->image + (address - linkerPtr->linkedPtr->header);
}

/* What a symbol stands for in debug information: old data, but new code. */
MvBinding MvPlaceOfSymbol(const MvLinker *linkerPtr, size_t symbol);

bool MvRelocate(const MvLinker *linkerPtr, MvError *errorPtr);

size_t MvGateOpenerSize(void);
void MvWriteGates(const MvLinker *linkerPtr);

#endif
