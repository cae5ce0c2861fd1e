/*
 * i386. Register numbers are the System V ABI's; the sets are Linux's user_regs_struct and its
 * array of user_desc, of which the C library uses the first.
 */
#include "arch/arch.h"

#include "base/error.h"

#define GENERAL(index) MV_SET_GENERAL, 4 * (index), 4

static const MvRegisterSlot slots[] = {
    {"eip", 8, GENERAL(12)},
    {"esp", 4, GENERAL(15)},
    {"ebp", 5, GENERAL(5)},
    {"eax", 0, GENERAL(6)},
    {"ebx", 3, GENERAL(0)},
    {"ecx", 1, GENERAL(1)},
    {"edx", 2, GENERAL(2)},
    {"esi", 6, GENERAL(3)},
    {"edi", 7, GENERAL(4)},
    {"eflags", 9, GENERAL(14)},
    {"gs_base", 94, MV_SET_I386_TLS, 4, 4},
};

static const unsigned preserved[] = {3, 5, 6, 7};

const MvArch mvI386 = {
    .name = "i386",
    .elfMachine = 3,
    .wordSize = 4,
    .maxAlign = 4,
    .pc = 8,
    .sp = 4,
    .fp = 5,
    .threadPointer = 94,
    .slots = slots,
    .slotCount = MV_COUNT(slots),
    .preserved = preserved,
    .preservedCount = MV_COUNT(preserved),
    .dtvWord = 1,
};
