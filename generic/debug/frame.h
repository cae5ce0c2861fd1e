/*
 * One call that is in progress. The unwinder makes frames, and variables are found in them.
 */
#ifndef MV_DEBUG_FRAME_H
#define MV_DEBUG_FRAME_H

#include "debug/module.h"

typedef struct MvFrame MvFrame;

struct MvFrame {
    MvSpace *spacePtr;
    const MvModules *modulesPtr;
    MvModule *modulePtr; /* NULL if the pc is in none. */
    MvAddress pc, sp;
    MvAddress cfa;   /* The caller's stack pointer before the call; 0 if it is not known. */
    MvAddress start; /* Of the function, by its call frame information; 0 if it has none. */
    bool isExact;    /* The pc is that of an interrupted instruction, and not a return address. */
    bool isSignal;   /* It is the trampoline that a signal handler returns to. */

    /* Only those whose value in this frame is certain. */
    MvRegisters registers;

    /* MvUnwindStep, so that a parameter's value on entry can be sought in the caller. */
    bool (*step)(const MvFrame *framePtr, MvFrame *callerPtr, MvError *errorPtr);
    const struct MvRules *rulesPtr;
};

/* An address within the instruction that is running. A return address may be past the function. */
static inline MvAddress
MvFrameAddress(const MvFrame *framePtr)
{
    return framePtr->pc - !framePtr->isExact;
}

#endif
