#include "codec/bilevel.h"

#include <endian.h>
#include <string.h>

struct image bilevel_rows(const struct image *gray)
{
    int bytes = DIVIDE_UP(gray->width, 8);
    return (struct image){
        .stride = bytes, .width = bytes, .height = gray->height, .layout = GPUFILTER_GRAY};
}

/* The product moves the top bit of each of 8 pixels to its place in the highest byte. */
static uint8_t pack_eight(const uint8_t *pixels)
{
    uint64_t eight;
    memcpy(&eight, pixels, sizeof eight);
    return (be64toh(eight) & 0x8080808080808080) * 0x0002040810204081 >> 56;
}

struct image bilevel_pack(const struct image *gray, enum bit_meaning meaning, uint8_t *memory)
{
    struct image packed = bilevel_rows(gray);
    packed.pixels = memory;
    uint8_t flip = meaning == ONE_IS_BLACK ? 0xff : 0;
    int whole = gray->width / 8;
    for (int y = 0; y < gray->height; y++) {
        const uint8_t *from = image_row(gray, y);
        uint8_t *to = image_row(&packed, y);
        for (int i = 0; i < whole; i++)
            to[i] = pack_eight(from + 8 * i) ^ flip;
        if (whole < packed.width) {
            uint8_t last[8];
            memset(last, flip, sizeof last);
            memcpy(last, from + 8 * whole, gray->width % 8);
            to[whole] = pack_eight(last) ^ flip;
        }
    }
    return packed;
}
