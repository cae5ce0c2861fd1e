/*
 * Which variables hold pointers: those of a module, and those in scope at each pc.
 */
#include "roots/roots.h"

#include <stdlib.h>

/* Lists of variables, by module and address. Address 0 stands for the module's static ones. */
typedef struct {
    uint64_t module, address;
} Key;

typedef struct {
    MvSpace *spacePtr;
    MvVariables variables;
    bool wantStatic, failed;
} Gatherer;

static void
FreeList(void *listPtr)
{
    free(((MvVariables *)listPtr)->items);
    free(listPtr);
}

static void
FreeLists(void *statePtr)
{
    MvMapClear(statePtr, FreeList);
}

bool
MvHasOwnTypes(MvModule *modulePtr)
{
    return modulePtr != NULL && (modulePtr->isProgram || modulePtr->isAdded ||
                                 MvModuleDebugImage(modulePtr) == MvModuleImage(modulePtr, NULL));
}

static bool
Gather(void *data, MvDie *diePtr)
{
    Gatherer *gathererPtr = data;

    if (MvIsStatic(diePtr) != gathererPtr->wantStatic) {
        return false;
    }
    MvType *typePtr = MvTypeOf(diePtr, NULL);
    MvDie *functionPtr = MvScopeFunction(diePtr->parentPtr);
    const char *name = MvDieName(diePtr);

    if (typePtr != NULL && name != NULL && MvHoldsPointers(gathererPtr->spacePtr, typePtr)) {
        MvVariable variable = {.diePtr = diePtr,
                               .typePtr = typePtr,
                               .name = name,
                               .function =
                                   functionPtr == NULL ? NULL : MvFunctionName(functionPtr)};

        gathererPtr->failed |= !MvAppend(&gathererPtr->variables, variable);
    }
    return gathererPtr->failed;
}

/* A static variable may be declared at the top, in a namespace, or in any block of a function. */
static void
GatherStatics(Gatherer *gathererPtr, MvDie *parentPtr, int depth)
{
    size_t count;
    MvDie *children = MvDieChildren(parentPtr, &count);

    for (size_t i = 0; i < count && depth < MV_MAX_DIE_DEPTH; i++) {
        MvDie *diePtr = &children[i];

        if (diePtr->isDeclaration) {
            continue;
        }
        if (diePtr->tag == DW_TAG_variable && MvOwnAttribute(diePtr, DW_AT_location) != NULL) {
            Gather(gathererPtr, diePtr);
        } else if (diePtr->tag == DW_TAG_subprogram || diePtr->tag == DW_TAG_lexical_block ||
                   diePtr->tag == DW_TAG_namespace) {
            GatherStatics(gathererPtr, diePtr, depth + 1);
        }
    }
}

/* A static's first address; 0 for a thread-local, which has none without a frame. */
static MvAddress
FirstAddress(MvDie *diePtr)
{
    MvLocation location;
    bool isLocated = MvLocate(diePtr, NULL, &location, NULL);

    for (size_t i = 0; isLocated && i < location.count; i++) {
        if (location.pieces[i].kind == MV_PIECE_MEMORY) {
            return location.pieces[i].value;
        }
    }
    return 0;
}

/* The program's symbol for a library's global, if the program holds it in the library's stead. */
static const MvSymbol *
ProgramsCopy(MvModule *modulePtr, MvModule *programPtr, const char *name, MvAddress address)
{
    const MvSymbol *ownPtr = MvSymbolAt(modulePtr, address);

    if (modulePtr == programPtr || !programPtr->isProgram || ownPtr == NULL ||
        !ownPtr->isExported) {
        return NULL;
    }
    const MvSymbol *copyPtr = MvModuleSymbol(programPtr, name);

    return copyPtr != NULL && copyPtr->isExported && copyPtr->size == ownPtr->size ? copyPtr : NULL;
}

/*
 * Keeps the globals whose storage is the module's own, once each. Several files may define a common
 * variable, and a fix describes all that it has left in place.
 */
static bool
SettleGlobals(MvModule *modulePtr, MvModule *programPtr, MvVariables *variablesPtr)
{
    MvMap seen = {0};
    size_t kept = 0;
    bool ok = true;

    for (size_t i = 0; ok && i < variablesPtr->count; i++) {
        MvVariable variable = variablesPtr->items[i];
        MvAddress address = FirstAddress(variable.diePtr);

        if (address != 0) {
            const MvSymbol *copyPtr = ProgramsCopy(modulePtr, programPtr, variable.name, address);

            if (address < modulePtr->start || address >= modulePtr->end ||
                MvMapGet(&seen, &address, sizeof address) != NULL ||
                (copyPtr != NULL &&
                 MvModuleDefinition(copyPtr->modulePtr, MV_NAME_OBJECT, copyPtr->name) != NULL)) {
                continue;
            }
            variable.isGlobal = true;
            variable.copy = copyPtr == NULL ? 0 : copyPtr->address;
            ok = MvMapPut(&seen, &address, sizeof address, variable.diePtr);
        }
        variablesPtr->items[kept++] = variable;
    }
    variablesPtr->count = kept;
    MvMapClear(&seen, NULL);
    return ok;
}

static MvMap *
ListsOf(MvSpace *spacePtr)
{
    static const MvStateKey stateKey = {sizeof(MvMap), FreeLists};

    return MvSpaceState(spacePtr, &stateKey);
}

static const MvVariables *
Recall(MvSpace *spacePtr, Key key)
{
    MvMap *listsPtr = ListsOf(spacePtr);

    return listsPtr == NULL ? NULL : MvMapGet(listsPtr, &key, sizeof key);
}

/* Hands what has been gathered to the space. */
static const MvVariables *
Remember(Gatherer *gathererPtr, Key key)
{
    MvMap *listsPtr = ListsOf(gathererPtr->spacePtr);
    MvVariables *variablesPtr = malloc(sizeof *variablesPtr);

    if (gathererPtr->failed || listsPtr == NULL || variablesPtr == NULL ||
        !MvMapPut(listsPtr, &key, sizeof key, variablesPtr)) {
        free(gathererPtr->variables.items);
        free(variablesPtr);
        return NULL;
    }
    *variablesPtr = gathererPtr->variables;
    return variablesPtr;
}

const MvVariables *
MvStaticVariables(const MvModules *modulesPtr, MvModule *modulePtr)
{
    Key key = {(uintptr_t)modulePtr, 0};
    const MvVariables *knownPtr = Recall(modulePtr->spacePtr, key);

    if (knownPtr != NULL) {
        return knownPtr;
    }
    const MvDwarf *dwarfPtr = MvHasOwnTypes(modulePtr) ? MvModuleDwarf(modulePtr) : NULL;
    Gatherer gatherer = {.spacePtr = modulePtr->spacePtr, .wantStatic = true};

    for (size_t i = 0; dwarfPtr != NULL && i < dwarfPtr->units.count; i++) {
        GatherStatics(&gatherer, MvUnitRoot(dwarfPtr->units.items[i]), 0);
    }
    gatherer.failed |= !SettleGlobals(modulePtr, modulesPtr->items[0], &gatherer.variables);
    return Remember(&gatherer, key);
}

const MvVariables *
MvFrameVariables(const MvFrame *framePtr)
{
    MvModule *modulePtr = framePtr->modulePtr;
    Key key = {(uintptr_t)modulePtr, MvFrameAddress(framePtr)};
    const MvVariables *knownPtr = Recall(framePtr->spacePtr, key);

    if (knownPtr != NULL) {
        return knownPtr;
    }
    Gatherer gatherer = {.spacePtr = framePtr->spacePtr};

    for (MvDie *scopePtr = MvHasOwnTypes(modulePtr) ? MvScopeAt(modulePtr, key.address) : NULL;
         scopePtr != NULL; scopePtr = MvScopeCaller(scopePtr)) {
        MvAnyVariable(scopePtr, Gather, &gatherer);
    }
    return Remember(&gatherer, key);
}

/*
 * gcc records its options, of which the last -O counts. clang records none, but describes a
 * function's calls only when it has optimised it.
 */
bool
MvIsUnoptimised(const MvFrame *framePtr)
{
    MvDie *functionPtr =
        MvHasOwnTypes(framePtr->modulePtr)
            ? MvScopeFunction(MvScopeAt(framePtr->modulePtr, MvFrameAddress(framePtr)))
            : NULL;
    const char *producer =
        functionPtr == NULL ? NULL : MvDieString(MvUnitRoot(functionPtr->unitPtr), DW_AT_producer);
    const char *level = " -O0";

    while (functionPtr != NULL && functionPtr->tag != DW_TAG_subprogram) {
        functionPtr = MvScopeFunction(MvScopeCaller(functionPtr));
    }
    if (producer == NULL || functionPtr == NULL) {
        return false;
    }
    if (strstr(producer, "clang") != NULL) {
        return MvOwnAttribute(functionPtr, DW_AT_call_all_calls) == NULL &&
               MvOwnAttribute(functionPtr, DW_AT_GNU_all_call_sites) == NULL;
    }
    for (const char *next = producer; (next = strstr(next, " -O")) != NULL; next++) {
        level = next;
    }
    return strstr(producer, " -g") != NULL && strncmp(level, " -O0", strlen(" -O0")) == 0;
}
