/* Known-answer tests. The JPEG standard leaves rounding, chroma's interpolation, Huffman tables and
 * the series of scans open, and any build of libjpeg may be the one that is loaded. */
#include "codec/deflate/checksum.h"
#include "codec/jpeg/encoder.h"
#include "codec/jpeg/gpu/prepare.h"
#include "codec/jpeg/jpeg.h"

#include <stdatomic.h>
#include <string.h>

/* Of all that each test makes, from libjpeg-turbo, which tests/unit/gpu_jpeg compares with the
 * passes. */
static const uint32_t PIXELS_CRC = 0x420e6f00, SCANS_CRC = 0x13286dda;

enum { WIDTH = 21, HEIGHT = 19, STRIDE = 3 * WIDTH }; /* whole MCUs, and parts */

struct round_trip {
    struct jpeg_decompress_struct codec;
    struct bytes file;
    uint32_t crc;
};

static bool sum_pixels(void *context, struct gpufilter_error *error)
{
    (void)error;
    struct round_trip *trip = context;
    jpeg_create_decompress(&trip->codec);
    jpeg_mem_src(&trip->codec, trip->file.data, trip->file.size);
    jpeg_read_header(&trip->codec, TRUE);
    jpeg_start_decompress(&trip->codec);
    for (int y = 0; y < HEIGHT; y++) {
        uint8_t row[STRIDE];
        jpeg_read_scanlines(&trip->codec, &(JSAMPROW){row}, 1);
        trip->crc = crc_update(trip->crc, row, sizeof row);
    }
    return true;
}

static struct jpeg_coding make_coding(int components, int across, int down)
{
    struct jpeg_coding coding = {components,
                                 components == 1 ? JCS_GRAYSCALE : JCS_YCbCr,
                                 {{across, down, 0, {0}}, {1, 1, 0, {0}}, {1, 1, 0, {0}}}};
    for (int c = 0; c < coding.component_count; c++)
        for (int k = 0; k < BLOCK_SAMPLES; k++)
            coding.components[c].quantisation[k] = 1 + k % 7;
    return coding;
}

static bool sum_round_trip(uint32_t *crc, const struct image *noise, int across, int down)
{
    struct jpeg_coding coding = make_coding(3, across, down);
    struct gpufilter_error error;
    struct buffer file = {0}, scratch = {0};
    struct jpeg_encoder encoder;
    jpeg_encoder_init(&encoder, &coding, JPEG_RESTARTS, *noise, &file);
    bool ok = jpeg_encoder_add(&encoder, noise, &scratch, &error);
    if (ok) {
        struct guard guard;
        struct round_trip trip = {{.err = guard_init(&guard, NULL)}, {file.data, encoder.size}, 0};
        struct bytes coded = jpeg_after_preamble(trip.file);
        trip.crc = crc_update(*crc, coded.data, coded.size);
        ok = guard_run(&guard, sum_pixels, &trip, &error);
        jpeg_destroy_decompress(&trip.codec);
        *crc = trip.crc;
    }
    jpeg_encoder_free(&encoder);
    buffer_free(&file);
    buffer_free(&scratch);
    return ok;
}

static uint32_t scramble(uint32_t i)
{
    return i * i * 0x9e3779b1U >> 24;
}

static bool sum_round_trips(uint32_t *crc)
{
    uint8_t pixels[HEIGHT * STRIDE];
    for (uint32_t i = 0; i < sizeof pixels; i++)
        pixels[i] = (uint8_t)scramble(i);
    struct image noise = {pixels, STRIDE, WIDTH, HEIGHT, GPUFILTER_RGB, false};
    for (int sampling = 0; sampling < 4; sampling++)
        if (!sum_round_trip(crc, &noise, 1 + sampling % 2, 1 + sampling / 2))
            return false;
    return true;
}

/* Symbols with Fibonacci's numbers for counts, whose codes pass 16 bits until they are limited. The
 * rarer ones follow a zero. */
static void fill_with_skew(JBLOCK *blocks, int count)
{
    enum { SYMBOLS = 18, SIZES = 10 };
    int symbol = SYMBOLS - 1, left = 1, times = 1, next_times = 2;
    for (int i = 0; i < count; i++) {
        for (int z = 1; z < BLOCK_SAMPLES; z++) {
            bool fits = z + symbol / SIZES < BLOCK_SAMPLES;
            z += fits ? symbol / SIZES : 0;
            blocks[i][natural_index(z)] = (JCOEF)(1 << (fits ? symbol % SIZES : 0));
            if (fits && symbol > 0 && --left == 0) {
                left = next_times;
                next_times += times;
                times = left;
                symbol--;
            }
        }
    }
}

/* Mostly large, so that runs of blocks end for their corrections: the first at libjpeg's limit, and
 * a later one just past it. */
static void fill_with_corrections(JBLOCK *blocks, int count)
{
    enum { RUN = 15, SHORT_OF_LIMIT = 8 };
    for (int i = 0; i < count; i++) {
        int zeros = i == 0 ? SHORT_OF_LIMIT : i == RUN + 1 ? SHORT_OF_LIMIT - 1 : 0;
        for (int k = 0; k < BLOCK_SAMPLES - zeros; k++)
            blocks[i][k] = (JCOEF)(i < 3 * RUN ? 4 + k : (int)scramble(i + k) % 9 - 4);
    }
}

static bool sum_file(uint32_t *crc, const struct blocks *blocks, enum jpeg_scans scans)
{
    struct image whole = {.width = blocks->width,
                          .height = blocks->height,
                          .layout = blocks->coding->component_count == 1 ? GPUFILTER_GRAY
                                                                         : GPUFILTER_RGB};
    struct buffer file = {0};
    struct jpeg_encoder encoder;
    jpeg_encoder_init(&encoder, blocks->coding, scans, whole, &file);
    bool ok = jpeg_encoder_add_blocks(&encoder, blocks, 0, &(struct gpufilter_error){0});
    if (ok) {
        struct bytes coded = jpeg_after_preamble((struct bytes){file.data, encoder.size});
        *crc = crc_update(*crc, coded.data, coded.size);
    }
    jpeg_encoder_free(&encoder);
    buffer_free(&file);
    return ok;
}

static bool sum_scans(uint32_t *crc)
{
    enum { ACROSS = 12, DOWN = 16, LUMA_BLOCKS = ACROSS * DOWN };
    struct jpeg_coding colour = make_coding(3, 2, 1), grey = make_coding(1, 1, 1);
    struct blocks blocks = blocks_for(&colour, ACROSS * BLOCK_SIDE, DOWN * BLOCK_SIDE,
                                      (struct interval){0, DOWN * BLOCK_SIDE});
    struct buffer memory = {0};
    if (!blocks_place(&blocks, &memory, &(struct gpufilter_error){0}))
        return false;
    memset(blocks.data, 0, blocks_bytes(&blocks));
    fill_with_skew(blocks.data, LUMA_BLOCKS);
    fill_with_corrections(blocks.data + LUMA_BLOCKS, LUMA_BLOCKS);
    struct blocks corner = blocks_for(&grey, WIDTH, HEIGHT, (struct interval){0, HEIGHT});
    corner.data = blocks.data;
    bool ok = sum_file(crc, &blocks, JPEG_OPTIMIZED) && sum_file(crc, &blocks, JPEG_PROGRESSIVE) &&
              sum_file(crc, &corner, JPEG_PROGRESSIVE);
    buffer_free(&memory);
    return ok;
}

enum verdict { UNKNOWN, AGREES, DIFFERS };

static bool agrees(_Atomic enum verdict *verdict, bool (*sum)(uint32_t *crc), uint32_t known)
{
    uint32_t crc = CRC_START;
    /* A failure may be for want of memory, so the question then stays open. */
    if (*verdict == UNKNOWN && sum(&crc))
        *verdict = crc == known ? AGREES : DIFFERS;
    return *verdict == AGREES;
}

bool libjpeg_agrees_with_passes(void)
{
    static _Atomic enum verdict verdict;
    return agrees(&verdict, sum_round_trips, PIXELS_CRC);
}

bool libjpeg_agrees_on_scans(void)
{
    static _Atomic enum verdict verdict;
    return agrees(&verdict, sum_scans, SCANS_CRC);
}
