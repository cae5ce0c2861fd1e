#include "debug/module.h"

#include "elf/file.h"

#include <stdio.h>
#include <stdlib.h>

#define MAX_VDSO_SIZE (1 << 20)

typedef struct {
    MvModules all; /* Those that have been unloaded too. */
    MvModules loaded;
    bool listed;
    uint64_t regionsSerial;
} Registry;

static void
FreeRegistry(void *statePtr)
{
    Registry *registryPtr = statePtr;

    for (size_t i = 0; i < registryPtr->all.count; i++) {
        MvModule *modulePtr = registryPtr->all.items[i];

        MvFreeSymbols(modulePtr->symbolsPtr);
        MvImageFree(modulePtr->debugImagePtr);
        MvImageFree(modulePtr->imagePtr);
        free(modulePtr->failurePtr);
        free(modulePtr->segments);
        free(modulePtr);
    }
    free(registryPtr->all.items);
    free(registryPtr->loaded.items);
}

static Registry *
RegistryOf(MvSpace *spacePtr)
{
    static const MvStateKey key = {sizeof(Registry), FreeRegistry};

    return MvSpaceState(spacePtr, &key);
}

static MvModule *
Register(Registry *registryPtr, const MvModule *modulePtr)
{
    MvModule *copyPtr = malloc(sizeof *copyPtr);

    if (copyPtr == NULL || !MvAppend(&registryPtr->all, copyPtr)) {
        free(copyPtr);
        return NULL;
    }
    *copyPtr = *modulePtr;
    return copyPtr;
}

/*
 * A program that merely maps a library's file has it all in one piece. The loader maps each
 * segment by itself.
 */
static bool
IsMappedAsLoaded(const MvRegions *regionsPtr, const MvModule *modulePtr, const GElf_Phdr *headerPtr)
{
    MvAddress start = modulePtr->bias + headerPtr->p_vaddr;
    const MvRegion *regionPtr = MvFindRegion(regionsPtr, start);

    if (headerPtr->p_filesz == 0) {
        return !(headerPtr->p_flags & PF_X); /* A debug file has headers for code that it lacks. */
    }
    return !(headerPtr->p_flags & PF_W) || headerPtr->p_offset == 0 ||
           (regionPtr != NULL && regionPtr->start != modulePtr->start &&
            regionPtr->offset + (start - regionPtr->start) == headerPtr->p_offset);
}

static bool
TakeSegments(const MvRegions *regionsPtr, Elf *elf, MvModule *modulePtr)
{
    GElf_Phdr header;
    bool biased = false;

    for (size_t i = 0; i < modulePtr->segmentCount; i++) {
        if (gelf_getphdr(elf, (int)i, &header) == NULL) {
            return false;
        }
        if (header.p_type == PT_LOAD && !biased) {
            modulePtr->bias = modulePtr->start - (header.p_vaddr - header.p_offset);
            biased = true;
        }
        if (header.p_type == PT_LOAD && !IsMappedAsLoaded(regionsPtr, modulePtr, &header)) {
            return false;
        }
        modulePtr->segments[i] = (MvSegment){header.p_type,  MvSegmentPermissions(&header),
                                             header.p_vaddr, header.p_filesz,
                                             header.p_memsz, header.p_align};
    }
    for (size_t i = 0; i < modulePtr->segmentCount; i++) {
        MvSegment *segmentPtr = &modulePtr->segments[i];

        segmentPtr->start += modulePtr->bias;
        if (segmentPtr->type == PT_LOAD && segmentPtr->start + segmentPtr->size > modulePtr->end) {
            modulePtr->end = segmentPtr->start + segmentPtr->size;
        }
    }
    return biased;
}

/* The section headers are not in memory, so libelf is told that there are none. */
static Elf *
OpenHeaders(unsigned char *bytes, size_t size)
{
    if (size < sizeof(Elf64_Ehdr) || memcmp(bytes, ELFMAG, SELFMAG) != 0) {
        return NULL;
    }
    if (bytes[EI_CLASS] == ELFCLASS64) {
        ((Elf64_Ehdr *)bytes)->e_shoff = ((Elf64_Ehdr *)bytes)->e_shnum = 0;
    } else {
        ((Elf32_Ehdr *)bytes)->e_shoff = ((Elf32_Ehdr *)bytes)->e_shnum = 0;
    }
    elf_version(EV_CURRENT);
    return elf_memory((char *)bytes, size);
}

static bool
ReadSegments(const MvRegions *regionsPtr, MvModule *modulePtr)
{
    _Alignas(Elf64_Ehdr) unsigned char page[MV_PAGE_SIZE];
    size_t size = MvSpaceRead(modulePtr->spacePtr, modulePtr->start, page, sizeof page);
    Elf *elf = OpenHeaders(page, size);
    bool ok = elf != NULL && elf_getphdrnum(elf, &modulePtr->segmentCount) == 0 &&
              modulePtr->segmentCount > 0 &&
              (modulePtr->segments = calloc(modulePtr->segmentCount, sizeof(MvSegment))) != NULL &&
              TakeSegments(regionsPtr, elf, modulePtr);

    elf_end(elf);
    return ok;
}

static MvModule *
FindKnown(const Registry *registryPtr, const MvRegion *regionPtr)
{
    for (size_t i = 0; i < registryPtr->all.count; i++) {
        const MvRegion *knownPtr = &registryPtr->all.items[i]->region;

        if (knownPtr->start == regionPtr->start && knownPtr->path == regionPtr->path &&
            knownPtr->inode == regionPtr->inode) {
            return registryPtr->all.items[i];
        }
    }
    return NULL;
}

/* The module that starts with a region, or NULL. */
static MvModule *
Discover(MvSpace *spacePtr, const MvRegions *regionsPtr, const MvRegion *regionPtr)
{
    const char *path = regionPtr->path;
    MvModule module = {
        .spacePtr = spacePtr, .path = path, .start = regionPtr->start, .region = *regionPtr};

    if (regionPtr->offset != 0 || !(regionPtr->permissions & MV_READ) ||
        (regionPtr->permissions & MV_SHARED) || path[0] == '\0' ||
        (path[0] == '[' && strcmp(path, "[vdso]") != 0) || strncmp(path, "/dev/", 5) == 0) {
        return NULL;
    }
    MvModule *modulePtr = FindKnown(RegistryOf(spacePtr), regionPtr);
    if (modulePtr != NULL) {
        return modulePtr;
    }
    if (ReadSegments(regionsPtr, &module)) {
        MvAddress entry = MvSpaceAuxv(spacePtr, AT_ENTRY);

        module.isProgram =
            entry == 0 ? path[0] != '[' : entry >= module.start && entry < module.end;
        modulePtr = Register(RegistryOf(spacePtr), &module);
    }
    if (modulePtr == NULL) {
        free(module.segments);
    }
    return modulePtr;
}

static bool
List(MvModules *loadedPtr, MvModule *modulePtr)
{
    if (!MvAppend(loadedPtr, modulePtr)) {
        return false;
    }
    if (modulePtr->isProgram) {
        for (size_t i = loadedPtr->count - 1; i > 0; i--) {
            loadedPtr->items[i] = loadedPtr->items[i - 1];
        }
        loadedPtr->items[0] = modulePtr;
    }
    return true;
}

static bool
ListModules(MvSpace *spacePtr, Registry *registryPtr, const MvRegions *regionsPtr)
{
    MvAddress covered = 0;
    bool ok = true;

    registryPtr->loaded.count = 0;
    for (size_t i = 0; ok && i < regionsPtr->count; i++) {
        const MvRegion *regionPtr = &regionsPtr->items[i];
        MvModule *modulePtr =
            regionPtr->start < covered ? NULL : Discover(spacePtr, regionsPtr, regionPtr);

        if (modulePtr != NULL) {
            covered = modulePtr->end;
            ok = List(&registryPtr->loaded, modulePtr);
        }
    }
    for (size_t i = 0; ok && i < registryPtr->all.count; i++) {
        MvModule *modulePtr = registryPtr->all.items[i];

        ok = !modulePtr->isAdded || modulePtr->start == modulePtr->end ||
             List(&registryPtr->loaded, modulePtr);
    }
    return ok;
}

const MvModules *
MvSpaceModules(MvSpace *spacePtr, MvError *errorPtr)
{
    Registry *registryPtr = RegistryOf(spacePtr);
    const MvRegions *regionsPtr = MvSpaceRegions(spacePtr, errorPtr);

    if (regionsPtr == NULL) {
        return NULL;
    }
    if (registryPtr != NULL &&
        (!registryPtr->listed || registryPtr->regionsSerial != spacePtr->regionsSerial)) {
        registryPtr->regionsSerial = spacePtr->regionsSerial;
        registryPtr->listed = ListModules(spacePtr, registryPtr, regionsPtr);
    }
    if (registryPtr == NULL || !registryPtr->listed) {
        (void)MvFailMemory(errorPtr);
        return NULL;
    }
    return &registryPtr->loaded;
}

/* From the end, since an added module may lie in a gap of another. */
MvModule *
MvModuleAt(const MvModules *modulesPtr, MvAddress address)
{
    for (size_t i = modulesPtr->count; i-- > 0;) {
        if (address >= modulesPtr->items[i]->start && address < modulesPtr->items[i]->end) {
            return modulesPtr->items[i];
        }
    }
    return NULL;
}

const MvSegment *
MvFindSegment(const MvModule *modulePtr, unsigned type)
{
    for (size_t i = 0; i < modulePtr->segmentCount; i++) {
        if (modulePtr->segments[i].type == type) {
            return &modulePtr->segments[i];
        }
    }
    return NULL;
}

/* The vdso has no file, and all of it is in memory. */
static MvImage *
CopyVdso(const MvModule *modulePtr, MvError *errorPtr)
{
    uint64_t size = modulePtr->region.end - modulePtr->start;
    unsigned char *bytes = size <= MAX_VDSO_SIZE ? MvScratchAlloc(size) : NULL;

    if (bytes == NULL) {
        (void)MvFailMemory(errorPtr);
        return NULL;
    }
    if (!MvSpaceReadAll(modulePtr->spacePtr, modulePtr->start, bytes, size, errorPtr)) {
        MvScratchFree(bytes, size);
        return NULL;
    }
    return MvImageOfScratch(modulePtr->path, bytes, size, errorPtr);
}

/* The file may not be where the target had it. Its debug file is looked for where it is. */
static MvImage *
OpenImage(const MvModule *modulePtr, MvError *errorPtr)
{
    char path[MV_PATH_SIZE];
    MvFile file;

    if (modulePtr->path[0] == '[') {
        return CopyVdso(modulePtr, errorPtr);
    }
    if (!MvSpaceOpenMapped(modulePtr->spacePtr, &modulePtr->region, &file, errorPtr)) {
        return NULL;
    }
    snprintf(path, sizeof path, "/proc/self/fd/%d", (int)file.handle);

    char *found = realpath(path, NULL);
    MvImage *imagePtr = MvImageOfFile(found != NULL ? found : modulePtr->path, &file, errorPtr);

    free(found);
    return imagePtr;
}

MvImage *
MvModuleImage(MvModule *modulePtr, MvError *errorPtr)
{
    if (modulePtr->imagePtr == NULL && modulePtr->failurePtr == NULL) {
        MvError error;

        modulePtr->imagePtr = OpenImage(modulePtr, &error);
        if (modulePtr->imagePtr == NULL && (modulePtr->failurePtr = malloc(sizeof error)) != NULL) {
            *modulePtr->failurePtr = error;
        }
    }
    if (modulePtr->imagePtr == NULL && modulePtr->failurePtr == NULL) {
        (void)MvFailMemory(errorPtr);
    } else if (modulePtr->imagePtr == NULL && errorPtr != NULL) {
        *errorPtr = *modulePtr->failurePtr;
    }
    return modulePtr->imagePtr;
}

MvImage *
MvModuleDebugImage(MvModule *modulePtr)
{
    MvImage *imagePtr = MvModuleImage(modulePtr, NULL);

    if (imagePtr == NULL || MvFindSection(imagePtr, ".debug_info") != NULL) {
        return imagePtr;
    }
    if (!modulePtr->soughtDebugImage) {
        modulePtr->soughtDebugImage = true;
        modulePtr->debugImagePtr = MvFindDebugImage(imagePtr, modulePtr->spacePtr->sysroot);
    }
    return modulePtr->debugImagePtr;
}

MvModule *
MvAddModule(MvSpace *spacePtr, const char *name, const unsigned char *bytes, size_t size,
            MvAddress start, MvAddress end, MvError *errorPtr)
{
    Registry *registryPtr = RegistryOf(spacePtr);
    unsigned char *copy = registryPtr == NULL ? NULL : MvScratchAlloc(size);
    MvModule module = {.spacePtr = spacePtr, .start = start, .end = end, .isAdded = true};

    if (copy == NULL) {
        (void)MvFailMemory(errorPtr);
        return NULL;
    }
    module.imagePtr = MvImageOfScratch(name, memcpy(copy, bytes, size), size, errorPtr);
    if (module.imagePtr == NULL) {
        return NULL;
    }
    module.path = module.imagePtr->path;
    registryPtr->listed = false;

    MvModule *modulePtr = Register(registryPtr, &module);
    if (modulePtr == NULL) {
        MvImageFree(module.imagePtr);
        (void)MvFailMemory(errorPtr);
    }
    return modulePtr;
}
