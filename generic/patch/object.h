/*
 * An x86-64 object file that has been checked: every index in its symbols and relocations is in
 * range, and every section has its bytes.
 */
#ifndef MV_PATCH_OBJECT_H
#define MV_PATCH_OBJECT_H

#include "debug/image.h"

typedef struct {
    const Elf64_Rela *items;
    size_t count;
} MvRelocations;

typedef struct {
    MvImage *imagePtr;
    const MvSection *sections;
    size_t sectionCount;
    const Elf64_Sym *symbols;
    size_t symbolCount;
    size_t symbolTable;         /* Its section. */
    MvRelocations *relocations; /* By the section that they apply to. */
    MvMap functions;            /* From a section and an offset to a symbol. */
} MvObject;

/* Call MvObjectClose even if it fails. */
bool MvObjectOpen(MvObject *objectPtr, const char *path, MvError *errorPtr);
void MvObjectClose(MvObject *objectPtr);

/* A section's symbol is named for its section. */
const char *MvObjectSymbolName(const MvObject *objectPtr, size_t symbol);

static inline bool
MvIsFunction(const Elf64_Sym *symbolPtr)
{
    return ELF64_ST_TYPE(symbolPtr->st_info) == STT_FUNC && symbolPtr->st_shndx != SHN_UNDEF;
}

/* Whether the program itself may write to a section. */
bool MvIsWritable(const MvSection *sectionPtr);

/* Whether a section is about the code where it lies, as unwind tables and debug sections are. */
bool MvDescribesCode(const MvSection *sectionPtr);

/* The symbol of the function that a relocation in a section calls or points to; or 0. */
size_t MvFunctionReferredTo(const MvObject *objectPtr, size_t section,
                            const Elf64_Rela *relocationPtr);

/* Whether such a relocation is the operand of a call or a jump. */
bool MvIsBranch(const MvSection *sectionPtr, const Elf64_Rela *relocationPtr);

/*
 * Finds the next `lea` after `offset` that yields the address of `target`, and returns where its
 * displacement is; or 0. All are offsets in the code.
 */
uint64_t MvNextLea(const unsigned char *code, uint64_t end, uint64_t offset, uint64_t target);

/*
 * A function's use of its own address has no relocation, since the assembler knows the distance.
 * Returns the offset in the section of the next such displacement after `offset`; or 0.
 */
uint64_t MvNextSelfReference(const MvObject *objectPtr, size_t symbol, uint64_t offset);

#endif
