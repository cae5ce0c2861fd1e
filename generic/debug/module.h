/*
 * The programs and libraries that are loaded in a space, and their ELF symbols. Modules are found
 * from the headers in memory; their files are opened on first use. Every address given or returned
 * is the target's, and every pointer lasts as long as the space, even if a library is unloaded.
 */
#ifndef MV_DEBUG_MODULE_H
#define MV_DEBUG_MODULE_H

#include "debug/image.h"

typedef struct {
    unsigned type;        /* PT_LOAD, PT_TLS, PT_DYNAMIC, ... */
    unsigned permissions; /* MV_READ, ... */
    MvAddress start;
    uint64_t fileSize, size, align; /* What follows fileSize is bss. */
} MvSegment;

typedef struct MvModule {
    MvSpace *spacePtr;
    const char *path;
    MvAddress start, end;
    MvAddress bias; /* Added to a link-time address. */
    MvSegment *segments;
    size_t segmentCount;
    bool isProgram;
    bool isAdded; /* By MvAddModule. */

    /* The rest is for this folder. */
    MvRegion region; /* The first. */
    MvImage *imagePtr, *debugImagePtr;
    bool soughtDebugImage;
    MvError *failurePtr; /* Why there is no image. */
    struct MvSymbols *symbolsPtr;
    struct MvDwarf *dwarfPtr;
} MvModule;

/* The program first, then the libraries by address, then what was added. */
typedef MV_ARRAY(MvModule *) MvModules;

/* NULL on failure. The list is made again, in place, whenever the regions have changed. */
const MvModules *MvSpaceModules(MvSpace *spacePtr, MvError *errorPtr);

/* The module that holds an address, or NULL. */
MvModule *MvModuleAt(const MvModules *modulesPtr, MvAddress address);

/* The first segment of a type, or NULL. */
const MvSegment *MvFindSegment(const MvModule *modulePtr, unsigned type);

/* The module's own file; NULL if it is missing or is not the one that was loaded. */
MvImage *MvModuleImage(MvModule *modulePtr, MvError *errorPtr);

/* The file that holds its DWARF, which may be its own; or NULL. Nothing is inflated yet. */
MvImage *MvModuleDebugImage(MvModule *modulePtr);

/*
 * Makes a module of an object file whose section headers give each section's address in the target,
 * and whose .eh_frame and debug sections have been relocated. The bytes are copied. Its code lies
 * from `start` to `end`; with an empty range it is private to the caller, and in no list.
 */
MvModule *MvAddModule(MvSpace *spacePtr, const char *name, const unsigned char *bytes, size_t size,
                      MvAddress start, MvAddress end, MvError *errorPtr);

typedef struct {
    const char *name;  /* Without any @VERSION. */
    MvAddress address; /* For STT_TLS, the offset in the module's block. */
    uint64_t size;
    unsigned char type, binding; /* STT_FUNC, ...; STB_GLOBAL, ... */
    bool isExported;             /* It is in .dynsym, with the default version. */
    const char *file;            /* The source file of a local symbol, or NULL. */
    MvModule *modulePtr;
} MvSymbol;

/* All that a module defines, from .dynsym and from its own or its debug file's .symtab. */
const MvSymbol *MvModuleSymbols(MvModule *modulePtr, size_t *countPtr);

/* Each gives NULL if there is none. A global symbol is preferred to a local one. */
const MvSymbol *MvModuleSymbol(MvModule *modulePtr, const char *name);
const MvSymbol *MvFindSymbol(const MvModules *modulesPtr, const char *name);

/* The symbol whose extent holds an address. The module may be NULL. */
const MvSymbol *MvSymbolAt(MvModule *modulePtr, MvAddress address);

/* A C++ name as its source spells it, without parameters; any other as it is. */
const char *MvDemangle(MvSpace *spacePtr, const char *name);

/* For this folder. */
void MvFreeSymbols(struct MvSymbols *symbolsPtr);

#endif
