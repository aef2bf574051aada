#include "executor/os/stack.h"

#include <errno.h>
#include <sys/mman.h>

#include "executor/os/checker.h"

enum {
    GUARD_BYTES = 64 << 10, /* whole pages, whatever their size */
    /* On an extension. Of the main thread's stack, musl reports only what has been used so far. */
    LEAST_RESERVE = 4 << 20,
};

WEFT__THREAD_LOCAL weft__stack_state weft__stack = {.reserve = SIZE_MAX};

/* Calls `run` with the stack pointer at `top`. The frame pointer leads back, for the return and for
 * a debugger. This is assembly because musl has no makecontext. */
WEFT__HIDDEN void weft__call_at(void *context, void (*run)(void *context), void *top);

#define DEFINE_CALL_AT(body)                                                                       \
    __asm__(".pushsection .text; .p2align 4; .globl weft__call_at; .hidden weft__call_at\n"        \
            ".type weft__call_at, %function; weft__call_at: .cfi_startproc\n" body                 \
            ".cfi_endproc; .size weft__call_at, . - weft__call_at; .popsection")

#ifdef __x86_64__
DEFINE_CALL_AT("push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16\n"
               "mov %rsp, %rbp; .cfi_def_cfa_register %rbp\n"
               "mov %rdx, %rsp\n"
               "call *%rsi\n"
               "leave; .cfi_def_cfa %rsp, 8\n"
               "ret\n");
#elifdef __aarch64__
DEFINE_CALL_AT("stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset 16\n"
               ".cfi_offset x29, -16; .cfi_offset x30, -8\n"
               "mov x29, sp; .cfi_def_cfa_register x29\n"
               "mov sp, x2\n"
               "blr x1\n"
               "mov sp, x29\n"
               "ldp x29, x30, [sp], 16; .cfi_def_cfa sp, 0; .cfi_restore x29; .cfi_restore x30\n"
               "ret\n");
#else
void weft__call_at(void *context, void (*run)(void *context), void *)
{
    run(context);
}
#endif

/* The system is asked, since a thread factory may have given the thread any stack. */
static bool measure(void)
{
    pthread_attr_t attributes;
    int error = pthread_getattr_np(pthread_self(), &attributes);
    if (error == ENOMEM)
        return false;
    void *floor = nullptr;
    size_t size = 0; /* a stack that cannot be known never seems short */
    if (!error) {
        pthread_attr_getstack(&attributes, &floor, &size);
        pthread_attr_destroy(&attributes);
    }
    weft__stack = (weft__stack_state){.floor = (uintptr_t)floor, .reserve = size / 2};
    return true;
}

static bool call_on_extension(void (*run)(void *context), void *context)
{
    weft__stack_state outer = weft__stack;
    if (outer.extensions == WEFT__MOST_EXTENSIONS)
        return false;
    size_t reserve = outer.reserve < LEAST_RESERVE ? LEAST_RESERVE : outer.reserve;
    size_t size = (reserve / GUARD_BYTES + 2) * GUARD_BYTES + WEFT__EXTENSION_BYTES;
    char *block =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (block == MAP_FAILED)
        return false;
    bool is_guarded = mprotect(block, GUARD_BYTES, PROT_NONE) == 0;
    if (is_guarded) {
        unsigned name = weft__declare_stack(block, block + size);
        weft__stack = (weft__stack_state){.floor = (uintptr_t)block + GUARD_BYTES,
                                          .reserve = reserve,
                                          .extensions = outer.extensions + 1};
        weft__call_at(context, run, block + size);
        weft__stack = outer;
        weft__retract_stack(name);
    }
    munmap(block, size);
    return is_guarded;
}

void weft__call_with_stack(void (*run)(void *context), void *context)
{
    bool is_short = (weft__stack.reserve != SIZE_MAX || measure()) && weft__stack_seems_short();
    if (is_short && call_on_extension(run, context))
        return;
    bool was_denied = weft__stack.is_denied;
    weft__stack.is_denied = is_short;
    run(context);
    weft__stack.is_denied = was_denied;
}
