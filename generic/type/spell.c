/*
 * Types as C writes them. A declarator grows outwards from where a variable's name would be.
 */
#include "type/type.h"

#include <stdio.h>
#include <string.h>

#define DECLARATOR_SIZE 512
#define MAX_NESTING 6

typedef struct {
    char text[DECLARATOR_SIZE];
} Text;

static Text Spell(const MvType *typePtr, int nesting);

static void
Append(Text *textPtr, const char *more)
{
    size_t length = strlen(textPtr->text);
    size_t count = strlen(more);

    count = count < sizeof textPtr->text - length ? count : sizeof textPtr->text - length - 1;
    memcpy(textPtr->text + length, more, count);
    textPtr->text[length + count] = '\0';
}

static void
Prepend(Text *textPtr, const char *more)
{
    Text old = *textPtr;

    textPtr->text[0] = '\0';
    Append(textPtr, more);
    Append(textPtr, old.text);
}

static void
PrependWord(Text *textPtr, const char *word)
{
    if (textPtr->text[0] != '\0' && textPtr->text[0] != '[') {
        Prepend(textPtr, " ");
    }
    Prepend(textPtr, word);
}

static void
AppendParameters(Text *textPtr, const MvType *typePtr, int nesting)
{
    Append(textPtr, "(");
    for (size_t i = 0; i < typePtr->memberCount && strlen(textPtr->text) + 1 < sizeof textPtr->text;
         i++) {
        Text parameter =
            nesting < MAX_NESTING ? Spell(typePtr->members[i].typePtr, nesting + 1) : (Text){"?"};

        Append(textPtr, i > 0 ? ", " : "");
        Append(textPtr, parameter.text);
    }
    if (typePtr->memberCount == 0) {
        Append(textPtr, typePtr->isUnbounded ? ")" : "void)");
    } else {
        Append(textPtr, typePtr->isUnbounded ? ", ...)" : ")");
    }
}

static void
AppendSuffix(Text *textPtr, const MvType *typePtr, int nesting)
{
    char count[32];

    if (textPtr->text[0] == '*') {
        Prepend(textPtr, "(");
        Append(textPtr, ")");
    }
    if (typePtr->kind == MV_TYPE_FUNCTION) {
        AppendParameters(textPtr, typePtr, nesting);
    } else {
        snprintf(count, sizeof count, "[%" PRIu64 "]", typePtr->count);
        Append(textPtr, typePtr->isUnbounded ? "[]" : count);
    }
}

static Text
Spell(const MvType *typePtr, int nesting)
{
    Text text = {""}, qualifiers = {""};

    for (; typePtr->kind == MV_TYPE_POINTER || typePtr->kind == MV_TYPE_ARRAY ||
           typePtr->kind == MV_TYPE_FUNCTION || typePtr->kind == MV_TYPE_QUALIFIED;
         typePtr = typePtr->targetPtr) {
        if (typePtr->kind == MV_TYPE_POINTER) {
            if (qualifiers.text[0] != '\0') {
                PrependWord(&text, qualifiers.text);
            }
            Prepend(&text, "*");
            qualifiers.text[0] = '\0';
        } else if (typePtr->kind != MV_TYPE_QUALIFIED) {
            AppendSuffix(&text, typePtr, nesting);
        } else if (strstr(qualifiers.text, typePtr->name) == NULL) {
            PrependWord(&qualifiers, typePtr->name);
        }
    }
    PrependWord(&text, typePtr->name != NULL ? typePtr->name : "{...}");
    if (!typePtr->isDeclared) {
        Prepend(&text, typePtr->kind == MV_TYPE_STRUCT  ? "struct "
                       : typePtr->kind == MV_TYPE_UNION ? "union "
                       : typePtr->kind == MV_TYPE_ENUM  ? "enum "
                                                        : "");
    }
    if (qualifiers.text[0] != '\0') {
        PrependWord(&text, qualifiers.text);
    }
    return text;
}

void
MvSpellType(const MvType *typePtr, char *buffer, size_t size)
{
    Text text = Spell(typePtr, 0);

    snprintf(buffer, size, "%s", text.text);
}
