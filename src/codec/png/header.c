#include "codec/png/header.h"

#include "codec/adam7.h"
#include "codec/backend.h"

/* Offsets in the chunk's data. */
enum { WIDTH = 0, HEIGHT = 4, BIT_DEPTH = 8, COLOUR_TYPE, COMPRESSION, FILTERING, INTERLACING };

enum gpufilter_layout colour_type_layout(int colour_type)
{
    bool alpha = colour_type & COLOUR_TYPE_ALPHA;
    if (colour_type & COLOUR_TYPE_COLOUR)
        return alpha ? GPUFILTER_RGBA : GPUFILTER_RGB;
    return alpha ? GPUFILTER_GRAY_ALPHA : GPUFILTER_GRAY;
}

int layout_colour_type(enum gpufilter_layout layout)
{
    return (layout_channels(layout) >= 3 ? COLOUR_TYPE_COLOUR : 0) |
           (layout_has_alpha(layout) ? COLOUR_TYPE_ALPHA : 0);
}

uint64_t header_filtered_size(const struct header *header)
{
    int channels = header->colour_type & COLOUR_TYPE_PALETTE
                       ? 1
                       : layout_channels(colour_type_layout(header->colour_type));
    uint64_t size = 0;
    for (const struct interlace_pass *pass = interlace_passes(header->interlaced); pass->across;
         pass++) {
        uint64_t width = DIVIDE_UP(header->width - pass->x, pass->across);
        uint64_t height = DIVIDE_UP(header->height - pass->y, pass->down);
        if (width > 0)
            size += height * (1 + DIVIDE_UP(width * channels * header->bit_depth, 8));
    }
    return size;
}

static bool depth_suits_type(int depth, int colour_type)
{
    bool packed = depth == 1 || depth == 2 || depth == 4;
    switch (colour_type) {
    case 0:
        return packed || depth == 8 || depth == 16;
    case COLOUR_TYPE_COLOUR | COLOUR_TYPE_PALETTE:
        return packed || depth == 8;
    case COLOUR_TYPE_COLOUR:
    case COLOUR_TYPE_ALPHA:
    case COLOUR_TYPE_COLOUR | COLOUR_TYPE_ALPHA:
        return depth == 8 || depth == 16;
    default:
        return false;
    }
}

static bool read_data(uint8_t *data, struct chunk *chunk, struct gpufilter_error *error)
{
    uint8_t signature[FILE_SIGNATURE_SIZE];
    if (!source_read(chunk->source, signature, sizeof signature, error))
        return false;
    if (memcmp(signature, FILE_SIGNATURE, sizeof signature) != 0)
        return FAIL_CORRUPT(error, "its signature is damaged, perhaps by a transfer in text mode");
    if (!chunk_begin(chunk, error))
        return false;
    if (chunk_is(chunk, "CgBI"))
        return FAIL(error, GPUFILTER_FAILED,
                    "Apple's CgBI variant of PNG is not supported; convert it with "
                    "pngcrush -revert-iphone-optimizations");
    if (!chunk_is(chunk, "IHDR") || chunk->unread != HEADER_SIZE)
        return FAIL_CORRUPT(error, "it does not begin with an IHDR chunk");
    return chunk_read(chunk, data, HEADER_SIZE, error) && chunk_end(chunk, NULL, error);
}

bool header_read(struct header *header, struct chunk *chunk, const struct read_options *options,
                 struct gpufilter_error *error)
{
    uint8_t data[HEADER_SIZE];
    if (!read_data(data, chunk, error) ||
        !check_picture_size(big_endian_get(data + WIDTH, 4), big_endian_get(data + HEIGHT, 4),
                            options, error))
        return false;
    if (!depth_suits_type(data[BIT_DEPTH], data[COLOUR_TYPE]))
        return FAIL_CORRUPT(error, "there is no colour type %d with a bit depth of %d",
                            data[COLOUR_TYPE], data[BIT_DEPTH]);
    if (data[COMPRESSION] != 0 || data[FILTERING] != 0 || data[INTERLACING] > 1)
        return FAIL_CORRUPT(error, "its compression, filter or interlace method is unknown");
    *header = (struct header){
        .width = (int)big_endian_get(data + WIDTH, 4),
        .height = (int)big_endian_get(data + HEIGHT, 4),
        .bit_depth = data[BIT_DEPTH],
        .colour_type = data[COLOUR_TYPE],
        .interlaced = data[INTERLACING],
    };
    return true;
}

uint8_t *header_frame(uint8_t *start, const struct header *header)
{
    uint8_t *data = start + CHUNK_HEAD_SIZE;
    big_endian_set(data + WIDTH, 4, header->width);
    big_endian_set(data + HEIGHT, 4, header->height);
    data[BIT_DEPTH] = header->bit_depth;
    data[COLOUR_TYPE] = header->colour_type;
    data[COMPRESSION] = data[FILTERING] = 0;
    data[INTERLACING] = header->interlaced;
    return chunk_frame(start, "IHDR", HEADER_SIZE);
}
