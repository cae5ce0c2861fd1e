#include "base/cursor.h"

void
MvStore(unsigned char *bytes, size_t size, bool bigEndian, uint64_t value)
{
    for (size_t i = 0; i < size; i++, value >>= 8) {
        bytes[bigEndian ? size - 1 - i : i] = (unsigned char)value;
    }
}

MvCursor
MvCursorOver(const void *bytes, size_t size, bool bigEndian)
{
    return (MvCursor){.next = bytes, .left = size, .bigEndian = bigEndian};
}

static void
Fail(MvCursor *cursorPtr)
{
    cursorPtr->failed = true;
    cursorPtr->left = 0;
}

const unsigned char *
MvTakeBytes(MvCursor *cursorPtr, uint64_t size)
{
    const unsigned char *bytes = cursorPtr->next;

    if (size > cursorPtr->left || bytes == NULL) {
        Fail(cursorPtr);
        return NULL;
    }
    cursorPtr->next += size;
    cursorPtr->left -= size;
    return bytes;
}

uint64_t
MvTakeUnsigned(MvCursor *cursorPtr, size_t size)
{
    const unsigned char *bytes = MvTakeBytes(cursorPtr, size);

    return bytes == NULL ? 0 : MvLoad(bytes, size, cursorPtr->bigEndian);
}

int64_t
MvTakeSigned(MvCursor *cursorPtr, size_t size)
{
    return MvSignExtend(MvTakeUnsigned(cursorPtr, size), 8 * size);
}

static uint64_t
TakeLeb(MvCursor *cursorPtr, size_t *bitsPtr)
{
    uint64_t value = 0;

    for (size_t shift = 0; shift < 64; shift += 7) {
        uint64_t byte = MvTakeUnsigned(cursorPtr, 1);

        value |= (byte & 0x7f) << shift;
        if (byte < 0x80) {
            *bitsPtr = shift + 7 < 64 ? shift + 7 : 64;
            return value;
        }
    }
    Fail(cursorPtr);
    *bitsPtr = 64;
    return 0;
}

uint64_t
MvTakeUleb(MvCursor *cursorPtr)
{
    size_t bits;

    return TakeLeb(cursorPtr, &bits);
}

int64_t
MvTakeSleb(MvCursor *cursorPtr)
{
    size_t bits;
    uint64_t value = TakeLeb(cursorPtr, &bits);

    return MvSignExtend(value, bits);
}

const char *
MvTakeString(MvCursor *cursorPtr)
{
    const char *text = (const char *)cursorPtr->next;
    size_t length = text == NULL ? 0 : strnlen(text, cursorPtr->left);

    return MvTakeBytes(cursorPtr, (uint64_t)length + 1) == NULL ? "" : text;
}
