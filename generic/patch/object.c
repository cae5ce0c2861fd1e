#include "patch/object.h"

#include <stdlib.h>

enum {
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    OPCODE_BRANCH = 0x80, /* Its low four bits are the condition. */
    OPCODE_ESCAPE = 0x0f,
    OPCODE_LEA = 0x8d,
    MODRM_NOT_REGISTER = 0xc7,
    MODRM_RIP = 0x05
};

typedef struct {
    uint64_t section, offset;
} Position;

static bool
Damaged(const MvObject *objectPtr, MvError *errorPtr)
{
    return MvFail(errorPtr, MV_FORMAT, "the compiler's output \"%s\" is damaged",
                  objectPtr->imagePtr->path);
}

static bool
IsTable(const MvSection *sectionPtr, unsigned type)
{
    return sectionPtr->header.sh_type == type && sectionPtr->header.sh_offset % 8 == 0;
}

static bool
FindTables(MvObject *objectPtr)
{
    for (size_t i = 1; i < objectPtr->sectionCount; i++) {
        const MvSection *sectionPtr = &objectPtr->sections[i];
        const Elf64_Shdr *headerPtr = &sectionPtr->header;

        if (headerPtr->sh_link >= objectPtr->sectionCount || headerPtr->sh_size > INT32_MAX ||
            (sectionPtr->bytes == NULL && headerPtr->sh_type != SHT_NOBITS &&
             headerPtr->sh_size > 0)) {
            return false;
        }
        if (IsTable(sectionPtr, SHT_SYMTAB)) {
            objectPtr->symbolTable = i;
            objectPtr->symbols = (const Elf64_Sym *)sectionPtr->bytes;
            objectPtr->symbolCount = headerPtr->sh_size / sizeof(Elf64_Sym);
        } else if (IsTable(sectionPtr, SHT_RELA) && headerPtr->sh_info < objectPtr->sectionCount) {
            objectPtr->relocations[headerPtr->sh_info] = (MvRelocations){
                (const Elf64_Rela *)sectionPtr->bytes, headerPtr->sh_size / sizeof(Elf64_Rela)};
        }
    }
    return objectPtr->symbolCount > 0;
}

static bool
CheckRelocations(const MvObject *objectPtr)
{
    for (size_t i = 0; i < objectPtr->sectionCount; i++) {
        const MvSection *sectionPtr = &objectPtr->sections[i];

        for (size_t j = 0; j < objectPtr->relocations[i].count; j++) {
            const Elf64_Rela *relocationPtr = &objectPtr->relocations[i].items[j];

            if (sectionPtr->bytes == NULL || relocationPtr->r_offset > sectionPtr->header.sh_size ||
                ELF64_R_SYM(relocationPtr->r_info) >= objectPtr->symbolCount) {
                return false;
            }
        }
    }
    return true;
}

static bool
IndexFunctions(MvObject *objectPtr, MvError *errorPtr)
{
    for (size_t i = 1; i < objectPtr->symbolCount; i++) {
        const Elf64_Sym *symbolPtr = &objectPtr->symbols[i];
        Position position = {symbolPtr->st_shndx, symbolPtr->st_value};

        if (position.section >= objectPtr->sectionCount && position.section != SHN_ABS) {
            return Damaged(objectPtr, errorPtr);
        }
        if (!MvIsFunction(symbolPtr)) {
            continue;
        }
        if (position.section == SHN_ABS || objectPtr->sections[position.section].bytes == NULL ||
            position.offset > INT32_MAX || symbolPtr->st_size > INT32_MAX ||
            position.offset + symbolPtr->st_size > objectPtr->sections[position.section].size) {
            return Damaged(objectPtr, errorPtr);
        }
        if (!MvMapPut(&objectPtr->functions, &position, sizeof position, (void *)symbolPtr)) {
            return MvFailMemory(errorPtr);
        }
    }
    return true;
}

bool
MvObjectOpen(MvObject *objectPtr, const char *path, MvError *errorPtr)
{
    MvImage *imagePtr = MvImageAtPath(path, errorPtr);

    *objectPtr = (MvObject){.imagePtr = imagePtr};
    if (imagePtr == NULL) {
        return false;
    }
    if (imagePtr->header.e_type != ET_REL || imagePtr->header.e_machine != EM_X86_64 ||
        imagePtr->wordSize != 8 || imagePtr->sectionCount == 0) {
        return MvFail(errorPtr, MV_UNSUPPORTED, "the compiler made no x86-64 object file");
    }
    if (imagePtr->sectionCount >= SHN_LORESERVE) {
        return MvFail(errorPtr, MV_LIMIT, "the file compiles to more than %d sections: split it",
                      SHN_LORESERVE - 1);
    }
    objectPtr->sections = imagePtr->sections;
    objectPtr->sectionCount = imagePtr->sectionCount;
    objectPtr->relocations = calloc(imagePtr->sectionCount, sizeof(MvRelocations));
    if (objectPtr->relocations == NULL) {
        return MvFailMemory(errorPtr);
    }
    if (!FindTables(objectPtr) || !CheckRelocations(objectPtr)) {
        return Damaged(objectPtr, errorPtr);
    }
    return IndexFunctions(objectPtr, errorPtr);
}

void
MvObjectClose(MvObject *objectPtr)
{
    MvMapClear(&objectPtr->functions, NULL);
    free(objectPtr->relocations);
    MvImageFree(objectPtr->imagePtr);
}

const char *
MvObjectSymbolName(const MvObject *objectPtr, size_t symbol)
{
    const Elf64_Sym *symbolPtr = &objectPtr->symbols[symbol];

    if (ELF64_ST_TYPE(symbolPtr->st_info) == STT_SECTION && symbolPtr->st_shndx != SHN_ABS) {
        return objectPtr->sections[symbolPtr->st_shndx].name;
    }
    size_t names = objectPtr->sections[objectPtr->symbolTable].header.sh_link;
    const char *name = elf_strptr(objectPtr->imagePtr->elf, names, symbolPtr->st_name);

    return name == NULL ? "" : name;
}

static bool
HasPrefix(const MvSection *sectionPtr, const char *prefix)
{
    return strncmp(sectionPtr->name, prefix, strlen(prefix)) == 0;
}

bool
MvIsWritable(const MvSection *sectionPtr)
{
    unsigned type = sectionPtr->header.sh_type;

    return (sectionPtr->header.sh_flags & SHF_WRITE) &&
           (type == SHT_PROGBITS || type == SHT_NOBITS) && !MvDescribesCode(sectionPtr) &&
           strcmp(sectionPtr->name, ".data.rel.ro") != 0 && !HasPrefix(sectionPtr, ".data.rel.ro.");
}

bool
MvDescribesCode(const MvSection *sectionPtr)
{
    return !(sectionPtr->header.sh_flags & SHF_ALLOC) || HasPrefix(sectionPtr, ".eh_frame") ||
           HasPrefix(sectionPtr, ".gcc_except_table") ||
           HasPrefix(sectionPtr, "__patchable_function_entries");
}

size_t
MvFunctionReferredTo(const MvObject *objectPtr, size_t section, const Elf64_Rela *relocationPtr)
{
    const MvSection *sectionPtr = &objectPtr->sections[section];
    const Elf64_Sym *symbolPtr = &objectPtr->symbols[ELF64_R_SYM(relocationPtr->r_info)];
    bool isAbsolute = ELF64_R_TYPE(relocationPtr->r_info) == R_X86_64_64;

    /* In data, what is relative is a switch's table. In code, it is from the operand's end. */
    if (MvDescribesCode(sectionPtr) ||
        (!isAbsolute && !(sectionPtr->header.sh_flags & SHF_EXECINSTR))) {
        return 0;
    }
    Position position = {symbolPtr->st_shndx, symbolPtr->st_value};

    if (MvIsFunction(symbolPtr)) {
        return ELF64_R_SYM(relocationPtr->r_info);
    }
    position.offset += (uint64_t)relocationPtr->r_addend + (isAbsolute ? 0 : sizeof(int32_t));
    symbolPtr = MvMapGet(&objectPtr->functions, &position, sizeof position);
    return symbolPtr == NULL ? 0 : (size_t)(symbolPtr - objectPtr->symbols);
}

bool
MvIsBranch(const MvSection *sectionPtr, const Elf64_Rela *relocationPtr)
{
    const unsigned char *operand = sectionPtr->bytes + relocationPtr->r_offset;

    return (sectionPtr->header.sh_flags & SHF_EXECINSTR) && relocationPtr->r_offset >= 2 &&
           (operand[-1] == OPCODE_CALL || operand[-1] == OPCODE_JUMP ||
            (operand[-2] == OPCODE_ESCAPE && (operand[-1] & 0xf0) == OPCODE_BRANCH));
}

uint64_t
MvNextLea(const unsigned char *code, uint64_t end, uint64_t offset, uint64_t target)
{
    for (offset += 2; offset + sizeof(int32_t) <= end; offset++) {
        if (code[offset - 2] == OPCODE_LEA &&
            (code[offset - 1] & MODRM_NOT_REGISTER) == MODRM_RIP &&
            MvLoad(code + offset, sizeof(int32_t), false) ==
                (uint32_t)(target - offset - sizeof(int32_t))) {
            return offset;
        }
    }
    return 0;
}

uint64_t
MvNextSelfReference(const MvObject *objectPtr, size_t symbol, uint64_t offset)
{
    const Elf64_Sym *symbolPtr = &objectPtr->symbols[symbol];

    return MvNextLea(objectPtr->sections[symbolPtr->st_shndx].bytes,
                     symbolPtr->st_value + symbolPtr->st_size, offset, symbolPtr->st_value);
}
