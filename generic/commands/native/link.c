/*
 * The compiler's output for a fix: describing it, and linking it as library/fix has decided.
 */
#include "commands/native/fix.h"

#ifdef __x86_64__

#include "patch/link.h"

#include <stdlib.h>

/* Any address will do that leaves none of a draft's at zero. */
#define DRAFT_START 0x10000

static const char *
SectionKind(const MvSection *sectionPtr)
{
    unsigned type = sectionPtr->header.sh_type;

    if (MvDescribesCode(sectionPtr)) {
        return "other";
    }
    if (type == SHT_INIT_ARRAY || type == SHT_FINI_ARRAY || type == SHT_PREINIT_ARRAY) {
        return "startup";
    }
    if (MvIsWritable(sectionPtr)) {
        return sectionPtr->header.sh_flags & SHF_TLS ? "threadlocal" : "data";
    }
    return sectionPtr->header.sh_flags & SHF_EXECINSTR ? "code" : "constant";
}

static const char *
SymbolKind(const Elf64_Sym *symbolPtr)
{
    if (symbolPtr->st_shndx == SHN_UNDEF) {
        return ELF64_ST_BIND(symbolPtr->st_info) == STB_LOCAL ? "other" : "undefined";
    }
    switch (symbolPtr->st_shndx == SHN_ABS ? STT_NOTYPE : ELF64_ST_TYPE(symbolPtr->st_info)) {
    case STT_FUNC:
        return "function";
    case STT_GNU_IFUNC:
        return "indirect";
    case STT_OBJECT:
        return "data";
    case STT_TLS:
        return "threadlocal";
    default:
        return "other";
    }
}

static size_t
SectionOf(const Elf64_Sym *symbolPtr)
{
    return symbolPtr->st_shndx == SHN_ABS ? SHN_UNDEF : symbolPtr->st_shndx;
}

static void
AppendUnsigned(Tcl_Obj *listObj, uint64_t value)
{
    Tcl_ListObjAppendElement(NULL, listObj, MvNewUnsignedObj(value));
}

static void
AppendString(Tcl_Obj *listObj, const char *text)
{
    Tcl_ListObjAppendElement(NULL, listObj, Tcl_NewStringObj(text, -1));
}

/* What is learnt of a symbol or a section from the others. */
typedef struct {
    bool isTaken;        /* The function's address is used, other than to call it. */
    size_t lastUser;     /* The latest section seen to refer to this one. */
    Tcl_Obj *symbolsObj; /* The data symbols in the section. Its row owns the list. */
} Facts;

/* Puts `uses`, the sections that this one refers to, and `slots`, the pointers in its data. */
static void
PutReferences(Tcl_Obj *sectionObj, const MvObject *objectPtr, size_t section, Facts *facts)
{
    const MvSection *sectionPtr = &objectPtr->sections[section];
    const MvRelocations *relocationsPtr = &objectPtr->relocations[section];
    Tcl_Obj *usesObj = Tcl_NewObj();
    Tcl_Obj *slotsObj = Tcl_NewObj();

    for (size_t i = 0; i < relocationsPtr->count; i++) {
        const Elf64_Rela *relocationPtr = &relocationsPtr->items[i];
        size_t symbol = ELF64_R_SYM(relocationPtr->r_info);
        size_t used = SectionOf(&objectPtr->symbols[symbol]);
        size_t function = MvFunctionReferredTo(objectPtr, section, relocationPtr);

        facts[function].isTaken |= !MvIsBranch(sectionPtr, relocationPtr);
        if (facts[used].lastUser != section) {
            facts[used].lastUser = section;
            AppendUnsigned(usesObj, used);
        }
        if (ELF64_R_TYPE(relocationPtr->r_info) == R_X86_64_64) {
            AppendUnsigned(slotsObj, relocationPtr->r_offset);
            AppendUnsigned(slotsObj, symbol);
            Tcl_ListObjAppendElement(NULL, slotsObj, Tcl_NewWideIntObj(relocationPtr->r_addend));
            AppendUnsigned(slotsObj, function);
        }
    }
    MvPut(sectionObj, "uses", usesObj);
    MvPut(sectionObj, "slots", slotsObj);
}

static Tcl_Obj *
NewSectionObj(const MvObject *objectPtr, size_t section, Facts *facts)
{
    const MvSection *sectionPtr = &objectPtr->sections[section];
    bool isData = !(sectionPtr->header.sh_flags & SHF_EXECINSTR);

    if (MvDescribesCode(sectionPtr)) {
        MvDiscard(facts[section].symbolsObj);
        return Tcl_NewStringObj("kind other uses {}", -1);
    }
    Tcl_Obj *sectionObj = Tcl_NewDictObj();

    MvPut(sectionObj, "kind", Tcl_NewStringObj(SectionKind(sectionPtr), -1));
    MvPut(sectionObj, "name", MvNewTextObj(sectionPtr->name, -1));
    MvPut(sectionObj, "size", MvNewUnsignedObj(sectionPtr->header.sh_size));
    MvPut(sectionObj, "bytes",
          Tcl_NewByteArrayObj(sectionPtr->bytes, isData && sectionPtr->bytes != NULL
                                                     ? (Tcl_Size)sectionPtr->header.sh_size
                                                     : 0));
    MvPut(sectionObj, "symbols", facts[section].symbolsObj);
    PutReferences(sectionObj, objectPtr, section, facts);
    return sectionObj;
}

static Tcl_Obj *
NewSymbolObj(const MvObject *objectPtr, size_t symbol, const Facts *facts)
{
    const Elf64_Sym *symbolPtr = &objectPtr->symbols[symbol];
    unsigned binding = ELF64_ST_BIND(symbolPtr->st_info);

    /* Half of the symbols are of sections, and few of those are ever looked at. */
    if (ELF64_ST_TYPE(symbolPtr->st_info) == STT_SECTION) {
        return Tcl_ObjPrintf("section %d offset 0", (int)SectionOf(symbolPtr));
    }
    bool isTaken =
        MvIsFunction(symbolPtr) &&
        (facts[symbol].isTaken || MvNextSelfReference(objectPtr, symbol, symbolPtr->st_value) != 0);
    Tcl_Obj *symbolObj = Tcl_NewDictObj();

    MvPut(symbolObj, "name", MvNewTextObj(MvObjectSymbolName(objectPtr, symbol), -1));
    MvPut(symbolObj, "kind", Tcl_NewStringObj(SymbolKind(symbolPtr), -1));
    MvPut(symbolObj, "binding",
          Tcl_NewStringObj(binding == STB_LOCAL  ? "local"
                           : binding == STB_WEAK ? "weak"
                                                 : "global",
                           -1));
    MvPut(symbolObj, "section", MvNewUnsignedObj(SectionOf(symbolPtr)));
    MvPut(symbolObj, "offset", MvNewUnsignedObj(symbolPtr->st_value));
    MvPut(symbolObj, "size", MvNewUnsignedObj(symbolPtr->st_size));
    MvPut(symbolObj, "taken", Tcl_NewBooleanObj(isTaken));
    return symbolObj;
}

static Tcl_Obj *
Describe(MvCall *callPtr, const MvObject *objectPtr)
{
    Facts *facts = calloc(objectPtr->sectionCount + objectPtr->symbolCount, sizeof *facts);

    if (facts == NULL) {
        (void)MvFailMemory(&callPtr->error);
        return NULL;
    }
    Tcl_Obj *sectionsObj = Tcl_NewObj();
    Tcl_Obj *symbolsObj = Tcl_NewObj();
    Tcl_Obj *symbolKindsObj = Tcl_NewObj();
    Tcl_Obj *sectionKindsObj = Tcl_NewObj();
    Tcl_Obj *objectObj = Tcl_NewDictObj();

    for (size_t i = 0; i < objectPtr->sectionCount; i++) {
        facts[i].symbolsObj = Tcl_NewObj();
    }
    for (size_t i = 0; i < objectPtr->symbolCount; i++) {
        if (ELF64_ST_TYPE(objectPtr->symbols[i].st_info) == STT_OBJECT) {
            AppendUnsigned(facts[SectionOf(&objectPtr->symbols[i])].symbolsObj, i);
        }
    }
    for (size_t i = 0; i < objectPtr->sectionCount; i++) {
        Tcl_ListObjAppendElement(NULL, sectionsObj, NewSectionObj(objectPtr, i, facts));
        AppendString(sectionKindsObj, SectionKind(&objectPtr->sections[i]));
    }
    for (size_t i = 0; i < objectPtr->symbolCount; i++) {
        Tcl_ListObjAppendElement(NULL, symbolsObj, NewSymbolObj(objectPtr, i, facts));
        AppendString(symbolKindsObj, SymbolKind(&objectPtr->symbols[i]));
    }
    free(facts);
    MvPut(objectObj, "sections", sectionsObj);
    MvPut(objectObj, "symbols", symbolsObj);
    MvPut(objectObj, "sectionKinds", sectionKindsObj);
    MvPut(objectObj, "symbolKinds", symbolKindsObj);
    return objectObj;
}

/* Runs a command whose first word is the path of an object file. */
static int
WithObject(MvCall *callPtr, Tcl_Obj *(*proc)(MvCall *callPtr, const MvObject *objectPtr))
{
    Tcl_DString buffer;
    MvObject object;
    bool ok = MvObjectOpen(&object, MvGetPath(callPtr->objv[0], &buffer), &callPtr->error);
    Tcl_Obj *resultObj = ok ? proc(callPtr, &object) : NULL;

    MvObjectClose(&object);
    Tcl_DStringFree(&buffer);
    return MvReturn(callPtr, resultObj);
}

static bool
AllocateBindings(MvCall *callPtr, const MvObject *objectPtr, MvLinkPlan *planPtr)
{
    planPtr->sections = calloc(objectPtr->sectionCount + objectPtr->symbolCount, sizeof(MvBinding));
    if (planPtr->sections == NULL) {
        return MvFailMemory(&callPtr->error);
    }
    planPtr->symbols = planPtr->sections + objectPtr->sectionCount;
    return true;
}

static Tcl_Obj *
NewAddressesObj(const MvObject *objectPtr, const MvLinked *linkedPtr)
{
    Tcl_Obj *listObj = Tcl_NewObj();

    for (size_t i = 0; i < objectPtr->sectionCount; i++) {
        AppendUnsigned(listObj, linkedPtr->sections[i]);
    }
    return listObj;
}

/* Links the object nowhere in particular, to read its debug information. */
static Tcl_Obj *
Draft(MvCall *callPtr, const MvObject *objectPtr)
{
    MvLinkPlan plan = {.start = DRAFT_START, .isDraft = true};
    MvLinked linked = {0};
    Tcl_Obj *draftObj = NULL;
    Tcl_Obj *outlineObj = NULL;

    if (AllocateBindings(callPtr, objectPtr, &plan) &&
        MvLink(objectPtr, &plan, &linked, &callPtr->error) &&
        (outlineObj = MvOutlineImage(callPtr, linked.image, linked.imageSize)) != NULL) {
        draftObj = Tcl_NewDictObj();
        MvPut(draftObj, "outline", outlineObj);
        MvPut(draftObj, "sections", NewAddressesObj(objectPtr, &linked));
        MvPut(draftObj, "size", MvNewUnsignedObj(linked.header - linked.start + linked.imageSize));
    }
    MvLinkedFree(&linked);
    free(plan.sections);
    return draftObj;
}

/* From a dict of indices and bindings. */
static bool
GetBindings(MvCall *callPtr, Tcl_Obj *dictObj, MvBinding *bindings, size_t count)
{
    Tcl_Obj **words;
    Tcl_Size length;
    bool ok = MvGetList(callPtr, dictObj, &length, &words);

    for (Tcl_Size i = 0; ok && i + 1 < length; i += 2) {
        uint64_t index;
        uint64_t numbers[3];

        ok = MvGetUnsigned(callPtr, words[i], "index", &index) &&
             (index < count || MvFail(&callPtr->error, MV_USAGE, "no such symbol or section")) &&
             MvGetNumbers(callPtr, words[i + 1], numbers, MV_COUNT(numbers));
        if (ok) {
            bindings[index] = (MvBinding){true, numbers[0], numbers[1], numbers[2]};
        }
    }
    return ok;
}

static bool
GetPlan(MvCall *callPtr, const MvObject *objectPtr, MvLinkPlan *planPtr)
{
    uint64_t place[3];
    uint64_t calls[4];

    if (!AllocateBindings(callPtr, objectPtr, planPtr) ||
        !MvGetNumbers(callPtr, callPtr->objv[1], place, MV_COUNT(place)) ||
        !GetBindings(callPtr, callPtr->objv[2], planPtr->sections, objectPtr->sectionCount) ||
        !GetBindings(callPtr, callPtr->objv[3], planPtr->symbols, objectPtr->symbolCount) ||
        !MvGetNumbers(callPtr, callPtr->objv[4], calls, MV_COUNT(calls))) {
        return false;
    }
    planPtr->start = place[0];
    planPtr->serial = place[1];
    planPtr->owner = place[2];
    planPtr->unwinder = (MvUnwinderCalls){calls[0], calls[1], calls[2], calls[3]};
    return true;
}

static Tcl_Obj *
NewLinkedObj(const MvObject *objectPtr, const MvLinked *linkedPtr)
{
    Tcl_Obj *linkedObj = Tcl_NewDictObj();
    Tcl_Obj *gatesObj = Tcl_NewObj();

    for (size_t i = 0; i < objectPtr->symbolCount; i++) {
        AppendUnsigned(gatesObj, MvGateOf(linkedPtr, i));
    }
    MvPut(linkedObj, "start", MvNewUnsignedObj(linkedPtr->start));
    MvPut(linkedObj, "header", MvNewUnsignedObj(linkedPtr->header));
    MvPut(linkedObj, "constants", MvNewUnsignedObj(linkedPtr->constants));
    MvPut(linkedObj, "sections", NewAddressesObj(objectPtr, linkedPtr));
    MvPut(linkedObj, "gates", gatesObj);
    MvPut(linkedObj, "image",
          Tcl_NewByteArrayObj(linkedPtr->image, (Tcl_Size)linkedPtr->imageSize));
    MvPut(linkedObj, "data",
          Tcl_NewByteArrayObj(linkedPtr->image + linkedPtr->dataOffset,
                              (Tcl_Size)linkedPtr->dataSize));
    return linkedObj;
}

static Tcl_Obj *
Link(MvCall *callPtr, const MvObject *objectPtr)
{
    MvLinkPlan plan = {0};
    MvLinked linked = {0};
    bool ok =
        GetPlan(callPtr, objectPtr, &plan) && MvLink(objectPtr, &plan, &linked, &callPtr->error);
    Tcl_Obj *linkedObj = ok ? NewLinkedObj(objectPtr, &linked) : NULL;

    MvLinkedFree(&linked);
    free(plan.sections);
    return linkedObj;
}

static int
DescribeObjectCmd(MvCall *callPtr)
{
    return WithObject(callPtr, Describe);
}

static int
DraftFixCmd(MvCall *callPtr)
{
    return WithObject(callPtr, Draft);
}

static int
LinkFixCmd(MvCall *callPtr)
{
    return WithObject(callPtr, Link);
}

#endif

MV_COMMANDS(Link) = {
#ifdef __x86_64__
    {"engine::describeObject", DescribeObjectCmd, "path", 1, 1, NULL},
    {"engine::draftFix", DraftFixCmd, "space path", 1, 1, NULL},
    {"engine::linkFix", LinkFixCmd, "path {start serial owner} sections symbols calls", 5, 5, NULL},
#endif
    {0},
};
