/*
 * A node's edges: those that its type reads, those that were stored, and its words if it is
 * scanned.
 */
#include "heap/store.h"

#include "base/cursor.h"

#include <stdarg.h>
#include <stdio.h>

void
MvNodeAddEdge(MvGraph *graphPtr, MvNode node, MvAddress target, unsigned flags, const char *name)
{
    MvNotes *notesPtr = MvNotesOf(graphPtr, node);
    uint32_t added = (uint32_t)graphPtr->edges.count;
    MvStoredEdge edge = {target, added, MvGraphKeepText(graphPtr, name), flags};

    if (!MvGraphExpect(graphPtr, added < UINT32_MAX && MvScratchAppend(&graphPtr->edges, edge))) {
        return;
    }
    if (notesPtr->lastEdge != 0) {
        MvStoredEdge *edges = graphPtr->edges.items;

        edges[added].next = edges[notesPtr->lastEdge].next;
        edges[notesPtr->lastEdge].next = added;
    }
    notesPtr->lastEdge = added;
    MvRecordOf(graphPtr, node)->marks |= MV_HAS_NOTES;
}

bool
MvOfferEdge(MvEdgeSink *sinkPtr, MvAddress target, unsigned flags)
{
    MvNode node = MvGraphFind(sinkPtr->graphPtr, target);

    return node != MV_NO_NODE && sinkPtr->found(sinkPtr, node, flags);
}

void
MvNameEdge(MvEdgeSink *sinkPtr, const char *format, ...)
{
    char name[MV_NAME_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    sinkPtr->named(sinkPtr, name);
}

/* The object that a scanned word holds, if any. */
static MvNode
HeldBy(MvGraph *graphPtr, uint64_t word)
{
    const MvIndex *indexPtr = &graphPtr->index;

    if (word - indexPtr->low >= indexPtr->high - indexPtr->low) {
        return MV_NO_NODE;
    }
    MvNode node = MvGraphFind(graphPtr, word);

    return node == MV_NO_NODE || (MvNodeTypeOf(graphPtr, node)->flags & MV_NODE_COLLECTED)
               ? MV_NO_NODE
               : node;
}

/*
 * Moves an aligned address on to the next word that holds an object, and returns the object. What
 * the space cannot lend was never written or is as in its file, so it points into no heap.
 */
static MvNode
ScanFrom(MvGraph *graphPtr, MvAddress *addressPtr, MvAddress end)
{
    size_t wordSize = graphPtr->spacePtr->wordSize;
    bool bigEndian = graphPtr->spacePtr->bigEndian;
    MvAddress address = *addressPtr;

    while (address < end && end - address >= wordSize) {
        MvView view = MvGraphView(graphPtr, address);
        uint64_t size = view.size < end - address ? view.size : end - address;
        uint64_t offset = 0;

        for (; offset + wordSize <= size; offset += wordSize) {
            MvNode node = HeldBy(graphPtr, MvLoad(view.bytes + offset, wordSize, bigEndian));

            if (node != MV_NO_NODE) {
                *addressPtr = address + offset;
                return node;
            }
        }
        address = offset > 0 ? address + offset : MvNextView(graphPtr, address);
    }
    *addressPtr = end;
    return MV_NO_NODE;
}

MvAddress
MvNextPointer(MvGraph *graphPtr, MvAddress start, MvAddress end)
{
    MvAddress address = MvRoundUp(start, graphPtr->spacePtr->wordSize);

    ScanFrom(graphPtr, &address, end);
    return address;
}

void
MvEmitWords(MvEdgeSink *sinkPtr, MvAddress address, uint64_t size)
{
    MvGraph *graphPtr = sinkPtr->graphPtr;
    const MvRecord *sourcePtr = MvRecordOf(graphPtr, sinkPtr->source);
    MvAddress end = size < ~address ? address + size : UINT64_MAX;
    MvAddress next = MvRoundUp(address, graphPtr->spacePtr->wordSize);

    for (MvNode node; (node = ScanFrom(graphPtr, &next, end)) != MV_NO_NODE;) {
        if (sinkPtr->found(sinkPtr, node, MV_EDGE_AMBIGUOUS)) {
            uint64_t offset = next - sourcePtr->address;

            if (offset >= sourcePtr->span) {
                MvNameEdge(sinkPtr, "word at 0x%" PRIx64, next);
            } else if (offset == 0 && (sourcePtr->marks & MV_IS_ROOT)) {
                sinkPtr->named(sinkPtr, "");
            } else {
                MvNameEdge(sinkPtr, "[+%" PRIu64 "]", offset);
            }
        }
        next += graphPtr->spacePtr->wordSize;
    }
}

static void
EmitStored(MvEdgeSink *sinkPtr, uint32_t last)
{
    MvGraph *graphPtr = sinkPtr->graphPtr;

    for (uint32_t i = last; i != 0;) {
        i = graphPtr->edges.items[i].next;
        const MvStoredEdge *edgePtr = &graphPtr->edges.items[i];

        if (edgePtr->flags & MV_EDGE_TO_PART) {
            const MvRecord *partPtr = MvRecordOf(graphPtr, (MvNode)edgePtr->target);

            MvEmitWords(sinkPtr, partPtr->address, partPtr->span);
        } else if (MvOfferEdge(sinkPtr, edgePtr->target, edgePtr->flags)) {
            sinkPtr->named(sinkPtr, graphPtr->text.items + edgePtr->name);
        }
        i = i == last ? 0 : i;
    }
}

void
MvEachEdge(MvEdgeSink *sinkPtr, MvNode node)
{
    MvGraph *graphPtr = sinkPtr->graphPtr;
    const MvRecord *recordPtr = MvRecordOf(graphPtr, node);
    const MvNodeType *typePtr = MvNodeTypeOf(graphPtr, node);

    if (typePtr == NULL) {
        return;
    }
    sinkPtr->source = node;
    if (typePtr->edges != NULL) {
        typePtr->edges(graphPtr, typePtr, node, sinkPtr);
    }
    if (recordPtr->marks & MV_HAS_NOTES) {
        EmitStored(sinkPtr, MvNotesOf(graphPtr, node)->lastEdge);
    }
    if (typePtr->flags & MV_NODE_SCANNED) {
        MvEmitWords(sinkPtr, recordPtr->address, recordPtr->span);
    }
}
