#include "type/type.h"

#include "base/cursor.h"

#include <stdlib.h>

/* Larger than any address space, and small enough that sums of sizes cannot overflow. */
#define MAX_SIZE (UINT64_C(1) << 56)

typedef struct {
    MV_ARRAY(MvType *) all;
    MvMap scalars; /* By name. */
    MvMap derived; /* By Derivation. */
} Types;

typedef struct {
    uint64_t kind, targetId, count;
} Derivation;

enum {
    WORD = 100,
    LONG
};

static const struct Scalar {
    const char *name;
    MvTypeKind kind;
    unsigned size;
    bool isSigned;
} scalars[] = {
    {"u8", MV_TYPE_INTEGER, 1, false},      {"i8", MV_TYPE_INTEGER, 1, true},
    {"u16", MV_TYPE_INTEGER, 2, false},     {"i16", MV_TYPE_INTEGER, 2, true},
    {"u32", MV_TYPE_INTEGER, 4, false},     {"i32", MV_TYPE_INTEGER, 4, true},
    {"u64", MV_TYPE_INTEGER, 8, false},     {"i64", MV_TYPE_INTEGER, 8, true},
    {"f32", MV_TYPE_FLOAT, 4, true},        {"f64", MV_TYPE_FLOAT, 8, true},
    {"float", MV_TYPE_FLOAT, 4, true},      {"double", MV_TYPE_FLOAT, 8, true},
    {"word", MV_TYPE_INTEGER, WORD, false}, {"char", MV_TYPE_CHARACTER, 1, true},
    {"short", MV_TYPE_INTEGER, 2, true},    {"unsigned short", MV_TYPE_INTEGER, 2, false},
    {"int", MV_TYPE_INTEGER, 4, true},      {"unsigned int", MV_TYPE_INTEGER, 4, false},
    {"long", MV_TYPE_INTEGER, LONG, true},  {"unsigned long", MV_TYPE_INTEGER, LONG, false},
    {"void", MV_TYPE_VOID, 0, false},
};

static void
FreeTypes(void *statePtr)
{
    Types *typesPtr = statePtr;

    free(typesPtr->all.items);
    MvMapClear(&typesPtr->scalars, NULL);
    MvMapClear(&typesPtr->derived, NULL);
}

static Types *
TypesOf(MvSpace *spacePtr)
{
    static const MvStateKey key = {sizeof(Types), FreeTypes};

    return MvSpaceState(spacePtr, &key);
}

MvType *
MvNewType(MvSpace *spacePtr, MvTypeKind kind, const char *name, MvError *errorPtr)
{
    Types *typesPtr = TypesOf(spacePtr);
    MvType *typePtr = MvArenaAlloc(&spacePtr->arena, 1, sizeof *typePtr);
    const char *copy = name == NULL ? NULL : MvArenaString(&spacePtr->arena, name);

    if (typesPtr == NULL || typePtr == NULL || (name != NULL && copy == NULL) ||
        !MvAppend(&typesPtr->all, typePtr)) {
        (void)MvFailMemory(errorPtr);
        return NULL;
    }
    *typePtr = (MvType){.kind = kind, .id = typesPtr->all.count - 1, .name = copy, .align = 1};
    return typePtr;
}

MvType *
MvTypeById(MvSpace *spacePtr, size_t id)
{
    const Types *typesPtr = TypesOf(spacePtr);

    return typesPtr != NULL && id < typesPtr->all.count ? typesPtr->all.items[id] : NULL;
}

static MvType *
NewScalar(MvSpace *spacePtr, const struct Scalar *scalarPtr)
{
    MvType *typePtr = MvNewType(spacePtr, scalarPtr->kind, scalarPtr->name, NULL);
    unsigned maxAlign =
        spacePtr->archPtr != NULL ? spacePtr->archPtr->maxAlign : spacePtr->wordSize;
    unsigned size = scalarPtr->size;

    if (size == WORD || size == LONG) {
        size = size == WORD ? spacePtr->wordSize : spacePtr->longSize;
    }
    if (typePtr != NULL && size > 0) {
        typePtr->size = size;
        typePtr->align = size < maxAlign ? size : maxAlign;
        typePtr->isSigned = scalarPtr->isSigned;
    }
    return typePtr;
}

MvType *
MvScalarType(MvSpace *spacePtr, const char *name)
{
    Types *typesPtr = TypesOf(spacePtr);

    if (typesPtr == NULL) {
        return NULL;
    }
    MvType *typePtr = MvMapGet(&typesPtr->scalars, name, strlen(name));

    for (size_t i = 0; typePtr == NULL && i < MV_COUNT(scalars); i++) {
        if (strcmp(scalars[i].name, name) == 0) {
            typePtr = NewScalar(spacePtr, &scalars[i]);
            MvMapPut(&typesPtr->scalars, name, strlen(name), typePtr);
        }
    }
    return typePtr;
}

static MvType *
Derive(MvSpace *spacePtr, MvTypeKind kind, MvType *targetPtr, uint64_t count, MvError *errorPtr)
{
    Types *typesPtr = TypesOf(spacePtr);
    Derivation key = {kind, targetPtr->id, count};
    MvType *typePtr = typesPtr == NULL ? NULL : MvMapGet(&typesPtr->derived, &key, sizeof key);

    if (typePtr == NULL && (typePtr = MvNewType(spacePtr, kind, NULL, errorPtr)) != NULL) {
        typePtr->targetPtr = targetPtr;
        typePtr->count = count;
        MvMapPut(&typesPtr->derived, &key, sizeof key, typePtr);
    }
    return typePtr;
}

MvType *
MvPointerTo(MvSpace *spacePtr, MvType *targetPtr, MvError *errorPtr)
{
    MvType *typePtr = Derive(spacePtr, MV_TYPE_POINTER, targetPtr, 0, errorPtr);

    if (typePtr != NULL) {
        typePtr->size = typePtr->align = spacePtr->wordSize;
    }
    return typePtr;
}

MvType *
MvArrayOf(MvSpace *spacePtr, MvType *elementPtr, uint64_t count, MvError *errorPtr)
{
    const MvType *resolvedPtr = MvResolveType(elementPtr, errorPtr);

    if (resolvedPtr == NULL) {
        return NULL;
    }
    if (resolvedPtr->size != 0 && count > MAX_SIZE / resolvedPtr->size) {
        MvSetError(errorPtr, MV_LIMIT, "an array of %" PRIu64 " elements is larger than memory",
                   count);
        return NULL;
    }
    MvType *typePtr = Derive(spacePtr, MV_TYPE_ARRAY, elementPtr, count, errorPtr);
    if (typePtr != NULL) {
        typePtr->size = count * resolvedPtr->size;
        typePtr->align = resolvedPtr->align;
    }
    return typePtr;
}

MvType *
MvResolveType(MvType *typePtr, MvError *errorPtr)
{
    for (int depth = 0; depth < MV_MAX_TYPE_DEPTH; depth++) {
        if (typePtr->complete != NULL) {
            if (!typePtr->complete(typePtr, errorPtr)) {
                return NULL;
            }
            typePtr->complete = NULL;
        }
        if (typePtr->kind != MV_TYPE_TYPEDEF && typePtr->kind != MV_TYPE_QUALIFIED) {
            return typePtr;
        }
        typePtr = typePtr->targetPtr;
    }
    MvSetError(errorPtr, MV_FORMAT, "a type is defined in terms of itself");
    return NULL;
}

bool
MvLayOut(MvType *typePtr, MvError *errorPtr)
{
    for (size_t i = 0; i < typePtr->memberCount; i++) {
        MvMember *memberPtr = &typePtr->members[i];
        const MvType *fieldPtr = MvResolveType(memberPtr->typePtr, errorPtr);

        if (fieldPtr == NULL) {
            return false;
        }
        if (typePtr->kind == MV_TYPE_STRUCT) {
            memberPtr->offset = MvRoundUp(typePtr->size, fieldPtr->align);
        }
        if (fieldPtr->size > MAX_SIZE || memberPtr->offset > MAX_SIZE) {
            return MvFail(errorPtr, MV_LIMIT, "a struct is larger than memory");
        }
        if (memberPtr->offset + fieldPtr->size > typePtr->size) {
            typePtr->size = memberPtr->offset + fieldPtr->size;
        }
        if (fieldPtr->align > typePtr->align) {
            typePtr->align = fieldPtr->align;
        }
    }
    typePtr->size = MvRoundUp(typePtr->size, typePtr->align);
    return true;
}

static bool
SearchMembers(MvType *typePtr, const char *name, int depth, MvMember *memberPtr)
{
    typePtr = depth < MV_MAX_TYPE_DEPTH ? MvResolveType(typePtr, NULL) : NULL;
    for (size_t i = 0; typePtr != NULL && i < typePtr->memberCount; i++) {
        const MvMember *candidatePtr = &typePtr->members[i];

        if (candidatePtr->name != NULL && strcmp(candidatePtr->name, name) == 0) {
            *memberPtr = *candidatePtr;
            return true;
        }
        if (candidatePtr->name == NULL &&
            SearchMembers(candidatePtr->typePtr, name, depth + 1, memberPtr)) {
            memberPtr->offset += candidatePtr->offset;
            return true;
        }
    }
    return false;
}

bool
MvFindMember(MvType *typePtr, const char *name, MvMember *memberPtr, MvError *errorPtr)
{
    if (MvResolveType(typePtr, errorPtr) == NULL) {
        return false;
    }
    return SearchMembers(typePtr, name, 0, memberPtr) ||
           MvFail(errorPtr, MV_NOTFOUND, "%s has no member \"%s\"",
                  typePtr->name != NULL ? typePtr->name : "the type", name);
}
