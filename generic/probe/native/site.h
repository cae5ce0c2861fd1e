/*
 * Which line of Tcl is running. Asking runs no script and converts no value, so a hook may ask.
 */
#ifndef MV_PROBE_SITE_H
#define MV_PROBE_SITE_H

#include "base/map.h"
#include "commands/command.h"

#include <tclInt.h>

typedef struct {
    const char *file; /* If it is "", the line counts from the start of the function or script. */
    int line;
    const char *function;
    const char *command; /* The start of its text. */
} MvSite;

/* Each site is kept once, so its address is its identity. It starts zeroed. */
typedef struct {
    MvMap byKey;
    MvArena arena;
    uintptr_t bytecodeEngine; /* What MvFindBytecodeEngine gives. */
} MvSites;

/*
 * The command now running. A script that was passed to [uplevel] or the like is traced to where it
 * is written; one that was built at run time stands for the command that evaluates it. NULL when
 * memory has run out.
 */
const MvSite *MvCurrentSite(MvSites *sitesPtr, Tcl_Interp *interp);

/* Where a running command has this script as a braced word; or else the current site. */
const MvSite *MvScriptSite(MvSites *sitesPtr, Tcl_Interp *interp, const char *script, size_t size);

void MvFreeSites(MvSites *sitesPtr);

/* Puts `file line function command` into a dict. */
void MvPutSite(Tcl_Obj *dictObj, const MvSite *sitePtr);

/* Appends the name of a frame's proc or method, "apply" for a lambda, or nothing. */
void MvAppendFunctionName(Tcl_DString *namePtr, const CallFrame *framePtr);

/* The address of TEBCresume, which has no symbol. It evaluates an empty script to find it. */
uintptr_t MvFindBytecodeEngine(Tcl_Interp *interp);

/*
 * Bytecode links its frame to the interpreter only while it invokes a command. If the innermost
 * bytecode is instead running an instruction, this copies its frame and fills in the pc.
 */
bool MvGetUnlinkedFrame(Tcl_Interp *interp, uintptr_t bytecodeEngine, CmdFrame *copyPtr);

#endif
