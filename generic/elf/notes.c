/*
 * The framing of ELF notes. libelf refuses a note segment that a truncated core has cut short.
 */
#include "elf/file.h"

static MvCursor
TakePadded(MvCursor *cursorPtr, uint64_t size)
{
    const unsigned char *bytes = MvTakeBytes(cursorPtr, size);
    size_t padding = (size_t)(MvRoundUp(size, 4) - size);

    MvTakeBytes(cursorPtr, padding < cursorPtr->left ? padding : cursorPtr->left);
    return MvCursorOver(bytes, bytes == NULL ? 0 : (size_t)size, cursorPtr->bigEndian);
}

bool
MvEachNote(MvCursor notes, MvNoteProc *proc, void *data, MvError *errorPtr)
{
    while (notes.left > 0) {
        uint64_t ownerSize = MvTakeUnsigned(&notes, 4);
        uint64_t contentSize = MvTakeUnsigned(&notes, 4);
        unsigned type = (unsigned)MvTakeUnsigned(&notes, 4);
        MvCursor owner = TakePadded(&notes, ownerSize);
        MvCursor contents = TakePadded(&notes, contentSize);

        if (!notes.failed && !proc(data, MvTakeString(&owner), type, contents, errorPtr)) {
            return false;
        }
    }
    return true;
}
