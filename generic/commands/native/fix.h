/*
 * What the commands behind library/fix share.
 */
#ifndef MV_COMMANDS_NATIVE_FIX_H
#define MV_COMMANDS_NATIVE_FIX_H

#include "commands/command.h"
#include "debug/die.h"

/* A list of exactly so many unsigned numbers. */
bool MvGetNumbers(MvCall *callPtr, Tcl_Obj *listObj, uint64_t *numbers, size_t count);

/* The module that holds the address in a word. */
MvModule *MvGetModuleAt(MvCall *callPtr, Tcl_Obj *addressObj);

/* The unit that a command's first two words name: an address in its module, and its offset. */
MvUnit *MvGetUnit(MvCall *callPtr);

/* `alias` is the name to give an anonymous type, or NULL. A member is {name type offset}. */
Tcl_Obj *MvNewSpellingObj(MvType *typePtr, const char *alias);
Tcl_Obj *MvNewSpelledMemberObj(const MvMember *memberPtr);

/* The outline of the one unit of an ELF image; or NULL. */
Tcl_Obj *MvOutlineImage(MvCall *callPtr, const unsigned char *bytes, size_t size);

#endif
