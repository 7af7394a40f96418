/* A picture's planes, and the encoder's tables. */
#include "codec/jpeg/blocks.h"
#include "codec/jpeg/gpu/pack.h"
#include "codec/jpeg/jpeg.h"

#include <pthread.h>

bool jpeg_frame_init(struct jpeg_frame *frame, int width, int height,
                     const struct jpeg_coding *coding)
{
    int count = coding->component_count, most_across = 1, most_down = 1;
    if (count == 0 || (coding->colour_space != JCS_GRAYSCALE && coding->colour_space != JCS_YCbCr))
        return false;
    struct jpeg_frame made = {.width = width, .height = height, .plane_count = count};
    for (int c = 0; c < count; c++) {
        /* A scan of one component has no MCUs but its blocks. */
        struct jpeg_plane *plane = &made.planes[c];
        plane->across = count > 1 ? coding->components[c].horizontal_sampling : 1;
        plane->down = count > 1 ? coding->components[c].vertical_sampling : 1;
        plane->first_block = made.mcu_blocks;
        made.mcu_blocks += plane->across * plane->down;
        most_across = MAX(most_across, plane->across);
        most_down = MAX(most_down, plane->down);
    }
    if (most_across > 2 || most_down > 2 || made.mcu_blocks > MAX_MCU_BLOCKS)
        return false;
    made.mcu_width = most_across * BLOCK_SIDE;
    made.mcus_across = DIVIDE_UP(width, made.mcu_width);
    made.mcus_down = DIVIDE_UP(height, most_down * BLOCK_SIDE);
    for (int c = 0; c < count; c++) {
        struct jpeg_plane *plane = &made.planes[c];
        plane->halves_x = plane->across < most_across;
        plane->halves_y = plane->down < most_down;
        plane->width = DIVIDE_UP(width, 1 + plane->halves_x);
        plane->height = DIVIDE_UP(height, 1 + plane->halves_y);
        plane->stride = made.mcus_across * plane->across * BLOCK_SIDE;
        plane->offset =
            (uint32_t)plane->first_block * made.mcus_across * made.mcus_down * BLOCK_SAMPLES;
        for (int i = 0; i < plane->across * plane->down; i++)
            made.block_planes |= (uint32_t)c << 2 * (plane->first_block + i);
    }
    *frame = made;
    return true;
}

/* That of jpeg_simple_progression(). A grey picture has only the scans of its plane. */
static const struct jpeg_scan progression[MAX_WRITTEN_SCANS] = {
    {0, 0, 0, .shift = 1},       {0, 1, 5, .shift = 2},
    {2, 1, 63, .shift = 1},      {1, 1, 63, .shift = 1},
    {0, 6, 63, .shift = 2},      {0, 1, 63, .shift = 1, .refines = true},
    {0, 0, 0, .refines = true},  {2, 1, 63, .refines = true},
    {1, 1, 63, .refines = true}, {0, 1, 63, .refines = true},
};

static void add_scan(struct jpeg_encoding *encoding, struct jpeg_scan scan)
{
    const struct jpeg_plane *plane = &encoding->frame.planes[scan.plane];
    scan.blocks = scan.first == 0
                      ? frame_blocks(&encoding->frame)
                      : DIVIDE_UP(plane->width, BLOCK_SIDE) * DIVIDE_UP(plane->height, BLOCK_SIDE);
    scan.first_stretch = encoding->stretch_count;
    encoding->scans[encoding->scan_count++] = scan;
    encoding->stretch_count += DIVIDE_UP(scan.blocks, PASS_THREADS);
    encoding->mask_count = MAX(encoding->mask_count, scan.shift + 1);
}

static void plan_scans(struct jpeg_encoding *encoding, bool is_progressive)
{
    /* With tables of its own, a dither at quality 100 takes under 80 bytes a block. The limit keeps
     * a count of bits within 31. */
    enum { BYTES_PER_BLOCK = 96, HEADER_BYTES = 4096, MAX_ROOM = 255 << 20 };
    size_t room = (size_t)frame_blocks(&encoding->frame) * BYTES_PER_BLOCK + HEADER_BYTES;
    encoding->room = MIN(room, MAX_ROOM);
    if (!is_progressive)
        add_scan(encoding, (struct jpeg_scan){.last = BLOCK_SAMPLES - 1});
    for (int i = 0; is_progressive && i < MAX_WRITTEN_SCANS; i++)
        if (progression[i].plane < encoding->frame.plane_count)
            add_scan(encoding, progression[i]);
}

bool jpeg_encoding_init(struct jpeg_encoding *encoding, const struct picture *picture,
                        const struct write_options *options)
{
    /* A row of one block may well pass the average. */
    enum { SPARE_BYTES = 256 };
    struct jpeg_coding coding;
    struct gpufilter_error error;
    struct jpeg_frame *frame = &encoding->frame;
    if (picture->format != FORMAT_JPEG ||
        !jpeg_choose_coding(picture, options->quality, &coding, &error) ||
        !jpeg_frame_init(frame, picture->width, picture->height, &coding))
        return false;
    for (int c = 0; c < frame->plane_count; c++) {
        for (int z = 0; z < BLOCK_SAMPLES; z++) {
            uint32_t divisor = 8 * coding.components[c].quantisation[natural_index(z)];
            encoding->divisors[c][z] = (struct divisor){divisor / 2, UINT32_MAX / divisor + 1};
        }
    }
    if (options->keeps_coefficients) {
        struct blocks grid = blocks_for(&coding, frame->width, frame->height, (struct interval){0});
        encoding->base.keeping.window = blocks_touched(
            &grid, options->changed, (struct rectangle){0, 0, frame->width, frame->height});
    }
    if (jpeg_is_joined(options))
        encoding->room = frame->mcus_across * frame->mcu_blocks * MAX_BYTES_PER_BLOCK + SPARE_BYTES;
    else
        plan_scans(encoding, options->is_progressive);
    return true;
}

struct defaults {
    struct jpeg_compress_struct codec;
    JHUFF_TBL (*tables)[2];
};

static bool copy_defaults(void *context, struct gpufilter_error *error)
{
    (void)error;
    struct defaults *defaults = context;
    jpeg_create_compress(&defaults->codec);
    defaults->codec.in_color_space = JCS_RGB;
    jpeg_set_defaults(&defaults->codec);
    for (int i = 0; i < 2; i++) {
        defaults->tables[i][0] = *defaults->codec.dc_huff_tbl_ptrs[i];
        defaults->tables[i][1] = *defaults->codec.ac_huff_tbl_ptrs[i];
    }
    return true;
}

bool standard_huffman_tables(JHUFF_TBL tables[2][2], struct gpufilter_error *error)
{
    struct guard guard;
    struct defaults defaults = {{.err = guard_init(&guard, NULL)}, tables};
    bool ok = guard_run(&guard, copy_defaults, &defaults, error);
    jpeg_destroy_compress(&defaults.codec);
    return ok;
}

static void assign_codes(const JHUFF_TBL *table, uint32_t *codes)
{
    for (uint32_t length = 1, code = 0, index = 0; length <= MAX_CODE_BITS; length++, code *= 2)
        for (int i = 0; i < table->bits[length]; i++)
            codes[table->huffval[index++]] = code++ << 5 | length;
}

const struct huffman_codes *jpeg_standard_codes(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct huffman_codes codes[2];
    static _Atomic bool are_made;
    if (are_made)
        return codes;
    JHUFF_TBL tables[2][2];
    pthread_mutex_lock(&lock);
    if (!are_made && standard_huffman_tables(tables, &(struct gpufilter_error){0})) {
        for (int i = 0; i < 2; i++) {
            assign_codes(&tables[i][0], codes[i].dc);
            assign_codes(&tables[i][1], codes[i].ac);
        }
        are_made = true;
    }
    pthread_mutex_unlock(&lock);
    return are_made ? codes : NULL;
}
