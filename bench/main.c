#include "batch/overlay_file.h"
#include "batch/profiles.h"
#include "bench.h"
#include "codec/icc/icc.h"
#include "syntax/syntax.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void require(bool succeeded, const struct gpufilter_error *error)
{
    if (succeeded)
        return;
    fprintf(stderr, "gpufilter-bench: %s\n", error->message);
    exit(error->status);
}

struct image random_image(int width, int height, enum gpufilter_layout layout)
{
    struct image image = {.width = width, .height = height, .layout = layout};
    struct buffer buffer = {0};
    struct gpufilter_error error;
    require(image_place(&image, &buffer, &error), &error);
    uint64_t *words = buffer.data, state = 1;
    for (size_t i = 0; i < buffer.capacity / sizeof *words; i++) {
        /* Marsaglia's xorshift. */
        state ^= state << 13;
        state ^= state >> 7;
        words[i] = state ^= state << 17;
    }
    return image;
}

void parse_size(const char *text, int *width, int *height)
{
    char *end;
    long across = strtol(text, &end, 10), down = *end == 'x' ? strtol(end + 1, &end, 10) : 0;
    struct gpufilter_error error;
    require((!*end && MIN(across, down) > 0 && MAX(across, down) <= MAX_IMAGE_SIDE) ||
                FAIL(&error, GPUFILTER_INVALID, "--size takes WIDTHxHEIGHT, not '%s'", text),
            &error);
    *width = (int)across;
    *height = (int)down;
}

static void add_step(struct filter *filter, const char *text)
{
    struct gpufilter_error error;
    filter->allows_files = true;
    filter->read_overlay = overlay_file_read;
    require(filter_add_step(filter, text, &(struct warnings){0}, &error), &error);
}

/* Of Display P3, or for grey of linear light. They last for the process. */
static const struct profile_tables *sample_tables(enum gpufilter_layout layout)
{
    enum { P3 = 12, LINEAR = 8 };
    bool is_gray = layout_colours(layout) == 1;
    uint8_t code_points[CICP_BYTES] = {P3, is_gray ? LINEAR : H273_SRGB, [CICP_FULL_RANGE] = 1};
    struct colour_space space = colour_of_code_points(code_points).space;
    struct byte_list profile = {0};
    struct gpufilter_error error;
    require(icc_make_profile(&space, is_gray, &profile, &error), &error);
    const struct known_profile *known = profile_acquire(byte_list_view(&profile), layout, &error);
    require(known && (known->is_usable || FAIL(&error, GPUFILTER_INVALID, "srgb takes no CMYK")),
            &error);
    free(profile.data);
    return &known->tables;
}

void plan_step(struct chain *chain, struct filter *filter, const char *text,
               const struct image *source)
{
    static const char turn[] = "turn:";
    struct shape shape = {
        .width = source->width, .height = source->height, .layout = source->layout};
    struct gpufilter_error error;
    struct format_needs needs = {.upright = true};
    if (strncmp(text, turn, strlen(turn)) == 0)
        shape.orientation = orientation_from_exif((int)strtol(text + strlen(turn), NULL, 10));
    else if (strcmp(text, "gray") == 0)
        filter->gray = true;
    else if (strcmp(text, "srgb") == 0)
        needs.profile = sample_tables(source->layout);
    else
        add_step(filter, text);
    require(chain_init(chain, filter, shape, &needs, &error), &error);
}

void require_same(const struct image *actual, const struct image *expected, const char *variant,
                  const char *filter)
{
    struct gpufilter_error error;
    require(memcmp(actual->pixels, expected->pixels, actual->stride * actual->height) == 0 ||
                FAIL(&error, GPUFILTER_FAILED, "%s gives wrong pixels for %s on %s", variant,
                     filter, layout_name(actual->layout)),
            &error);
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median(double *values, int count)
{
    qsort(values, count, sizeof *values, compare_doubles);
    return values[count / 2];
}

static const struct mode {
    const char *name, *usage;
    int (*run)(int argc, char **argv);
} modes[] = {
    {"cpu", "[--size=WxH] [FILTER]...", bench_cpu},
#ifdef HAVE_CUDA
    {"gpu",
     "[--tsv] [--size=WxH] [--layout=NAME] [--variant=NAME] [--no-npp] [--linear] [--packed] "
     "[FILTER]...",
     bench_gpu},
    {"jpeg", "[--count=N] FILE.jpg", bench_jpeg},
    {"experiments", "", bench_experiments},
#endif
};

int main(int argc, char **argv)
{
    for (int i = 0; i < COUNT_OF(modes); i++)
        if (argc > 1 && strcmp(argv[1], modes[i].name) == 0)
            return modes[i].run(argc - 1, argv + 1);
    for (int i = 0; i < COUNT_OF(modes); i++)
        fprintf(stderr, "usage: gpufilter-bench %s %s\n", modes[i].name, modes[i].usage);
    return GPUFILTER_INVALID;
}
