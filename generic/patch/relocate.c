/*
 * The relocations that gcc and clang put in position-independent x86-64 code, as the System V ABI
 * defines them. Nothing is relaxed.
 */
#include "patch/linker.h"

typedef enum {
    ITSELF,
    CALL, /* By way of a stub, if it is far. */
    TABLE_ENTRY,
    THREAD_OFFSET,
    THREAD_OFFSET_ENTRY,
    TLS_INDEX,
    TLS_BLOCK_INDEX
} Operand;

typedef struct {
    unsigned type;
    Operand operand;
    unsigned size;
    bool isRelative;
} Kind;

static const Kind kinds[] = {
    {R_X86_64_32, ITSELF, 4, false},
    {R_X86_64_64, ITSELF, 8, false},
    {R_X86_64_PC32, ITSELF, 4, true},
    {R_X86_64_PC64, ITSELF, 8, true},
    {R_X86_64_PLT32, CALL, 4, true},
    {R_X86_64_GOTPCREL, TABLE_ENTRY, 4, true},
    {R_X86_64_GOTPCRELX, TABLE_ENTRY, 4, true},
    {R_X86_64_REX_GOTPCRELX, TABLE_ENTRY, 4, true},
    {R_X86_64_DTPOFF32, ITSELF, 4, false},
    {R_X86_64_DTPOFF64, ITSELF, 8, false},
    {R_X86_64_TPOFF32, THREAD_OFFSET, 4, false},
    {R_X86_64_GOTTPOFF, THREAD_OFFSET_ENTRY, 4, true},
    {R_X86_64_TLSGD, TLS_INDEX, 4, true},
    {R_X86_64_TLSLD, TLS_BLOCK_INDEX, 4, true},
};

static const Kind *
KindOf(const Elf64_Rela *relocationPtr)
{
    for (size_t i = 0; i < MV_COUNT(kinds); i++) {
        if (kinds[i].type == ELF64_R_TYPE(relocationPtr->r_info)) {
            return &kinds[i];
        }
    }
    return NULL;
}

MvBinding
MvPlaceOfSymbol(const MvLinker *linkerPtr, size_t symbol)
{
    const Elf64_Sym *symbolPtr = &linkerPtr->objectPtr->symbols[symbol];

    if (symbolPtr->st_shndx == SHN_UNDEF) {
        return linkerPtr->planPtr->symbols[symbol];
    }
    if (symbolPtr->st_shndx == SHN_ABS) {
        return (MvBinding){.address = symbolPtr->st_value};
    }
    MvBinding place = linkerPtr->planPtr->sections[symbolPtr->st_shndx];

    if (!place.isBound) {
        place.address = linkerPtr->linkedPtr->sections[symbolPtr->st_shndx];
    }
    place.address += symbolPtr->st_value;
    return place;
}

/* What a relocation's symbol stands for, such that the addend still applies. */
static MvBinding
TargetOf(const MvLinker *linkerPtr, size_t section, const Elf64_Rela *relocationPtr)
{
    size_t symbol = ELF64_R_SYM(relocationPtr->r_info);
    size_t function = MvFunctionReferredTo(linkerPtr->objectPtr, section, relocationPtr);
    const MvBinding *bindings = linkerPtr->planPtr->symbols;
    MvBinding target = MvPlaceOfSymbol(linkerPtr, symbol);

    if (function != 0 && bindings[function].isBound) {
        target.address += bindings[function].address - MvPlaceOfSymbol(linkerPtr, function).address;
    }
    return target;
}

static bool
Fits(uint64_t value)
{
    return (int64_t)value == (int32_t)value;
}

/* Fills one word of a symbol's entry in the table, and returns the word's address. */
static MvAddress
Fill(const MvLinker *linkerPtr, size_t symbol, size_t offset, uint64_t value)
{
    MvAddress address = linkerPtr->table + symbol * sizeof(MvTableEntry) + offset;

    MvStore(MvImageBytesAt(linkerPtr, address), sizeof value, false, value);
    return address;
}

static MvAddress
FarCall(const MvLinker *linkerPtr, size_t symbol, MvAddress target)
{
    static const unsigned char jumpThrough[] = {0xff, 0x25};
    MvAddress entry = Fill(linkerPtr, symbol, offsetof(MvTableEntry, value), target);
    MvAddress stub = linkerPtr->linkedPtr->stubs + symbol * MV_STUB_SIZE;
    unsigned char *code = MvImageBytesAt(linkerPtr, stub);

    memcpy(code, jumpThrough, sizeof jumpThrough);
    MvStore(code + sizeof jumpThrough, 4, false, entry - (stub + sizeof jumpThrough + 4));
    return stub;
}

static MvAddress
TlsIndex(const MvLinker *linkerPtr, size_t symbol, uint64_t module, uint64_t offset)
{
    Fill(linkerPtr, symbol, offsetof(MvTableEntry, tlsOffset), offset);
    return Fill(linkerPtr, symbol, offsetof(MvTableEntry, tlsModule), module);
}

/* False if the running program has not shown how to reach a thread-local in this way. */
static bool
Evaluate(const MvLinker *linkerPtr, Operand operand, size_t symbol, MvBinding target,
         uint64_t *valuePtr)
{
    switch (operand) {
    case ITSELF:
        *valuePtr = target.address;
        return true;
    case CALL:
        *valuePtr = Fits(target.address - linkerPtr->linkedPtr->header) &&
                            Fits(target.address - linkerPtr->linkedPtr->stubs)
                        ? target.address
                        : FarCall(linkerPtr, symbol, target.address);
        return true;
    case TABLE_ENTRY:
        *valuePtr = Fill(linkerPtr, symbol, offsetof(MvTableEntry, value), target.address);
        return true;
    case THREAD_OFFSET:
        *valuePtr = target.tlsOffset + target.address;
        return target.tlsOffset != 0;
    case THREAD_OFFSET_ENTRY:
        *valuePtr = Fill(linkerPtr, symbol, offsetof(MvTableEntry, value),
                         target.tlsOffset + target.address);
        return target.tlsOffset != 0;
    case TLS_INDEX:
        *valuePtr = TlsIndex(linkerPtr, symbol, target.tlsModule, target.address);
        return target.tlsModule != 0;
    case TLS_BLOCK_INDEX:
        *valuePtr = TlsIndex(linkerPtr, STN_UNDEF, target.tlsModule, 0);
        return target.tlsModule != 0;
    }
    return false;
}

static bool
Apply(const MvLinker *linkerPtr, size_t section, const Elf64_Rela *relocationPtr, MvError *errorPtr)
{
    const MvObject *objectPtr = linkerPtr->objectPtr;
    const Kind *kindPtr = KindOf(relocationPtr);
    size_t symbol = ELF64_R_SYM(relocationPtr->r_info);
    uint64_t offset = relocationPtr->r_offset;
    uint64_t value;

    if (kindPtr == NULL || offset + kindPtr->size > objectPtr->sections[section].header.sh_size) {
        return MvFail(errorPtr, MV_UNSUPPORTED,
                      "\"%s\" is reached by relocation type %u: use the default code model and "
                      "TLS dialect",
                      MvObjectSymbolName(objectPtr, symbol),
                      (unsigned)ELF64_R_TYPE(relocationPtr->r_info));
    }
    if (!Evaluate(linkerPtr, kindPtr->operand, symbol, TargetOf(linkerPtr, section, relocationPtr),
                  &value)) {
        return MvFail(errorPtr, MV_REFUSED,
                      "the running code never reaches the thread-local \"%s\" by this TLS model: "
                      "give its -ftls-model in -flags",
                      MvObjectSymbolName(objectPtr, symbol));
    }
    value += (uint64_t)relocationPtr->r_addend;
    value -= kindPtr->isRelative ? linkerPtr->linkedPtr->sections[section] + offset : 0;
    if (kindPtr->size == 4 && !Fits(value)) {
        return MvFail(errorPtr, MV_REFUSED, "\"%s\" is more than 2 GiB from the new code",
                      MvObjectSymbolName(objectPtr, symbol));
    }
    MvStore(linkerPtr->linkedPtr->image + linkerPtr->offsets[section] + offset, kindPtr->size,
            false, value);
    return true;
}

/* A function that hands out its own address must hand out the one that everyone else has. */
static void
RebindSelfReferences(const MvLinker *linkerPtr, size_t symbol)
{
    const Elf64_Sym *symbolPtr = &linkerPtr->objectPtr->symbols[symbol];
    MvAddress section = linkerPtr->linkedPtr->sections[symbolPtr->st_shndx];
    uint64_t offset = symbolPtr->st_value;

    while ((offset = MvNextSelfReference(linkerPtr->objectPtr, symbol, offset)) != 0) {
        MvStore(MvImageBytesAt(linkerPtr, section + offset), 4, false,
                linkerPtr->planPtr->symbols[symbol].address - (section + offset + 4));
    }
}

bool
MvRelocate(const MvLinker *linkerPtr, MvError *errorPtr)
{
    const MvObject *objectPtr = linkerPtr->objectPtr;

    for (size_t i = 1; i < objectPtr->sectionCount; i++) {
        bool isLoaded = objectPtr->sections[i].header.sh_flags & SHF_ALLOC;

        if (linkerPtr->offsets[i] == 0 || (isLoaded && linkerPtr->planPtr->isDraft)) {
            continue;
        }
        for (size_t j = 0; j < objectPtr->relocations[i].count; j++) {
            if (!Apply(linkerPtr, i, &objectPtr->relocations[i].items[j], errorPtr)) {
                return false;
            }
        }
    }
    for (size_t i = 1; i < objectPtr->symbolCount; i++) {
        if (MvIsFunction(&objectPtr->symbols[i]) && linkerPtr->planPtr->symbols[i].isBound) {
            RebindSelfReferences(linkerPtr, i);
        }
    }
    return true;
}
