/*
 * What a name means to the code of a loaded module, and what the module's data first held.
 */
#ifndef MV_PATCH_RESOLVE_H
#define MV_PATCH_RESOLVE_H

#include "debug/module.h"
#include "patch/link.h"

/* A dynamic relocation. */
typedef struct {
    MvAddress slot;
    unsigned type;
    uint64_t addend;
    const char *name; /* "" for none. */
    GElf_Sym symbol;
} MvImport;

/* A module's dynamic relocations, and the order in which the loader searches for a name. */
typedef struct {
    MvModule *modulePtr;
    MV_ARRAY(MvImport) imports;
    MvModules searched;
} MvResolver;

/* Call MvResolverClose even if it fails. */
bool MvResolverOpen(MvResolver *resolverPtr, MvModule *modulePtr, MvError *errorPtr);
void MvResolverClose(MvResolver *resolverPtr);

typedef struct {
    MvBinding binding;
    bool isIndirect;        /* The address is that of a function which chooses the code. */
    const MvSymbol *ownPtr; /* The module's own definition, if it has one. */
} MvResolved;

/* The binding is not bound if nothing defines the name. Another file's static does not. */
MvResolved MvResolve(const MvResolver *resolverPtr, const char *name);

/* The binding of the start of the module's own thread-locals. */
MvBinding MvOwnThreadLocals(const MvResolver *resolverPtr);

/* Whether the module's code or initial data points to one of its static functions. */
bool MvIsAddressTaken(const MvResolver *resolverPtr, MvAddress function);

/* Bytes in the module's file. They stop short where only zeros follow. */
MvCursor MvFileBytes(MvModule *modulePtr, MvAddress address, uint64_t size, bool isThreadLocal);

/* A pointer that the loader stored: to a named symbol plus `value`, or else `value` itself. */
typedef void MvPointerProc(void *data, uint64_t offset, const char *name, uint64_t value);

/*
 * A variable's bytes in the module's file, and the pointers that the loader put into them. The
 * address of a thread-local is its offset.
 */
MvCursor MvInitialValue(const MvResolver *resolverPtr, MvAddress address, uint64_t size,
                        bool isThreadLocal, MvPointerProc *proc, void *data);

#endif
