/*
 * A survey of Tcl's heap while it is under way.
 */
#ifndef MV_HEAP_TCLSURVEY_H
#define MV_HEAP_TCLSURVEY_H

#include "heap/tclheap.h"

/* An object that has been met, and whose own steps are yet to run. */
typedef struct {
    MvAddress address, end;
    const MvShape *shapePtr;
    size_t name; /* An offset in the survey's names, or 0. */
    bool isOwn;
} MvTclObject;

typedef MV_ARRAY(MvTclObject) MvTclObjects;

typedef struct {
    MvVisitor visitor;
    MvTclHeap *heapPtr;
    bool tally;
    int64_t size;    /* Claimed so far by the node in hand. */
    MvMarks covered; /* Without batches: every word of the nodes so far. */
    MvTclObjects objects;
    MV_ARRAY(char) names;

    /* Without the batches: values that have been reached, and words that may be pointers. */
    MvAddresses values, suspects;

    MvAddresses blocks;
} MvTclSurvey;

/* Adds the objects that have been met, and those that they lead to. */
void MvTclAddObjects(MvTclSurvey *surveyPtr);

/* Adds what MvTclLooksLikeValue has accepted. */
void MvTclAddValue(MvTclSurvey *surveyPtr, MvAddress address);

/* Adds the objects and the values that they reach, and lists the blocks. */
void MvTclAddReachable(MvTclSurvey *surveyPtr);

#endif
