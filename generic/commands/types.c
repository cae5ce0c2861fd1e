/*
 * Finding a type by its name.
 */
#include "commands/types.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define HANDLE_PREFIX "type#"
#define MAX_NAME_LENGTH 1024

typedef struct {
    MvMap byName;
    uint64_t structsSerial;
    int depth;
} Names;

static void
FreeNames(void *statePtr)
{
    MvMapClear(&((Names *)statePtr)->byName, NULL);
}

Tcl_Obj *
MvNewTypeObj(const MvType *typePtr)
{
    return Tcl_ObjPrintf(HANDLE_PREFIX "%lu", (unsigned long)typePtr->id);
}

static MvType *
FindDeclared(MvCall *callPtr, const char *name, bool *foundPtr)
{
    Tcl_Obj *nameObj = Tcl_NewStringObj(name, -1);
    Tcl_Obj *fieldsObj = NULL;

    Tcl_DictObjGet(NULL, callPtr->contextPtr->structsObj, nameObj, &fieldsObj);
    MvDiscard(nameObj);
    *foundPtr = fieldsObj != NULL;
    return fieldsObj == NULL ? NULL : MvDeclareType(callPtr, MV_TYPE_STRUCT, name, fieldsObj);
}

static MvType *
FindBase(MvCall *callPtr, const char *name)
{
    MvType *typePtr = MvScalarType(callPtr->spacePtr, name);
    bool declared = false;

    if (strncmp(name, HANDLE_PREFIX, strlen(HANDLE_PREFIX)) == 0) {
        typePtr = MvTypeById(callPtr->spacePtr, strtoul(name + strlen(HANDLE_PREFIX), NULL, 10));
    }
    if (typePtr == NULL) {
        typePtr = FindDeclared(callPtr, name, &declared);
    }
    if (typePtr == NULL && !declared) {
        MvSetError(&callPtr->error, MV_NOTFOUND,
                   "no type \"%.100s\": declare it with memview::struct", name);
    }
    return typePtr;
}

/* The type named by the first `length` characters. */
static MvType *
FindPrefix(MvCall *callPtr, const char *name, size_t length, const char *rest)
{
    Tcl_DString buffer;

    Tcl_DStringInit(&buffer);
    Tcl_DStringAppend(&buffer, name, (Tcl_Size)length);
    Tcl_DStringAppend(&buffer, rest, -1);
    MvType *typePtr = MvGetType(callPtr, Tcl_DStringValue(&buffer));
    Tcl_DStringFree(&buffer);
    return typePtr;
}

/* As in C, T[2][3] is two of T[3]. */
static MvType *
FindArray(MvCall *callPtr, const char *name, const char *bracket)
{
    char *end;
    uint64_t count = strtoull(bracket + 1, &end, 10);

    if (*end != ']' || bracket[1] == '-') {
        MvSetError(&callPtr->error, MV_USAGE, "bad array type \"%.100s\": write it as u8[16]",
                   name);
        return NULL;
    }
    MvType *elementPtr = FindPrefix(callPtr, name, (size_t)(bracket - name), end + 1);
    return elementPtr == NULL ? NULL
                              : MvArrayOf(callPtr->spacePtr, elementPtr, count, &callPtr->error);
}

static MvType *
Find(MvCall *callPtr, const char *name)
{
    size_t length = strlen(name);

    if (isspace((unsigned char)name[0])) {
        return MvGetType(callPtr, name + strspn(name, " \t\r\n\v\f"));
    }
    if (length > 0 && isspace((unsigned char)name[length - 1])) {
        return FindPrefix(callPtr, name, length - 1, "");
    }
    if (length > 0 && name[length - 1] == '*') {
        MvType *targetPtr = FindPrefix(callPtr, name, length - 1, "");
        return targetPtr == NULL ? NULL
                                 : MvPointerTo(callPtr->spacePtr, targetPtr, &callPtr->error);
    }
    const char *bracket = strchr(name, '[');
    return bracket != NULL ? FindArray(callPtr, name, bracket) : FindBase(callPtr, name);
}

MvType *
MvGetType(MvCall *callPtr, const char *name)
{
    static const MvStateKey key = {sizeof(Names), FreeNames};
    Names *namesPtr = MvSpaceState(callPtr->spacePtr, &key);
    size_t length = strlen(name);

    if (namesPtr == NULL) {
        (void)MvFailMemory(&callPtr->error);
        return NULL;
    }
    if (namesPtr->structsSerial != callPtr->contextPtr->structsSerial) {
        namesPtr->structsSerial = callPtr->contextPtr->structsSerial;
        MvMapClear(&namesPtr->byName, NULL);
    }
    MvType *typePtr = MvMapGet(&namesPtr->byName, name, length);
    if (typePtr != NULL) {
        return typePtr;
    }
    if (namesPtr->depth >= MV_MAX_TYPE_DEPTH || length > MAX_NAME_LENGTH) {
        MvSetError(&callPtr->error, MV_LIMIT,
                   "type \"%.100s\" contains itself, or is too long or too deeply nested", name);
        return NULL;
    }
    namesPtr->depth++;
    typePtr = Find(callPtr, name);
    namesPtr->depth--;
    if (typePtr != NULL) {
        MvMapPut(&namesPtr->byName, name, length, typePtr);
    }
    return typePtr;
}
