/*
 * The heap graph's types and nodes as Tcl words. A walker's own command uses these too.
 */
#ifndef MV_COMMANDS_GRAPH_H
#define MV_COMMANDS_GRAPH_H

#include "commands/command.h"
#include "heap/graph.h"

/* The graph of the call's space, while it is being built; or NULL. */
MvGraph *MvGetOpenGraph(MvCall *callPtr);

/* The same, once it is whole. */
MvGraph *MvGetSealedGraph(MvCall *callPtr);

/* As MvReturn, unless the graph has run out of memory. */
int MvReturnFromGraph(MvCall *callPtr, const MvGraph *graphPtr, Tcl_Obj *resultObj);

/* A number of rows, where 0 stands for as many as there are. */
bool MvGetLimit(MvCall *callPtr, Tcl_Obj *wordObj, uint64_t *limitPtr);

/* What [graph type] and [graph add] returned. Each leaves its failure in the call's error. */
MvNodeType *MvGetNodeType(MvCall *callPtr, MvGraph *graphPtr, Tcl_Obj *wordObj);
bool MvGetNode(MvCall *callPtr, MvGraph *graphPtr, Tcl_Obj *wordObj, MvNode *nodePtr);

/* A dict of `node lang type name address size span root`. */
Tcl_Obj *MvNewNodeObj(MvGraph *graphPtr, MvNode node);

#endif
