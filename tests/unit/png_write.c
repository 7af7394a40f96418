/* The PNG writer and its deflate, checked by libpng and zlib. */
#include "codec/deflate/block.h"
#include "codec/deflate/deflate.h"
#include "memory_file.h"
#include "tap.h"

#include <png.h>
#include <stdlib.h>
#include <zlib.h>

/* Stretches of noise of any strength, of runs, and of copies from near and far. */
static void fill_with_mixture(uint8_t *data, int size, int longest)
{
    random_bytes(data, size);
    for (int at = 0; at < size;) {
        int length = random_between(1, longest), kind = random_between(0, 3);
        int distance = kind == 1 ? random_between(1, 4) : random_between(1, 2 * MAX_DISTANCE + 9);
        if (kind == 2)
            distance = MAX_DISTANCE + random_between(-1, 1);
        int mask = 0xff >> random_between(0, 8);
        for (int end = MIN(at + length, size); at < end; at++)
            data[at] = kind > 0 && distance <= at ? data[at - distance] : data[at] & mask;
    }
}

/* The buffers are exact, for the sanitizers. */
static size_t expect_inflates(const uint8_t *data, int size)
{
    const struct deflate_job job = {data, size, random_between(2, 40000),
                                    .is_last = random_between(0, 1),
                                    .is_dense = random_between(0, 1)};
    uint8_t *packed = malloc(deflated_bound(size)), *unpacked = malloc(size + 1);
    void *workspace = malloc(deflate_workspace_size());
    size_t packed_size = deflate_fast(packed, &job, workspace) - packed;
    z_stream stream = {
        .next_in = packed, .avail_in = packed_size, .next_out = unpacked, .avail_out = size + 1};
    inflateInit2(&stream, -MAX_WBITS);
    int status = inflate(&stream, Z_SYNC_FLUSH);
    EXPECT(status == (job.is_last ? Z_STREAM_END : Z_OK) && stream.avail_in == 0 &&
               stream.avail_out == 1 && memcmp(unpacked, data, size) == 0,
           "%d bytes: %s", size, stream.msg ? stream.msg : "other data");
    inflateEnd(&stream);
    free(packed);
    free(unpacked);
    free(workspace);
    return packed_size;
}

static void any_mixture_of_any_size_inflates(void)
{
    for (int i = 1; i < 400; i++) {
        int size = i < 300 ? i : random_between(1, 600000);
        uint8_t *data = malloc(size);
        fill_with_mixture(data, size, 1 << random_between(2, 17));
        expect_inflates(data, size);
        free(data);
    }
}

static void a_byte_that_the_sample_misses_has_a_code(void)
{
    static uint8_t data[100000];
    random_bytes(data, sizeof data);
    for (int i = 0; i < COUNT_OF(data); i++)
        data[i] = i % 1000 == 1 ? 100 + i / 1000 : data[i] % 32;
    expect_inflates(data, sizeof data);
}

static void noise_barely_grows_and_runs_all_but_vanish(void)
{
    static uint8_t data[500000];
    /* The format's best is 258 bytes in 2 bits. */
    EXPECT(expect_inflates(data, sizeof data) < sizeof data / 900, "zeros");
    random_bytes(data, sizeof data);
    EXPECT(expect_inflates(data, sizeof data) < sizeof data * 1.005, "noise");
}

static void codes_stay_complete_when_their_length_is_limited(void)
{
    for (int symbols = 2; symbols <= MAX_SYMBOLS; symbols++) {
        uint32_t counts[MAX_SYMBOLS];
        for (int i = 0; i < symbols; i++)
            counts[i] = (1U << random_between(0, 20)) / 2;
        int max_length = symbols < 100 ? 7 : MAX_CODE_LENGTH, space = 0;
        struct code code;
        code_build(&code, counts, symbols, max_length, &(struct code_scratch){0});
        for (int i = 0; i < symbols; i++)
            if (code.lengths[i] > 0 && code.lengths[i] <= max_length)
                space += 1 << (max_length - code.lengths[i]);
            else
                EXPECT(counts[i] == 0, "a code of length %d", code.lengths[i]);
        EXPECT(space == 1 << max_length, "%d symbols fill %d places", symbols, space);
    }
}

static void expect_libpng_reads(const struct byte_list *file, const struct image *image)
{
    size_t size = image->stride * image->height;
    uint8_t *pixels = malloc(size);
    png_image png = {.version = PNG_IMAGE_VERSION};
    if (EXPECT(png_image_begin_read_from_memory(&png, file->data, file->size), "%s", png.message) &&
        EXPECT(PNG_IMAGE_SIZE(png) == size, "another size or layout"))
        EXPECT(png_image_finish_read(&png, NULL, pixels, 0, NULL) && !png.warning_or_error &&
                   memcmp(pixels, image->pixels, size) == 0,
               "%dx%d: '%s'", image->width, image->height, png.message);
    png_image_free(&png);
    free(pixels);
}

static void expect_round_trip(int width, int height, enum gpufilter_layout layout, int level)
{
    struct gpufilter_error error;
    struct loaded loaded = {.picture = {.width = width, .height = height, .layout = layout}};
    struct write_options options = {.format = FORMAT_PNG, .compression = level};
    struct byte_list file = {0}, again = {0};
    if (EXPECT(loaded_place(&loaded, &error), "%s", error.message)) {
        fill_with_mixture(loaded.image.pixels, (int)loaded.image.stride * height, 3000);
        if (EXPECT(save_file(&loaded, options, 1, &file, &error) &&
                       save_file(&loaded, options, 2, &again, &error),
                   "%s", error.message))
            expect_libpng_reads(&file, &loaded.image);
        EXPECT(bytes_equal(byte_list_view(&file), byte_list_view(&again)), "the strips matter");
    }
    loaded_free(&loaded);
    free(file.data);
    free(again.data);
}

static void small_pictures_survive_every_level(void)
{
    for (int i = 0; i < 220; i++)
        expect_round_trip(random_between(1, 70), random_between(1, 70), i % 4, i % 11 - 1);
}

static void pieces_join_into_one_stream_whatever_the_strips(void)
{
    expect_round_trip(1024, 3 * 128, GPUFILTER_RGBA, -1);     /* whole pieces */
    expect_round_trip(1024, 2 * 512 + 1, GPUFILTER_GRAY, -1); /* a last one that zlib takes */
    expect_round_trip(1, MAX_IMAGE_SIDE, GPUFILTER_GRAY_ALPHA, -1);
    expect_round_trip(MAX_IMAGE_SIDE, 9, GPUFILTER_GRAY, -1);
    expect_round_trip(900, 900, GPUFILTER_RGB, 0);
    expect_round_trip(900, 900, GPUFILTER_RGB, 1);
}

int main(void)
{
    RUN(any_mixture_of_any_size_inflates);
    RUN(a_byte_that_the_sample_misses_has_a_code);
    RUN(noise_barely_grows_and_runs_all_but_vanish);
    RUN(codes_stay_complete_when_their_length_is_limited);
    RUN(small_pictures_survive_every_level);
    RUN(pieces_join_into_one_stream_whatever_the_strips);
    return tap_finish();
}
