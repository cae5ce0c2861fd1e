/*
 * Line tables.
 */
#include "debug/die.h"

typedef struct {
    MvAddress address; /* The link-time one. */
    uint32_t line;
    uint32_t file : 30, isStatement : 1, isEnd : 1;
} Row;

typedef struct MvLines {
    const char **files;
    size_t fileCount;
    Row *rows; /* As they are stored: in order within each sequence. */
    size_t rowCount;
} Lines;

static Row
ReadRow(const MvDwarf *dwarfPtr, Dwarf_Line line)
{
    Dwarf_Unsigned address = 0, number = 0, file = 0;
    Dwarf_Bool isStatement = 0, isEnd = 0;
    Dwarf_Error error = NULL;

    MvSucceeded(dwarfPtr, dwarf_lineaddr(line, &address, &error), &error);
    MvSucceeded(dwarfPtr, dwarf_lineno(line, &number, &error), &error);
    MvSucceeded(dwarfPtr, dwarf_line_srcfileno(line, &file, &error), &error);
    MvSucceeded(dwarfPtr, dwarf_linebeginstatement(line, &isStatement, &error), &error);
    MvSucceeded(dwarfPtr, dwarf_lineendsequence(line, &isEnd, &error), &error);
    return (Row){address, (uint32_t)number, (uint32_t)file, isStatement != 0, isEnd != 0};
}

static void
ReadRows(MvDwarf *dwarfPtr, Dwarf_Line_Context context, Lines *linesPtr)
{
    Dwarf_Error error = NULL;
    Dwarf_Signed count;
    Dwarf_Line *lines;

    if (MvSucceeded(dwarfPtr, dwarf_srclines_from_linecontext(context, &lines, &count, &error),
                    &error) &&
        (linesPtr->rows = MvArenaAlloc(&dwarfPtr->arena, (size_t)count, sizeof(Row))) != NULL) {
        for (Dwarf_Signed i = 0; i < count; i++) {
            linesPtr->rows[linesPtr->rowCount++] = ReadRow(dwarfPtr, lines[i]);
        }
    }
}

/* Before version 5, files count from 1. */
static void
ReadFiles(MvDwarf *dwarfPtr, Dwarf_Die die, size_t first, Lines *linesPtr)
{
    Dwarf_Error error = NULL;
    Dwarf_Signed count;
    char **names;

    if (!MvSucceeded(dwarfPtr, dwarf_srcfiles(die, &names, &count, &error), &error)) {
        return;
    }
    linesPtr->files = MvArenaAlloc(&dwarfPtr->arena, first + (size_t)count, sizeof(char *));
    for (size_t i = 0; i < (size_t)count; i++) {
        if (linesPtr->files != NULL) {
            linesPtr->files[first + i] = MvArenaString(&dwarfPtr->arena, names[i]);
            linesPtr->fileCount = first + i + 1;
        }
        dwarf_dealloc(dwarfPtr->debug, names[i], DW_DLA_STRING);
    }
    dwarf_dealloc(dwarfPtr->debug, names, DW_DLA_LIST);
}

static void
ReadLines(MvUnit *unitPtr, Lines *linesPtr)
{
    MvDwarf *dwarfPtr = unitPtr->dwarfPtr;
    Dwarf_Die die = MvFetchDie(&unitPtr->root);
    Dwarf_Line_Context context;
    Dwarf_Error error = NULL;
    Dwarf_Unsigned version;
    Dwarf_Small tables;

    if (die == NULL) {
        return;
    }
    if (MvSucceeded(dwarfPtr, dwarf_srclines_b(die, &version, &tables, &context, &error), &error)) {
        ReadRows(dwarfPtr, context, linesPtr);
        dwarf_srclines_dealloc_b(context);
        ReadFiles(dwarfPtr, die, version < 5, linesPtr);
    }
    dwarf_dealloc_die(die);
}

static const Lines *
LinesOf(MvUnit *unitPtr)
{
    static const Lines none;

    unitPtr = unitPtr->skeletonPtr != NULL ? unitPtr->skeletonPtr : unitPtr;
    if (unitPtr->linesPtr == NULL &&
        (unitPtr->linesPtr = MvArenaAlloc(&unitPtr->dwarfPtr->arena, 1, sizeof(Lines))) != NULL) {
        MvLockDwarf();
        ReadLines(unitPtr, unitPtr->linesPtr);
        MvUnlockDwarf();
    }
    return unitPtr->linesPtr != NULL ? unitPtr->linesPtr : &none;
}

const char *const *
MvUnitFiles(MvUnit *unitPtr, size_t *countPtr)
{
    *countPtr = LinesOf(unitPtr)->fileCount;
    return LinesOf(unitPtr)->files;
}

/* A sequence that starts at 0 is of code that the linker discarded. */
static const Row *
FindRow(const Lines *linesPtr, MvAddress address)
{
    const Row *firstPtr = linesPtr->rows;

    for (size_t i = 0; i + 1 < linesPtr->rowCount; i++) {
        const Row *rowPtr = &linesPtr->rows[i];

        if (rowPtr->isEnd) {
            firstPtr = rowPtr + 1;
        } else if (address >= rowPtr->address && address < rowPtr[1].address &&
                   firstPtr->address != 0) {
            /* Of the rows at one address, the last that begins a statement. */
            for (const Row *samePtr = rowPtr;
                 samePtr >= firstPtr && samePtr->address == rowPtr->address; samePtr--) {
                if (samePtr->isStatement && samePtr->file == rowPtr->file) {
                    return samePtr;
                }
            }
            return rowPtr;
        }
    }
    return NULL;
}

bool
MvLineAt(MvUnit *unitPtr, MvAddress address, const char **filePtr, uint64_t *linePtr)
{
    const Lines *linesPtr = LinesOf(unitPtr);
    const Row *rowPtr = FindRow(linesPtr, address - unitPtr->dwarfPtr->modulePtr->bias);

    if (rowPtr != NULL) {
        *filePtr = rowPtr->file < linesPtr->fileCount ? linesPtr->files[rowPtr->file] : NULL;
        *linePtr = rowPtr->line;
    }
    return rowPtr != NULL;
}
