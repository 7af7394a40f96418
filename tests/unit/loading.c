/* The library's loaders, and arrays of floats. */
#include "job_cases.h"

#include <stdio.h>
#include <stdlib.h>

enum { FILES = 23, WIDTH = 13, HEIGHT = 9, CHANNELS = 3 };

#define RESIZE "resize:13x9,bilinear"

struct data_set {
    struct gpufilter_file files[FILES];
    bool is_bad[FILES];
};

static void make_data_set(struct data_set *set, int bad_one_in)
{
    for (int i = 0; i < FILES; i++) {
        struct loaded picture =
            new_picture(i % 3 ? FORMAT_JPEG : FORMAT_PNG, random_between(1, 50),
                        random_between(1, 50), i % 4 ? GPUFILTER_RGB : GPUFILTER_GRAY);
        struct byte_list file = encoded(&picture);
        set->is_bad[i] = bad_one_in > 0 && random_between(1, bad_one_in) == 1;
        size_t cut_size = random_between(0, 1) ? 3 : file.size - 30;
        set->files[i] =
            (struct gpufilter_file){NULL, file.data, set->is_bad[i] ? cut_size : file.size};
        loaded_free(&picture);
    }
}

static void free_data_set(struct data_set *set)
{
    for (int i = 0; i < FILES; i++)
        free((void *)set->files[i].data);
}

static void read_by_steps(struct gpufilter_context *cpu, const struct gpufilter_file *file,
                          const struct gpufilter_draw *draw, uint8_t *pixels)
{
    char crop[64];
    snprintf(crop, sizeof crop, "crop:%dx%d+%d+%d", draw->width, draw->height, draw->x, draw->y);
    struct gpufilter_filter *filter =
        new_filter(crop, "kernel", RESIZE, draw->is_flipped ? "kernel" : NULL, "flip:h", NULL);
    struct gpufilter_array array = {
        pixels, 1, WIDTH, HEIGHT, GPUFILTER_RGB, 0, (ptrdiff_t)WIDTH * CHANNELS, CHANNELS, 1};
    struct gpufilter_error error;
    EXPECT(!gpufilter_read(cpu, filter, file, 1, &array, 1, &error), "%s: %s", crop, error.message);
    gpufilter_filter_free(filter);
}

static void check_pixels(const struct site *site, const struct gpufilter_batch *batch,
                         const struct data_set *set, bool has_floats)
{
    struct gpufilter_array images = batch->images;
    size_t size = images.items * images.item_stride;
    void *copy = malloc(size + 1);
    if (site->gpu && size > 0) {
        EXPECT(!gpufilter_device_read(site->context, copy, images.pixels, size, NULL, NULL),
               "no copy");
        images.pixels = copy;
    }
    struct gpufilter_context *cpu = gpufilter_context_new("cpu", NULL, NULL);
    for (int item = 0; item < images.items; item++) {
        uint8_t expected[HEIGHT * WIDTH * CHANNELS];
        read_by_steps(cpu, &set->files[batch->draws[item].file], &batch->draws[item], expected);
        for (int i = 0; i < COUNT_OF(expected); i++) {
            const void *sample =
                sample_at(&images, item, i / CHANNELS / WIDTH, i / CHANNELS % WIDTH, i % CHANNELS);
            bool is_same = has_floats ? *(const float *)sample == (float)expected[i] / 255
                                      : *(const uint8_t *)sample == expected[i];
            if (!EXPECT(is_same, "sample %d of file %zu differs", i, batch->draws[item].file))
                break;
        }
    }
    gpufilter_context_free(cpu);
    free(copy);
}

static struct gpufilter_loading random_loading(const struct data_set *set,
                                               const struct gpufilter_filter *filter)
{
    struct gpufilter_loading how = {sizeof how,
                                    filter,
                                    set->files,
                                    FILES,
                                    random_between(1, 9),
                                    .batches_ahead = random_between(0, 3),
                                    .is_planar = random_between(0, 1),
                                    .shuffles = random_between(0, 1),
                                    .seed = random_between(0, 1000),
                                    .crop_scale = {0.08, 1},
                                    .crop_ratio = {0.75, 1.33},
                                    .flip_chance = 0.5};
    return how;
}

static struct gpufilter_batch *next_batch(struct gpufilter_loader *loader)
{
    struct gpufilter_error error;
    struct gpufilter_batch *batch = NULL;
    int patience = random_between(-1, 1);
    while (!batch)
        if (gpufilter_loader_next(loader, patience, &batch, &error)) {
            printf("Bail out! %s\n", error.message);
            exit(1);
        }
    return batch;
}

void a_loader_gives_what_jobs_give(const struct site *site)
{
    static const int bad_one_in[] = {0, 4, 0, 2, 1};
    for (int round = 0; round < test_rounds(COUNT_OF(bad_one_in)); round++) {
        struct data_set set;
        make_data_set(&set, bad_one_in[round % COUNT_OF(bad_one_in)]);
        bool has_floats = round % 2;
        struct gpufilter_filter *filter = new_filter(RESIZE, has_floats ? "std" : NULL, "1", NULL);
        struct gpufilter_loading how = random_loading(&set, filter);
        struct gpufilter_loader *loader = gpufilter_loader_new(site->context, &how, NULL);
        int seen[FILES] = {0}, blamed[FILES] = {0};
        EXPECT(!gpufilter_loader_start(loader, round, NULL), "it does not start");
        for (size_t i = 0; i < gpufilter_loader_length(loader); i++) {
            struct gpufilter_batch *batch = next_batch(loader);
            check_pixels(site, batch, &set, has_floats);
            for (int item = 0; item < batch->images.items; item++)
                seen[batch->draws[item].file]++;
            for (size_t j = 0; j < batch->remark_count; j++)
                blamed[batch->remarks[j].file] +=
                    batch->remarks[j].error.status == GPUFILTER_FAILED;
            gpufilter_batch_free(batch);
        }
        for (int i = 0; i < FILES; i++)
            EXPECT(seen[i] == !set.is_bad[i] && blamed[i] == set.is_bad[i],
                   "file %d came %d times, and failed %d", i, seen[i], blamed[i]);
        struct gpufilter_batch *batch;
        EXPECT(gpufilter_loader_next(loader, -1, &batch, NULL) == GPUFILTER_INVALID && !batch,
               "a batch comes after the last");
        gpufilter_loader_free(loader);
        gpufilter_filter_free(filter);
        free_data_set(&set);
    }
}

void a_loader_stops_anywhere_and_its_batches_outlive_it(const struct site *site)
{
    struct data_set set;
    make_data_set(&set, 0);
    struct gpufilter_filter *filter = new_filter(RESIZE, NULL);
    struct gpufilter_loading how = random_loading(&set, filter);
    how.batch_size = 2;
    struct gpufilter_loader *loader = gpufilter_loader_new(site->context, &how, NULL);
    struct gpufilter_batch *kept[4];
    for (int epoch = 0; epoch < COUNT_OF(kept); epoch++) {
        gpufilter_loader_start(loader, 99, NULL);
        if (epoch % 2)
            gpufilter_loader_stop(loader);
        gpufilter_loader_start(loader, epoch, NULL);
        for (int i = 0; i < epoch; i++)
            gpufilter_batch_free(next_batch(loader));
        kept[epoch] = next_batch(loader);
    }
    gpufilter_loader_free(loader);
    gpufilter_filter_free(filter);
    for (int i = 0; i < COUNT_OF(kept); i++) {
        check_pixels(site, kept[i], &set, false);
        gpufilter_batch_free(kept[i]);
    }
    free_data_set(&set);
}

void floats_need_room_and_alignment(const struct site *site)
{
    static const char file[] = "P5 2 1 255 \x33\xff";
    struct gpufilter_filter *filter =
        new_filter(NULL, "gray", NULL, "mean", "0.2", "std", "-2", NULL);
    struct gpufilter_file input = {NULL, file, sizeof file - 1};
    float samples[3] = {9, 9, 9};
    struct gpufilter_array array;
    EXPECT(!gpufilter_measure(site->context, filter, &input, 1, &array, NULL) &&
               array.pixel_stride == sizeof *samples && array.item_stride == 2 * sizeof *samples,
           "the strides are not a float's");
    array.pixels = (char *)samples + 2;
    EXPECT(gpufilter_read(site->context, filter, &input, 1, &array, 1, NULL) == GPUFILTER_INVALID,
           "an odd address is taken");
    array.pixels = samples;
    array.pixel_stride = 1;
    EXPECT(gpufilter_read(site->context, filter, &input, 1, &array, 1, NULL) == GPUFILTER_INVALID,
           "the strides of bytes are taken");
    array.pixel_stride = sizeof *samples;
    EXPECT(!gpufilter_read(site->context, filter, &input, 1, &array, 1, NULL) && samples[0] == 0 &&
               samples[1] == (1 - 0.2F) / -2 && samples[2] == 9,
           "they are %g, %g and %g", samples[0], samples[1], samples[2]);
    gpufilter_filter_free(filter);
}
