/*
 * [memview::modules] and [memview::symbol].
 */
#include "debug/module.h"
#include "commands/command.h"

#include <ctype.h>

static Tcl_Obj *
NewRangeObj(const char *kind, MvAddress start, MvAddress end)
{
    Tcl_Obj *rangeObj = Tcl_NewDictObj();

    MvPut(rangeObj, "kind", Tcl_NewStringObj(kind, -1));
    MvPut(rangeObj, "start", MvNewUnsignedObj(start));
    MvPut(rangeObj, "end", MvNewUnsignedObj(end));
    return rangeObj;
}

static Tcl_Obj *
NewSegmentsObj(const MvModule *modulePtr)
{
    Tcl_Obj *listObj = Tcl_NewObj();

    for (size_t i = 0; i < modulePtr->segmentCount; i++) {
        const MvSegment *segmentPtr = &modulePtr->segments[i];
        MvAddress fileEnd = segmentPtr->start + segmentPtr->fileSize;
        const char *kind = segmentPtr->permissions & MV_EXECUTE ? "text"
                           : segmentPtr->permissions & MV_WRITE ? "data"
                                                                : "rodata";

        if (segmentPtr->type == PT_LOAD && segmentPtr->fileSize > 0) {
            Tcl_ListObjAppendElement(NULL, listObj, NewRangeObj(kind, segmentPtr->start, fileEnd));
        }
        if (segmentPtr->type == PT_LOAD && segmentPtr->size > segmentPtr->fileSize) {
            Tcl_ListObjAppendElement(
                NULL, listObj, NewRangeObj("bss", fileEnd, segmentPtr->start + segmentPtr->size));
        }
    }
    return listObj;
}

static int
ModulesCmd(MvCall *callPtr)
{
    const MvModules *modulesPtr = MvSpaceModules(callPtr->spacePtr, &callPtr->error);

    if (modulesPtr == NULL) {
        return MvRaise(callPtr);
    }
    Tcl_Obj *listObj = Tcl_NewObj();
    for (size_t i = 0; i < modulesPtr->count; i++) {
        const MvModule *modulePtr = modulesPtr->items[i];
        Tcl_Obj *rowObj = Tcl_NewDictObj();

        MvPut(rowObj, "path", MvNewPathObj(modulePtr->path));
        MvPut(rowObj, "start", MvNewUnsignedObj(modulePtr->start));
        MvPut(rowObj, "end", MvNewUnsignedObj(modulePtr->end));
        MvPut(rowObj, "bias", MvNewUnsignedObj(modulePtr->bias));
        MvPut(rowObj, "segments", NewSegmentsObj(modulePtr));
        Tcl_ListObjAppendElement(NULL, listObj, rowObj);
    }
    return MvReturn(callPtr, listObj);
}

static Tcl_Obj *
NewSymbolObj(const MvSymbol *symbolPtr)
{
    Tcl_Obj *symbolObj = Tcl_NewDictObj();
    const char *kind = symbolPtr->type == STT_FUNC || symbolPtr->type == STT_GNU_IFUNC ? "function"
                       : symbolPtr->type == STT_TLS                                    ? "thread"
                                                                                       : "data";

    MvPut(symbolObj, "name",
          MvNewTextObj(MvDemangle(symbolPtr->modulePtr->spacePtr, symbolPtr->name), -1));
    MvPut(symbolObj, "address", MvNewUnsignedObj(symbolPtr->address));
    MvPut(symbolObj, "size", MvNewUnsignedObj(symbolPtr->size));
    MvPut(symbolObj, "kind", Tcl_NewStringObj(kind, -1));
    MvPut(symbolObj, "module", MvNewPathObj(symbolPtr->modulePtr->path));
    return symbolObj;
}

/* A module is named by its path, or by any address in it. */
static MvModule *
GetModule(MvCall *callPtr, const MvModules *modulesPtr, Tcl_Obj *wordObj)
{
    Tcl_DString buffer;
    const char *path = MvGetPath(wordObj, &buffer);
    MvModule *foundPtr = NULL;
    MvAddress address;

    for (size_t i = 0; foundPtr == NULL && i < modulesPtr->count; i++) {
        foundPtr = strcmp(modulesPtr->items[i]->path, path) == 0 ? modulesPtr->items[i] : NULL;
    }
    Tcl_DStringFree(&buffer);
    if (foundPtr == NULL && MvGetAddress(callPtr, wordObj, &address)) {
        foundPtr = MvModuleAt(modulesPtr, address);
    }
    if (foundPtr == NULL) {
        MvSetError(&callPtr->error, MV_NOTFOUND,
                   "no module \"%.200s\": memview::modules lists them", Tcl_GetString(wordObj));
    }
    return foundPtr;
}

static int
SymbolCmd(MvCall *callPtr)
{
    const MvModules *modulesPtr = MvSpaceModules(callPtr->spacePtr, &callPtr->error);
    const char *word = Tcl_GetString(callPtr->objv[0]);
    char first = word[strspn(word, " \t")];
    MvModule *modulePtr = NULL;
    const MvSymbol *symbolPtr;
    MvAddress address;

    if (modulesPtr == NULL ||
        (callPtr->objc == 2 &&
         (modulePtr = GetModule(callPtr, modulesPtr, callPtr->objv[1])) == NULL)) {
        return MvRaise(callPtr);
    }
    if (!isdigit((unsigned char)first) && first != '#' && first != '-') {
        symbolPtr =
            modulePtr != NULL ? MvModuleSymbol(modulePtr, word) : MvFindSymbol(modulesPtr, word);
    } else if (MvGetAddress(callPtr, callPtr->objv[0], &address)) {
        symbolPtr =
            MvSymbolAt(modulePtr != NULL ? modulePtr : MvModuleAt(modulesPtr, address), address);
    } else {
        return MvRaise(callPtr);
    }
    return MvReturn(callPtr, symbolPtr == NULL ? Tcl_NewObj() : NewSymbolObj(symbolPtr));
}

MV_COMMANDS(Module) = {
    {"modules", ModulesCmd, "space", 0, 0, "the program and its libraries"},
    {"symbol", SymbolCmd, "space name|address ?module?", 1, 2, "an ELF symbol, by name or address"},
    {0},
};
