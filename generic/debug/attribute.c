/*
 * What attributes mean, and following them from entry to entry.
 */
#include "debug/die.h"

#include <stdio.h>

/* An inlined copy, its abstract origin, and that one's declaration make three. */
#define MAX_ORIGINS 8

static MvDie *
Origin(MvDie *diePtr)
{
    const MvAttribute *originPtr = MvOwnAttribute(diePtr, DW_AT_abstract_origin);

    return MvReferent(originPtr != NULL ? originPtr : MvOwnAttribute(diePtr, DW_AT_specification));
}

const MvAttribute *
MvDieAttribute(MvDie *diePtr, unsigned name)
{
    for (int i = 0; diePtr != NULL && i < MAX_ORIGINS; i++, diePtr = Origin(diePtr)) {
        const MvAttribute *attributePtr = MvOwnAttribute(diePtr, name);

        if (attributePtr != NULL) {
            return attributePtr;
        }
    }
    return NULL;
}

const char *
MvDieString(MvDie *diePtr, unsigned name)
{
    const MvAttribute *attributePtr = MvDieAttribute(diePtr, name);
    bool isString = attributePtr != NULL && attributePtr->bytes != NULL &&
                    attributePtr->value > 0 && attributePtr->bytes[attributePtr->value - 1] == '\0';

    return isString ? (const char *)attributePtr->bytes : NULL;
}

bool
MvIsConstant(const MvAttribute *attributePtr)
{
    unsigned form = attributePtr == NULL ? 0 : attributePtr->form;

    return form == DW_FORM_data1 || form == DW_FORM_data2 || form == DW_FORM_data4 ||
           form == DW_FORM_data8 || form == DW_FORM_udata || form == DW_FORM_sdata ||
           form == DW_FORM_implicit_const || form == DW_FORM_flag || form == DW_FORM_flag_present;
}

uint64_t
MvDieNumber(MvDie *diePtr, unsigned name, uint64_t absent)
{
    const MvAttribute *attributePtr = MvDieAttribute(diePtr, name);

    return MvIsConstant(attributePtr) ? attributePtr->value : absent;
}

MvDie *
MvDieReference(MvDie *diePtr, unsigned name)
{
    return MvReferent(MvDieAttribute(diePtr, name));
}

const char *
MvDieName(MvDie *diePtr)
{
    return diePtr->name != NULL ? diePtr->name : MvDieString(diePtr, DW_AT_name);
}

static bool
Qualifies(const MvDie *diePtr)
{
    return diePtr != NULL &&
           (diePtr->tag == DW_TAG_namespace || diePtr->tag == DW_TAG_class_type ||
            diePtr->tag == DW_TAG_structure_type || diePtr->tag == DW_TAG_union_type);
}

/* clang nests the entry of a struct that a C struct declares, though C's name is not nested. */
static bool
IsPlainC(MvUnit *unitPtr)
{
    uint64_t language = MvDieNumber(&unitPtr->root, DW_AT_language, 0);

    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

const char *
MvQualifiedName(MvDie *diePtr)
{
    const char *name = MvDieName(diePtr);

    for (int i = 0; diePtr->name == NULL && i < MAX_ORIGINS && Origin(diePtr) != NULL; i++) {
        diePtr = Origin(diePtr);
    }
    for (MvDie *outerPtr = diePtr->parentPtr;
         name != NULL && Qualifies(outerPtr) && !IsPlainC(diePtr->unitPtr);
         outerPtr = outerPtr->parentPtr) {
        size_t size =
            outerPtr->name == NULL ? 0 : strlen(outerPtr->name) + sizeof "::" + strlen(name);
        char *longer = size == 0 ? NULL : MvArenaAlloc(&diePtr->unitPtr->dwarfPtr->arena, size, 1);

        if (longer != NULL) {
            snprintf(longer, size, "%s::%s", outerPtr->name, name);
            name = longer;
        }
    }
    return name;
}

MvDie *
MvUnitDie(MvUnit *unitPtr, uint64_t offset)
{
    MvDie *diePtr = &unitPtr->root;

    offset += unitPtr->offset;
    for (int depth = 0; diePtr->offset != offset; depth++) {
        size_t low = 0, high;
        MvDie *children = MvDieChildren(diePtr, &high);

        while (low < high) {
            size_t middle = (low + high) / 2;

            if (children[middle].offset <= offset) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        if (low == 0 || depth > MV_MAX_DIE_DEPTH) {
            return NULL;
        }
        diePtr = &children[low - 1];
    }
    return diePtr;
}

MvDie *
MvInfoDie(MvDwarf *dwarfPtr, uint64_t offset)
{
    size_t low = 0, high = dwarfPtr == NULL ? 0 : dwarfPtr->units.count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        MvUnit *unitPtr = dwarfPtr->units.items[middle];

        if (!unitPtr->inInfo || offset < unitPtr->offset) {
            high = middle;
        } else if (offset >= unitPtr->end) {
            low = middle + 1;
        } else {
            return MvUnitDie(unitPtr, offset - unitPtr->offset);
        }
    }
    return NULL;
}

static MvDie *
BySignature(const MvDwarf *dwarfPtr, uint64_t signature)
{
    for (size_t i = 0; i < dwarfPtr->units.count; i++) {
        MvUnit *unitPtr = dwarfPtr->units.items[i];

        if (unitPtr->signature == signature && unitPtr->root.tag == DW_TAG_type_unit) {
            return MvUnitDie(unitPtr, unitPtr->typeOffset);
        }
    }
    return NULL;
}

MvDie *
MvReferent(const MvAttribute *attributePtr)
{
    MvUnit *unitPtr = attributePtr == NULL ? NULL : attributePtr->unitPtr;

    switch (attributePtr == NULL ? 0 : attributePtr->form) {
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref4:
    case DW_FORM_ref8:
    case DW_FORM_ref_udata:
        return MvUnitDie(unitPtr, attributePtr->value - unitPtr->offset);
    case DW_FORM_ref_addr:
        return MvInfoDie(unitPtr->dwarfPtr, attributePtr->value);
    case DW_FORM_GNU_ref_alt:
        return MvInfoDie(unitPtr->dwarfPtr->sharedPtr, attributePtr->value);
    case DW_FORM_ref_sig8:
        return BySignature(unitPtr->dwarfPtr, attributePtr->value);
    default:
        return NULL;
    }
}

bool
MvIndexedAddress(MvUnit *unitPtr, uint64_t index, uint64_t *valuePtr)
{
    unitPtr = unitPtr->skeletonPtr != NULL ? unitPtr->skeletonPtr : unitPtr;

    const MvImage *imagePtr = unitPtr->dwarfPtr->imagePtr;
    const MvAttribute *basePtr = MvOwnAttribute(
        &unitPtr->root, unitPtr->version >= 5 ? DW_AT_addr_base : DW_AT_GNU_addr_base);
    MvCursor table = MvNamedSection(imagePtr, ".debug_addr");

    MvTakeBytes(&table, basePtr == NULL ? UINT64_MAX : basePtr->value + index * imagePtr->wordSize);
    *valuePtr = MvTakeUnsigned(&table, imagePtr->wordSize);
    return !table.failed;
}

bool
MvAttributeAddress(const MvAttribute *attributePtr, MvAddress *addressPtr)
{
    unsigned form = attributePtr == NULL ? 0 : attributePtr->form;

    if (form == DW_FORM_addr) {
        *addressPtr = attributePtr->value;
    } else if ((form != DW_FORM_addrx && form != DW_FORM_GNU_addr_index &&
                (form < DW_FORM_addrx1 || form > DW_FORM_addrx4)) ||
               !MvIndexedAddress(attributePtr->unitPtr, attributePtr->value, addressPtr)) {
        return false;
    }
    *addressPtr += attributePtr->unitPtr->dwarfPtr->modulePtr->bias;
    return true;
}
