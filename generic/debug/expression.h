/*
 * DWARF's stack machine, which gives both the rules of call frames and the places of variables.
 */
#ifndef MV_DEBUG_EXPRESSION_H
#define MV_DEBUG_EXPRESSION_H

#include "base/cursor.h"
#include "space/space.h"

#define MV_MAX_PIECES 32

typedef enum {
    MV_PIECE_MISSING, /* Optimised out. */
    MV_PIECE_MEMORY,
    MV_PIECE_REGISTER,
    MV_PIECE_VALUE, /* Computed: it is stored nowhere. */
    MV_PIECE_BYTES  /* A constant that the debug information holds. */
} MvPieceKind;

typedef struct {
    MvPieceKind kind;
    uint64_t value;  /* The address, the register's contents, the value, or the size of `bytes`. */
    unsigned number; /* Of the register. */
    const unsigned char *bytes; /* For a value, NULL or the byte that extends it past 64 bits. */
    uint64_t bitSize;           /* 0 if it is the whole object. */
    uint64_t bitOffset;         /* Within the memory, the register or the value. */
} MvPiece;

/* Where an object is: its pieces, from its first byte on. With none it is optimised out. */
typedef struct {
    size_t count;
    MvPiece pieces[MV_MAX_PIECES];
} MvLocation;

/* A number on the machine's stack. `encoding` is a DW_ATE value, or 0 for a plain word. */
typedef struct {
    uint64_t bits;
    unsigned size, encoding;
} MvOperand;

typedef struct MvMachine MvMachine;

struct MvMachine {
    MvSpace *spacePtr;
    const MvRegisters *registersPtr; /* Or NULL. */
    MvAddress bias;

    /*
     * Answers an operation that needs debug information, taking its arguments from the code.
     * DW_OP_convert asks for the size and encoding of a type. For DW_OP_form_tls_address the
     * operand holds the offset. It may be NULL.
     */
    bool (*resolve)(const MvMachine *machinePtr, unsigned operation, MvCursor *codePtr,
                    MvOperand *operandPtr, MvError *errorPtr);
    const void *data;
};

/* What depends on a register that has been lost is a missing piece, not an error. */
bool MvEvaluateLocation(const MvMachine *machinePtr, MvCursor code, MvLocation *locationPtr,
                        MvError *errorPtr);

/* The number that an expression leaves, or that the register it names holds. */
bool MvEvaluateNumber(const MvMachine *machinePtr, MvCursor code, const uint64_t *initialPtr,
                      uint64_t *valuePtr, MvError *errorPtr);

/* For this folder: the arithmetic. Each is false if the operation cannot be done. */
MvOperand MvTruncate(MvOperand operand);
MvOperand MvConvert(MvOperand operand, MvOperand type);
bool MvApplyUnary(unsigned operation, MvOperand *operandPtr);
bool MvApplyBinary(unsigned operation, MvOperand *leftPtr, MvOperand right);

#endif
