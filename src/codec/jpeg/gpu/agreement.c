/* A known-answer test. The JPEG standard leaves rounding and chroma's interpolation open, and any
 * build of libjpeg may be the one that is loaded. */
#include "codec/deflate/checksum.h"
#include "codec/jpeg/encoder.h"
#include "codec/jpeg/gpu/prepare.h"
#include "codec/jpeg/jpeg.h"

#include <stdatomic.h>

/* Of all the files and pixels below, from libjpeg-turbo, which tests/unit/gpu_jpeg compares with
 * the passes. */
static const uint32_t KNOWN_CRC = 0x420e6f00;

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

static bool sum_round_trip(uint32_t *crc, const struct image *noise, int across, int down)
{
    struct jpeg_coding coding = {
        3, JCS_YCbCr, {{across, down, 0, {0}}, {1, 1, 0, {0}}, {1, 1, 0, {0}}}};
    for (int c = 0; c < coding.component_count; c++)
        for (int k = 0; k < BLOCK_SAMPLES; k++)
            coding.components[c].quantisation[k] = 1 + k % 7;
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

bool libjpeg_agrees_with_passes(void)
{
    static _Atomic enum { UNKNOWN, AGREES, DIFFERS } verdict;
    if (verdict != UNKNOWN)
        return verdict == AGREES;
    uint8_t pixels[HEIGHT * STRIDE];
    for (uint32_t i = 0; i < sizeof pixels; i++)
        pixels[i] = (uint8_t)(i * i * 0x9e3779b1U >> 24);
    struct image noise = {pixels, STRIDE, WIDTH, HEIGHT, GPUFILTER_RGB, false};
    uint32_t crc = CRC_START;
    for (int sampling = 0; sampling < 4; sampling++)
        if (!sum_round_trip(&crc, &noise, 1 + sampling % 2, 1 + sampling / 2))
            return false; /* perhaps for want of memory, so the question stays open */
    verdict = crc == KNOWN_CRC ? AGREES : DIFFERS;
    return crc == KNOWN_CRC;
}
