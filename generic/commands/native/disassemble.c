/*
 * [memview::disassemble]. Capstone is loaded on first use: relocating its tables would take
 * longer than all the rest of [package require].
 */
#include "commands/command.h"

#include <capstone/capstone.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define MAX_SIZE (UINT64_C(1) << 22)
#define QUOTE(number) #number
#define SONAME(major) "libcapstone.so." QUOTE(major)

typedef struct {
    __typeof__(cs_open) *open;
    __typeof__(cs_option) *option;
    __typeof__(cs_malloc) *allocate;
    __typeof__(cs_disasm_iter) *next;
    __typeof__(cs_insn_group) *inGroup;
    __typeof__(cs_free) *release;
    __typeof__(cs_close) *close;
} Capstone;

/* Puts the keys `target` and `memory` into an instruction's row, where it has them. */
typedef void AddressesProc(const cs_insn *insnPtr, bool branches, Tcl_Obj *rowObj);

typedef struct {
    const char *name;
    cs_arch arch;
    cs_mode mode;
    AddressesProc *putAddresses;
} Machine;

static void
PutX86Addresses(const cs_insn *insnPtr, bool branches, Tcl_Obj *rowObj)
{
    const cs_x86 *detailPtr = &insnPtr->detail->x86;

    for (size_t i = 0; i < detailPtr->op_count; i++) {
        const cs_x86_op *opPtr = &detailPtr->operands[i];
        bool isFixed = opPtr->type == X86_OP_MEM && opPtr->mem.index == X86_REG_INVALID &&
                       opPtr->mem.segment == X86_REG_INVALID;

        if (opPtr->type == X86_OP_IMM && branches) {
            MvPut(rowObj, "target", MvNewUnsignedObj((uint64_t)opPtr->imm));
        } else if (isFixed && opPtr->mem.base == X86_REG_RIP) {
            MvPut(rowObj, "memory",
                  MvNewUnsignedObj(insnPtr->address + insnPtr->size + (uint64_t)opPtr->mem.disp));
        } else if (isFixed && opPtr->mem.base == X86_REG_INVALID) {
            MvPut(rowObj, "memory", MvNewUnsignedObj((uint32_t)opPtr->mem.disp));
        }
    }
}

/* Capstone gives a pc-relative address as the last operand, already resolved. */
static void
PutArm64Addresses(const cs_insn *insnPtr, bool branches, Tcl_Obj *rowObj)
{
    const cs_arm64 *detailPtr = &insnPtr->detail->arm64;
    bool loads = insnPtr->id == ARM64_INS_LDR && detailPtr->op_count == 2;

    if (detailPtr->op_count > 0 && (branches || loads || insnPtr->id == ARM64_INS_BL)) {
        const cs_arm64_op *opPtr = &detailPtr->operands[detailPtr->op_count - 1];

        if (opPtr->type == ARM64_OP_IMM) {
            MvPut(rowObj, loads ? "memory" : "target", MvNewUnsignedObj((uint64_t)opPtr->imm));
        }
    }
}

static const Machine machines[] = {
    {"x86_64", CS_ARCH_X86, CS_MODE_64, PutX86Addresses},
    {"i386", CS_ARCH_X86, CS_MODE_32, PutX86Addresses},
    {"aarch64", CS_ARCH_ARM64, CS_MODE_ARM, PutArm64Addresses},
};

static const Machine *
GetMachine(MvCall *callPtr)
{
    const MvArch *archPtr = callPtr->spacePtr->archPtr;

    if (callPtr->objc < 3 && archPtr == NULL) {
        MvSetError(&callPtr->error, MV_USAGE,
                   "this space does not name its processor: add x86_64, i386 or aarch64");
        return NULL;
    }
    const char *name = callPtr->objc < 3 ? archPtr->name : Tcl_GetString(callPtr->objv[2]);

    for (size_t i = 0; i < MV_COUNT(machines); i++) {
        if (strcasecmp(machines[i].name, name) == 0) {
            return &machines[i];
        }
    }
    MvSetError(&callPtr->error, MV_UNSUPPORTED,
               "cannot disassemble for \"%.40s\": must be x86_64, i386 or aarch64", name);
    return NULL;
}

/* The library stays loaded, so only the first call is slow. */
static bool
LoadCapstone(Capstone *apiPtr, MvError *errorPtr)
{
    void *library = dlopen(SONAME(CS_API_MAJOR), RTLD_LAZY | RTLD_LOCAL);

    if (library == NULL) {
        return MvFail(errorPtr, MV_UNSUPPORTED, "cannot disassemble: install %s",
                      SONAME(CS_API_MAJOR));
    }
    *apiPtr = (Capstone){
        .open = dlsym(library, "cs_open"),
        .option = dlsym(library, "cs_option"),
        .allocate = dlsym(library, "cs_malloc"),
        .next = dlsym(library, "cs_disasm_iter"),
        .inGroup = dlsym(library, "cs_insn_group"),
        .release = dlsym(library, "cs_free"),
        .close = dlsym(library, "cs_close"),
    };
    return true;
}

static Tcl_Obj *
NewRowObj(const Capstone *apiPtr, csh handle, const Machine *machinePtr, const cs_insn *insnPtr)
{
    Tcl_Obj *rowObj = Tcl_NewDictObj();

    MvPut(rowObj, "address", MvNewUnsignedObj(insnPtr->address));
    MvPut(rowObj, "size", MvNewUnsignedObj(insnPtr->size));
    MvPut(rowObj, "mnemonic", Tcl_NewStringObj(insnPtr->mnemonic, -1));
    MvPut(rowObj, "operands", Tcl_NewStringObj(insnPtr->op_str, -1));
    if (insnPtr->id != 0) { /* Bytes that are no instruction have no detail. */
        bool branches = apiPtr->inGroup(handle, insnPtr, CS_GRP_JUMP) ||
                        apiPtr->inGroup(handle, insnPtr, CS_GRP_CALL);

        machinePtr->putAddresses(insnPtr, branches, rowObj);
    }
    return rowObj;
}

static Tcl_Obj *
Decode(const Machine *machinePtr, const uint8_t *bytes, size_t size, uint64_t address,
       MvError *errorPtr)
{
    Capstone api;
    csh handle;

    if (!LoadCapstone(&api, errorPtr)) {
        return NULL;
    }
    if (api.open(machinePtr->arch, machinePtr->mode, &handle) != CS_ERR_OK) {
        MvSetError(errorPtr, MV_UNSUPPORTED, "this Capstone was built without %s",
                   machinePtr->name);
        return NULL;
    }
    api.option(handle, CS_OPT_DETAIL, CS_OPT_ON);
    api.option(handle, CS_OPT_SKIPDATA, CS_OPT_ON);

    cs_insn *insnPtr = api.allocate(handle);
    Tcl_Obj *rowsObj = NULL;

    if (insnPtr == NULL) {
        (void)MvFailMemory(errorPtr);
    } else {
        rowsObj = Tcl_NewObj();
        while (api.next(handle, &bytes, &size, &address, insnPtr)) {
            Tcl_ListObjAppendElement(NULL, rowsObj, NewRowObj(&api, handle, machinePtr, insnPtr));
        }
        api.release(insnPtr, 1);
    }
    api.close(&handle);
    return rowsObj;
}

static int
DisassembleCmd(MvCall *callPtr)
{
    const Machine *machinePtr = GetMachine(callPtr);
    MvAddress address;
    uint64_t size;

    if (machinePtr == NULL || !MvGetAddress(callPtr, callPtr->objv[0], &address) ||
        !MvGetUnsigned(callPtr, callPtr->objv[1], "size", &size)) {
        return MvRaise(callPtr);
    }
    if (size > MAX_SIZE) {
        return MvRaiseNew(callPtr, MV_LIMIT, "at most 4 MiB is disassembled at once: go in parts");
    }
    unsigned char *bytes = malloc((size_t)size + 1);
    Tcl_Obj *rowsObj = NULL;

    if (bytes == NULL) {
        (void)MvFailMemory(&callPtr->error);
    } else if (MvSpaceReadAll(callPtr->spacePtr, address, bytes, (size_t)size, &callPtr->error)) {
        rowsObj = Decode(machinePtr, bytes, (size_t)size, address, &callPtr->error);
    }
    free(bytes);
    return MvReturn(callPtr, rowsObj);
}

MV_COMMANDS(Disassemble) = {
    {"disassemble", DisassembleCmd, "space address size ?arch?", 2, 3,
     "the instructions in a range of memory"},
    {0},
};
