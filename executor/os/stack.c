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
    weft__stack.floor = (uintptr_t)floor;
    weft__stack.reserve = size / 2;
    return true;
}

/* ---- Extensions. All of one thread's have the same size. */

static size_t extension_reserve(void)
{
    return weft__stack.reserve < LEAST_RESERVE ? LEAST_RESERVE : weft__stack.reserve;
}

static size_t extension_size(void)
{
    return (extension_reserve() / GUARD_BYTES + 2) * GUARD_BYTES + WEFT__EXTENSION_BYTES;
}

static char *take_extension(void)
{
    char *block = weft__stack.spare;
    weft__stack.spare = nullptr;
    if (block)
        return block;
    block = mmap(nullptr, extension_size(), PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (block == MAP_FAILED)
        return nullptr;
    if (mprotect(block, GUARD_BYTES, PROT_NONE) == 0)
        return block;
    munmap(block, extension_size());
    return nullptr;
}

static void give_extension(char *block)
{
    if (weft__stack.keeps_spare && !weft__stack.spare)
        weft__stack.spare = block;
    else
        munmap(block, extension_size());
}

void weft__keep_spare_stack(bool keeps)
{
    weft__stack.keeps_spare = keeps;
    if (!keeps && weft__stack.spare)
        give_extension(take_extension());
}

static bool call_on_extension(void (*run)(void *context), void *context)
{
    char *block = weft__stack.extensions < WEFT__MOST_EXTENSIONS ? take_extension() : nullptr;
    if (!block)
        return false;
    char *top = block + extension_size();
    unsigned name = weft__declare_stack(block, top);
    weft__stack_state outer = weft__stack;
    weft__stack.floor = (uintptr_t)block + GUARD_BYTES;
    weft__stack.reserve = extension_reserve();
    weft__stack.extensions++;
    weft__call_at(context, run, top);
    weft__stack.extensions--;
    weft__stack.reserve = outer.reserve;
    weft__stack.floor = outer.floor;
    weft__retract_stack(name);
    give_extension(block);
    return true;
}

void weft__call_with_stack(void (*run)(void *context), void *context)
{
    bool is_short = (weft__stack.reserve != SIZE_MAX || measure()) && weft__stack_seems_short();
    bool was_denied = weft__stack.is_denied;
    weft__stack.is_denied = false;
    if (!is_short || !call_on_extension(run, context)) {
        weft__stack.is_denied = is_short;
        run(context);
    }
    weft__stack.is_denied = was_denied;
}
