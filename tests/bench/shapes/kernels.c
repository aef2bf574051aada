#include "tests/bench/shapes/kernels.h"

#include <string.h>

uint64_t kernel_hash(uint64_t value)
{
    value = (value + 1) * UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ (value >> 32)) * UINT64_C(0xd6e8feb86659fd93);
    return value ^ (value >> 32);
}

void kernel_burn(int64_t nanoseconds)
{
    uint64_t state = (uint64_t)nanoseconds | 1;
    for (int64_t step = 0; step < nanoseconds / 2; step++) { /* six cycles a step */
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
    }
    __asm__ volatile("" : : "r"(state));
}

void kernel_add(float *restrict to, const float *restrict from, size_t begin, size_t end)
{
    for (size_t i = begin; i < end; i++)
        to[i] += from[i];
}

double kernel_sum(const float *values, size_t begin, size_t end)
{
    double sum = 0;
    for (size_t i = begin; i < end; i++)
        sum += values[i];
    return sum;
}

void kernel_multiply(float *restrict c, const float *restrict a, const float *restrict b,
                     size_t stride)
{
    for (size_t row = 0; row < KERNEL_BLOCK; row++)
        for (size_t k = 0; k < KERNEL_BLOCK; k++)
            for (size_t column = 0; column < KERNEL_BLOCK; column++)
                c[row * stride + column] += a[row * stride + k] * b[k * stride + column];
}

int kernel_compare(const void *a, const void *b, void *)
{
    long left, right;
    memcpy(&left, a, sizeof left);
    memcpy(&right, b, sizeof right);
    return (left > right) - (left < right);
}
