/*
 * Range lists and location lists, which are encoded alike. They are read here because libdwarf
 * gives a location list's expressions only taken apart, and 20210528 misreads split units' lists.
 */
#include "debug/die.h"

typedef struct {
    MvUnit *unitPtr;
    bool isLocation;
    MvCursor cursor;
    MvAddress base; /* A link-time address, as are the next two. */
    MvAddress start, end;
    MvCursor expression;
} List;

static MvCursor
SectionOf(const MvUnit *unitPtr, bool isLocation)
{
    static const char *const names[2][2][2] = {
        {{".debug_ranges", ".debug_ranges"}, {".debug_loc", ".debug_loc.dwo"}},
        {{".debug_rnglists", ".debug_rnglists.dwo"}, {".debug_loclists", ".debug_loclists.dwo"}},
    };
    bool isSplit = unitPtr->skeletonPtr != NULL;
    const char *name = names[unitPtr->version >= 5][isLocation][isSplit];

    if (isSplit && strstr(name, ".dwo") == NULL) {
        unitPtr = unitPtr->skeletonPtr;
    }
    return MvNamedSection(unitPtr->dwarfPtr->imagePtr, name);
}

static uint64_t
RootOffset(MvUnit *unitPtr, unsigned name, uint64_t absent)
{
    const MvAttribute *attributePtr = MvOwnAttribute(&unitPtr->root, name);

    return attributePtr == NULL ? absent : attributePtr->value;
}

/* An index selects from a table of offsets, which in a .dwo file follows the only header. */
static uint64_t
ListOffset(const MvAttribute *attributePtr, bool isLocation, MvCursor section)
{
    MvUnit *unitPtr = attributePtr->unitPtr;

    if (attributePtr->form == DW_FORM_loclistx || attributePtr->form == DW_FORM_rnglistx) {
        uint64_t base = RootOffset(unitPtr, isLocation ? DW_AT_loclists_base : DW_AT_rnglists_base,
                                   unitPtr->offsetSize == 8 ? 20 : 12);

        MvTakeBytes(&section, base + attributePtr->value * unitPtr->offsetSize);
        base += MvTakeUnsigned(&section, unitPtr->offsetSize);
        return section.failed ? UINT64_MAX : base;
    }
    if (!isLocation && unitPtr->skeletonPtr != NULL) {
        return attributePtr->value + RootOffset(unitPtr->skeletonPtr, DW_AT_GNU_ranges_base, 0);
    }
    return attributePtr->value;
}

static List
OpenList(const MvAttribute *attributePtr, bool isLocation)
{
    MvUnit *unitPtr = attributePtr->unitPtr;
    MvUnit *ownerPtr = unitPtr->skeletonPtr != NULL ? unitPtr->skeletonPtr : unitPtr;
    List list = {unitPtr, isLocation, .cursor = SectionOf(unitPtr, isLocation)};

    MvTakeBytes(&list.cursor, ListOffset(attributePtr, isLocation, list.cursor));
    if (MvAttributeAddress(MvOwnAttribute(&ownerPtr->root, DW_AT_low_pc), &list.base)) {
        list.base -= unitPtr->dwarfPtr->modulePtr->bias;
    }
    return list;
}

static uint64_t
TakeAddress(List *listPtr)
{
    return MvTakeUnsigned(&listPtr->cursor, listPtr->unitPtr->dwarfPtr->imagePtr->wordSize);
}

static uint64_t
TakeIndexed(List *listPtr)
{
    uint64_t address = 0;

    listPtr->cursor.failed |=
        !MvIndexedAddress(listPtr->unitPtr, MvTakeUleb(&listPtr->cursor), &address);
    return address;
}

/* Each of these returns the DW_LLE kind that the entry amounts to. */
static unsigned
TakePair(List *listPtr)
{
    unsigned wordSize = listPtr->unitPtr->dwarfPtr->imagePtr->wordSize;
    uint64_t first = TakeAddress(listPtr);
    uint64_t second = TakeAddress(listPtr);

    if (MvSignExtend(first, 8 * (size_t)wordSize) == -1) {
        listPtr->base = second;
        return DW_LLE_base_address;
    }
    listPtr->start = listPtr->base + first;
    listPtr->end = listPtr->base + second;
    return first == 0 && second == 0 ? DW_LLE_end_of_list : DW_LLE_offset_pair;
}

static unsigned
TakeTagged(List *listPtr)
{
    MvCursor *cursorPtr = &listPtr->cursor;
    unsigned kind = (unsigned)MvTakeUnsigned(cursorPtr, 1);

    /* Range lists number their kinds alike, but have no default. */
    kind += !listPtr->isLocation && kind >= DW_LLE_default_location;
    switch (kind) {
    case DW_LLE_base_addressx:
    case DW_LLE_base_address:
        listPtr->base = kind == DW_LLE_base_address ? TakeAddress(listPtr) : TakeIndexed(listPtr);
        return DW_LLE_base_address;
    case DW_LLE_startx_endx:
    case DW_LLE_start_end:
        listPtr->start = kind == DW_LLE_start_end ? TakeAddress(listPtr) : TakeIndexed(listPtr);
        listPtr->end = kind == DW_LLE_start_end ? TakeAddress(listPtr) : TakeIndexed(listPtr);
        return kind;
    case DW_LLE_startx_length:
    case DW_LLE_start_length:
        listPtr->start = kind == DW_LLE_start_length ? TakeAddress(listPtr) : TakeIndexed(listPtr);
        listPtr->end =
            listPtr->start +
            (listPtr->unitPtr->version >= 5 ? MvTakeUleb(cursorPtr) : MvTakeUnsigned(cursorPtr, 4));
        return kind;
    case DW_LLE_offset_pair:
        listPtr->start = listPtr->base + MvTakeUleb(cursorPtr);
        listPtr->end = listPtr->base + MvTakeUleb(cursorPtr);
        return kind;
    case DW_LLE_default_location:
        listPtr->start = 1;
        listPtr->end = INT64_MAX;
        return kind;
    default:
        return DW_LLE_end_of_list;
    }
}

static bool
NextEntry(List *listPtr)
{
    const MvUnit *unitPtr = listPtr->unitPtr;
    bool tagged = unitPtr->version >= 5 || (listPtr->isLocation && unitPtr->skeletonPtr != NULL);
    unsigned kind;

    do {
        kind = tagged ? TakeTagged(listPtr) : TakePair(listPtr);
    } while (kind == DW_LLE_base_address && !listPtr->cursor.failed);
    if (kind != DW_LLE_end_of_list && listPtr->isLocation) {
        uint64_t size = unitPtr->version >= 5 ? MvTakeUleb(&listPtr->cursor)
                                              : MvTakeUnsigned(&listPtr->cursor, 2);

        listPtr->expression = MvCursorOver(MvTakeBytes(&listPtr->cursor, size), (size_t)size,
                                           listPtr->cursor.bigEndian);
    }
    return kind != DW_LLE_end_of_list && !listPtr->cursor.failed;
}

MvCursor
MvExpressionAt(const MvAttribute *attributePtr, MvAddress address)
{
    if (attributePtr == NULL) {
        return (MvCursor){0};
    }
    const MvDwarf *dwarfPtr = attributePtr->unitPtr->dwarfPtr;

    if (attributePtr->bytes != NULL) {
        return MvCursorOver(attributePtr->bytes, attributePtr->value,
                            dwarfPtr->imagePtr->bigEndian);
    }
    address -= dwarfPtr->modulePtr->bias;
    for (List list = OpenList(attributePtr, true); NextEntry(&list);) {
        if (address >= list.start && address < list.end) {
            return list.expression;
        }
    }
    return (MvCursor){0};
}

/* The linker moves the code that it discards to address 0. */
bool
MvAnyRange(MvDie *diePtr, MvRangeProc *proc, void *data)
{
    const MvAttribute *rangesPtr = MvOwnAttribute(diePtr, DW_AT_ranges);
    const MvAttribute *highPtr = MvOwnAttribute(diePtr, DW_AT_high_pc);
    MvAddress bias = diePtr->unitPtr->dwarfPtr->modulePtr->bias;
    MvAddress start, end;

    if (rangesPtr != NULL) {
        for (List list = OpenList(rangesPtr, false); NextEntry(&list);) {
            if (list.start != 0 && list.start < list.end &&
                proc(data, list.start + bias, list.end + bias)) {
                return true;
            }
        }
        return false;
    }
    if (highPtr == NULL || !MvAttributeAddress(MvOwnAttribute(diePtr, DW_AT_low_pc), &start) ||
        start == bias) {
        return false;
    }
    return proc(data, start, MvAttributeAddress(highPtr, &end) ? end : start + highPtr->value);
}

static bool
Holds(void *data, MvAddress start, MvAddress end)
{
    return *(MvAddress *)data >= start && *(MvAddress *)data < end;
}

bool
MvDieHolds(MvDie *diePtr, MvAddress address)
{
    return MvAnyRange(diePtr, Holds, &address);
}

static bool
TakeFirst(void *data, MvAddress start, MvAddress end)
{
    (void)end;
    *(MvAddress *)data = start;
    return true;
}

MvAddress
MvDieEntry(MvDie *diePtr)
{
    MvAddress entry = 0;

    MvAnyRange(diePtr, TakeFirst, &entry);
    return entry;
}
