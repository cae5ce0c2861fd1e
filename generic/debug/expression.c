#include "debug/expression.h"

#include "debug/headers.h"

#define STACK_SIZE 64
#define MAX_STEPS 10000

typedef struct {
    const MvMachine *machinePtr;
    MvCursor whole, code;
    MvOperand stack[STACK_SIZE];
    size_t depth;
    MvPiece piece; /* The one being described. */
    bool lost;     /* It needs something that is gone. The code still runs, to find its end. */
    bool failed;
    MvError *errorPtr;
} Run;

static void
Push(Run *runPtr, MvOperand operand)
{
    if (runPtr->depth == STACK_SIZE) {
        runPtr->lost = true;
    } else {
        runPtr->stack[runPtr->depth++] = MvTruncate(operand);
    }
}

static MvOperand
Word(const Run *runPtr, uint64_t bits)
{
    return (MvOperand){bits, runPtr->machinePtr->spacePtr->wordSize, 0};
}

static MvOperand
Peek(Run *runPtr, size_t index)
{
    runPtr->lost |= index >= runPtr->depth;
    return index < runPtr->depth ? runPtr->stack[runPtr->depth - 1 - index] : Word(runPtr, 0);
}

static MvOperand
Pop(Run *runPtr)
{
    MvOperand operand = Peek(runPtr, 0);

    runPtr->depth -= runPtr->depth > 0;
    return operand;
}

static uint64_t
Register(Run *runPtr, uint64_t number)
{
    const MvRegisters *registersPtr = runPtr->machinePtr->registersPtr;
    bool known = registersPtr != NULL && number < MV_REGISTERS && registersPtr->known[number];

    runPtr->lost |= !known;
    return known ? registersPtr->values[number] : 0;
}

static MvOperand
Resolve(Run *runPtr, unsigned operation, uint64_t argument)
{
    const MvMachine *machinePtr = runPtr->machinePtr;
    MvOperand operand = Word(runPtr, argument);
    MvError error;

    if (machinePtr->resolve == NULL) {
        runPtr->failed = !MvFail(runPtr->errorPtr, MV_FORMAT, "a call frame rule is damaged");
    } else if (!machinePtr->resolve(machinePtr, operation, &runPtr->code, &operand, &error)) {
        runPtr->lost = true;
        runPtr->failed = error.code != MV_UNAVAILABLE;
        if (runPtr->failed && runPtr->errorPtr != NULL) {
            *runPtr->errorPtr = error;
        }
    }
    if (operand.size == 0 || operand.size > sizeof operand.bits) {
        runPtr->lost = true;
        operand = Word(runPtr, 0);
    }
    return operand;
}

static void
Dereference(Run *runPtr, MvOperand type, uint64_t size)
{
    MvAddress address = Pop(runPtr).bits;

    runPtr->lost |= size == 0 || size > sizeof type.bits;
    if (!runPtr->lost && !MvSpaceReadUnsigned(runPtr->machinePtr->spacePtr, address, (size_t)size,
                                              &type.bits, runPtr->errorPtr)) {
        runPtr->failed = true;
    }
    Push(runPtr, type);
}

static void
Jump(Run *runPtr, bool taken)
{
    int64_t distance = MvTakeSigned(&runPtr->code, 2);
    uint64_t position = runPtr->whole.left - runPtr->code.left + (uint64_t)distance;

    if (taken && !runPtr->lost && !runPtr->code.failed) {
        runPtr->code = runPtr->whole;
        MvTakeBytes(&runPtr->code, position);
    }
}

static bool
DoConstant(Run *runPtr, unsigned operation)
{
    MvCursor *codePtr = &runPtr->code;
    uint64_t bits;

    if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31) {
        bits = operation - DW_OP_lit0;
    } else if (operation >= DW_OP_const1u && operation <= DW_OP_const8s) {
        size_t size = (size_t)1 << (operation - DW_OP_const1u) / 2;

        bits = (operation - DW_OP_const1u) % 2 == 0 ? MvTakeUnsigned(codePtr, size)
                                                    : (uint64_t)MvTakeSigned(codePtr, size);
    } else if (operation == DW_OP_constu || operation == DW_OP_consts) {
        bits = operation == DW_OP_constu ? MvTakeUleb(codePtr) : (uint64_t)MvTakeSleb(codePtr);
    } else if (operation == DW_OP_addr) {
        bits = MvTakeUnsigned(codePtr, runPtr->machinePtr->spacePtr->wordSize);
        runPtr->lost |= bits == 0; /* The linker discarded the object. */
        bits += runPtr->machinePtr->bias;
    } else {
        return false;
    }
    Push(runPtr, Word(runPtr, bits));
    return true;
}

static bool
DoRegister(Run *runPtr, unsigned operation)
{
    bool names = operation == DW_OP_regx || (operation >= DW_OP_reg0 && operation <= DW_OP_reg31);

    if (!names && operation != DW_OP_bregx &&
        (operation < DW_OP_breg0 || operation > DW_OP_breg31)) {
        return false;
    }
    uint64_t number = operation == DW_OP_regx || operation == DW_OP_bregx
                          ? MvTakeUleb(&runPtr->code)
                          : operation - (names ? DW_OP_reg0 : DW_OP_breg0);
    uint64_t contents = Register(runPtr, number);

    if (names) {
        runPtr->piece = (MvPiece){MV_PIECE_REGISTER, contents, .number = (unsigned)number};
    } else {
        Push(runPtr, Word(runPtr, contents + (uint64_t)MvTakeSleb(&runPtr->code)));
    }
    return true;
}

/* Moves the top of the stack down by some places. */
static void
Sink(Run *runPtr, size_t places)
{
    MvOperand top = Peek(runPtr, 0);

    if (places >= runPtr->depth) {
        runPtr->lost = true;
        return;
    }
    MvOperand *lowPtr = &runPtr->stack[runPtr->depth - 1 - places];

    memmove(lowPtr + 1, lowPtr, places * sizeof *lowPtr);
    *lowPtr = top;
}

static bool
DoStack(Run *runPtr, unsigned operation)
{
    switch (operation) {
    case DW_OP_dup:
    case DW_OP_over:
        Push(runPtr, Peek(runPtr, operation == DW_OP_over));
        return true;
    case DW_OP_pick:
        Push(runPtr, Peek(runPtr, (size_t)MvTakeUnsigned(&runPtr->code, 1)));
        return true;
    case DW_OP_drop:
        Pop(runPtr);
        return true;
    case DW_OP_swap:
    case DW_OP_rot:
        Sink(runPtr, operation == DW_OP_swap ? 1 : 2);
        return true;
    case DW_OP_skip:
    case DW_OP_bra:
        Jump(runPtr, operation == DW_OP_skip || Pop(runPtr).bits != 0);
        return true;
    case DW_OP_deref:
        Dereference(runPtr, Word(runPtr, 0), runPtr->machinePtr->spacePtr->wordSize);
        return true;
    case DW_OP_deref_size:
        Dereference(runPtr, Word(runPtr, 0), MvTakeUnsigned(&runPtr->code, 1));
        return true;
    default:
        return operation == DW_OP_nop || operation == DW_OP_GNU_uninit;
    }
}

static bool
DoArithmetic(Run *runPtr, unsigned operation)
{
    if (operation < DW_OP_abs || operation > DW_OP_ne) {
        return false;
    }
    MvOperand operand = Pop(runPtr);

    if (operation == DW_OP_plus_uconst) {
        operand.bits += MvTakeUleb(&runPtr->code);
    } else if (operation == DW_OP_abs || operation == DW_OP_neg || operation == DW_OP_not) {
        runPtr->lost |= !MvApplyUnary(operation, &operand);
    } else {
        MvOperand right = operand;

        operand = Pop(runPtr);
        runPtr->lost |= !MvApplyBinary(operation, &operand, right);
    }
    Push(runPtr, operation >= DW_OP_eq ? Word(runPtr, operand.bits) : operand);
    return true;
}

static bool
DoTyped(Run *runPtr, unsigned operation)
{
    MvOperand operand;
    uint64_t argument;

    switch (operation) {
    case DW_OP_const_type:
        operand = Resolve(runPtr, DW_OP_convert, 0);
        argument = MvTakeUnsigned(&runPtr->code, 1);
        if (argument > sizeof operand.bits) {
            MvTakeBytes(&runPtr->code, argument);
        } else {
            operand.bits = MvTakeUnsigned(&runPtr->code, (size_t)argument);
        }
        break;
    case DW_OP_regval_type:
        argument = Register(runPtr, MvTakeUleb(&runPtr->code));
        operand = Resolve(runPtr, DW_OP_convert, argument);
        break;
    case DW_OP_deref_type:
        argument = MvTakeUnsigned(&runPtr->code, 1);
        Dereference(runPtr, Resolve(runPtr, DW_OP_convert, 0), argument);
        return true;
    case DW_OP_convert:
        operand = MvConvert(Pop(runPtr), Resolve(runPtr, DW_OP_convert, 0));
        break;
    case DW_OP_reinterpret:
        operand = Resolve(runPtr, DW_OP_convert, Pop(runPtr).bits);
        break;
    default:
        return false;
    }
    Push(runPtr, operand);
    return true;
}

static bool
DoContextual(Run *runPtr, unsigned operation)
{
    switch (operation) {
    case DW_OP_form_tls_address:
        Push(runPtr, Resolve(runPtr, operation, Pop(runPtr).bits));
        return true;
    case DW_OP_fbreg:
    case DW_OP_call_frame_cfa:
    case DW_OP_addrx:
    case DW_OP_constx:
    case DW_OP_entry_value:
    case DW_OP_implicit_pointer:
    case DW_OP_GNU_parameter_ref:
    case DW_OP_GNU_variable_value:
        Push(runPtr, Resolve(runPtr, operation, 0));
        return true;
    case DW_OP_stack_value:
        runPtr->piece = (MvPiece){.kind = MV_PIECE_VALUE, .value = Pop(runPtr).bits};
        return true;
    case DW_OP_implicit_value:
        runPtr->piece = (MvPiece){.kind = MV_PIECE_BYTES, .value = MvTakeUleb(&runPtr->code)};
        runPtr->piece.bytes = MvTakeBytes(&runPtr->code, runPtr->piece.value);
        return true;
    default:
        return false;
    }
}

/* DWARF 5 took these over from GNU, under new numbers. */
static unsigned
Standardise(unsigned operation)
{
    static const unsigned char standard[256] = {
        [DW_OP_GNU_push_tls_address] = DW_OP_form_tls_address,
        [DW_OP_GNU_implicit_pointer] = DW_OP_implicit_pointer,
        [DW_OP_GNU_entry_value] = DW_OP_entry_value,
        [DW_OP_GNU_const_type] = DW_OP_const_type,
        [DW_OP_GNU_regval_type] = DW_OP_regval_type,
        [DW_OP_GNU_deref_type] = DW_OP_deref_type,
        [DW_OP_GNU_convert] = DW_OP_convert,
        [DW_OP_GNU_reinterpret] = DW_OP_reinterpret,
        [DW_OP_GNU_addr_index] = DW_OP_addrx,
        [DW_OP_GNU_const_index] = DW_OP_constx,
    };

    return standard[operation] != 0 ? standard[operation] : operation;
}

static MvPiece
FinishPiece(Run *runPtr)
{
    MvPiece piece = runPtr->piece;

    if (piece.kind == MV_PIECE_MISSING && runPtr->depth > 0) {
        piece = (MvPiece){.kind = MV_PIECE_MEMORY, .value = Pop(runPtr).bits};
    }
    piece.kind = runPtr->lost ? MV_PIECE_MISSING : piece.kind;
    runPtr->piece = (MvPiece){0};
    runPtr->lost = false;
    runPtr->depth = 0;
    return piece;
}

static bool
DoPiece(Run *runPtr, unsigned operation, MvLocation *locationPtr)
{
    if (operation != DW_OP_piece && operation != DW_OP_bit_piece) {
        return false;
    }
    MvPiece piece = FinishPiece(runPtr);

    piece.bitSize = MvTakeUleb(&runPtr->code) * (operation == DW_OP_piece ? 8 : 1);
    piece.bitOffset = operation == DW_OP_piece ? 0 : MvTakeUleb(&runPtr->code);
    if (locationPtr->count < MV_MAX_PIECES && piece.bitSize > 0) {
        locationPtr->pieces[locationPtr->count++] = piece;
    }
    return true;
}

static bool
Execute(const MvMachine *machinePtr, MvCursor code, const uint64_t *initialPtr,
        MvLocation *locationPtr, MvError *errorPtr)
{
    Run run; /* Its stack needs no zeroing. */

    run.machinePtr = machinePtr;
    run.whole = run.code = code;
    run.depth = 0;
    run.piece = (MvPiece){0};
    run.lost = run.failed = false;
    run.errorPtr = errorPtr;
    locationPtr->count = 0;
    if (initialPtr != NULL) {
        Push(&run, Word(&run, *initialPtr));
    }
    for (int steps = 0; run.code.left > 0 && !run.failed && steps < MAX_STEPS; steps++) {
        unsigned operation = Standardise((unsigned)MvTakeUnsigned(&run.code, 1));

        if (!DoContextual(&run, operation) && !DoRegister(&run, operation) &&
            !DoConstant(&run, operation) && !DoStack(&run, operation) &&
            !DoArithmetic(&run, operation) && !DoTyped(&run, operation) &&
            !DoPiece(&run, operation, locationPtr)) {
            return MvFail(errorPtr, MV_UNSUPPORTED, "DWARF operation 0x%x is not supported",
                          operation);
        }
    }
    if (!run.failed && (run.code.failed || run.code.left > 0)) {
        return MvFail(errorPtr, MV_FORMAT, "a DWARF expression is cut short, or never ends");
    }
    if (locationPtr->count == 0) {
        locationPtr->pieces[0] = FinishPiece(&run);
        locationPtr->count = locationPtr->pieces[0].kind != MV_PIECE_MISSING;
    }
    return !run.failed;
}

bool
MvEvaluateLocation(const MvMachine *machinePtr, MvCursor code, MvLocation *locationPtr,
                   MvError *errorPtr)
{
    return Execute(machinePtr, code, NULL, locationPtr, errorPtr);
}

bool
MvEvaluateNumber(const MvMachine *machinePtr, MvCursor code, const uint64_t *initialPtr,
                 uint64_t *valuePtr, MvError *errorPtr)
{
    MvLocation location;

    if (!Execute(machinePtr, code, initialPtr, &location, errorPtr)) {
        return false;
    }
    if (location.count != 1 || location.pieces[0].kind == MV_PIECE_MISSING ||
        location.pieces[0].kind == MV_PIECE_BYTES) {
        return MvFail(errorPtr, MV_UNAVAILABLE, "a register that is needed has been lost");
    }
    *valuePtr = location.pieces[0].value;
    return true;
}
