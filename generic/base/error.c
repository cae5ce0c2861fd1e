#include "base/error.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void
MvSetError(MvError *errorPtr, MvCode code, const char *format, ...)
{
    if (errorPtr == NULL) {
        return;
    }
    /* Formatted apart, so that an argument may be the message being replaced. */
    MvError error = {.code = code};
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    *errorPtr = error;
}

static MvCode
CodeForErrno(int number)
{
    switch (number) {
    case EACCES:
    case EPERM:
        return MV_PERMISSION;
    case ENOENT:
    case ENOTDIR:
    case ESRCH:
        return MV_NOTFOUND;
    case EAGAIN:
    case EMFILE:
    case ENAMETOOLONG:
    case ENFILE:
    case ENOMEM:
    case ENOSPC:
        return MV_LIMIT;
    case EIO:
    case EISDIR:
        return MV_FORMAT;
    default:
        return MV_UNSUPPORTED;
    }
}

void
MvSetSystemError(MvError *errorPtr, const char *format, ...)
{
    int number = errno;
    char action[sizeof errorPtr->message];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(action, sizeof action, format, arguments);
    va_end(arguments);

    const char *reason = strerror(number);
    MvSetError(errorPtr, CodeForErrno(number), "%s: %c%s", action,
               tolower((unsigned char)reason[0]), reason + 1);
}

const char *
MvCodeName(MvCode code)
{
    static const char *const names[] = {
        [MV_FAULT] = "FAULT",   [MV_NOTFOUND] = "NOTFOUND",     [MV_UNAVAILABLE] = "UNAVAILABLE",
        [MV_FORMAT] = "FORMAT", [MV_PERMISSION] = "PERMISSION", [MV_UNSUPPORTED] = "UNSUPPORTED",
        [MV_LIMIT] = "LIMIT",   [MV_REFUSED] = "REFUSED",       [MV_USAGE] = "USAGE",
    };
    return names[code];
}
