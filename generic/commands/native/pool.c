/*
 * One Tcl value for each distinct word. A file's description has thousands of rows with the same
 * keys, kinds and types, and making and freeing those would be most of its cost.
 */
#include "commands/native/fix.h"

Tcl_Obj *
MvPooled(MvPool *poolPtr, const char *text)
{
    text = text == NULL ? "" : text;

    size_t size = strlen(text) + 1;
    Tcl_Obj *textObj = MvMapGet(&poolPtr->words, text, size);

    if (textObj == NULL) {
        textObj = MvNewTextObj(text, -1);
        if (MvMapPut(&poolPtr->words, text, size, textObj)) {
            Tcl_IncrRefCount(textObj);
        }
    }
    return textObj;
}

void
MvPoolPut(MvPool *poolPtr, Tcl_Obj *dictObj, const char *key, Tcl_Obj *valueObj)
{
    Tcl_Obj *keyObj = MvPooled(poolPtr, key);

    Tcl_IncrRefCount(keyObj);
    Tcl_DictObjPut(NULL, dictObj, keyObj, valueObj);
    Tcl_DecrRefCount(keyObj);
}

void
MvPoolPutFlag(MvPool *poolPtr, Tcl_Obj *dictObj, const char *key, bool value)
{
    MvPoolPut(poolPtr, dictObj, key, MvPooled(poolPtr, value ? "1" : "0"));
}

static void
Release(void *data)
{
    Tcl_Obj *textObj = data;

    Tcl_DecrRefCount(textObj);
}

void
MvPoolClear(MvPool *poolPtr)
{
    MvMapClear(&poolPtr->words, Release);
}
