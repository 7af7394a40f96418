/* The plain PNG decoder against libpng, on sound streams and damaged ones. */
#include "codec/png/predict.h"
#include "png_decoders.h"
#include "tap.h"

#include <zlib.h>

/* A picture's size, and a zlib stream for it. */
struct sample {
    struct image shape;
    uint8_t *stream;
    size_t size;
};

/* The code that ends a block, and the checksum. */
enum { ENDING_BYTES = 2 + 4 };

enum { SPARE_BYTES = 16, ANY_PREDICTOR = -1 };

/* The stream holds `surplus` bytes more than the picture needs, or fewer. */
static struct sample make_sample(int width, int height, int predictor, int surplus)
{
    struct sample sample = {.shape = {.width = width, .height = height}};
    sample.shape.layout = random_between(GPUFILTER_GRAY, GPUFILTER_RGBA);
    size_t row_size = 1 + image_row_bytes(&sample.shape), size = row_size * height;
    uint8_t *filtered = malloc(size + abs(surplus));
    random_bytes(filtered, size + abs(surplus));
    /* Small differences make ties in Paeth's choice, and matches in the stream. */
    uint8_t mask = random_between(0, 1) ? 0xff : 0x81;
    for (size_t i = 0; i < size; i++)
        filtered[i] &= mask;
    for (int y = 0; y < height; y++)
        filtered[y * row_size] =
            predictor == ANY_PREDICTOR ? random_between(0, PREDICTOR_COUNT - 1) : predictor;
    uLongf packed_size = compressBound(size + surplus);
    sample.stream = calloc(1, packed_size + SPARE_BYTES);
    compress2(sample.stream, &packed_size, filtered, size + surplus, random_between(0, 2));
    sample.size = packed_size;
    free(filtered);
    return sample;
}

static struct sample make_small_sample(int predictor, int surplus)
{
    return make_sample(random_between(1, 70), random_between(1, 70), predictor, surplus);
}

/* Frees the sample. */
static void expect_both(bool accepted, struct sample sample)
{
    static const size_t chunk_sizes[] = {1, 3, 100, 8192, SIZE_MAX};
    decoder_constructor *const constructors[] = {plain_decoder_new, libpng_decoder_new};
    size_t chunk_size = chunk_sizes[random_between(sample.size > 9999 ? 2 : 0, 4)];
    struct buffer pixels[2] = {{0}};
    for (int i = 0; i < 2; i++) {
        struct gpufilter_error error = {0};
        struct image image = sample.shape;
        bool ok = image_place(&image, &pixels[i], &error) &&
                  decode_stream(constructors[i], plain_header(&image),
                                (struct bytes){sample.stream, sample.size}, chunk_size,
                                random_between(1, 50), &image, &error);
        EXPECT(ok == accepted && (ok || strstr(error.message, "corrupt PNG")),
               "decoder %d, %dx%d in chunks of %zu: '%s'", i, image.width, image.height, chunk_size,
               error.message);
    }
    size_t size = (size_t)image_row_bytes(&sample.shape) * sample.shape.height;
    EXPECT(!accepted || memcmp(pixels[0].data, pixels[1].data, size) == 0, "%dx%d %s differs",
           sample.shape.width, sample.shape.height, layout_name(sample.shape.layout));
    buffer_free(&pixels[0]);
    buffer_free(&pixels[1]);
    free(sample.stream);
}

static void every_predictor_and_mixture_gives_the_pixels_of_libpng(void)
{
    for (int i = 0; i < 600; i++)
        expect_both(true, make_small_sample(i % 2 ? ANY_PREDICTOR : i / 2 % PREDICTOR_COUNT, 0));
}

static void rows_too_wide_for_a_whole_group_are_decoded(void)
{
    expect_both(true, make_sample(MAX_IMAGE_SIDE, 9, ANY_PREDICTOR, 0));
}

static void data_beyond_the_last_row_is_harmless(void)
{
    for (int i = 0; i < 50; i++) {
        struct sample sample = make_small_sample(ANY_PREDICTOR, i % 2 * random_between(1, 40000));
        sample.size += random_between(0, SPARE_BYTES);
        expect_both(true, sample);
    }
}

static void a_window_declared_too_small_is_harmless(void)
{
    for (int i = 0; i < 50; i++) {
        struct sample sample = make_small_sample(ANY_PREDICTOR, 0);
        big_endian_set(sample.stream, 2, 0x081d); /* 256 bytes */
        expect_both(true, sample);
    }
}

static void a_bad_zlib_header_is_refused(void)
{
    /* A wrong check, too large a window, another method, and a dictionary. */
    static const uint16_t headers[] = {0x7802, 0x881c, 0x7709, 0x7820};
    for (int i = 0; i < COUNT_OF(headers); i++) {
        struct sample sample = make_small_sample(ANY_PREDICTOR, 0);
        big_endian_set(sample.stream, 2, headers[i]);
        expect_both(false, sample);
    }
}

static void a_wrong_checksum_is_refused_however_the_chunks_fall(void)
{
    for (int i = 0; i < 200; i++) {
        struct sample sample = make_small_sample(ANY_PREDICTOR, i % 4 ? 0 : 5000);
        sample.stream[sample.size - random_between(1, 4)] ^= 1;
        expect_both(false, sample);
    }
}

static void a_stream_may_lack_its_checksum(void)
{
    for (int i = 0; i < 200; i++) {
        struct sample sample = make_small_sample(ANY_PREDICTOR, 0);
        sample.size -= random_between(1, 4);
        expect_both(true, sample);
    }
}

static void a_stream_that_is_cut_short_is_refused(void)
{
    for (int i = 0; i < 200; i++) {
        struct sample sample = make_small_sample(ANY_PREDICTOR, 0);
        sample.size -=
            i % 2 ? ENDING_BYTES + 1 : random_between(ENDING_BYTES + 1, (int)sample.size);
        expect_both(false, sample);
    }
}

static void a_sound_stream_with_too_few_bytes_is_refused(void)
{
    for (int i = 0; i < 20; i++)
        expect_both(false, make_small_sample(ANY_PREDICTOR, -1));
}

static void an_unknown_predictor_is_refused(void)
{
    expect_both(false, make_small_sample(PREDICTOR_COUNT, 0));
    expect_both(false, make_small_sample(UINT8_MAX, 0));
}

int main(void)
{
    RUN(every_predictor_and_mixture_gives_the_pixels_of_libpng);
    RUN(rows_too_wide_for_a_whole_group_are_decoded);
    RUN(data_beyond_the_last_row_is_harmless);
    RUN(a_window_declared_too_small_is_harmless);
    RUN(a_bad_zlib_header_is_refused);
    RUN(a_wrong_checksum_is_refused_however_the_chunks_fall);
    RUN(a_stream_may_lack_its_checksum);
    RUN(a_stream_that_is_cut_short_is_refused);
    RUN(a_sound_stream_with_too_few_bytes_is_refused);
    RUN(an_unknown_predictor_is_refused);
    return tap_finish();
}
