/*
 * Windows's errors and UTF-16, in the engine's terms.
 */
#include "win.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* FormatMessage allocates, and answers in sentences of the user's language. */
static const struct {
    DWORD number;
    MvCode code;
    const char *reason;
} reasons[] = {
    {ERROR_ACCESS_DENIED, MV_PERMISSION, "permission denied"},
    {ERROR_SHARING_VIOLATION, MV_PERMISSION, "another program has it locked"},
    {ERROR_FILE_NOT_FOUND, MV_NOTFOUND, "no such file or directory"},
    {ERROR_PATH_NOT_FOUND, MV_NOTFOUND, "no such file or directory"},
    {ERROR_BAD_NETPATH, MV_NOTFOUND, "no such network path"},
    {ERROR_INVALID_NAME, MV_NOTFOUND, "no file can have that name"},
    {ERROR_FILENAME_EXCED_RANGE, MV_LIMIT, "file name too long"},
    {ERROR_INSUFFICIENT_BUFFER, MV_LIMIT, "file name too long"},
    {ERROR_NOT_ENOUGH_MEMORY, MV_LIMIT, "out of memory"},
};

void
MvSetWindowsError(MvError *errorPtr, const char *format, ...)
{
    DWORD number = GetLastError();
    char action[sizeof errorPtr->message];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(action, sizeof action, format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < MV_COUNT(reasons); i++) {
        if (reasons[i].number == number) {
            MvSetError(errorPtr, reasons[i].code, "%s: %s", action, reasons[i].reason);
            return;
        }
    }
    MvSetError(errorPtr, MV_UNSUPPORTED, "%s: Windows error %lu", action, number);
}

void
MvNarrow(const WCHAR *text, size_t length, char *buffer, size_t size)
{
    int count = 0;

    for (length = length < size ? length : size; length > 0 && count == 0; length--) {
        count =
            WideCharToMultiByte(CP_UTF8, 0, text, (int)length, buffer, (int)size - 1, NULL, NULL);
    }
    buffer[count] = '\0';
}

void
MvNarrowPath(const WCHAR *path, size_t length, char *buffer, size_t size)
{
    MvNarrow(path, length, buffer, size);
    for (char *slash = buffer; (slash = strchr(slash, '\\')) != NULL;) {
        *slash = '/';
    }
}
