/* Pixels and rows as the lanes of vectors. Include it after a layer. */
#ifndef BASE_SIMD_PIXELS_H
#define BASE_SIMD_PIXELS_H

/* In a byte shuffle's indices, this gives 0. */
enum { NO_BYTE = 0x80 };

/* Gives each of the four pixels at the start of a group a lane, with zeros above its channels. */
INLINE i32v spread_in_groups(i32v bytes, int channels)
{
    int32_t unused = channels == 4 ? 0 : (int32_t)(0x80808080U << 8 * channels);
    i32v indices = ((lane_numbers() & 3) * channels * 0x01010101 + 0x03020100) | unused;
    return channels == 4 ? bytes : shuffle_bytes(bytes, indices);
}

/* A lane for each of LANES pixels. Reads a whole vector's bytes. */
INLINE i32v load_pixels(const uint8_t *pixels, int channels)
{
    i32v lanes = lane_numbers(), bytes = load(pixels);
    if (channels < 4)
        bytes = permute_lanes(bytes, (lanes >> 2) * channels + (lanes & 3));
    return spread_in_groups(bytes, channels);
}

/* Writes just those pixels. */
INLINE void store_pixels(uint8_t *pixels, i32v lanes, int channels)
{
    if (channels < 4) {
        i32v byte = (lane_numbers() & 3) * 4, indices = {0};
        UNROLLED
        for (int i = 0; i < 4; i++, byte += 1)
            indices |= ((byte / channels * 4 + byte % channels) & 15) << 8 * i;
        i32v packed = lane_numbers() / channels * 4 + lane_numbers() % channels;
        lanes = permute_lanes(shuffle_bytes(lanes, indices), packed);
    }
    memcpy(pixels, &lanes, LANES * channels);
}

/* Transposes the 4 x 4 lanes of each group. */
INLINE void transpose_groups(i32v vectors[4])
{
    UNROLLED
    for (int round = 0; round < 2; round++) {
        i32v a = vectors[0], b = vectors[1], c = vectors[2], d = vectors[3];
        vectors[0] = zip_low_lanes(a, c);
        vectors[1] = zip_high_lanes(a, c);
        vectors[2] = zip_low_lanes(b, d);
        vectors[3] = zip_high_lanes(b, d);
    }
}

/* Takes 16 bytes at `offset` in each of LANES rows, as four vectors with a lane for each row. With
 * `channels` below 4, a lane gets a pixel rather than four bytes. */
INLINE void load_columns(i32v columns[4], const uint8_t *const *rows, ptrdiff_t offset,
                         int channels)
{
    UNROLLED
    for (int i = 0; i < 4; i++)
        columns[i] = spread_in_groups(load_groups(rows + i, 4, offset), channels);
    transpose_groups(columns);
}

/* The reverse, for four bytes a lane. */
INLINE void store_columns(uint8_t *const *rows, ptrdiff_t offset, i32v columns[4])
{
    transpose_groups(columns);
    UNROLLED
    for (int i = 0; i < 4; i++)
        store_groups(rows + i, 4, offset, columns[i]);
}

#endif
