/*
 * Thread-local storage. The program's block is where the ABI puts it. A library's is found through
 * the dynamic loader's records, whose layout glibc publishes for debuggers: each _thread_db_ symbol
 * is three 32-bit numbers, of which the last is a field's offset.
 */
#include "debug/scope.h"

#include <stdio.h>

#define MAX_LINKS 100000

/* Indexes of words in <link.h>'s r_debug and link_map. */
enum {
    DEBUG_FIRST_MAP = 1,
    MAP_DYNAMIC = 2,
    MAP_NEXT = 3
};

typedef struct {
    MvSpace *spacePtr;
    const MvModules *modulesPtr;
    MvModule *libcPtr;
    bool failed;
} Loader;

static uint64_t
Word(Loader *loaderPtr, MvAddress address, int64_t index)
{
    uint64_t value = 0;

    loaderPtr->failed |=
        !MvSpaceReadWord(loaderPtr->spacePtr,
                         address + (uint64_t)index * loaderPtr->spacePtr->wordSize, &value, NULL);
    return value;
}

static MvAddress
Symbol(Loader *loaderPtr, const char *name)
{
    const MvSymbol *symbolPtr =
        loaderPtr->libcPtr != NULL ? MvModuleSymbol(loaderPtr->libcPtr, name) : NULL;

    symbolPtr = symbolPtr != NULL ? symbolPtr : MvFindSymbol(loaderPtr->modulesPtr, name);
    loaderPtr->failed |= symbolPtr == NULL;
    loaderPtr->libcPtr = symbolPtr == NULL ? NULL : symbolPtr->modulePtr;
    return symbolPtr == NULL ? 0 : symbolPtr->address;
}

static MvAddress
FieldAddress(Loader *loaderPtr, MvAddress address, const char *field)
{
    char name[64];
    uint64_t offset = 0;

    snprintf(name, sizeof name, "_thread_db_%s", field);
    loaderPtr->failed |=
        !MvSpaceReadUnsigned(loaderPtr->spacePtr, Symbol(loaderPtr, name) + 8, 4, &offset, NULL);
    return address + offset;
}

static uint64_t
Field(Loader *loaderPtr, MvAddress address, const char *field)
{
    return Word(loaderPtr, FieldAddress(loaderPtr, address, field), 0);
}

/* The program's DT_DEBUG leads to the list. A copy of _r_debug in the program would be stale. */
static MvAddress
FindLinkMap(Loader *loaderPtr, const MvModule *modulePtr)
{
    const MvSegment *ownPtr = MvFindSegment(modulePtr, PT_DYNAMIC);
    const MvSegment *programPtr = MvFindSegment(loaderPtr->modulesPtr->items[0], PT_DYNAMIC);
    MvAddress map = 0;

    for (int64_t i = 0; programPtr != NULL && map == 0 && !loaderPtr->failed && i < MAX_LINKS &&
                        Word(loaderPtr, programPtr->start, i) != DT_NULL;
         i += 2) {
        if (Word(loaderPtr, programPtr->start, i) == DT_DEBUG) {
            map = Word(loaderPtr, Word(loaderPtr, programPtr->start, i + 1), DEBUG_FIRST_MAP);
        }
    }
    for (int i = 0; ownPtr != NULL && map != 0 && i < MAX_LINKS; i++) {
        if (Word(loaderPtr, map, MAP_DYNAMIC) == ownPtr->start) {
            return map;
        }
        map = Word(loaderPtr, map, MAP_NEXT);
    }
    loaderPtr->failed = true;
    return 0;
}

/* A thread's table is valid for an id only from the generation in which that id was given out. */
static uint64_t
Generation(Loader *loaderPtr, uint64_t id)
{
    MvAddress globals = Word(loaderPtr, Symbol(loaderPtr, "__nptl_rtld_global"), 0);
    MvAddress list = Field(loaderPtr, globals, "rtld_global__dl_tls_dtv_slotinfo_list");

    for (int i = 0; i < MAX_LINKS && !loaderPtr->failed; i++) {
        uint64_t length = Field(loaderPtr, list, "dtv_slotinfo_list_len");

        if (id < length) {
            MvAddress slots = FieldAddress(loaderPtr, list, "dtv_slotinfo_list_slotinfo");

            return Field(loaderPtr, slots + id * 2 * loaderPtr->spacePtr->wordSize,
                         "dtv_slotinfo_gen");
        }
        id -= length;
        list = Field(loaderPtr, list, "dtv_slotinfo_list_next");
    }
    return UINT64_MAX;
}

/* 0 if the thread has none. Each entry of its table is two words; the first holds a generation. */
static MvAddress
LibraryBlock(Loader *loaderPtr, const MvModule *modulePtr, MvAddress pointer)
{
    const MvArch *archPtr = loaderPtr->spacePtr->archPtr;
    MvAddress map = FindLinkMap(loaderPtr, modulePtr);
    int64_t offset =
        MvSignExtend(Field(loaderPtr, map, "link_map_l_tls_offset"), 8 * (size_t)archPtr->wordSize);

    if (offset > 0) {
        return archPtr->tlsAbove ? pointer + (uint64_t)offset : pointer - (uint64_t)offset;
    }
    uint32_t id = (uint32_t)Field(loaderPtr, map, "link_map_l_tls_modid");
    MvAddress table = Word(loaderPtr, pointer, archPtr->dtvWord);
    MvAddress block = Word(loaderPtr, table, 0) < Generation(loaderPtr, id)
                          ? 0
                          : Word(loaderPtr, table, 2 * (int64_t)id);

    return block & 1 ? 0 : block;
}

static MvAddress
ProgramBlock(const MvArch *archPtr, const MvSegment *segmentPtr, MvAddress pointer)
{
    uint64_t align = segmentPtr->align == 0 ? 1 : segmentPtr->align;
    uint64_t skew = segmentPtr->start % align;

    return archPtr->tlsAbove ? pointer + MvRoundUp(2 * (uint64_t)archPtr->wordSize, align) + skew
                             : pointer - (MvRoundUp(segmentPtr->size + skew, align) - skew);
}

bool
MvThreadBlock(const MvFrame *framePtr, MvModule *modulePtr, MvAddress *addressPtr,
              MvError *errorPtr)
{
    const MvArch *archPtr = modulePtr->spacePtr->archPtr;

    if (framePtr == NULL || !framePtr->registers.known[archPtr->threadPointer]) {
        return MvFail(errorPtr, MV_UNSUPPORTED,
                      "a thread-local needs a thread pointer, which this space does not hold");
    }
    MvAddress pointer = framePtr->registers.values[archPtr->threadPointer];
    MvModule *ownerPtr =
        modulePtr->owner == 0 ? modulePtr : MvModuleAt(framePtr->modulesPtr, modulePtr->owner);
    const MvSegment *segmentPtr = ownerPtr == NULL ? NULL : MvFindSegment(ownerPtr, PT_TLS);
    Loader loader = {modulePtr->spacePtr, framePtr->modulesPtr, NULL, false};

    if (segmentPtr == NULL) {
        return MvFail(errorPtr, MV_NOTFOUND, "%s has no thread-locals", modulePtr->path);
    }
    *addressPtr = ownerPtr->isProgram ? ProgramBlock(archPtr, segmentPtr, pointer)
                                      : LibraryBlock(&loader, ownerPtr, pointer);
    if (loader.failed) {
        return MvFail(errorPtr, MV_UNSUPPORTED,
                      "the thread-locals of %s cannot be found: that needs the records of glibc "
                      "2.34 or later",
                      ownerPtr->path);
    }
    return *addressPtr != 0 ||
           MvFail(errorPtr, MV_UNAVAILABLE, "this thread has not yet used the thread-locals of %s",
                  ownerPtr->path);
}
