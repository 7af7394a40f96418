#include "codec/png/gpu/coders.h"

#include "codec/deflate/levels.h"
#include "codec/png/gpu/passes.h"

static int count_decoding_blocks(enum png_pass pass, const struct png_decoding *decoding,
                                 uint64_t group_size)
{
    enum { RESOLVING_BLOCKS = 1536 }; /* which fill a large GPU */
    const struct image *pixels = &decoding->base.pixels;
    switch (pass) {
    case PNG_FIND:
    case PNG_SURVEY:
        return (int)decoding->stretch_count;
    case PNG_PLACE: /* about the number of sections, which only the GPU knows */
        return (int)(decoding->bits / (SECTION_BITS / 3 * 2) +
                     DIVIDE_UP(decoding->filtered_size, 1 << 18));
    case PNG_RESOLVE:
        return (int)DIVIDE_UP(decoding->filtered_size,
                              MAX(group_size / RESOLVING_BLOCKS, TILE_PLACES));
    case PNG_EXPAND:
        return decoding->palette_size || decoding->has_key
                   ? DIVIDE_UP(pixels->width * pixels->height, PNG_THREADS)
                   : 0;
    default:
        return 1;
    }
}

static int count_blocks(enum png_pass pass, const struct gpu_coding *coding, uint64_t group_size)
{
    if (pass < PNG_PREDICT)
        return count_decoding_blocks(pass, (const struct png_decoding *)coding, group_size);
    return pass == PNG_PREDICT ? coding->pixels.height
                               : ((const struct png_encoding *)coding)->piece_count;
}

static bool launch_passes(struct queue *queue, const struct gpu_codings *codings,
                          enum png_pass first, enum png_pass last, struct gpufilter_error *error)
{
    struct png_launch launch = {codings->on_device, .shares.count = codings->count};
    uint64_t group_size = 0;
    for (int i = 0; i < codings->count; i++)
        group_size += image_bytes(codings->on_host[i]->pixels);
    for (enum png_pass pass = first; pass <= last; pass++) {
        int blocks = 0;
        for (int i = 0; i < codings->count; i++)
            launch.shares.ends[i] = blocks += count_blocks(pass, codings->on_host[i], group_size);
        if (blocks > 0 &&
            !gpu_run_png_pass(queue, pass, &launch, pass == PNG_LINE_UP ? 1 : blocks, error))
            return false;
    }
    return true;
}

/* Rows are unfiltered one after another, and a warp searches at least eight. Beyond these, a launch
 * could take seconds. */
enum { MOST_DECODED_ROWS = 1 << 17, MOST_ENCODED_ROW_BYTES = 1 << 18 };

/* Decoding */

static bool decoder_takes(const struct reader *reader)
{
    const struct pixel_format *format = png_reader_format(reader);
    bool has_palette = format->header.colour_type & COLOUR_TYPE_PALETTE;
    /* A key that no pixel can have is libpng's to judge. */
    for (size_t i = 0; !has_palette && i < format->transparency_size; i += 2)
        if (format->transparency[i] != 0)
            return false;
    return format->header.bit_depth == 8 && !format->header.interlaced &&
           format->header.height <= MOST_DECODED_ROWS;
}

static void list_colours(struct png_decoding *decoding, const struct pixel_format *format)
{
    decoding->palette_size = (int)format->palette_size / 3;
    decoding->has_key = decoding->palette_size == 0 && format->transparency_size > 0;
    for (size_t i = 0; i < (size_t)decoding->palette_size; i++) {
        const uint8_t *rgb = &format->palette[3 * i];
        uint32_t alpha = i < format->transparency_size ? format->transparency[i] : 255;
        decoding->colours[i] = rgb[0] | rgb[1] << 8 | rgb[2] << 16 | alpha << 24;
    }
    for (size_t c = 0; decoding->has_key && 2 * c < format->transparency_size; c++)
        decoding->colours[0] |= (uint32_t)format->transparency[2 * c + 1] << 8 * c;
}

/* Joins the IDAT chunks, whose CRCs are checked, so that the deflate stream begins at `memory`. */
static bool join_chunks(struct chunk *chunk, uint8_t header[ZLIB_HEADER_SIZE],
                        struct buffer *memory, size_t *size)
{
    enum { MAX_STREAM_BYTES = 1 << 28 }; /* whose bits can be counted in 32 */
    struct inflater_input input = chunk_image_data(chunk);
    struct gpufilter_error error;
    struct bytes bytes;
    bool is_cut;
    size_t most = source_bytes_left(chunk->source);
    if (most > MAX_STREAM_BYTES || !buffer_reserve_amply(memory, most + 2 * STREAM_PADDING, &error))
        return false;
    for (int i = 0; i < ZLIB_HEADER_SIZE; i++) {
        if (!input.take(input.context, 1, &bytes, &is_cut, &error) || bytes.size == 0)
            return false;
        header[i] = bytes.data[0];
    }
    /* In parts that stay in the cache between the check and the copy. */
    for (*size = 0; input.take(input.context, 64 << 10, &bytes, &is_cut, &error);
         *size += bytes.size) {
        if (bytes.size == 0 || *size + bytes.size > most)
            return bytes.size == 0;
        memcpy((uint8_t *)memory->data + *size, bytes.data, bytes.size);
    }
    return false;
}

static bool pack(struct reader *reader, struct gpu_coding *coding, struct buffer *memory)
{
    enum { MOST_EXPANSION = 1032 }; /* of deflate, so that a short file claims no huge memory */
    struct png_decoding *decoding = (struct png_decoding *)coding;
    const struct pixel_format *format = png_reader_format(reader);
    uint64_t filtered_size = header_filtered_size(&format->header);
    uint8_t header[ZLIB_HEADER_SIZE];
    size_t size;
    if (!join_chunks(png_reader_chunk(reader), header, memory, &size) ||
        !zlib_header_is_valid(header) || size <= ADLER_SIZE ||
        filtered_size / MOST_EXPANSION > size)
        return false;
    size -= ADLER_SIZE;
    uint8_t *end = (uint8_t *)memory->data + size;
    decoding->adler = big_endian_get(end, ADLER_SIZE);
    coding->packed_size = ROUND_UP(size + STREAM_PADDING, 16);
    memset(end, 0, coding->packed_size - size);
    decoding->bits = 8 * (uint32_t)size;
    decoding->filtered_size = (uint32_t)filtered_size;
    decoding->stretch_count = DIVIDE_UP(decoding->bits, STRETCH_BITS);
    /* Enough for blocks of a kilobyte, and for a writer that ends one after each row. */
    decoding->most_sections =
        (uint32_t)(size / 1024 + MIN(size / 2, 256 + (size_t)format->header.height) + 1);
    decoding->most_spans = decoding->bits / SPAN_BITS + 2 * decoding->most_sections;
    decoding->stored.layout =
        format->palette_size ? GPUFILTER_GRAY : colour_type_layout(format->header.colour_type);
    list_colours(decoding, format);
    return reader_finish(reader, &(struct gpufilter_error){0});
}

static void place_decoding(struct png_decoding *decoding, struct gpu_memory *memory)
{
    enum { OVERREAD = 64 }; /* a row's last group of pixels is read whole */
    struct image *stored = &decoding->stored, pixels = decoding->base.pixels;
    bool expands = stored->layout != pixels.layout;
    pixels.layout = stored->layout;
    *stored = pixels;
    size_t size = ROUND_UP(decoding->filtered_size, THREAD_PLACES),
           place_bytes = size * sizeof(uint16_t);
    if (expands) {
        stored->stride =
            (ptrdiff_t)ROUND_UP(stored->width, GPU_ROW_PIXELS) * image_pixel_bytes(stored);
        place_bytes = MAX(place_bytes, (size_t)stored->stride * stored->height);
    }
    decoding->stretches =
        gpu_take(memory, ZONE_DECODING, decoding->stretch_count * sizeof(struct stretch));
    decoding->sections =
        gpu_take(memory, ZONE_DECODING, decoding->most_sections * sizeof(struct section));
    decoding->spans = gpu_take(memory, ZONE_DECODING, decoding->most_spans * sizeof(struct span));
    decoding->places = gpu_take(memory, ZONE_DECODING, place_bytes);
    decoding->filtered = gpu_take(memory, ZONE_DECODING_SPARE, size + OVERREAD);
    if (expands)
        stored->pixels = (uint8_t *)decoding->places;
}

static void place_decodings(const struct gpu_codings *codings, struct gpu_memory *memory)
{
    for (int i = 0; i < codings->count; i++)
        place_decoding((struct png_decoding *)codings->on_host[i], memory);
}

static bool launch_decoding(struct queue *queue, const struct gpu_codings *codings,
                            struct gpufilter_error *error)
{
    return launch_passes(queue, codings, PNG_FIND, PNG_EXPAND, error);
}

const struct gpu_decoder png_gpu_decoder = {
    {"PNG", sizeof(struct png_decoding), 8, place_decodings, launch_decoding},
    decoder_takes,
    pack,
    .needs_file_in_memory = false};

/* Encoding */

static bool encoder_takes(const struct picture *picture, const struct write_options *options)
{
    return options->compression < 0 && !options->is_bilevel &&
           picture->width * layout_channels(picture->layout) <= MOST_ENCODED_ROW_BYTES;
}

static bool prepare(struct gpu_coding *coding, const struct picture *picture,
                    const struct write_options *options)
{
    struct png_encoding *encoding = (struct png_encoding *)coding;
    int row_bytes = picture->width * layout_channels(picture->layout);
    encoding->piece_rows = MIN(piece_rows(row_bytes, options->compression), picture->height);
    encoding->piece_count = DIVIDE_UP(picture->height, encoding->piece_rows);
    uint32_t size = encoding->piece_rows * (1 + row_bytes);
    /* A piece is the CPU's if it fools the sampling of its literals into over 9 bits a byte. That
     * is usual only where the samples fall in few columns. */
    uint32_t deflated =
        (1 + row_bytes) % SAMPLE_STEP ? size + size / 8 + 4096 : (uint32_t)deflated_bound(size);
    uint32_t sequences = size / MIN_MATCH;
    uint32_t blocks = size / BLOCK_LITERALS + sequences / BLOCK_SEQUENCES + 2;
    encoding->room =
        (struct piece_room){ROUND_UP(size, 16), sequences + blocks, blocks, record_size(deflated)};
    return true;
}

static void place_encodings(const struct gpu_codings *codings, struct gpu_memory *memory)
{
    int pieces = 0;
    for (int i = 0; i < codings->count; i++)
        pieces += ((struct png_encoding *)codings->on_host[i])->piece_count;
    uint32_t *starts = gpu_take(memory, ZONE_ENCODING, (pieces + 1) * sizeof *starts);
    /* The records are joined over all that they were made from, which is larger. */
    memory->encoded = gpu_take(memory, ZONE_ENCODING, 0);
    struct png_records all = {starts, memory->encoded, pieces};
    for (int i = 0, piece = 0; i < codings->count; i++) {
        struct png_encoding *encoding = (struct png_encoding *)codings->on_host[i];
        struct piece_room room = encoding->room;
        size_t count = encoding->piece_count;
        encoding->group = all;
        encoding->first_piece = piece;
        piece += encoding->piece_count;
        encoding->filtered = gpu_take(memory, ZONE_ENCODING, count * room.filtered + 2 * MAX_MATCH);
        encoding->searches = gpu_take(memory, ZONE_ENCODING, count * sizeof *encoding->searches);
        encoding->sequences =
            gpu_take(memory, ZONE_ENCODING, count * room.sequences * sizeof(struct sequence));
        encoding->blocks =
            gpu_take(memory, ZONE_ENCODING, count * room.blocks * sizeof *encoding->blocks);
        encoding->records = gpu_take(memory, ZONE_ENCODING_LATE, count * room.record);
    }
}

static bool launch_encoding(struct queue *queue, const struct gpu_codings *codings,
                            struct gpufilter_error *error)
{
    return launch_passes(queue, codings, PNG_PREDICT, PNG_GATHER, error);
}

const struct gpu_encoder png_gpu_encoder = {
    {"PNG", sizeof(struct png_encoding), 6, place_encodings, launch_encoding},
    encoder_takes,
    prepare,
    png_writer_put_records};
