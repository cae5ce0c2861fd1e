/*
 * Native frames as Tcl values.
 */
#ifndef MV_COMMANDS_NATIVE_FRAMES_H
#define MV_COMMANDS_NATIVE_FRAMES_H

#include "commands/command.h"
#include "unwind/unwind.h"

/* The frame that a dict of registers, as `threads` gives them, stands for. */
bool MvGetFrame(MvCall *callPtr, Tcl_Obj *registersObj, bool isExact, MvFrame *framePtr);

#endif
