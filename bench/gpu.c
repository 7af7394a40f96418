/* The shipped GPU variants on images that are already on the device, beside a copy and NPP. */
#include "bench.h"
#include "gpu_timer.h"
#include "npp_rival.h"
#include "syntax/syntax.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const default_filters[] = {
    "gauss5",         "gauss:2.6",      "gauss:8",   "gauss:16",      "gauss:20",
    "gauss:100",      "gauss:300",      "box:101",   "box:301",       "sobel",
    "sharpen",        "unsharp",        "median:3",  "median:5",      "median:7",
    "median:15",      "dilate:3",       "dilate:31", "threshold:128", "adaptive:51",
    "bilateral:2,25", "pixelate:16",    "fill",      "resize:4096x",  "resize:3000x",
    "resize:1024x",   "gray",           "turn:6",    "levels:10,240", "autocontrast:1",
    "equalize",       "threshold:otsu", "clahe",     "tophat:31",     "flip:h",
    "flip:v",         "pad:8200",       "flatten",   "srgb"};

static const struct layout {
    const char *name;
    enum gpufilter_layout layout;
    enum alpha_mode alpha;
    bool is_opaque;
} layouts[] = {
    {"gray", GPUFILTER_GRAY, ALPHA_STRAIGHT, false},
    {"rgb", GPUFILTER_RGB, ALPHA_STRAIGHT, false},
    {"rgba", GPUFILTER_RGBA, ALPHA_STRAIGHT, false},
    {"rgba-weighted", GPUFILTER_RGBA, ALPHA_WEIGHTED, false},
    {"rgba-opaque", GPUFILTER_RGBA, ALPHA_WEIGHTED, true},
};

/* Results are checked on bands at the top, the bottom and in between. */
enum { CHECKED_BANDS = 3, CHECKED_ROWS = 48 };

struct bench {
    bool tsv, with_npp, linear;
    bool is_packed; /* rows have no padding, as in an array from Python */
    int width, height;
    const char *only_layout, *only_variant;
    struct device device;
    struct queue *on_host, *on_gpu;
    struct queue *owner; /* whose slots hold the images on the device */

    struct image host; /* the source's pixels */
    struct view copy;  /* room for a copy of the source */
    struct request band;
    const struct variant *variant;       /* NULL for the engine's choice */
    struct view expected[CHECKED_BANDS]; /* on the host */
    double copy_us, npp_us;
};

static void copy_image(const void *argument)
{
    const struct bench *bench = argument;
    const struct image *source = &bench->band.source.image;
    require_cuda(cudaMemcpyAsync(bench->copy.image.pixels, source->pixels,
                                 source->stride * source->height, cudaMemcpyDeviceToDevice, 0));
}

static void run_variant(const void *argument)
{
    const struct bench *bench = argument;
    struct request band = bench->band;
    struct gpufilter_error error;
    require(run_request(bench->on_gpu, bench->variant, &band, &error), &error);
}

static void compute_expected(struct bench *bench)
{
    struct shape output = bench->band.chain->output;
    int rows = MIN(CHECKED_ROWS, output.height);
    for (int i = 0; i < CHECKED_BANDS; i++) {
        bench->expected[i] = (struct view){.image = random_image(output.width, rows, output.layout),
                                           .top = (output.height - rows) * i / (CHECKED_BANDS - 1)};
        struct request band = {bench->band.chain, {.image = bench->host}, bench->expected[i], 0};
        struct gpufilter_error error;
        require(run_request(bench->on_host, NULL, &band, &error), &error);
    }
}

static void check_variant(const struct bench *bench, const char *name, const char *filter)
{
    const struct image *result = &bench->band.destination.image;
    enum { POISON = 0x5a };
    require_cuda(cudaMemsetAsync(result->pixels, POISON, result->stride * result->height, 0));
    run_variant(bench);
    for (int i = 0; i < CHECKED_BANDS; i++) {
        const struct image *expected = &bench->expected[i].image;
        struct view actual = {
            .image = random_image(expected->width, expected->height, expected->layout)};
        struct view rows = view_part(&bench->band.destination, view_area(&bench->expected[i]));
        struct gpufilter_error error;
        require(bench->device.methods->copy(bench->on_gpu, &actual, &rows, &error), &error);
        require_same(&actual.image, expected, name, filter);
        free(actual.image.pixels);
    }
}

static void measure(struct bench *bench, const char *filter, const char *layout, const char *name,
                    const struct variant *variant)
{
    if (bench->only_variant && strcmp(bench->only_variant, name) != 0)
        return;
    bench->variant = variant;
    check_variant(bench, name, filter);
    double us = time_on_gpu(run_variant, bench);
    char npp[32] = "-";
    if (bench->npp_us > 0)
        snprintf(npp, sizeof npp, "%.1f", bench->npp_us);
    if (bench->tsv)
        printf("%s\t%s\t%s\t%s\t%.1f\t%.1f\t%s\n", bench->device.name, filter, layout, name, us,
               bench->copy_us, npp);
    else
        printf("%-12s %-14s %-9s %9.1f %8.1f %9s %6.1f%%\n", filter, layout, name, us,
               bench->copy_us, npp, 100 * bench->copy_us / us);
}

static void place(struct bench *bench, int slot, struct view *view)
{
    struct gpufilter_error error;
    require(device_place(&bench->device, &bench->owner->slots[slot], view, &error), &error);
    if (bench->is_packed)
        view->image.stride = image_row_bytes(&view->image);
}

static void measure_filter(struct bench *bench, const char *text, const struct layout *layout)
{
    struct filter filter = {.alpha = layout->alpha, .linear = bench->linear};
    struct chain chain;
    plan_step(&chain, &filter, text, &bench->host);
    struct request *band = &bench->band;
    band->chain = &chain;
    band->destination = (struct view){.image = shape_rows(chain.output, chain.output.height)};
    place(bench, 1, &band->destination);
    compute_expected(bench);
    bench->copy_us = time_on_gpu(copy_image, bench);
    bench->npp_us = 0;
#ifdef HAVE_NPP
    if (filter.step_count > 0 && bench->with_npp && !bench->linear && !bench->is_packed)
        bench->npp_us = npp_best_time(
            text, filter.steps,
            &(struct task){chain.nodes, band->source, band->destination, NULL, false});
#endif
    for (const struct variant *variant = variants; variant < variants + NAMED_VARIANTS; variant++)
        if (chain.node_count > 0 && variant->is_for_gpu &&
            !variant_unusable(variant, &bench->device) && variant_takes(variant, chain.nodes))
            measure(bench, text, layout->name, variant->name, variant);
    measure(bench, text, layout->name, "auto", NULL);

    for (int i = 0; i < CHECKED_BANDS; i++)
        free(bench->expected[i].image.pixels);
    band->chain = NULL;
    chain_free(&chain);
    filter_free(&filter);
}

static void measure_layout(struct bench *bench, const struct layout *layout,
                           const char *const *filters, int filter_count)
{
    bench->host = random_image(bench->width, bench->height, layout->layout);
    for (int y = 0; layout->is_opaque && y < bench->height; y++)
        for (int x = 0; x < bench->width; x++)
            image_row(&bench->host, y)[4 * x + 3] = 255;
    struct view host = {.image = bench->host}, *source = &bench->band.source;
    *source = bench->copy = host;
    place(bench, 0, source);
    place(bench, 2, &bench->copy);
    struct gpufilter_error error;
    require(bench->device.methods->copy(bench->on_gpu, source, &host, &error), &error);
    for (int i = 0; i < filter_count; i++)
        measure_filter(bench, filters[i], layout);
    free(bench->host.pixels);
}

static bool parse_options(struct bench *bench, int argc, char **argv)
{
    static const struct option options[] = {
        {"tsv", no_argument, NULL, 't'},           {"no-npp", no_argument, NULL, 'n'},
        {"size", required_argument, NULL, 's'},    {"layout", required_argument, NULL, 'l'},
        {"variant", required_argument, NULL, 'v'}, {"linear", no_argument, NULL, 'L'},
        {"packed", no_argument, NULL, 'p'},        {0},
    };
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 't')
            bench->tsv = true;
        else if (option == 'n')
            bench->with_npp = false;
        else if (option == 'L')
            bench->linear = true;
        else if (option == 'p')
            bench->is_packed = true;
        else if (option == 'l')
            bench->only_layout = optarg;
        else if (option == 'v')
            bench->only_variant = optarg;
        else if (option == 's')
            parse_size(optarg, &bench->width, &bench->height);
        else
            return false;
    }
    return true;
}

int bench_gpu(int argc, char **argv)
{
    struct bench bench = {.with_npp = true, .width = 8192, .height = 8192};
    struct gpufilter_error error;
    require(parse_options(&bench, argc, argv) ||
                FAIL(&error, GPUFILTER_INVALID, "bad option; run it with no arguments for usage"),
            &error);
    require(gpu_open(&bench.device, 0, &error), &error);
    const struct device_methods *gpu = bench.device.methods;
    bench.on_host = host_device.methods->new_queue(&host_device, &error);
    bench.on_gpu = gpu->new_queue(&bench.device, &error);
    bench.owner = gpu->new_queue(&bench.device, &error);
    void *default_stream = NULL;
    require(bench.on_host && bench.on_gpu && bench.owner &&
                gpu->enter(bench.on_gpu, &default_stream, &error),
            &error);

    if (bench.tsv)
        puts("gpu\tfilter\tlayout\tvariant\tus\tcopy_us\tnpp_us");
    else
        printf("%s, %d x %d\n%-12s %-14s %-9s %9s %8s %9s %7s\n", bench.device.name, bench.width,
               bench.height, "filter", "layout", "variant", "us", "copy us", "NPP us", "of copy");
    bool has_filters = optind < argc;
    for (int i = 0; i < COUNT_OF(layouts); i++)
        if (!bench.only_layout || strcmp(bench.only_layout, layouts[i].name) == 0)
            measure_layout(&bench, &layouts[i],
                           has_filters ? (const char *const *)argv + optind : default_filters,
                           has_filters ? argc - optind : COUNT_OF(default_filters));
    queue_free(bench.owner);
    queue_free(bench.on_gpu);
    queue_free(bench.on_host);
    return EXIT_SUCCESS;
}
