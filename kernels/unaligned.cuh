/* Loads and stores in rows that begin at any address, by aligned accesses and shifts. */
#ifndef KERNELS_UNALIGNED_CUH
#define KERNELS_UNALIGNED_CUH

#include "kernels/device.cuh"

/* BYTES from an aligned address, or from anywhere. They are shifted only when they are used, so
 * that a load need not be waited for. */
template <int BYTES, bool IS_ALIGNED>
struct Fetched {
    static constexpr int EXTRA = 0; /* bytes that are read past them */
    Bytes<BYTES> bytes;

    static DEVICE Fetched load(const uint8_t *source)
    {
        return {Bytes<BYTES>::load(source)};
    }

    DEVICE Bytes<BYTES> get() const
    {
        return bytes;
    }
};

template <int BYTES>
struct Fetched<BYTES, false> {
    static constexpr int EXTRA = BYTES % 8 ? 4 : 8;
    Bytes<BYTES + EXTRA> bytes;
    int offset;

    static DEVICE Fetched load(const uint8_t *source)
    {
        int offset = uintptr_t(source) % EXTRA;
        return {Bytes<BYTES + EXTRA>::template load_in_units<EXTRA>(source - offset), offset};
    }

    DEVICE Bytes<BYTES> get() const
    {
        return bytes.template from<BYTES>(offset);
    }
};

/* A lane's bytes, and the first MORE of the next lane's. The whole warp calls it. */
template <int MORE, int BYTES>
DEVICE Bytes<BYTES + MORE> with_next_lane(const Bytes<BYTES> &own)
{
    Bytes<BYTES + MORE> both;
#pragma unroll
    for (int i = 0; i < both.WORDS; i++)
        both.words[i] =
            i < own.WORDS ? own.words[i] : __shfl_down_sync(~0U, own.words[i % own.WORDS], 1);
    return both;
}

/* As store_anywhere(), for a whole warp whose lanes have consecutive bytes of one row. A lane
 * stores the end of its own with the start of the next one's, and only those at the ends do more.
 */
template <int BYTES>
DEVICE void store_along_warp(const Bytes<BYTES> &own, uint8_t *destination, int room)
{
    constexpr int UNIT = BYTES % 8 ? 4 : 8;
    Bytes<BYTES + UNIT> both = with_next_lane<UNIT>(own);
    unsigned are_whole = __ballot_sync(~0U, room >= BYTES), own_bit = 1U << threadIdx.x % WARP;
    unsigned are_followed = are_whole & are_whole >> 1;
    int skipped = -uintptr_t(destination) % UNIT;
    Bytes<BYTES> shifted = both.template from<BYTES>(skipped);
#pragma unroll
    for (int i = 0; i < BYTES / UNIT; i++)
        if (are_followed & own_bit)
            reinterpret_cast<Bytes<UNIT> *>(destination + skipped)[i] =
                shifted.template part<UNIT>(i);
    if (room > 0 && !(are_followed & are_whole << 1 & own_bit))
        own.store_anywhere(destination, room);
}

#endif
