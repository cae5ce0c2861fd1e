/*
 * Arithmetic on the typed numbers of DWARF's stack machine.
 */
#include "debug/expression.h"
#include "debug/headers.h"

typedef union {
    uint64_t bits;
    float single;
    double wide;
} Real;

MvOperand
MvTruncate(MvOperand operand)
{
    if (operand.size < sizeof operand.bits) {
        operand.bits &= (UINT64_C(1) << 8 * operand.size) - 1;
    }
    return operand;
}

static bool
IsSigned(MvOperand operand)
{
    return operand.encoding == DW_ATE_signed || operand.encoding == DW_ATE_signed_char;
}

static int64_t
AsSigned(MvOperand operand)
{
    return MvSignExtend(operand.bits, 8 * (size_t)operand.size);
}

static double
AsReal(MvOperand operand)
{
    Real real = {operand.bits};

    if (operand.encoding == DW_ATE_float) {
        return operand.size == sizeof(float) ? real.single : real.wide;
    }
    return IsSigned(operand) ? (double)AsSigned(operand) : (double)operand.bits;
}

static MvOperand
OfReal(double value, MvOperand type)
{
    Real real = {0};

    if (type.size == sizeof(float)) {
        real.single = (float)value;
    } else {
        real.wide = value;
    }
    type.bits = real.bits;
    return type;
}

MvOperand
MvConvert(MvOperand operand, MvOperand type)
{
    if (type.encoding == DW_ATE_float) {
        return OfReal(AsReal(operand), type);
    }
    if (operand.encoding == DW_ATE_float) {
        double real = AsReal(operand);

        type.bits = real >= 0 && real < 0x1p64    ? (uint64_t)real
                    : real < 0 && real >= -0x1p63 ? (uint64_t)(int64_t)real
                                                  : 0;
    } else {
        type.bits = IsSigned(operand) ? (uint64_t)AsSigned(operand) : operand.bits;
    }
    return MvTruncate(type);
}

bool
MvApplyUnary(unsigned operation, MvOperand *operandPtr)
{
    bool real = operandPtr->encoding == DW_ATE_float;
    bool negative = AsSigned(*operandPtr) < 0;

    if (operation == DW_OP_not) {
        operandPtr->bits = ~operandPtr->bits;
    } else if (operation == DW_OP_neg || negative) {
        operandPtr->bits =
            real ? OfReal(-AsReal(*operandPtr), *operandPtr).bits : -operandPtr->bits;
    }
    *operandPtr = MvTruncate(*operandPtr);
    return !real || operation != DW_OP_not;
}

static bool
ApplyReal(unsigned operation, MvOperand *leftPtr, double a, double b)
{
    switch (operation) {
    case DW_OP_plus:
        *leftPtr = OfReal(a + b, *leftPtr);
        return true;
    case DW_OP_minus:
        *leftPtr = OfReal(a - b, *leftPtr);
        return true;
    case DW_OP_mul:
        *leftPtr = OfReal(a * b, *leftPtr);
        return true;
    case DW_OP_div:
        *leftPtr = OfReal(a / b, *leftPtr);
        return true;
    default:
        return false;
    }
}

static bool
Compare(unsigned operation, int order)
{
    return (order < 0 &&
            (operation == DW_OP_lt || operation == DW_OP_le || operation == DW_OP_ne)) ||
           (order > 0 &&
            (operation == DW_OP_gt || operation == DW_OP_ge || operation == DW_OP_ne)) ||
           (order == 0 &&
            (operation == DW_OP_eq || operation == DW_OP_le || operation == DW_OP_ge));
}

/* A plain word is signed for division and comparison, and unsigned for the remainder. */
static bool
Divide(unsigned operation, MvOperand left, MvOperand right, uint64_t *resultPtr)
{
    bool isSigned = IsSigned(left) || (left.encoding == 0 && operation == DW_OP_div);
    int64_t a = AsSigned(left), b = AsSigned(right);

    if (right.bits == 0 || b == 0 || (isSigned && a == INT64_MIN && b == -1)) {
        return false;
    }
    if (operation == DW_OP_div) {
        *resultPtr = isSigned ? (uint64_t)(a / b) : left.bits / right.bits;
    } else {
        *resultPtr = isSigned ? (uint64_t)(a % b) : left.bits % right.bits;
    }
    return true;
}

static bool
ApplyInteger(unsigned operation, MvOperand left, MvOperand right, uint64_t *resultPtr)
{
    uint64_t a = left.bits, b = right.bits;

    switch (operation) {
    case DW_OP_and:
        *resultPtr = a & b;
        return true;
    case DW_OP_or:
        *resultPtr = a | b;
        return true;
    case DW_OP_xor:
        *resultPtr = a ^ b;
        return true;
    case DW_OP_plus:
        *resultPtr = a + b;
        return true;
    case DW_OP_minus:
        *resultPtr = a - b;
        return true;
    case DW_OP_mul:
        *resultPtr = a * b;
        return true;
    case DW_OP_shl:
        *resultPtr = b < 64 ? a << b : 0;
        return true;
    case DW_OP_shr:
        *resultPtr = b < 64 ? a >> b : 0;
        return true;
    case DW_OP_shra:
        *resultPtr = (uint64_t)(AsSigned(left) >> (b < 64 ? b : 63));
        return true;
    default:
        return Divide(operation, left, right, resultPtr);
    }
}

bool
MvApplyBinary(unsigned operation, MvOperand *leftPtr, MvOperand right)
{
    MvOperand left = *leftPtr;

    if (left.encoding == DW_ATE_float) {
        return ApplyReal(operation, leftPtr, AsReal(left), AsReal(right));
    }
    if (operation >= DW_OP_eq && operation <= DW_OP_ne) {
        int order = left.encoding == 0 || IsSigned(left)
                        ? (AsSigned(left) > AsSigned(right)) - (AsSigned(left) < AsSigned(right))
                        : (left.bits > right.bits) - (left.bits < right.bits);

        leftPtr->bits = Compare(operation, order);
        return true;
    }
    bool ok = ApplyInteger(operation, left, right, &leftPtr->bits);

    *leftPtr = MvTruncate(*leftPtr);
    return ok;
}
