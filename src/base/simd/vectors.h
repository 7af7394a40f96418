/* Vector types, on which C's operators work lane by lane. A layer defines VECTOR_BYTES and
 * SIMD_TARGET before it includes this, and adds the operations that C has no operator for. */
#ifndef BASE_SIMD_VECTORS_H
#define BASE_SIMD_VECTORS_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define KERNEL static SIMD_TARGET
#define INLINE static inline SIMD_TARGET __attribute__((always_inline))

/* Loops over a block's vectors must vanish, for the vectors to stay in registers. */
#define UNROLLED _Pragma("GCC unroll 8")

typedef uint8_t u8v __attribute__((vector_size(VECTOR_BYTES)));
typedef int16_t i16v __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t u16v __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t i32v __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t u32v __attribute__((vector_size(VECTOR_BYTES)));
typedef float f32v __attribute__((vector_size(VECTOR_BYTES)));

/* Shuffles, zips and packs stay within groups of 16 bytes. */
enum { LANES = VECTOR_BYTES / 4, WORDS = VECTOR_BYTES / 2, GROUPS = VECTOR_BYTES / 16 };

INLINE i32v load(const void *memory)
{
    i32v vector;
    memcpy(&vector, memory, sizeof vector);
    return vector;
}

/* For a vector that is used twice, which gcc would otherwise load twice on x86. */
INLINE i32v load_once(const void *memory)
{
    i32v vector = load(memory);
#ifdef __x86_64__
    __asm__("" : "+v"(vector));
#endif
    return vector;
}

/* For kernels that cross several rows at each step, which hardware prefetching misses. */
INLINE void prefetch_ahead(const uint8_t *bytes)
{
    enum { DISTANCE = 256 };
    __builtin_prefetch(bytes + DISTANCE);
}

/* For a row that the next step reads: into the second-level cache. */
INLINE void prefetch_row(const uint8_t *bytes)
{
    __builtin_prefetch(bytes, 0, 2);
}

INLINE void store(void *memory, i32v vector)
{
    memcpy(memory, &vector, sizeof vector);
}

#ifndef HAS_MASKS /* with which a layer has its own */

/* These two touch only `count` bytes, fewer than a vector has. */
INLINE i32v load_part(const uint8_t *bytes, int count)
{
    uint8_t whole[VECTOR_BYTES] = {0};
    memcpy(whole, bytes, count);
    return load(whole);
}

INLINE void store_part(uint8_t *bytes, i32v vector, int count)
{
    uint8_t whole[VECTOR_BYTES];
    store(whole, vector);
    memcpy(bytes, whole, count);
}

#endif

INLINE i32v splat(int32_t value)
{
    return (i32v){0} + value;
}

INLINE u8v splat_bytes(uint8_t value)
{
    return (u8v){0} + value;
}

INLINE i32v lane_numbers(void)
{
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return load(numbers);
}

/* Bit by bit. */
INLINE i32v choose(i32v mask, i32v where_set, i32v where_clear)
{
    return (mask & where_set) | (~mask & where_clear);
}

#endif
