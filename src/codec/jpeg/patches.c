#include "codec/jpeg/patches.h"

#include "codec/jpeg/encoder.h"
#include "codec/jpeg/rows.h"
#include "codec/jpeg/segments.h"

#include <stdlib.h>
#include <string.h>

struct patch {
    const struct blocks *blocks;
    struct view pixels;
    struct buffer *scratch;
};

/* A byte for each MCU of some rows. */
struct marks {
    uint8_t *cells; /* NULL while none is set */
    int across, down, top;
};

static uint8_t *mark_at(const struct marks *marks, int x, int y)
{
    return marks->cells + (size_t)(y - marks->top) * marks->across + x;
}

static bool mark_areas(struct marks *marks, const struct blocks *blocks, struct areas areas,
                       struct rectangle within, struct gpufilter_error *error)
{
    for (int i = 0; i < areas.count; i++) {
        struct rectangle area =
            rectangle_intersection(blocks_round_out(blocks, areas.rectangles[i]), within);
        if (area.width == 0)
            continue;
        if (!marks->cells)
            marks->cells = calloc(marks->down, marks->across);
        if (!marks->cells)
            return FAIL_NO_MEMORY(error);
        for (int y = area.y / blocks->mcu_height; y * blocks->mcu_height < area.y + area.height;
             y++)
            memset(mark_at(marks, area.x / blocks->mcu_width, y), 1,
                   DIVIDE_UP(area.width, blocks->mcu_width));
    }
    return true;
}

/* Clears and returns a rectangle of marks with this corner: as wide as can be, and then as high. */
static struct rectangle take_marks(const struct marks *marks, int x, int y)
{
    struct rectangle taken = {x, y, 1, 0};
    while (x + taken.width < marks->across && *mark_at(marks, x + taken.width, y))
        taken.width++;
    for (; y < marks->top + marks->down && !memchr(mark_at(marks, x, y), 0, taken.width); y++)
        memset(mark_at(marks, x, y), 0, taken.width);
    taken.height = y - taken.y;
    return taken;
}

/* Gives `work` each of the touched MCUs once, however the areas overlap. */
static bool cover(const struct blocks *blocks, struct areas areas, const struct view *rows,
                  bool (*work)(const struct patch *patch, struct gpufilter_error *error),
                  struct buffer *scratch, struct gpufilter_error *error)
{
    int width = blocks->mcu_width, height = blocks->mcu_height;
    struct rectangle all = blocks_round_out(blocks, view_area(rows));
    struct marks marks = {NULL, DIVIDE_UP(all.width, width), DIVIDE_UP(all.height, height),
                          all.y / height};
    bool ok = mark_areas(&marks, blocks, areas, view_area(rows), error);
    for (int y = marks.top; marks.cells && y < marks.top + marks.down; y++) {
        for (int x = 0; ok && x < marks.across; x++) {
            if (!*mark_at(&marks, x, y))
                continue;
            struct rectangle mcus = take_marks(&marks, x, y);
            struct rectangle area = {x * width, y * height, mcus.width * width,
                                     mcus.height * height};
            area = rectangle_intersection(area, view_area(rows));
            ok = work(&(struct patch){blocks, view_part(rows, area), scratch}, error);
        }
    }
    free(marks.cells);
    return ok;
}

/* libjpeg makes pixels only of a file. It gets one that changes none of the lent coefficients: a
 * lone scan that refines the first of each block, and has no data, so that it adds zeros. */
struct empty_file {
    uint8_t bytes[22 + 5 * MAX_CHANNELS];
    size_t size;
};

static void append(struct empty_file *file, int size, uint32_t value)
{
    big_endian_set(file->bytes + file->size, size, value);
    file->size += size;
}

static struct empty_file make_empty_file(const struct jpeg_coding *coding, struct rectangle area)
{
    enum { MARK = 0xff00, PROGRESSIVE_FRAME = 0xc2, FROM_BIT_1_TO_BIT_0 = 0x10 };
    int count = coding->component_count;
    struct empty_file file = {0};
    append(&file, 2, MARK | MARKER_SOI);
    append(&file, 2, MARK | PROGRESSIVE_FRAME);
    append(&file, 2, 8 + 3 * count);
    append(&file, 1, 8); /* bits a sample */
    append(&file, 2, area.height);
    append(&file, 2, area.width);
    append(&file, 1, count);
    for (int c = 0; c < count; c++) {
        const struct jpeg_component_coding *component = &coding->components[c];
        append(&file, 1, c + 1);
        append(&file, 1, component->horizontal_sampling << 4 | component->vertical_sampling);
        append(&file, 1, c); /* its table */
    }
    append(&file, 2, MARK | MARKER_SOS);
    append(&file, 2, 6 + 2 * count);
    append(&file, 1, count);
    for (int c = 0; c < count; c++)
        append(&file, 2, (c + 1) << 8);    /* and no codes */
    append(&file, 3, FROM_BIT_1_TO_BIT_0); /* of coefficients 0 to 0 */
    append(&file, 2, MARK | MARKER_EOI);
    return file;
}

static bool is_about_empty_file(j_common_ptr codec)
{
    return codec->err->msg_code == JWRN_BOGUS_PROGRESSION ||
           codec->err->msg_code == JWRN_HIT_MARKER;
}

struct patch_decoder {
    struct jpeg_decompress_struct codec;
    struct block_loan loan;
    const struct patch *patch;
    struct rectangle area; /* that is decoded */
    struct empty_file file;
};

static void start_decoder(struct patch_decoder *decoder)
{
    j_decompress_ptr codec = &decoder->codec;
    const struct jpeg_coding *coding = decoder->patch->blocks->coding;
    jpeg_create_decompress(codec);
    jpeg_mem_src(codec, decoder->file.bytes, decoder->file.size);
    jpeg_read_header(codec, TRUE);
    codec->jpeg_color_space = coding->colour_space;
    codec->do_block_smoothing = FALSE;
    for (int c = 0; c < coding->component_count; c++) {
        JQUANT_TBL *table = codec->quant_tbl_ptrs[c] = jpeg_alloc_quant_table((j_common_ptr)codec);
        memcpy(table->quantval, coding->components[c].quantisation, sizeof table->quantval);
    }
    blocks_lend(&decoder->loan, (j_common_ptr)codec);
    jpeg_start_decompress(codec);
}

static bool run_decoder(void *context, struct gpufilter_error *error)
{
    struct patch_decoder *decoder = context;
    const struct patch *patch = decoder->patch;
    struct rectangle wanted = view_area(&patch->pixels);
    struct view rows = {.image = {.width = decoder->area.width,
                                  .height = patch->blocks->mcu_height,
                                  .layout = patch->pixels.image.layout},
                        .left = decoder->area.x,
                        .top = decoder->area.y};
    if (!image_place(&rows.image, patch->scratch, error))
        return false;
    start_decoder(decoder);
    for (int end = wanted.y + wanted.height; rows.top < end; rows.top += rows.image.height) {
        rows.image.height = MIN(rows.image.height, end - rows.top);
        if (!decompress_rows(&decoder->codec, &rows.image, NULL, NULL, error))
            return false;
        struct rectangle part = rectangle_intersection(wanted, view_area(&rows));
        if (part.width > 0) {
            struct view to = view_part(&patch->pixels, part), from = view_part(&rows, part);
            image_copy(&to.image, &from.image);
        }
    }
    return true;
}

/* Subsampled components are interpolated, which reaches one pixel further. */
static bool decode_patch(const struct patch *patch, struct gpufilter_error *error)
{
    const struct blocks *blocks = patch->blocks;
    int x = blocks->mcu_width > DCTSIZE, y = blocks->mcu_height > DCTSIZE;
    struct rectangle area = view_area(&patch->pixels);
    area = blocks_round_out(blocks, (struct rectangle){area.x - x, area.y - y, area.width + 2 * x,
                                                       area.height + 2 * y});
    struct guard guard;
    struct patch_decoder decoder = {.codec.err = guard_init(&guard, is_about_empty_file),
                                    .loan = {.blocks = blocks, .left = area.x, .top = area.y},
                                    .patch = patch,
                                    .area = area,
                                    .file = make_empty_file(blocks->coding, area)};
    bool ok = guard_run(&guard, run_decoder, &decoder, error);
    jpeg_destroy_decompress(&decoder.codec);
    return ok;
}

bool patches_decode(const struct blocks *blocks, struct areas areas, const struct view *rows,
                    struct buffer *scratch, struct gpufilter_error *error)
{
    return cover(blocks, areas, rows, decode_patch, scratch, error);
}

static bool encode_patch(const struct patch *patch, struct gpufilter_error *error)
{
    return jpeg_quantise(patch->blocks, &patch->pixels, patch->scratch, error);
}

bool patches_encode(const struct blocks *blocks, struct areas areas, const struct view *rows,
                    struct buffer *scratch, struct gpufilter_error *error)
{
    return cover(blocks, areas, rows, encode_patch, scratch, error);
}
