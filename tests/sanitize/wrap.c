/*
 * Lets AddressSanitizer check memview inside a stock tclsh. Preloading its runtime would replace
 * the whole process's malloc, and the tests of this process's heap need glibc's. So the runtime is
 * loaded late, and the linker's --wrap sends only memview's own calls to it.
 */
#include <stddef.h>

int __sanitizer_get_ownership(const volatile void *block);

#define FORWARD(Result, name, parameters, arguments)                                               \
    Result __interceptor_##name parameters;                                                        \
    Result __wrap_##name parameters;                                                               \
    Result __wrap_##name parameters                                                                \
    {                                                                                              \
        return __interceptor_##name arguments;                                                     \
    }

/* clang-format off */
FORWARD(void *, malloc, (size_t size), (size))
FORWARD(void *, calloc, (size_t count, size_t size), (count, size))
FORWARD(char *, strdup, (const char *text), (text))
FORWARD(void *, memcpy, (void *to, const void *from, size_t size), (to, from, size))
FORWARD(void *, memmove, (void *to, const void *from, size_t size), (to, from, size))
FORWARD(void *, memset, (void *to, int byte, size_t size), (to, byte, size))
FORWARD(int, memcmp, (const void *a, const void *b, size_t size), (a, b, size))
FORWARD(size_t, strlen, (const char *text), (text))
/* clang-format on */

void *__interceptor_realloc(void *block, size_t size);
void *__real_realloc(void *block, size_t size);
void *__wrap_realloc(void *block, size_t size);
void __interceptor_free(void *block);
void __real_free(void *block);
void __wrap_free(void *block);

/* A block that a library made is glibc's. */
void *
__wrap_realloc(void *block, size_t size)
{
    return block == NULL || __sanitizer_get_ownership(block) ? __interceptor_realloc(block, size)
                                                             : __real_realloc(block, size);
}

void
__wrap_free(void *block)
{
    (__sanitizer_get_ownership(block) ? __interceptor_free : __real_free)(block);
}
