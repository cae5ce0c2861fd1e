/*
 * DWARF expressions. The input is both the code and the memory that it can read.
 */
#include "fuzz.h"

#include "debug/expression.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    MvError error;
    MvSpace *spacePtr = MvOpenBytes(data, size, 0, &error);
    MvRegisters registers = RegistersNear(0);
    MvMachine machine = {.spacePtr = spacePtr, .registersPtr = &registers};
    MvLocation location;
    uint64_t value = 8;

    MvSpaceSetArch(spacePtr, MvHostArch());
    MvEvaluateLocation(&machine, MvCursorOver(data, size, false), &location, &error);
    MvEvaluateNumber(&machine, MvCursorOver(data, size, false), &value, &value, &error);
    MvSpaceRelease(spacePtr);
    return 0;
}
