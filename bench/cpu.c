/* The `cpu` mode: checks each CPU variant against scalar, then times it on one thread. */
#include "bench.h"
#include "syntax/syntax.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_RUNS = 31 };
static const double BUDGET_MS = 300; /* after which no further run of a variant starts */

static const char *const default_filters[] = {
    "gauss3",         "gauss5",         "sharpen",       "sobel",          "unsharp",
    "gauss:1",        "gauss:2.6",      "gauss:8",       "resize:1600x",   "resize:300x",
    "gray",           "turn:6",         "median:3",      "median:5",       "median:7",
    "median:9,3",     "median:15",      "median:31",     "dilate:3",       "dilate:101",
    "threshold:127",  "bilateral:2,25", "levels:10,240", "autocontrast:1", "equalize",
    "threshold:otsu", "clahe",          "tophat:31",     "flip:h",         "flip:v",
    "pad:2400",       "flatten",        "srgb",
};

static double thread_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static double time_variant(const struct variant *variant, struct request *band, struct queue *queue)
{
    double times[MAX_RUNS], total = 0;
    int runs = 0;
    while (runs < MAX_RUNS && total < BUDGET_MS) {
        struct gpufilter_error error;
        double start = thread_ms();
        require(run_request(queue, variant, band, &error), &error);
        times[runs] = thread_ms() - start;
        total += times[runs++];
    }
    return median(times, runs);
}

static void measure_filter(const char *text, struct image source)
{
    struct chain chain;
    struct filter filter = {0};
    plan_step(&chain, &filter, text, &source);
    struct shape output = chain.output;
    struct image expected = random_image(output.width, output.height, output.layout);
    struct request band = {&chain, {.image = source}, {.image = expected}, 0};
    struct gpufilter_error error;
    struct queue *queue = host_device.methods->new_queue(&host_device, &error);
    require(queue && run_request(queue, &variants[VARIANT_SCALAR], &band, &error), &error);

    for (const struct variant *variant = variants; variant < variants + VARIANT_COUNT; variant++) {
        if (variant_unusable(variant, &host_device))
            continue;
        band.destination.image = random_image(output.width, output.height, output.layout);
        double ms = time_variant(variant, &band, queue);
        require_same(&band.destination.image, &expected, variant->name, text);
        printf("%s\t%s\t%s\t%.3f\n", text, layout_name(source.layout), variant->name, ms);
        free(band.destination.image.pixels);
    }
    free(expected.pixels);
    queue_free(queue);
    chain_free(&chain);
    filter_free(&filter);
}

int bench_cpu(int argc, char **argv)
{
    static const enum gpufilter_layout layouts[] = {GPUFILTER_GRAY, GPUFILTER_RGB, GPUFILTER_RGBA};
    static const char size_option[] = "--size=";
    int width = 2268, height = 1512, first = 1;
    if (argc > first && strncmp(argv[first], size_option, strlen(size_option)) == 0)
        parse_size(argv[first++] + strlen(size_option), &width, &height);

    const char *const *filters = first < argc ? (const char *const *)argv + first : default_filters;
    int count = first < argc ? argc - first : COUNT_OF(default_filters);
    puts("filter\tlayout\tvariant\tms");
    for (int i = 0; i < COUNT_OF(layouts); i++) {
        struct image source = random_image(width, height, layouts[i]);
        for (int f = 0; f < count; f++)
            measure_filter(filters[f], source);
        free(source.pixels);
    }
    return EXIT_SUCCESS;
}
