/*
 * Spelling a type without its typedefs and qualifiers, so that two compilations can be compared.
 * Each part follows what it applies to: "char * [3]", "int (long) *".
 */
#include "commands/native/fix.h"

#include <stdio.h>

/* Callbacks that take callbacks multiply: nothing sound is spelled longer. */
#define MAX_SPELLING 65536

typedef struct {
    Tcl_DString text;
    int depth;
} Spelling;

static void Spell(Spelling *spellingPtr, MvType *typePtr, const char *alias);

static void
Add(Spelling *spellingPtr, const char *text)
{
    Tcl_DStringAppend(&spellingPtr->text, text, -1);
}

static void
AddNumber(Spelling *spellingPtr, uint64_t number)
{
    char digits[TCL_INTEGER_SPACE];

    snprintf(digits, sizeof digits, "%" PRIu64, number);
    Add(spellingPtr, digits);
}

/* gcc and clang name integers differently. */
static void
SpellInteger(Spelling *spellingPtr, const MvType *typePtr)
{
    static const char *const names[] = {
        [1] = "char", [2] = "short", [4] = "int", [8] = "long", [16] = "__int128"};
    const char *name = typePtr->size < MV_COUNT(names) ? names[typePtr->size] : NULL;

    Add(spellingPtr, !typePtr->isSigned ? "unsigned " : typePtr->size == 1 ? "signed " : "");
    Add(spellingPtr, name != NULL ? name : "integer");
}

static void
SpellParameters(Spelling *spellingPtr, const MvType *typePtr)
{
    Add(spellingPtr, " (");
    for (size_t i = 0; i < typePtr->memberCount; i++) {
        Add(spellingPtr, i == 0 ? "" : ", ");
        Spell(spellingPtr, typePtr->members[i].typePtr, NULL);
    }
    Add(spellingPtr, typePtr->isUnbounded && typePtr->memberCount > 0 ? ", ...)" : ")");
}

static void
SpellMember(Spelling *spellingPtr, const MvMember *memberPtr)
{
    Spell(spellingPtr, memberPtr->typePtr, NULL);
    if (memberPtr->bitSize != 0) {
        Add(spellingPtr, ":");
        AddNumber(spellingPtr, memberPtr->bitSize);
    }
}

static void
SpellOffset(Spelling *spellingPtr, const MvMember *memberPtr)
{
    AddNumber(spellingPtr, memberPtr->offset);
    if (memberPtr->bitSize != 0) {
        Add(spellingPtr, ".");
        AddNumber(spellingPtr, memberPtr->bitOffset);
    }
}

/* An enum without a name goes by its first value's, so that it may grow. */
static void
SpellAnonymous(Spelling *spellingPtr, MvType *typePtr)
{
    MvResolveType(typePtr, NULL);
    Add(spellingPtr, "{");
    Add(spellingPtr, typePtr->enumeratorCount > 0 ? typePtr->enumerators[0].name : "");
    for (size_t i = 0; i < typePtr->memberCount; i++) {
        const MvMember *memberPtr = &typePtr->members[i];

        Add(spellingPtr, i == 0 ? "" : "; ");
        SpellMember(spellingPtr, memberPtr);
        Add(spellingPtr, " ");
        Add(spellingPtr, memberPtr->name == NULL ? "" : memberPtr->name);
        Add(spellingPtr, " at ");
        SpellOffset(spellingPtr, memberPtr);
    }
    Add(spellingPtr, "}");
}

static void
SpellTagged(Spelling *spellingPtr, MvType *typePtr, const char *alias)
{
    const char *name = typePtr->name != NULL ? typePtr->name : alias;

    Add(spellingPtr, typePtr->kind == MV_TYPE_STRUCT  ? "struct "
                     : typePtr->kind == MV_TYPE_UNION ? "union "
                                                      : "enum ");
    if (name != NULL) {
        Add(spellingPtr, name);
    } else {
        SpellAnonymous(spellingPtr, typePtr);
    }
}

/* `alias` is the nearest typedef's name, which an anonymous type takes for its own. */
static void
Spell(Spelling *spellingPtr, MvType *typePtr, const char *alias)
{
    if (spellingPtr->depth > MV_MAX_TYPE_DEPTH ||
        Tcl_DStringLength(&spellingPtr->text) > MAX_SPELLING) {
        return;
    }
    spellingPtr->depth++;
    switch (typePtr->kind) {
    case MV_TYPE_TYPEDEF:
        Spell(spellingPtr, typePtr->targetPtr, typePtr->name);
        break;
    case MV_TYPE_QUALIFIED:
        Spell(spellingPtr, typePtr->targetPtr, alias);
        break;
    case MV_TYPE_POINTER:
        Spell(spellingPtr, typePtr->targetPtr, alias);
        Add(spellingPtr, " *");
        break;
    case MV_TYPE_ARRAY:
        Spell(spellingPtr, typePtr->targetPtr, alias);
        Add(spellingPtr, " [");
        AddNumber(spellingPtr, typePtr->count);
        Add(spellingPtr, "]");
        break;
    case MV_TYPE_FUNCTION:
        Spell(spellingPtr, typePtr->targetPtr, NULL);
        SpellParameters(spellingPtr, typePtr);
        break;
    case MV_TYPE_STRUCT:
    case MV_TYPE_UNION:
    case MV_TYPE_ENUM:
        SpellTagged(spellingPtr, typePtr, alias);
        break;
    case MV_TYPE_INTEGER:
        SpellInteger(spellingPtr, typePtr);
        break;
    default:
        Add(spellingPtr, typePtr->name == NULL ? "void" : typePtr->name);
    }
    spellingPtr->depth--;
}

/* Gives the text so far, and starts again. */
static Tcl_Obj *
TakeSpelling(Spelling *spellingPtr)
{
    Tcl_Obj *textObj =
        MvNewTextObj(Tcl_DStringValue(&spellingPtr->text), Tcl_DStringLength(&spellingPtr->text));

    Tcl_DStringFree(&spellingPtr->text);
    return textObj;
}

Tcl_Obj *
MvNewSpellingObj(MvType *typePtr, const char *alias)
{
    Spelling spelling = {0};

    Tcl_DStringInit(&spelling.text);
    if (typePtr != NULL) {
        Spell(&spelling, typePtr, alias);
    }
    return TakeSpelling(&spelling);
}

Tcl_Obj *
MvNewSpelledMemberObj(const MvMember *memberPtr)
{
    Spelling spelling = {0};
    Tcl_Obj *words[3] = {MvNewTextObj(memberPtr->name, -1)};

    Tcl_DStringInit(&spelling.text);
    SpellMember(&spelling, memberPtr);
    words[1] = TakeSpelling(&spelling);
    SpellOffset(&spelling, memberPtr);
    words[2] = TakeSpelling(&spelling);
    return Tcl_NewListObj(MV_COUNT(words), words);
}
