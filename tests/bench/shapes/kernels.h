/* The work inside tasks. It is compiled once, apart, and the same object goes into every native
 * driver, so no compiler can do less of it for one of them. */
#ifndef WEFT_BENCH_KERNELS_H
#define WEFT_BENCH_KERNELS_H

#include <stddef.h>
#include <stdint.h>

uint64_t kernel_hash(uint64_t value);

/* A fixed chain of dependent instructions that takes about that long at 3 GHz. Unlike a spin on the
 * clock, it takes twice as long when two threads share a core. */
void kernel_burn(int64_t nanoseconds);

void kernel_add(float *to, const float *from, size_t begin, size_t end);
double kernel_sum(const float *values, size_t begin, size_t end);

/* c += a * b, for square blocks of that side in matrices whose rows are `stride` apart. */
#define KERNEL_BLOCK 64
void kernel_multiply(float *c, const float *a, const float *b, size_t stride);

/* Orders elements by the `long` that each starts with. */
int kernel_compare(const void *a, const void *b, void *unused);

#endif
