/* The shipped GPU variants on images that are already on the device, beside a copy and NPP. */
#include "bench.h"
#include "engine/variants.h"
#include "gpu_timer.h"
#include "npp_rival.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const default_filters[] = {"gauss5",   "gauss:2.6", "gauss:8",
                                              "gauss:16", "gauss:100", "box:101",
                                              "sobel",    "sharpen",   "unsharp"};

static const struct layout {
    const char *name;
    enum gpufilter_layout layout;
    enum alpha_mode alpha;
} layouts[] = {
    {"gray", GPUFILTER_GRAY, ALPHA_STRAIGHT},
    {"rgb", GPUFILTER_RGB, ALPHA_STRAIGHT},
    {"rgba", GPUFILTER_RGBA, ALPHA_STRAIGHT},
    {"rgba-weighted", GPUFILTER_RGBA, ALPHA_WEIGHTED},
};

/* Results are checked on bands at the top, the bottom and in between. */
enum { CHECKED_BANDS = 3, CHECKED_ROWS = 48 };

struct bench {
    bool tsv, with_npp;
    int width, height;
    const char *only_layout, *only_variant;
    struct gpu_device device;
    struct gpu_context *gpu;

    struct image host; /* the source's pixels */
    struct task task;
    const struct variant *variant;
    struct task expected[CHECKED_BANDS]; /* on the host */
    double copy_us, npp_us;
};

static void copy_image(const void *argument)
{
    const struct task *task = &((const struct bench *)argument)->task;
    require_cuda(cudaMemcpyAsync(task->destination.pixels, task->source.pixels,
                                 task->source.stride * task->source.height,
                                 cudaMemcpyDeviceToDevice, 0));
}

static void run_variant(const void *argument)
{
    const struct bench *bench = argument;
    struct gpufilter_error error;
    require(bench->variant->gpu->run(bench->gpu, &bench->task, &error), &error);
}

static void compute_expected(struct bench *bench)
{
    const struct plan *plan = bench->task.plan;
    struct buffer scratch = {0};
    int rows = MIN(CHECKED_ROWS, bench->height);
    for (int i = 0; i < CHECKED_BANDS; i++) {
        bench->expected[i] =
            (struct task){plan, bench->host, random_image(bench->width, rows, bench->host.layout),
                          (bench->height - rows) * i / (CHECKED_BANDS - 1)};
        struct gpufilter_error error;
        require(variant_choose(plan, NULL)->cpu_run(&scratch, &bench->expected[i], &error), &error);
    }
    buffer_free(&scratch);
}

static void check_variant(const struct bench *bench, const char *filter)
{
    /* The source itself is the poison: no result under test leaves noise as it is. */
    copy_image(bench);
    run_variant(bench);
    for (int i = 0; i < CHECKED_BANDS; i++) {
        const struct image *expected = &bench->expected[i].destination;
        struct image actual = random_image(expected->width, expected->height, expected->layout);
        struct image rows =
            image_rows(&bench->task.destination, bench->expected[i].first_row, actual.height);
        struct gpufilter_error error;
        require(gpu_download(bench->gpu, &actual, &rows, &error), &error);
        require_same(&actual, expected, bench->variant->name, filter);
        free(actual.pixels);
    }
}

static void measure(struct bench *bench, const char *filter, const char *layout, const char *name,
                    const struct variant *variant)
{
    if (bench->only_variant && strcmp(bench->only_variant, name) != 0)
        return;
    bench->variant = variant;
    check_variant(bench, filter);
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

static void measure_filter(struct bench *bench, const char *text, const struct layout *layout)
{
    struct filter filter = {.alpha = layout->alpha};
    struct plan plan;
    plan_step(&plan, &filter, text, layout->layout);
    bench->task.plan = &plan;
    compute_expected(bench);
    bench->copy_us = time_on_gpu(copy_image, bench);
#ifdef HAVE_NPP
    bench->npp_us = bench->with_npp ? npp_best_time(text, filter.steps, &bench->task) : 0;
#endif
    for (const struct variant *variant = variants; variant < variants + variant_count; variant++)
        if (variant->gpu && !variant_unusable(variant, &bench->device) &&
            variant_takes(variant, &plan))
            measure(bench, text, layout->name, variant->name, variant);
    measure(bench, text, layout->name, "auto", variant_choose(&plan, &bench->device));

    for (int i = 0; i < CHECKED_BANDS; i++)
        free(bench->expected[i].destination.pixels);
    bench->task.plan = NULL;
    plan_free(&plan);
    filter_free(&filter);
}

static void measure_layout(struct bench *bench, const struct layout *layout,
                           const char *const *filters, int filter_count)
{
    bench->host = random_image(bench->width, bench->height, layout->layout);
    bench->task = (struct task){.source = bench->host, .destination = bench->host};
    struct gpufilter_error error;
    require(gpu_place(bench->gpu, 0, &bench->task.source, &error) &&
                gpu_place(bench->gpu, 1, &bench->task.destination, &error) &&
                gpu_upload(bench->gpu, &bench->task.source, &bench->host, &error),
            &error);
    for (int i = 0; i < filter_count; i++)
        measure_filter(bench, filters[i], layout);
    free(bench->host.pixels);
}

static bool parse_options(struct bench *bench, int argc, char **argv)
{
    static const struct option options[] = {
        {"tsv", no_argument, NULL, 't'},           {"no-npp", no_argument, NULL, 'n'},
        {"size", required_argument, NULL, 's'},    {"layout", required_argument, NULL, 'l'},
        {"variant", required_argument, NULL, 'v'}, {0},
    };
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 't')
            bench->tsv = true;
        else if (option == 'n')
            bench->with_npp = false;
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
    bench.gpu = gpu_context_new(&bench.device, &error);
    void *default_stream = NULL;
    require(bench.gpu && gpu_enter(bench.gpu, &default_stream, &error), &error);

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
    gpu_context_free(bench.gpu);
    return EXIT_SUCCESS;
}
