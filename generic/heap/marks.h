/*
 * A set of a target's addresses, for a bit each. Only those aligned to a word are told apart.
 */
#ifndef MV_HEAP_MARKS_H
#define MV_HEAP_MARKS_H

#include "base/error.h"
#include "base/map.h"

/* One page of bits stands for 2^26 bytes. */
#define MV_MARK_PAGE_BITS 26

typedef struct {
    uint64_t number;
    uint64_t *bits;
} MvMarkPage;

/* It starts zeroed, but for `shift`. */
typedef struct {
    unsigned shift; /* The logarithm of the word size. */
    bool failed;    /* Memory ran out. From then on, new addresses seem to be marked already. */
    MvMap pages;
    MvMarkPage recent[32];
} MvMarks;

/* The page of an address, made if need be; or NULL. */
uint64_t *MvMarkPageOf(MvMarks *marksPtr, MvAddress address);

/* The word that holds an address's bit, or NULL. */
static inline uint64_t *
MvMarkWord(MvMarks *marksPtr, MvAddress address, uint64_t *bitPtr)
{
    uint64_t number = address >> MV_MARK_PAGE_BITS;
    uint64_t index = (address - (number << MV_MARK_PAGE_BITS)) >> marksPtr->shift;
    const MvMarkPage *pagePtr = &marksPtr->recent[number % MV_COUNT(marksPtr->recent)];
    uint64_t *bits = pagePtr->number == number && pagePtr->bits != NULL
                         ? pagePtr->bits
                         : MvMarkPageOf(marksPtr, address);

    *bitPtr = UINT64_C(1) << (index % 64);
    return bits == NULL ? NULL : &bits[index / 64];
}

/* Each takes an address that exists, since it makes a page. */
static inline bool
MvIsMarked(MvMarks *marksPtr, MvAddress address)
{
    uint64_t bit;
    const uint64_t *wordPtr = MvMarkWord(marksPtr, address, &bit);

    return wordPtr == NULL || (*wordPtr & bit) != 0;
}

/* False if it was marked already. */
static inline bool
MvMark(MvMarks *marksPtr, MvAddress address)
{
    uint64_t bit;
    uint64_t *wordPtr = MvMarkWord(marksPtr, address, &bit);

    if (wordPtr == NULL || (*wordPtr & bit) != 0) {
        return false;
    }
    *wordPtr |= bit;
    return true;
}

void MvMarksFree(MvMarks *marksPtr);

#endif
