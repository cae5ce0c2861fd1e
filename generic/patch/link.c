/*
 * Laying out a fix. The image keeps the object's own section and symbol tables, with addresses
 * filled in. Code and constants lie in it at their addresses; it holds the data as it first was.
 */
#include "patch/linker.h"

#ifdef __x86_64__

#include "debug/fixed.h"

#include <stdlib.h>

#define MAX_FIX_SIZE (UINT64_C(1) << 30)

typedef enum {
    DROPPED,
    KEPT, /* The running program has it. */
    DATA,
    ZEROS,
    THREAD_LOCAL,
    CODE,
    CONSTANT,
    UNLOADED
} Class;

typedef struct {
    MvFixHeader fix;
    Elf64_Phdr segments[3];
} Headers;

static Class
ClassOf(const MvLinker *linkerPtr, size_t index)
{
    const MvSection *sectionPtr = &linkerPtr->objectPtr->sections[index];
    const Elf64_Shdr *headerPtr = &sectionPtr->header;

    if (!(headerPtr->sh_flags & SHF_ALLOC)) {
        bool wanted = headerPtr->sh_type == SHT_PROGBITS || headerPtr->sh_type == SHT_SYMTAB ||
                      headerPtr->sh_type == SHT_STRTAB;
        return wanted ? UNLOADED : DROPPED;
    }
    if (!MvIsWritable(sectionPtr)) {
        return headerPtr->sh_flags & SHF_EXECINSTR ? CODE : CONSTANT;
    }
    if (linkerPtr->planPtr->sections[index].isBound) {
        return KEPT;
    }
    if (headerPtr->sh_flags & SHF_TLS) {
        return THREAD_LOCAL;
    }
    return headerPtr->sh_type == SHT_NOBITS ? ZEROS : DATA;
}

static uint64_t
Take(uint64_t *nextPtr, uint64_t size, uint64_t align)
{
    uint64_t start = MvRoundUp(*nextPtr, align == 0 ? 1 : align);

    *nextPtr = start + size;
    return start;
}

/* Gives each section of a class its address, from `next` on, and returns the end. */
static MvAddress
Place(const MvLinker *linkerPtr, Class class, MvAddress next)
{
    for (size_t i = 1; i < linkerPtr->objectPtr->sectionCount; i++) {
        const MvSection *sectionPtr = &linkerPtr->objectPtr->sections[i];

        if (ClassOf(linkerPtr, i) == class) {
            /* Unwind tables end with a record of length zero. */
            size_t extra = strcmp(sectionPtr->name, ".eh_frame") == 0 ? sizeof(uint32_t) : 0;

            linkerPtr->linkedPtr->sections[i] =
                Take(&next, sectionPtr->header.sh_size + extra, sectionPtr->header.sh_addralign);
        }
    }
    return next;
}

static void
AssignOffsets(const MvLinker *linkerPtr)
{
    MvLinked *linkedPtr = linkerPtr->linkedPtr;

    for (size_t i = 1; i < linkerPtr->objectPtr->sectionCount; i++) {
        Class class = ClassOf(linkerPtr, i);

        if (class == DATA) {
            linkerPtr->offsets[i] =
                linkedPtr->dataOffset + (linkedPtr->sections[i] - linkedPtr->start);
        } else if (class == CODE || class == CONSTANT || class == UNLOADED) {
            linkerPtr->offsets[i] = linkedPtr->sections[i] - linkedPtr->header;
        }
        if (class == UNLOADED) {
            linkedPtr->sections[i] = 0;
        }
    }
}

static Elf64_Phdr
Segment(unsigned flags, MvAddress start, MvAddress end, uint64_t offset, uint64_t fileSize)
{
    return (Elf64_Phdr){PT_LOAD, flags, offset, start, start, fileSize, end - start, 1};
}

static void
LayOut(MvLinker *linkerPtr, Headers *headersPtr)
{
    const MvObject *objectPtr = linkerPtr->objectPtr;
    MvLinked *linkedPtr = linkerPtr->linkedPtr;
    MvAddress start = linkedPtr->start = linkerPtr->planPtr->start;
    MvAddress next = Place(linkerPtr, DATA, start + sizeof(MvGateState));

    Place(linkerPtr, THREAD_LOCAL, 0);
    linkedPtr->dataSize = next - start;

    MvAddress header = linkedPtr->header = MvRoundUp(Place(linkerPtr, ZEROS, next), MV_PAGE_SIZE);

    next = Place(linkerPtr, CODE, header + sizeof *headersPtr);
    linkerPtr->opener = Take(&next, MvGateOpenerSize(), MV_STUB_SIZE);
    linkedPtr->stubs = Take(&next, objectPtr->symbolCount * MV_STUB_SIZE, MV_STUB_SIZE);

    MvAddress constants = linkedPtr->constants = MvRoundUp(next, MV_PAGE_SIZE);

    next = Place(linkerPtr, CONSTANT, constants);
    linkerPtr->table = Take(&next, objectPtr->symbolCount * sizeof(MvTableEntry), 8);
    headersPtr->segments[1] = Segment(PF_R | PF_X, header, constants, 0, constants - header);
    headersPtr->segments[2] = Segment(PF_R, constants, next, constants - header, next - constants);

    next = Place(linkerPtr, UNLOADED, next);
    linkedPtr->dataOffset = Take(&next, linkedPtr->dataSize, 8) - header;
    headersPtr->segments[0] =
        Segment(PF_R | PF_W, start, header, linkedPtr->dataOffset, linkedPtr->dataSize);
    headersPtr->fix.elf.e_shoff =
        Take(&next, objectPtr->sectionCount * sizeof(Elf64_Shdr), 8) - header;
    linkedPtr->imageSize = next - header;
    AssignOffsets(linkerPtr);
}

static void
WriteHeaders(const MvLinker *linkerPtr, Headers *headersPtr)
{
    MvFixHeader *fixPtr = &headersPtr->fix;

    fixPtr->elf.e_type = ET_EXEC;
    fixPtr->elf.e_phoff = offsetof(Headers, segments);
    fixPtr->elf.e_phentsize = sizeof(Elf64_Phdr);
    fixPtr->elf.e_phnum = MV_COUNT(headersPtr->segments);
    memcpy(fixPtr->magic, MV_FIX_MAGIC, sizeof fixPtr->magic);
    fixPtr->imageSize = linkerPtr->linkedPtr->imageSize;
    fixPtr->serial = linkerPtr->planPtr->serial;
    fixPtr->inEffect = 1;
    fixPtr->owner = linkerPtr->planPtr->owner;
    memcpy(linkerPtr->linkedPtr->image, headersPtr, sizeof *headersPtr);
}

static void
WriteSections(const MvLinker *linkerPtr, uint64_t tableOffset)
{
    unsigned char *image = linkerPtr->linkedPtr->image;

    for (size_t i = 1; i < linkerPtr->objectPtr->sectionCount; i++) {
        const MvSection *sectionPtr = &linkerPtr->objectPtr->sections[i];
        Elf64_Shdr header = sectionPtr->header;
        Class class = ClassOf(linkerPtr, i);

        header.sh_addr = linkerPtr->linkedPtr->sections[i];
        header.sh_offset = linkerPtr->offsets[i];
        header.sh_flags &= ~(uint64_t)SHF_GROUP;
        if (header.sh_offset == 0) {
            header.sh_type = SHT_NOBITS;
        } else if (sectionPtr->bytes != NULL) {
            memcpy(image + header.sh_offset, sectionPtr->bytes, header.sh_size);
        }
        if (class != DROPPED && class != KEPT) {
            memcpy(image + tableOffset + i * sizeof header, &header, sizeof header);
        }
    }
}

/* What the running program already has is left to its own symbols. */
static void
WriteSymbols(const MvLinker *linkerPtr)
{
    const MvObject *objectPtr = linkerPtr->objectPtr;
    unsigned char *table = linkerPtr->linkedPtr->image + linkerPtr->offsets[objectPtr->symbolTable];

    for (size_t i = 1; i < objectPtr->symbolCount; i++) {
        Elf64_Sym symbol = objectPtr->symbols[i];

        if (symbol.st_shndx != SHN_ABS && linkerPtr->planPtr->sections[symbol.st_shndx].isBound) {
            symbol.st_shndx = SHN_UNDEF;
        }
        symbol.st_value = symbol.st_shndx == SHN_UNDEF ? 0 : MvPlaceOfSymbol(linkerPtr, i).address;
        memcpy(table + i * sizeof symbol, &symbol, sizeof symbol);
    }
}

static bool
Build(MvLinker *linkerPtr, MvError *errorPtr)
{
    MvLinked *linkedPtr = linkerPtr->linkedPtr;
    Headers headers = {.fix.elf = linkerPtr->objectPtr->imagePtr->header};

    LayOut(linkerPtr, &headers);
    if (linkedPtr->imageSize > MAX_FIX_SIZE) {
        return MvFail(errorPtr, MV_LIMIT, "the file compiles to more than 1 GiB: split it");
    }
    if ((linkedPtr->image = calloc(1, linkedPtr->imageSize)) == NULL) {
        return MvFailMemory(errorPtr);
    }
    WriteHeaders(linkerPtr, &headers);
    WriteSections(linkerPtr, headers.fix.elf.e_shoff);
    WriteSymbols(linkerPtr);
    MvWriteGates(linkerPtr);
    return MvRelocate(linkerPtr, errorPtr);
}

bool
MvLink(const MvObject *objectPtr, const MvLinkPlan *planPtr, MvLinked *linkedPtr, MvError *errorPtr)
{
    MvLinker linker = {.objectPtr = objectPtr,
                       .planPtr = planPtr,
                       .linkedPtr = linkedPtr,
                       .offsets = calloc(objectPtr->sectionCount, sizeof(uint64_t))};

    *linkedPtr = (MvLinked){.sections = calloc(objectPtr->sectionCount, sizeof(MvAddress))};

    bool ok = linker.offsets != NULL && linkedPtr->sections != NULL ? Build(&linker, errorPtr)
                                                                    : MvFailMemory(errorPtr);
    free(linker.offsets);
    return ok;
}

void
MvLinkedFree(MvLinked *linkedPtr)
{
    free(linkedPtr->image);
    free(linkedPtr->sections);
}

#endif
