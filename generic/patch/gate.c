/*
 * backtrace() and exceptions can pass through new code only once libgcc has its unwind tables.
 * Registering them takes locks and may have to load libgcc_s, which no thread can safely be made to
 * do at the instruction where it happened to stop. So old code jumps to a gate before each new
 * function, and the first thread through any gate does it, between two calls of its own.
 */
#include "patch/linker.h"

#ifdef __x86_64__

_Static_assert(offsetof(MvGateState, calls.dlsym) == 40 && offsetof(MvGateState, frames) == 48,
               "the opener's offsets");

/*
 * The opener is never run here, only copied. It takes the MvGateState in r11, and preserves errno
 * and every register that can carry an argument.
 */
extern const unsigned char mvOpener[] __attribute__((visibility("hidden")));
extern const unsigned char mvOpenerEnd[] __attribute__((visibility("hidden")));

/* clang-format off */
__asm__(
    "    .pushsection .rodata\n"
    "    .set .LisOpen, 0\n"
    "    .set .LhasXsave, 8\n"
    "    .set .LerrnoLocation, 16\n"
    "    .set .LregisterFrames, 24\n"
    "    .set .Ldlopen, 32\n"
    "    .set .Ldlsym, 40\n"
    "    .set .Lframes, 48\n"
    "    .set .LlibgccObject, 56\n"
    "    .set .Lvectors, 0x47\n"      /* x87, SSE, AVX and the top halves of zmm0 to zmm15. */
    "    .set .LxsaveHeader, 512\n"
    "    .set .LxsaveSize, 1664\n"
    "mvOpener:\n"
    "    lock btsl $0, .LisOpen(%r11)\n"
    "    jnc 1f\n"
    "    ret\n"
    "1:  push %rbp\n"
    "    mov %rsp, %rbp\n"
    "    .irp name, rax, rdi, rsi, rdx, rcx, r8, r9, r10, rbx, r12, r13\n"
    "    push %\\name\n"
    "    .endr\n"
    "    mov %r11, %rbx\n"
    "    sub $.LxsaveSize, %rsp\n"
    "    and $-64, %rsp\n"
    "    fxsave (%rsp)\n"
    "    cmpb $0, .LhasXsave(%rbx)\n"
    "    je 2f\n"
    "    .irp word, 0, 1, 2, 3, 4, 5, 6, 7\n"
    "    movq $0, .LxsaveHeader + 8 * \\word(%rsp)\n"
    "    .endr\n"
    "    mov $.Lvectors, %eax\n"
    "    xor %edx, %edx\n"
    "    xsave (%rsp)\n"

    "2:  call *.LerrnoLocation(%rbx)\n"
    "    mov %rax, %r12\n"
    "    mov (%r12), %r13d\n"
    "    mov .LregisterFrames(%rbx), %rax\n"
    "    test %rax, %rax\n"
    "    jnz 3f\n"
    "    lea .Llibrary(%rip), %rdi\n"
    "    mov $1, %esi\n"              /* RTLD_LAZY */
    "    call *.Ldlopen(%rbx)\n"
    "    test %rax, %rax\n"
    "    jz 4f\n"
    "    mov %rax, %rdi\n"
    "    lea .Lfunction(%rip), %rsi\n"
    "    call *.Ldlsym(%rbx)\n"
    "    test %rax, %rax\n"
    "    jz 4f\n"
    "3:  mov .Lframes(%rbx), %rdi\n"
    "    lea .LlibgccObject(%rbx), %rsi\n"
    "    call *%rax\n"
    "4:  mov %r13d, (%r12)\n"

    "    fxrstor (%rsp)\n"
    "    cmpb $0, .LhasXsave(%rbx)\n"
    "    je 5f\n"
    "    mov $.Lvectors, %eax\n"
    "    xor %edx, %edx\n"
    "    xrstor (%rsp)\n"
    "5:  lea -11 * 8(%rbp), %rsp\n"
    "    .irp name, r13, r12, rbx, r10, r9, r8, rcx, rdx, rsi, rdi, rax, rbp\n"
    "    pop %\\name\n"
    "    .endr\n"
    "    ret\n"
    ".Llibrary: .asciz \"libgcc_s.so.1\"\n"
    ".Lfunction: .asciz \"__register_frame_info\"\n"
    "mvOpenerEnd:\n"
    "    .popsection\n");
/* clang-format on */

size_t
MvGateOpenerSize(void)
{
    return (uintptr_t)mvOpenerEnd - (uintptr_t)mvOpener;
}

/* Writes an instruction that ends with the distance to a target, and returns its end. */
static MvAddress
Emit(const MvLinker *linkerPtr, MvAddress address, const char *opcode, MvAddress target)
{
    size_t size = strlen(opcode);
    MvAddress end = address + size + sizeof(int32_t);
    unsigned char *code = MvImageBytesAt(linkerPtr, address);

    memcpy(code, opcode, size); /* NOLINT(bugprone-not-null-terminated-result) */
    MvStore(code + size, sizeof(int32_t), false, target - end);
    return end;
}

static void
WriteGate(const MvLinker *linkerPtr, size_t symbol)
{
    MvAddress state = linkerPtr->linkedPtr->start;
    MvAddress body = MvPlaceOfSymbol(linkerPtr, symbol).address;
    MvAddress next = MvGateOf(linkerPtr->linkedPtr, symbol);

    next = Emit(linkerPtr, next, "\x4c\x8d\x1d", state);            /* lea state, %r11 */
    next = Emit(linkerPtr, next, "\x41\xf6\x03\x01\x0f\x85", body); /* testb $1, (%r11); jnz */
    next = Emit(linkerPtr, next, "\xe8", linkerPtr->opener);        /* call */
    Emit(linkerPtr, next, "\xe9", body);                            /* jmp */
}

void
MvWriteGates(const MvLinker *linkerPtr)
{
    const MvObject *objectPtr = linkerPtr->objectPtr;
    const MvLinked *linkedPtr = linkerPtr->linkedPtr;
    const MvSection *framesPtr = MvFindSection(objectPtr->imagePtr, ".eh_frame");
    MvGateState state = {
        .hasXsave = __builtin_cpu_supports("avx") != 0,
        .calls = linkerPtr->planPtr->unwinder,
        .frames = framesPtr == NULL ? 0 : linkedPtr->sections[framesPtr - objectPtr->sections],
    };

    state.isOpen = state.frames == 0 || state.calls.errnoLocation == 0;
    memcpy(linkedPtr->image + linkedPtr->dataOffset, &state, sizeof state);
    memcpy(MvImageBytesAt(linkerPtr, linkerPtr->opener), mvOpener, MvGateOpenerSize());
    for (size_t i = 1; i < objectPtr->symbolCount; i++) {
        if (MvIsFunction(&objectPtr->symbols[i])) {
            WriteGate(linkerPtr, i);
        }
    }
}

#endif
