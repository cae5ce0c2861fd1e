/*
 * The scopes that hold an address, and what they declare.
 */
#include "debug/scope.h"

static bool
IsFunction(const MvDie *diePtr)
{
    return diePtr->tag == DW_TAG_subprogram || diePtr->tag == DW_TAG_inlined_subroutine;
}

static bool
IsScope(const MvDie *diePtr)
{
    return !diePtr->isDeclaration &&
           (IsFunction(diePtr) || diePtr->tag == DW_TAG_lexical_block ||
            diePtr->tag == DW_TAG_try_block || diePtr->tag == DW_TAG_catch_block);
}

static bool
HasCode(MvDie *diePtr)
{
    return MvOwnAttribute(diePtr, DW_AT_low_pc) != NULL ||
           MvOwnAttribute(diePtr, DW_AT_ranges) != NULL;
}

/* A nested function or a lambda lies outside the code of the scopes around it: hence `deep`. */
static MvDie *
Innermost(MvDie *parentPtr, MvAddress address, bool deep, int depth)
{
    size_t count;
    MvDie *children = MvDieChildren(parentPtr, &count);

    for (size_t i = 0; i < count && depth < MV_MAX_DIE_DEPTH; i++) {
        MvDie *diePtr = &children[i];
        bool holds = IsScope(diePtr) && MvDieHolds(diePtr, address);
        bool mayHold = diePtr->tag == DW_TAG_namespace ||
                       (diePtr->tag == DW_TAG_lexical_block && !HasCode(diePtr)) ||
                       (deep && (IsScope(diePtr) || MvNameKindOf(diePtr) == MV_NAME_STRUCT));
        MvDie *innerPtr =
            holds || mayHold ? Innermost(diePtr, address, deep && !holds, depth + 1) : NULL;

        if (holds || innerPtr != NULL) {
            return innerPtr != NULL ? innerPtr : diePtr;
        }
    }
    return NULL;
}

MvDie *
MvScopeAt(MvModule *modulePtr, MvAddress address)
{
    MvDwarf *dwarfPtr = modulePtr == NULL ? NULL : MvModuleDwarf(modulePtr);

    if (dwarfPtr == NULL) {
        return NULL;
    }
    /* The file itself stands for "none". */
    void *found = MvMapGet(&dwarfPtr->scopes, &address, sizeof address);
    MvUnit *unitPtr = found == NULL ? MvUnitAt(modulePtr, address) : NULL;

    if (found == NULL) {
        for (int deep = 0; unitPtr != NULL && found == NULL && deep <= 1; deep++) {
            found = Innermost(MvUnitRoot(unitPtr), address, deep, 0);
        }
        MvMapPut(&dwarfPtr->scopes, &address, sizeof address, found != NULL ? found : dwarfPtr);
    }
    return found == dwarfPtr ? NULL : found;
}

MvDie *
MvScopeFunction(MvDie *scopePtr)
{
    while (scopePtr != NULL && !IsFunction(scopePtr)) {
        scopePtr = scopePtr->parentPtr;
    }
    return scopePtr;
}

MvDie *
MvScopeCaller(MvDie *scopePtr)
{
    const MvDie *functionPtr = MvScopeFunction(scopePtr);

    return functionPtr != NULL && functionPtr->tag == DW_TAG_inlined_subroutine
               ? functionPtr->parentPtr
               : NULL;
}

MvDie *
MvFunctionAt(MvModule *modulePtr, MvAddress address)
{
    MvDie *scopePtr = MvScopeAt(modulePtr, address);

    while (scopePtr != NULL && scopePtr->tag != DW_TAG_subprogram) {
        scopePtr = scopePtr->parentPtr;
    }
    return scopePtr;
}

const char *
MvFunctionName(MvDie *functionPtr)
{
    const char *linked = MvDieString(functionPtr, DW_AT_linkage_name);
    const char *plain =
        linked == NULL ? NULL
                       : MvDemangle(functionPtr->unitPtr->dwarfPtr->modulePtr->spacePtr, linked);

    return plain != linked ? plain : MvQualifiedName(functionPtr);
}

static bool
IsVariable(const MvDie *diePtr)
{
    return !diePtr->isDeclaration &&
           (diePtr->tag == DW_TAG_variable || diePtr->tag == DW_TAG_formal_parameter);
}

static MvDie *
OriginOf(MvDie *diePtr)
{
    return MvReferent(MvOwnAttribute(diePtr, DW_AT_abstract_origin));
}

/* A block that has no code of its own is part of the one around it. */
static bool
AnyChild(MvDie *scopePtr, MvDieProc *proc, void *data, int depth)
{
    size_t count;
    MvDie *children = MvDieChildren(scopePtr, &count);

    for (size_t i = 0; i < count && depth < MV_MAX_DIE_DEPTH; i++) {
        bool merged = children[i].tag == DW_TAG_lexical_block && !HasCode(&children[i]) &&
                      MvOwnAttribute(&children[i], DW_AT_abstract_origin) == NULL;

        if (merged ? AnyChild(&children[i], proc, data, depth + 1) : proc(data, &children[i])) {
            return true;
        }
    }
    return false;
}

typedef struct {
    MvDie *wantedPtr, *foundPtr;
} Copy;

static bool
IsCopy(void *data, MvDie *diePtr)
{
    Copy *copyPtr = data;

    copyPtr->foundPtr =
        IsVariable(diePtr) && OriginOf(diePtr) == copyPtr->wantedPtr ? diePtr : NULL;
    return copyPtr->foundPtr != NULL;
}

typedef struct {
    MvDieProc *proc;
    void *data;
    const MvDie *originPtr;
} Visit;

static bool
VisitUnlessCopy(void *data, MvDie *diePtr)
{
    const Visit *visitPtr = data;
    const MvDie *originPtr =
        visitPtr->originPtr != NULL && IsVariable(diePtr) ? OriginOf(diePtr) : NULL;

    return (originPtr == NULL || originPtr->parentPtr != visitPtr->originPtr) &&
           visitPtr->proc(visitPtr->data, diePtr);
}

/*
 * A copy of an inline function leaves out its statics, its types and what has been optimised out,
 * and may list the rest in any order. Its origin has them all.
 */
static bool
AnyDeclared(MvDie *scopePtr, MvDieProc *proc, void *data)
{
    MvDie *originPtr = OriginOf(scopePtr);
    size_t count = 0;
    MvDie *declared = originPtr == NULL ? NULL : MvDieChildren(originPtr, &count);

    for (size_t i = 0; i < count; i++) {
        Copy copy = {&declared[i], NULL};

        if (proc(data, IsVariable(&declared[i]) && AnyChild(scopePtr, IsCopy, &copy, 0)
                           ? copy.foundPtr
                           : &declared[i])) {
            return true;
        }
    }
    return AnyChild(scopePtr, VisitUnlessCopy, &(Visit){proc, data, originPtr}, 0);
}

static bool
VisitVariable(void *data, MvDie *diePtr)
{
    const Visit *visitPtr = data;

    return IsVariable(diePtr) && visitPtr->proc(visitPtr->data, diePtr);
}

bool
MvAnyVariable(MvDie *scopePtr, MvDieProc *proc, void *data)
{
    if (MvScopeFunction(scopePtr) == NULL) {
        return false;
    }
    if (!IsFunction(scopePtr) && MvAnyVariable(scopePtr->parentPtr, proc, data)) {
        return true;
    }
    return (IsFunction(scopePtr) || HasCode(scopePtr)) &&
           AnyDeclared(scopePtr, VisitVariable, &(Visit){proc, data, NULL});
}

typedef struct {
    MvNameKind kind;
    const char *name;
    MvDie *foundPtr;
} Search;

static bool
IsWanted(void *data, MvDie *diePtr)
{
    Search *searchPtr = data;
    MvNameKind kind = MvNameKindOf(diePtr);

    if (kind == MV_NAME_ENUM && searchPtr->kind == MV_NAME_OBJECT) {
        return AnyChild(diePtr, IsWanted, data, 0);
    }
    /* Functions are left to the index, which tells one with code from its abstract origin. */
    const char *name =
        kind != searchPtr->kind || diePtr->isDeclaration || diePtr->tag == DW_TAG_subprogram
            ? NULL
            : MvDieName(diePtr);

    searchPtr->foundPtr = name != NULL && strcmp(name, searchPtr->name) == 0 ? diePtr : NULL;
    return searchPtr->foundPtr != NULL;
}

MvDie *
MvScopeDefinition(MvDie *scopePtr, MvNameKind kind, const char *name)
{
    Search search = {kind, name, NULL};

    while (scopePtr != NULL && !AnyDeclared(scopePtr, IsWanted, &search)) {
        /* An inlined function does not see its caller's variables. */
        scopePtr = IsFunction(scopePtr) ? &scopePtr->unitPtr->root : scopePtr->parentPtr;
    }
    return scopePtr == NULL ? NULL : search.foundPtr;
}
