/*
 * Runs an entry's instructions up to an address.
 */
#include "unwind/cfi.h"

#include "debug/headers.h"

#include <stdlib.h>

#define HIGH_BITS 0xc0
#define MAX_REMEMBERED 64

typedef struct {
    MvRule cfa;
    MvRule rules[MV_REGISTERS];
    bool isSigned;
} Row;

typedef struct {
    const MvFde *fdePtr;
    MvCursor code;
    MvAddress location;
    Row row, initial;
    MV_ARRAY(Row) remembered;
} Program;

static void
SetRule(Program *programPtr, uint64_t number, MvRule rule)
{
    if (number < MV_REGISTERS) {
        programPtr->row.rules[number] = rule;
    }
}

static void
Restore(Program *programPtr, uint64_t number)
{
    SetRule(programPtr, number, programPtr->initial.rules[number % MV_REGISTERS]);
}

static int64_t
TakeFactored(Program *programPtr, bool isSigned)
{
    uint64_t value =
        isSigned ? (uint64_t)MvTakeSleb(&programPtr->code) : MvTakeUleb(&programPtr->code);

    return (int64_t)(value * (uint64_t)programPtr->fdePtr->dataFactor);
}

static MvRule
TakeExpression(MvCursor *codePtr, MvRuleKind kind)
{
    uint64_t size = MvTakeUleb(codePtr);

    return (MvRule){kind, .offset = (int64_t)size, .expression = MvTakeBytes(codePtr, size)};
}

/* The rest of an instruction that starts with a register's number. */
static MvRule
TakeRule(Program *programPtr, unsigned instruction)
{
    switch (instruction) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        return (MvRule){MV_RULE_AT_OFFSET,
                        .offset = TakeFactored(programPtr, instruction != DW_CFA_offset_extended)};
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        return (MvRule){MV_RULE_IS_OFFSET,
                        .offset = TakeFactored(programPtr, instruction != DW_CFA_val_offset)};
    case DW_CFA_undefined:
        return (MvRule){.kind = MV_RULE_UNDEFINED};
    case DW_CFA_same_value:
        return (MvRule){.kind = MV_RULE_SAME};
    case DW_CFA_register:
        return (MvRule){MV_RULE_REGISTER, .source = (unsigned)MvTakeUleb(&programPtr->code)};
    case DW_CFA_expression:
        return TakeExpression(&programPtr->code, MV_RULE_AT_EXPRESSION);
    case DW_CFA_val_expression:
        return TakeExpression(&programPtr->code, MV_RULE_IS_EXPRESSION);
    default:
        return (MvRule){.kind = MV_RULE_NONE};
    }
}

static bool
DoCfa(Program *programPtr, unsigned instruction)
{
    MvRule *cfaPtr = &programPtr->row.cfa;

    if (instruction == DW_CFA_def_cfa || instruction == DW_CFA_def_cfa_sf ||
        instruction == DW_CFA_def_cfa_register) {
        cfaPtr->kind = MV_RULE_REGISTER;
        cfaPtr->source = (unsigned)MvTakeUleb(&programPtr->code);
    }
    switch (instruction) {
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_offset:
        cfaPtr->offset = (int64_t)MvTakeUleb(&programPtr->code);
        return true;
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_offset_sf:
        cfaPtr->offset = TakeFactored(programPtr, true);
        return true;
    case DW_CFA_def_cfa_expression:
        *cfaPtr = TakeExpression(&programPtr->code, MV_RULE_IS_EXPRESSION);
        return true;
    default:
        return instruction == DW_CFA_def_cfa_register;
    }
}

static bool
DoExtended(Program *programPtr, unsigned instruction)
{
    switch (instruction) {
    case DW_CFA_nop:
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        programPtr->location +=
            programPtr->fdePtr->codeFactor *
            MvTakeUnsigned(&programPtr->code, (size_t)1 << (instruction - DW_CFA_advance_loc1));
        return true;
    case DW_CFA_restore_extended:
        Restore(programPtr, MvTakeUleb(&programPtr->code));
        return true;
    case DW_CFA_remember_state:
        return programPtr->remembered.count < MAX_REMEMBERED &&
               MvAppend(&programPtr->remembered, programPtr->row);
    case DW_CFA_restore_state:
        if (programPtr->remembered.count == 0) {
            return false;
        }
        programPtr->row = programPtr->remembered.items[--programPtr->remembered.count];
        return true;
    case DW_CFA_GNU_args_size:
        MvTakeUleb(&programPtr->code);
        return true;
    case DW_CFA_GNU_window_save: /* On AArch64 it is DW_CFA_AARCH64_negate_ra_state. */
        programPtr->row.isSigned = !programPtr->row.isSigned;
        return true;
    default:
        break;
    }
    if (DoCfa(programPtr, instruction)) {
        return true;
    }
    uint64_t number = MvTakeUleb(&programPtr->code);
    MvRule rule = TakeRule(programPtr, instruction);

    SetRule(programPtr, number, rule);
    return rule.kind != MV_RULE_NONE;
}

static bool
Execute(Program *programPtr, MvCursor code, MvAddress address)
{
    programPtr->code = code;
    while (programPtr->code.left > 0 && programPtr->location <= address) {
        unsigned instruction = (unsigned)MvTakeUnsigned(&programPtr->code, 1);
        unsigned low = instruction & ~HIGH_BITS;

        if ((instruction & HIGH_BITS) == DW_CFA_advance_loc) {
            programPtr->location += low * programPtr->fdePtr->codeFactor;
        } else if ((instruction & HIGH_BITS) == DW_CFA_offset) {
            SetRule(programPtr, low, TakeRule(programPtr, DW_CFA_offset_extended));
        } else if ((instruction & HIGH_BITS) == DW_CFA_restore) {
            Restore(programPtr, low);
        } else if (!DoExtended(programPtr, instruction)) {
            return false;
        }
    }
    return !programPtr->code.failed;
}

static MvRules *
Compact(MvArena *arenaPtr, const MvFde *fdePtr, const Row *rowPtr)
{
    size_t count = 0;

    for (unsigned i = 0; i < MV_REGISTERS; i++) {
        count += rowPtr->rules[i].kind != MV_RULE_NONE;
    }
    MvRules *rulesPtr = MvArenaAlloc(arenaPtr, 1, sizeof *rulesPtr + count * sizeof(MvRule));
    if (rulesPtr == NULL) {
        return NULL;
    }
    *rulesPtr = (MvRules){fdePtr->start,        fdePtr->isSignal, rowPtr->isSigned,
                          fdePtr->returnColumn, rowPtr->cfa,      0};
    for (unsigned i = 0; i < MV_REGISTERS; i++) {
        if (rowPtr->rules[i].kind != MV_RULE_NONE) {
            rulesPtr->rules[rulesPtr->count] = rowPtr->rules[i];
            rulesPtr->rules[rulesPtr->count++].number = i;
        }
    }
    return rulesPtr;
}

static MvRules *
MakeRules(MvModule *modulePtr, MvAddress address)
{
    MvFde fde;

    if (!MvFindFde(modulePtr, address, &fde)) {
        return NULL;
    }
    Program program = {.fdePtr = &fde, .location = fde.start};
    bool ok = Execute(&program, fde.commonCode, address);

    program.initial = program.row;
    ok = ok && Execute(&program, fde.code, address) && program.row.cfa.kind != MV_RULE_NONE;
    free(program.remembered.items);
    return ok ? Compact(&modulePtr->spacePtr->arena, &fde, &program.row) : NULL;
}

static void
FreeCache(void *statePtr)
{
    MvMapClear(statePtr, NULL);
}

const MvRules *
MvFindRules(MvModule *modulePtr, MvAddress address)
{
    static const MvStateKey key = {sizeof(MvMap), FreeCache};
    MvMap *cachePtr = MvSpaceState(modulePtr->spacePtr, &key);
    const uint64_t identity[] = {(uintptr_t)modulePtr, address};
    MvRules *rulesPtr = cachePtr == NULL ? NULL : MvMapGet(cachePtr, identity, sizeof identity);

    if (rulesPtr == NULL && cachePtr != NULL &&
        (rulesPtr = MakeRules(modulePtr, address)) != NULL) {
        MvMapPut(cachePtr, identity, sizeof identity, rulesPtr);
    }
    return rulesPtr;
}
