/*
 * The plan of a survey as a Tcl value.
 */
#ifndef MV_COMMANDS_PLAN_H
#define MV_COMMANDS_PLAN_H

#include "commands/command.h"
#include "heap/shape.h"

/* A plan that suits the call's space, and lasts as long as the value keeps its type; or NULL. */
MvPlan *MvGetPlan(MvCall *callPtr, Tcl_Obj *planObj);

#endif
