/*
 * Typed bytes as Tcl data: a number, a name, a dict, a list or a byte array.
 */
#include "commands/types.h"

#include "base/cursor.h"

#include <stdlib.h>

/* A Tcl value takes 48 bytes, so this many take about 1 GiB. */
#define MAX_VALUES (UINT64_C(1) << 24)
#define MAX_BYTES (UINT64_C(1) << 30)

/* Each member's name as a value, made once and shared by every dict. */
typedef struct {
    MvMap byMember;
} Keys;

typedef struct {
    MvCall *callPtr;
    Keys *keysPtr;
    uint64_t valuesLeft;
    int depth;
} Decoder;

static Tcl_Obj *Decode(Decoder *decoderPtr, MvType *typePtr, const unsigned char *bytes);

static void
ReleaseKey(void *keyObj)
{
    Tcl_DecrRefCount((Tcl_Obj *)keyObj);
}

static void
FreeKeys(void *statePtr)
{
    MvMapClear(&((Keys *)statePtr)->byMember, ReleaseKey);
}

static Tcl_Obj *
KeyFor(const Decoder *decoderPtr, const MvMember *memberPtr)
{
    MvMap *mapPtr = &decoderPtr->keysPtr->byMember;
    uintptr_t identity = (uintptr_t)memberPtr;
    Tcl_Obj *keyObj = MvMapGet(mapPtr, &identity, sizeof identity);

    if (keyObj == NULL) {
        keyObj = Tcl_NewStringObj(memberPtr->name, -1);
        if (MvMapPut(mapPtr, &identity, sizeof identity, keyObj)) {
            Tcl_IncrRefCount(keyObj);
        }
    }
    return keyObj;
}

static Tcl_Obj *
DecodeScalar(MvCall *callPtr, const MvType *typePtr, const unsigned char *bytes)
{
    if (typePtr->size == 0 || typePtr->size > sizeof(uint64_t)) {
        MvSetError(&callPtr->error, MV_UNSUPPORTED, "a value of this type cannot be read");
        return NULL;
    }
    uint64_t bits = MvLoad(bytes, (size_t)typePtr->size, callPtr->spacePtr->bigEndian);

    if (typePtr->kind == MV_TYPE_FLOAT) {
        union {
            uint64_t bits;
            float single;
            double wide;
        } number = {bits};
        return Tcl_NewDoubleObj(typePtr->size == sizeof(float) ? number.single : number.wide);
    }
    return typePtr->isSigned ? Tcl_NewWideIntObj(MvSignExtend(bits, 8 * (size_t)typePtr->size))
                             : MvNewUnsignedObj(bits);
}

/* The members of an anonymous member belong to the struct around it. */
static bool
DecodeMembers(Decoder *decoderPtr, const MvType *typePtr, const unsigned char *bytes,
              Tcl_Obj *dictObj)
{
    for (size_t i = 0; i < typePtr->memberCount; i++) {
        const MvMember *memberPtr = &typePtr->members[i];

        if (memberPtr->name == NULL) {
            if (!DecodeMembers(decoderPtr, memberPtr->typePtr, bytes + memberPtr->offset,
                               dictObj)) {
                return false;
            }
            continue;
        }
        Tcl_Obj *valueObj = Decode(decoderPtr, memberPtr->typePtr, bytes + memberPtr->offset);
        if (valueObj == NULL) {
            return false;
        }
        Tcl_DictObjPut(NULL, dictObj, KeyFor(decoderPtr, memberPtr), valueObj);
    }
    return true;
}

static bool
DecodeElements(Decoder *decoderPtr, MvType *elementPtr, uint64_t count, const unsigned char *bytes,
               Tcl_Obj *listObj)
{
    for (uint64_t i = 0; i < count; i++) {
        Tcl_Obj *valueObj = Decode(decoderPtr, elementPtr, bytes + i * elementPtr->size);

        if (valueObj == NULL) {
            return false;
        }
        Tcl_ListObjAppendElement(NULL, listObj, valueObj);
    }
    return true;
}

static bool
Spend(Decoder *decoderPtr, uint64_t count)
{
    if (count > decoderPtr->valuesLeft || decoderPtr->depth > MV_MAX_TYPE_DEPTH) {
        return MvFail(&decoderPtr->callPtr->error, MV_LIMIT,
                      "the result would hold more than %" PRIu64 " values: read it in parts",
                      MAX_VALUES);
    }
    decoderPtr->valuesLeft -= count;
    return true;
}

static Tcl_Obj *
Keep(Tcl_Obj *valueObj, bool ok)
{
    if (!ok) {
        MvDiscard(valueObj);
        return NULL;
    }
    return valueObj;
}

static Tcl_Obj *
DecodeList(Decoder *decoderPtr, MvType *elementPtr, uint64_t count, const unsigned char *bytes)
{
    Tcl_Obj *listObj = Tcl_NewObj();

    return Keep(listObj, Spend(decoderPtr, count) &&
                             DecodeElements(decoderPtr, elementPtr, count, bytes, listObj));
}

static Tcl_Obj *
DecodeArray(Decoder *decoderPtr, const MvType *typePtr, const unsigned char *bytes)
{
    MvType *elementPtr = MvResolveType(typePtr->targetPtr, &decoderPtr->callPtr->error);

    if (elementPtr == NULL) {
        return NULL;
    }
    if (elementPtr->kind == MV_TYPE_CHARACTER) {
        return Tcl_NewByteArrayObj(bytes, (Tcl_Size)typePtr->size);
    }
    return DecodeList(decoderPtr, elementPtr, typePtr->count, bytes);
}

static Tcl_Obj *
Decode(Decoder *decoderPtr, MvType *typePtr, const unsigned char *bytes)
{
    Tcl_Obj *valueObj;

    typePtr = MvResolveType(typePtr, &decoderPtr->callPtr->error);
    if (typePtr == NULL) {
        return NULL;
    }
    decoderPtr->depth++;
    if (typePtr->kind == MV_TYPE_STRUCT || typePtr->kind == MV_TYPE_UNION) {
        valueObj = Tcl_NewDictObj();
        valueObj = Keep(valueObj, Spend(decoderPtr, typePtr->memberCount) &&
                                      DecodeMembers(decoderPtr, typePtr, bytes, valueObj));
    } else if (typePtr->kind == MV_TYPE_ARRAY) {
        valueObj = DecodeArray(decoderPtr, typePtr, bytes);
    } else {
        valueObj = DecodeScalar(decoderPtr->callPtr, typePtr, bytes);
    }
    decoderPtr->depth--;
    return valueObj;
}

static bool
StartDecoder(MvCall *callPtr, Decoder *decoderPtr)
{
    static const MvStateKey key = {sizeof(Keys), FreeKeys};

    *decoderPtr = (Decoder){callPtr, MvSpaceState(callPtr->spacePtr, &key), MAX_VALUES, 0};
    return decoderPtr->keysPtr != NULL || MvFailMemory(&callPtr->error);
}

Tcl_Obj *
MvDecode(MvCall *callPtr, MvType *typePtr, const unsigned char *bytes)
{
    Decoder decoder;

    return StartDecoder(callPtr, &decoder) ? Decode(&decoder, typePtr, bytes) : NULL;
}

/* A count of NULL reads one value. The memory is read before any Tcl value is made for it. */
static Tcl_Obj *
Read(MvCall *callPtr, MvType *typePtr, MvAddress address, const uint64_t *countPtr)
{
    unsigned char small[512];
    uint64_t count = countPtr == NULL ? 1 : *countPtr;
    Tcl_Obj *valueObj = NULL;
    Decoder decoder;

    typePtr = MvResolveType(typePtr, &callPtr->error);
    if (typePtr == NULL || !StartDecoder(callPtr, &decoder)) {
        return NULL;
    }
    if (count > MAX_VALUES || typePtr->size > MAX_BYTES || count * typePtr->size > MAX_BYTES) {
        MvSetError(&callPtr->error, MV_LIMIT,
                   "one read gives at most 1 GiB and %" PRIu64 " values: read it in parts",
                   MAX_VALUES);
        return NULL;
    }
    size_t size = (size_t)(count * typePtr->size);
    unsigned char *bytes = size <= sizeof small ? small : malloc(size);

    if (bytes == NULL) {
        (void)MvFailMemory(&callPtr->error);
    } else if (MvSpaceReadAll(callPtr->spacePtr, address, bytes, size, &callPtr->error)) {
        valueObj = countPtr == NULL ? Decode(&decoder, typePtr, bytes)
                                    : DecodeList(&decoder, typePtr, count, bytes);
    }
    if (bytes != small) {
        free(bytes);
    }
    return valueObj;
}

Tcl_Obj *
MvReadValue(MvCall *callPtr, MvType *typePtr, MvAddress address)
{
    return Read(callPtr, typePtr, address, NULL);
}

Tcl_Obj *
MvReadValues(MvCall *callPtr, MvType *typePtr, MvAddress address, uint64_t count)
{
    return Read(callPtr, typePtr, address, &count);
}
