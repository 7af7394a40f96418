/* Chooses how an output is compressed: like its input where that was a JPEG. */
#include "codec/jpeg/guard.h"
#include "codec/jpeg/jpeg.h"

#include <string.h>

enum { DEFAULT_QUALITY = 90, FULL_CHROMA_QUALITY = 90 };

/* libjpeg's encoder holds 8 times a step in 16 bits. A step this large leaves only zeros anyway. */
enum { MAX_STEP = UINT16_MAX / 8 };

static struct jpeg_coding fresh_coding(enum gpufilter_layout layout, int quality)
{
    struct jpeg_coding coding = {
        .component_count = layout_channels(layout),
        .colour_space = layout == GPUFILTER_CMYK ? JCS_CMYK : JCS_YCbCr,
    };
    for (int c = 0; c < coding.component_count; c++) {
        int factor = c == 0 && layout == GPUFILTER_RGB && quality < FULL_CHROMA_QUALITY ? 2 : 1;
        coding.components[c].horizontal_sampling = coding.components[c].vertical_sampling = factor;
    }
    return coding;
}

struct standard_tables {
    struct jpeg_compress_struct codec;
    struct jpeg_coding *coding;
    int quality;
};

static bool copy_standard_tables(void *context, struct gpufilter_error *error)
{
    (void)error;
    struct standard_tables *tables = context;
    struct jpeg_coding *coding = tables->coding;
    jpeg_create_compress(&tables->codec);
    jpeg_set_quality(&tables->codec, tables->quality, TRUE);
    bool has_chroma = coding->colour_space == JCS_YCbCr || coding->colour_space == JCS_YCCK;
    for (int c = 0; c < coding->component_count; c++) {
        struct jpeg_component_coding *component = &coding->components[c];
        component->table_slot = has_chroma && (c == 1 || c == 2);
        memcpy(component->quantisation,
               tables->codec.quant_tbl_ptrs[component->table_slot]->quantval,
               sizeof component->quantisation);
    }
    return true;
}

static bool use_standard_tables(struct jpeg_coding *coding, int quality,
                                struct gpufilter_error *error)
{
    struct guard guard;
    struct standard_tables tables = {{.err = guard_init(&guard, NULL)}, coding, quality};
    bool ok = guard_run(&guard, copy_standard_tables, &tables, error);
    jpeg_destroy_compress(&tables.codec);
    return ok;
}

/* A file of several scans can put two tables in one slot, but a single scan cannot. */
static void make_tables_writable(struct jpeg_coding *coding)
{
    struct jpeg_component_coding *components = coding->components;
    bool clash = false;
    for (int c = 0; c < coding->component_count; c++) {
        uint16_t *steps = components[c].quantisation;
        for (int k = 0; k < DCTSIZE2; k++)
            steps[k] = MAX(1, MIN(steps[k], MAX_STEP));
        for (int other = 0; other < c; other++)
            clash |=
                components[other].table_slot == components[c].table_slot &&
                memcmp(components[other].quantisation, steps, sizeof components->quantisation) != 0;
    }
    for (int c = 0; clash && c < coding->component_count; c++)
        components[c].table_slot = c;
}

/* A single scan has room for 10 blocks in a unit. Past that, nothing is subsampled. */
static void make_sampling_writable(struct jpeg_coding *coding)
{
    int blocks = 0;
    for (int c = 0; c < coding->component_count; c++)
        blocks +=
            coding->components[c].horizontal_sampling * coding->components[c].vertical_sampling;
    if (blocks <= C_MAX_BLOCKS_IN_MCU && coding->component_count > 1)
        return;
    for (int c = 0; c < coding->component_count; c++)
        coding->components[c].horizontal_sampling = coding->components[c].vertical_sampling = 1;
}

/* Only chroma is subsampled, so RGB and CMYK may have to be stored as YCbCr and YCCK. Returns
 * whether the tables still suit the components. */
static bool set_subsampling(struct jpeg_coding *coding, enum subsampling subsampling)
{
    int earlier_space = coding->colour_space;
    if (subsampling != SUBSAMPLING_444)
        coding->colour_space = coding->component_count == 4 ? JCS_YCCK : JCS_YCbCr;
    for (int c = 0; c < coding->component_count; c++) {
        bool is_full = c == 0 || c == 3;
        coding->components[c].horizontal_sampling = 1 + (is_full && subsampling != SUBSAMPLING_444);
        coding->components[c].vertical_sampling = 1 + (is_full && subsampling == SUBSAMPLING_420);
    }
    return coding->colour_space == earlier_space;
}

bool jpeg_choose_coding(const struct picture *picture, int quality, struct jpeg_coding *coding,
                        struct gpufilter_error *error)
{
    if (picture->width > JPEG_MAX_DIMENSION || picture->height > JPEG_MAX_DIMENSION)
        return FAIL(error, GPUFILTER_FAILED,
                    "%dx%d is past JPEG's limit of %ld pixels a side; write PNG instead",
                    picture->width, picture->height, JPEG_MAX_DIMENSION);
    int channels = layout_channels(picture->layout);
    bool inherits = picture->jpeg.component_count == channels ||
                    (picture->jpeg.component_count > 0 && channels == 1);
    if (!inherits && quality == 0)
        quality = DEFAULT_QUALITY;
    *coding = inherits ? picture->jpeg : fresh_coding(picture->layout, quality);
    if (channels == 1) { /* luma comes first, and keeps its table */
        coding->component_count = 1;
        coding->colour_space = JCS_GRAYSCALE;
        coding->components[0].table_slot = 0;
    } else if (picture->subsampling != SUBSAMPLING_DEFAULT &&
               !set_subsampling(coding, picture->subsampling) && quality == 0) {
        quality = DEFAULT_QUALITY;
    }
    make_sampling_writable(coding);
    if (quality > 0)
        return use_standard_tables(coding, quality, error);
    make_tables_writable(coding);
    return true;
}

bool jpeg_keeps_coding(const struct jpeg_coding *given, const struct picture *output, int quality)
{
    struct jpeg_coding chosen;
    struct gpufilter_error error;
    if (!jpeg_choose_coding(output, quality, &chosen, &error) ||
        chosen.component_count != given->component_count ||
        chosen.colour_space != given->colour_space)
        return false;
    for (int c = 0; c < given->component_count; c++) {
        const struct jpeg_component_coding *a = &given->components[c], *b = &chosen.components[c];
        /* The sampling of a lone component has no effect. */
        bool is_resampled =
            given->component_count > 1 && (a->horizontal_sampling != b->horizontal_sampling ||
                                           a->vertical_sampling != b->vertical_sampling);
        if (is_resampled || memcmp(a->quantisation, b->quantisation, sizeof a->quantisation) != 0)
            return false;
    }
    return true;
}
