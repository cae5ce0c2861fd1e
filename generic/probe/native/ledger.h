/*
 * The accounts of a snapshot's heap: how many references of each sort lead to each node, and
 * whether anything that may rightly hold it does.
 */
#ifndef MV_PROBE_LEDGER_H
#define MV_PROBE_LEDGER_H

#include "heap/store.h"

typedef struct {
    int32_t refCount;
    uint32_t counted; /* References that are known to be in its count. */
    uint32_t others;  /* Words that point at it, each of which may be one more. */
    bool isValue, isHeld;
} MvAccount;

typedef struct {
    MvGraph *graphPtr;
    MvAccount *accounts; /* By node. */
} MvLedger;

/* Whether a word of one node, which may be no pointer or a stale one, can be holding another. */
typedef bool MvHoldTest(void *data, MvNode holder, MvNode target, bool isOwnStack);

/* Fails for want of memory. */
bool MvOpenLedger(MvLedger *ledgerPtr, MvGraph *graphPtr, MvHoldTest *mayHold, void *data);
void MvCloseLedger(MvLedger *ledgerPtr);

/* By how much a node's count is too high, or if negative too low. 0 if it is no value. */
int64_t MvMiscount(const MvLedger *ledgerPtr, MvNode node);

/* The part of a node's count that counted references do not explain. */
int64_t MvUnexplained(const MvLedger *ledgerPtr, MvNode node);

#endif
