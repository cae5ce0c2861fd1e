/*
 * What `fix` needs of an operating system beyond platform.h: changing a process, which may be this
 * one. Only unix/ implements it, for x86-64.
 */
#ifndef MV_INJECT_H
#define MV_INJECT_H

#include "platform.h"

typedef struct {
    MvProcess *processPtr;
    intptr_t memory;
    MvAddress systemCall, breakpoint; /* Where the target's own code has those instructions. */
} MvInjector;

/* Call these while the process runs. */
bool MvInjectorOpen(MvInjector *injectorPtr, MvProcess *processPtr, MvError *errorPtr);
void MvInjectorClose(MvInjector *injectorPtr);

/* Writes whatever the protection of the memory. */
bool MvInjectWrite(const MvInjector *injectorPtr, MvAddress address, const void *bytes, size_t size,
                   MvError *errorPtr);

/*
 * The rest is for a callback of MvProcessIsolate, and takes a thread that has stopped. All but
 * MvInjectStepOut leave the thread as it was.
 */

/* Maps zeroed memory exactly there, where there must be none. */
bool MvInjectMap(const MvInjector *injectorPtr, const MvThread *threadPtr,
                 const MvRegion *regionPtr, MvError *errorPtr);
void MvInjectUnmap(const MvInjector *injectorPtr, const MvThread *threadPtr,
                   const MvRegion *regionPtr);

/* Calls a function that takes no argument and no lock. */
bool MvInjectCall(const MvInjector *injectorPtr, const MvThread *threadPtr, MvAddress function,
                  uint64_t *resultPtr, MvError *errorPtr);

/* Runs the thread, an instruction at a time, until it is no longer between two addresses. */
bool MvInjectStepOut(const MvThread *threadPtr, MvAddress start, MvAddress end, MvError *errorPtr);

#endif
