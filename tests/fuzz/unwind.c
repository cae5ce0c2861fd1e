/*
 * Call frame information and symbols. The input is a small program, unwound from many of its
 * instructions, with its own bytes for a stack.
 */
#include "fuzz.h"

#include "unwind/unwind.h"

#include <string.h>

static void
Walk(MvSpace *spacePtr, const MvModules *modulesPtr, MvAddress pc, MvAddress stack)
{
    MvRegisters registers = RegistersNear(stack);
    MvFrame frame;
    MvError error;

    MvSetRegister(&registers, spacePtr->archPtr->pc, pc);
    MvUnwindStart(spacePtr, modulesPtr, &registers, true, &frame);
    MvSymbolAt(frame.modulePtr, pc);
    for (int depth = 0; depth < 8 && MvUnwindStep(&frame, &frame, &error); depth++) {
    }
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    MvSpace *spacePtr = OpenInput(data, size);
    MvError error;

    if (spacePtr != NULL && spacePtr->archPtr != NULL && strcmp(spacePtr->kind, "program") == 0) {
        const MvModules *modulesPtr = MvSpaceModules(spacePtr, &error);

        for (size_t i = 0; modulesPtr != NULL && modulesPtr->count > 0 && i < 96; i++) {
            MvAddress start = modulesPtr->items[0]->start;

            Walk(spacePtr, modulesPtr, start + 7 * i, start);
        }
    }
    MvSpaceRelease(spacePtr);
    return 0;
}
