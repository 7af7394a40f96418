/* Turns places into the bytes that they stand for, and sums those for Adler-32. */
#ifndef KERNELS_PNG_RESOLVE_H
#define KERNELS_PNG_RESOLVE_H

#include "kernels/png/threads.h"

/* Resolves the places from `first` on, PNG_THREADS apart, by pointer jumping. Threads race
 * harmlessly: whatever one reads is the byte, or leads to an earlier place that has it. */
ON_DEVICE struct adler_part resolve_thread(const struct png_decoding *decoding, uint32_t first)
{
    uint16_t *places = decoding->places + first;
    uint8_t *bytes = decoding->filtered + first;
    int left = (int)decoding->filtered_size - (int)first;
    int own[THREAD_PLACES], all = 0;
    UNROLL
    for (int i = 0; i < THREAD_PLACES; i++)
        all |= own[i] = i * PNG_THREADS < left ? LOAD_FRESH(places + i * PNG_THREADS) : 0;
    while (all >= FIRST_COPY) {
        int earlier[THREAD_PLACES];
        UNROLL
        for (int i = 0; i < THREAD_PLACES; i++)
            earlier[i] = own[i] < FIRST_COPY
                             ? 0
                             : LOAD_FRESH(places + (i * PNG_THREADS + FIRST_COPY - 1 - own[i]));
        all = 0;
        UNROLL
        for (int i = 0; i < THREAD_PLACES; i++) {
            if (own[i] < FIRST_COPY)
                continue;
            all |= own[i] =
                earlier[i] < FIRST_COPY ? earlier[i] : own[i] + earlier[i] - (FIRST_COPY - 1);
            if (own[i] <= UINT16_MAX)
                places[i * PNG_THREADS] = (uint16_t)own[i];
        }
    }
    uint32_t sum = 0, late = 0;
    UNROLL
    for (int i = 0; i < THREAD_PLACES; i++) {
        if (i * PNG_THREADS < left)
            bytes[i * PNG_THREADS] = (uint8_t)own[i];
        sum += own[i];
        late += i * PNG_THREADS * own[i];
    }
    return adler_part_of(sum, late, MAX(left, 0));
}

/* A picture's few thread blocks take its tiles in order, so most places lead to resolved ones. */
ON_DEVICE void resolve_places(struct png_decoding *decoding)
{
    SHARED uint32_t sums[2], tiles[2];
    SHARED struct adler_part parts[PNG_THREADS];
    EACH_THREAD (thread)
        parts[thread].sum = parts[thread].weighted = 0;
    EACH_OF (thread, 1)
        if (thread == 0)
            sums[0] = sums[1] = 0, tiles[0] = atomic_add(&decoding->tiles_taken, 1);
    barrier();
    for (int turn = 0; tiles[turn] * TILE_PLACES < decoding->filtered_size; turn ^= 1) {
        EACH_THREAD (thread) {
            uint32_t next = thread == 0 ? atomic_add(&decoding->tiles_taken, 1) : 0;
            struct adler_part part = resolve_thread(decoding, tiles[turn] * TILE_PLACES + thread);
            parts[thread].sum += part.sum;
            parts[thread].weighted = (parts[thread].weighted + part.weighted) % ADLER_MODULUS;
            if (thread == 0)
                tiles[turn ^ 1] = next;
        }
        barrier();
    }
    EACH_THREAD (thread) {
        threads_add(&sums[0], parts[thread].sum % ADLER_MODULUS, thread);
        threads_add(&sums[1], parts[thread].weighted, thread);
    }
    barrier();
    EACH_THREAD (thread)
        if (thread < 2)
            EITHER(atomicAdd(&decoding->adler_sums[thread], sums[thread]),
                   decoding->adler_sums[thread] += sums[thread]);
}

#endif
