/*
 * The one way to parse bytes that came from a target. A cursor never passes its end: a read that
 * would gives zero and sets `failed`, which stays set, so a parser checks once after a record.
 */
#ifndef MV_BASE_CURSOR_H
#define MV_BASE_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const unsigned char *next;
    size_t left;
    bool bigEndian;
    bool failed;
} MvCursor;

/* The unsigned integer of 1 to 8 bytes at `bytes`. Hosts are little-endian. */
static inline uint64_t
MvLoad(const unsigned char *bytes, size_t size, bool bigEndian)
{
    uint64_t value = 0;

    if (size == sizeof value && !bigEndian) {
        memcpy(&value, bytes, sizeof value);
        return value;
    }
    if (size == sizeof(uint32_t) && !bigEndian) {
        memcpy(&value, bytes, sizeof(uint32_t));
        return value;
    }
    for (size_t i = 0; i < size; i++) {
        value = value << 8 | bytes[bigEndian ? i : size - 1 - i];
    }
    return value;
}

/* The signed value of the low 1 to 64 bits. */
static inline int64_t
MvSignExtend(uint64_t value, size_t bits)
{
    uint64_t sign = UINT64_C(1) << ((bits - 1) & 63);

    return (int64_t)(((value & (sign | (sign - 1))) ^ sign) - sign);
}

/* The first multiple of `align`, which is not zero, at or above the value. */
static inline uint64_t
MvRoundUp(uint64_t value, uint64_t align)
{
    return (value + align - 1) / align * align;
}

void MvStore(unsigned char *bytes, size_t size, bool bigEndian, uint64_t value);

MvCursor MvCursorOver(const void *bytes, size_t size, bool bigEndian);

/* Steps over `size` bytes and returns them, or NULL. */
const unsigned char *MvTakeBytes(MvCursor *cursorPtr, uint64_t size);
uint64_t MvTakeUnsigned(MvCursor *cursorPtr, size_t size);
int64_t MvTakeSigned(MvCursor *cursorPtr, size_t size);
uint64_t MvTakeUleb(MvCursor *cursorPtr);
int64_t MvTakeSleb(MvCursor *cursorPtr);

/* A NUL-terminated string; "" on failure. */
const char *MvTakeString(MvCursor *cursorPtr);

#endif
