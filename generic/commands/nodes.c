/*
 * Between Tcl's words and a heap graph's types and nodes.
 */
#include "commands/graph.h"

#include "heap/store.h"

MvGraph *
MvGetOpenGraph(MvCall *callPtr)
{
    MvGraph *graphPtr = MvGraphOf(callPtr->spacePtr, &callPtr->error);

    if (graphPtr != NULL && graphPtr->sealed) {
        MvSetError(&callPtr->error, MV_USAGE,
                   "the heap graph is finished: only a type system's heap methods can add to it");
        return NULL;
    }
    return graphPtr;
}

MvGraph *
MvGetSealedGraph(MvCall *callPtr)
{
    MvGraph *graphPtr = MvGraphOf(callPtr->spacePtr, &callPtr->error);

    if (graphPtr != NULL && !graphPtr->sealed) {
        MvSetError(&callPtr->error, MV_USAGE, "the heap graph is still being built");
        return NULL;
    }
    return graphPtr;
}

int
MvReturnFromGraph(MvCall *callPtr, const MvGraph *graphPtr, Tcl_Obj *resultObj)
{
    Tcl_SetObjResult(callPtr->interp, resultObj);
    return MvGraphCheck(graphPtr, &callPtr->error) ? TCL_OK : MvRaise(callPtr);
}

bool
MvGetLimit(MvCall *callPtr, Tcl_Obj *wordObj, uint64_t *limitPtr)
{
    if (!MvGetUnsigned(callPtr, wordObj, "limit", limitPtr)) {
        return false;
    }
    *limitPtr = *limitPtr == 0 ? UINT64_MAX : *limitPtr;
    return true;
}

MvNodeType *
MvGetNodeType(MvCall *callPtr, MvGraph *graphPtr, Tcl_Obj *wordObj)
{
    uint64_t id;

    if (!MvGetUnsigned(callPtr, wordObj, "type", &id) || id >= graphPtr->types.count) {
        MvSetError(&callPtr->error, MV_USAGE, "bad type \"%.60s\": use what graph type returns",
                   Tcl_GetString(wordObj));
        return NULL;
    }
    return graphPtr->types.items[id];
}

bool
MvGetNode(MvCall *callPtr, MvGraph *graphPtr, Tcl_Obj *wordObj, MvNode *nodePtr)
{
    uint64_t node;

    if (!MvGetUnsigned(callPtr, wordObj, "node", &node) || node == MV_NO_NODE ||
        node > graphPtr->lastNode) {
        return MvFail(&callPtr->error, MV_USAGE,
                      "bad node \"%.60s\": use what graph add or graph root returns",
                      Tcl_GetString(wordObj));
    }
    *nodePtr = (MvNode)node;
    return true;
}

Tcl_Obj *
MvNewNodeObj(MvGraph *graphPtr, MvNode node)
{
    const MvRecord *recordPtr = MvRecordOf(graphPtr, node);
    const MvNodeType *typePtr = graphPtr->types.items[recordPtr->type];
    Tcl_Obj *nodeObj = Tcl_NewDictObj();
    char name[MV_NAME_SIZE];

    MvPut(nodeObj, "node", MvNewUnsignedObj(node));
    MvPut(nodeObj, "lang", MvNewTextObj(typePtr->lang, -1));
    MvPut(nodeObj, "type", MvNewTextObj(typePtr->name, -1));
    MvPut(nodeObj, "name", MvNewTextObj(MvNodeName(graphPtr, node, name) ? name : "", -1));
    MvPut(nodeObj, "address", MvNewUnsignedObj(MvNodeHandle(graphPtr, node)));
    MvPut(nodeObj, "size", MvNewUnsignedObj(MvNodeSize(graphPtr, node)));
    MvPut(nodeObj, "span", MvNewUnsignedObj(MvNodeSpan(graphPtr, node)));
    MvPut(nodeObj, "root", Tcl_NewBooleanObj(recordPtr->marks & MV_IS_ROOT));
    return nodeObj;
}
