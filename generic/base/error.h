/*
 * How the engine reports failure: a function returns false or NULL, and fills in the MvError that
 * its caller gave it. The codes are those that scripts see after MEMVIEW in an error code.
 */
#ifndef MV_BASE_ERROR_H
#define MV_BASE_ERROR_H

#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An address in a target, whatever the word size of the target or the host. */
typedef uint64_t MvAddress;

typedef enum {
    MV_FAULT,
    MV_NOTFOUND,
    MV_UNAVAILABLE,
    MV_FORMAT,
    MV_PERMISSION,
    MV_UNSUPPORTED,
    MV_LIMIT,
    MV_REFUSED,
    MV_USAGE
} MvCode;

typedef struct {
    MvCode code;
    MvAddress address; /* For MV_FAULT, the first unreadable byte. */
    char message[1024];
} MvError;

#if defined(__MINGW32__) && !defined(__clang__)
#define MV_PRINTF(string, first) __attribute__((format(gnu_printf, string, first)))
#else
#define MV_PRINTF(string, first) __attribute__((format(printf, string, first)))
#endif

#define MV_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* errorPtr may be NULL, for a caller that needs no reason. The message is in lower case. */
void MvSetError(MvError *errorPtr, MvCode code, const char *format, ...) MV_PRINTF(3, 4);

/* As MvSetError, with the code that suits errno and its text after the message. */
void MvSetSystemError(MvError *errorPtr, const char *format, ...) MV_PRINTF(2, 3);

/* For `return MvFail(...)`. They are macros so that an analyser sees the false. */
#define MvFail(...) (MvSetError(__VA_ARGS__), false)
#define MvFailSystem(...) (MvSetSystemError(__VA_ARGS__), false)
#define MvFailMemory(errorPtr) MvFail(errorPtr, MV_LIMIT, "out of memory")

const char *MvCodeName(MvCode code);

#endif
