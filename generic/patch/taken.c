/*
 * Whether the running code uses a static function's address, other than to call it.
 */
#include "patch/resolve.h"

#include "debug/die.h"

typedef struct {
    MvModule *modulePtr;
    MvAddress function;
    bool isAbsolute; /* The module was linked for a fixed address. */
} Search;

static bool
IsTakenInCode(void *data, MvAddress start, MvAddress end)
{
    const Search *searchPtr = data;
    MvCursor code = MvFileBytes(searchPtr->modulePtr, start, end - start, false);
    uint32_t absolute = (uint32_t)searchPtr->function;

    return MvNextLea(code.next, code.left, 0, searchPtr->function - start) != 0 ||
           (searchPtr->isAbsolute &&
            memmem(code.next, code.left, &absolute, sizeof absolute) != NULL);
}

/* A linker need not store a pointer in the file if it has a relocation, and may pack those. */
static bool
IsTakenInData(const Search *searchPtr, const MvResolver *resolverPtr, const MvSection *sectionPtr)
{
    MvAddress start = searchPtr->modulePtr->bias + sectionPtr->header.sh_addr;
    uint64_t word = searchPtr->function - searchPtr->modulePtr->bias;
    uint64_t flags = sectionPtr->header.sh_flags;

    if (sectionPtr->bytes == NULL || MvDescribesCode(sectionPtr) || (flags & SHF_EXECINSTR) ||
        !(searchPtr->isAbsolute || (flags & SHF_WRITE))) {
        return false;
    }
    for (size_t i = 0; i < resolverPtr->imports.count; i++) {
        const MvImport *importPtr = &resolverPtr->imports.items[i];

        if (importPtr->addend == word && importPtr->slot - start < sectionPtr->header.sh_size) {
            return true;
        }
    }
    return memmem(sectionPtr->bytes, sectionPtr->header.sh_size, &word, sizeof word) != NULL;
}

bool
MvIsAddressTaken(const MvResolver *resolverPtr, MvAddress function)
{
    const MvImage *imagePtr = MvModuleImage(resolverPtr->modulePtr, NULL);
    MvUnit *unitPtr = MvUnitAt(resolverPtr->modulePtr, function);
    Search search = {resolverPtr->modulePtr, function, imagePtr->header.e_type == ET_EXEC};
    bool isTaken = unitPtr != NULL && MvAnyRange(&unitPtr->root, IsTakenInCode, &search);

    for (size_t i = 0; !isTaken && i < imagePtr->sectionCount; i++) {
        isTaken = IsTakenInData(&search, resolverPtr, &imagePtr->sections[i]);
    }
    return isTaken;
}
