/* The `cpu` mode: checks each CPU variant against scalar, then times it on one thread. */
#include "bench/cpu.h"

#include "cpu/cpu.h"
#include "engine/variants.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_RUNS = 31 };
static const double BUDGET_MS = 300; /* after which no further run of a variant starts */

static const char *const default_filters[] = {
    "gauss3", "gauss5", "sharpen", "sobel", "unsharp", "gauss:1", "gauss:2.6", "gauss:8",
};

struct cpu_bench {
    int width, height;
    struct buffer source, expected, result, scratch;
    struct gpufilter_error error;
};

static double thread_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static int compare_doubles(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* The top bytes of a linear congruential sequence, with the constants of Numerical Recipes. */
static void fill_with_noise(uint8_t *bytes, size_t size)
{
    uint32_t state = 1;
    for (size_t i = 0; i < size; i++) {
        state = state * 1664525 + 1013904223;
        bytes[i] = state >> 24;
    }
}

static bool time_variant(struct cpu_bench *bench, const struct variant *variant,
                         const struct task *task, double *median)
{
    double times[MAX_RUNS], total = 0;
    int runs = 0;
    while (runs < MAX_RUNS && total < BUDGET_MS) {
        double start = thread_ms();
        if (!variant->cpu_run(&bench->scratch, task, &bench->error))
            return false;
        times[runs] = thread_ms() - start;
        total += times[runs++];
    }
    qsort(times, runs, sizeof *times, compare_doubles);
    *median = times[runs / 2];
    return true;
}

static bool bench_plan(struct cpu_bench *bench, const char *name, const struct plan *plan,
                       enum gpufilter_layout layout)
{
    struct gpufilter_error *error = &bench->error;
    struct image shape = {.width = bench->width, .height = bench->height, .layout = layout};
    struct task task = {plan, shape, shape, 0};
    size_t size = (size_t)image_row_bytes(&shape) * shape.height;
    if (!image_place(&task.source, &bench->source, error) ||
        !image_place(&task.destination, &bench->expected, error))
        return false;
    fill_with_noise(task.source.pixels, size);
    if (!scalar_run(&bench->scratch, &task, error) ||
        !image_place(&task.destination, &bench->result, error))
        return false;

    for (const struct variant *variant = variants; variant < variants + variant_count; variant++) {
        if (variant->gpu || variant_unusable(variant, NULL))
            continue;
        double ms;
        memset(bench->result.data, 0, size);
        if (!time_variant(bench, variant, &task, &ms))
            return false;
        if (memcmp(bench->result.data, bench->expected.data, size) != 0)
            return FAIL(error, GPUFILTER_FAILED, "%s: %s differs from scalar on %s", name,
                        variant->name, layout_name(layout));
        printf("%s\t%s\t%s\t%.3f\n", name, layout_name(layout), variant->name, ms);
    }
    return true;
}

static bool bench_filter(struct cpu_bench *bench, const char *name)
{
    static const enum gpufilter_layout layouts[] = {GPUFILTER_GRAY, GPUFILTER_RGB, GPUFILTER_RGBA};
    struct filter filter = {0};
    bool ok = filter_add_step(&filter, name, &(struct warnings){0}, &bench->error);
    for (int i = 0; ok && i < COUNT_OF(layouts); i++) {
        struct plan plan;
        ok = plan_init(&plan, &filter, &filter.steps[0], layouts[i], (struct orientation){0},
                       &bench->error);
        if (ok) {
            ok = bench_plan(bench, name, &plan, layouts[i]);
            plan_free(&plan);
        }
    }
    filter_free(&filter);
    return ok;
}

static bool parse_size(const char *text, struct cpu_bench *bench)
{
    char *end;
    long width = strtol(text, &end, 10);
    long height = *end == 'x' ? strtol(end + 1, &end, 10) : 0;
    if (*end || MIN(width, height) < 1 || MAX(width, height) > MAX_IMAGE_SIDE)
        return FAIL(&bench->error, GPUFILTER_INVALID, "--size takes WIDTHxHEIGHT, not '%s'", text);
    bench->width = (int)width;
    bench->height = (int)height;
    return true;
}

int bench_cpu(int argc, char **argv)
{
    static const char size_option[] = "--size=";
    struct cpu_bench bench = {.width = 2268, .height = 1512};
    bool ok = true;
    int first = 1;
    if (argc > first && strncmp(argv[first], size_option, strlen(size_option)) == 0)
        ok = parse_size(argv[first++] + strlen(size_option), &bench);

    const char *const *names = first < argc ? (const char *const *)argv + first : default_filters;
    int count = first < argc ? argc - first : COUNT_OF(default_filters);
    if (ok)
        puts("filter\tlayout\tvariant\tms");
    for (int i = 0; ok && i < count; i++)
        ok = bench_filter(&bench, names[i]);
    if (!ok)
        fprintf(stderr, "gpufilter-bench: %s\n", bench.error.message);

    buffer_free(&bench.source);
    buffer_free(&bench.expected);
    buffer_free(&bench.result);
    buffer_free(&bench.scratch);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
