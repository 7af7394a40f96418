#include "cases.h"

#include "ops/colour/profile.h"
#include "ops/overlay/overlay.h"
#include "tap.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char text[1 << 17];
static size_t text_length;

PRINTF_LIKE(1) static void append(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_length += vsnprintf(text + text_length, sizeof text - text_length, format, arguments);
    va_end(arguments);
}

static bool one_in(int n)
{
    return random_between(1, n) == 1;
}

/* Small sizes are the likelier, since each has its own code somewhere. */
static int random_size(int largest)
{
    return random_between(1, one_in(2) ? MIN(largest, 5) : one_in(2) ? MIN(largest, 17) : largest);
}

static double random_sigma(int largest_radius)
{
    return (random_size(largest_radius) - random_between(1, 70) / 100.0) / 3;
}

static void append_modifiers(void)
{
    static const double scales[] = {0.25, 2, 8, -1, 0.3, 3.7, 0.001, 0};
    static const double biases[] = {128, 255, -40, 0.5, 17.3, 1e9, -3000};
    if (one_in(3))
        append(",abs");
    if (one_in(3))
        append(",bias=%g", RANDOM_CHOICE(biases));
    append(",scale=%g", one_in(3) ? RANDOM_CHOICE(scales) : 1);
}

/* Returns the sum of their magnitudes, which is never 0. */
static double append_weights(int width, int height)
{
    enum { SMALL_SIGNED, SMALL_POSITIVE, SIGNED, POSITIVE, ALTERNATING, SPARSE, KIND_COUNT };
    int kind = random_between(0, KIND_COUNT - 1);
    double total = 0;
    for (int i = 0; i < width * height; i++) {
        int weight = kind == SMALL_SIGNED     ? random_between(-4, 4)
                     : kind == SMALL_POSITIVE ? random_between(0, 4)
                     : kind == SIGNED         ? random_between(-99999, 99999)
                     : kind == POSITIVE       ? random_between(0, 99999)
                     : kind == ALTERNATING    ? 1 - 2 * (i % 2)
                                              : one_in(6) * random_between(1, 1000);
        if (total == 0 && weight == 0 && i == width * height - 1)
            weight = 1;
        total += abs(weight);
        append("%s%d", i == 0 ? "" : i % width ? "," : ";", weight);
    }
    return total;
}

static void append_divisor(double total)
{
    if (one_in(6)) {
        append(",divisor=%.17g", total / (MAX_GAIN - 0.01));
        return;
    }
    double power_of_two = exp2(ceil(log2(total)) - random_between(0, 5));
    append(",divisor=%.17g", one_in(2) ? total : power_of_two);
    if (one_in(2))
        append_modifiers();
}

static void append_separable(int largest)
{
    static const char *const names[] = {"row", "column", "sep", "sep"};
    const char *name = RANDOM_CHOICE(names);
    append("%s:", name);
    double total = append_weights(random_size(largest), 1);
    append_divisor(strcmp(name, "sep") == 0 ? total * total : total);
}

static void append_compound(void)
{
    static const char *const gradients[] = {"sobel", "scharr", "sobel-x", "scharr-y", "laplacian"};
    if (one_in(3))
        append("%s:scale=%g,bias=%d", RANDOM_CHOICE(gradients), ldexp(1, random_between(-4, 3)),
               one_in(2) * random_between(-300, 200));
    else if (one_in(4))
        append("%s:scale=%g,bias=%d", RANDOM_CHOICE(gradients), random_between(-300, 300) / 97.0,
               random_between(0, 255));
    else if (one_in(3))
        append("dog:%g,%g", random_sigma(40), random_sigma(40));
    else
        append("unsharp:%g,%g,%g", random_sigma(60),
               random_between(1, one_in(9) ? 2500 : 30) / 10.0,
               one_in(2) * random_between(0, 300) / 10.0);
    if (!strstr(text, "scale") && one_in(2))
        append_modifiers();
}

static void append_blur(int largest_radius)
{
    if (one_in(3))
        append("box:%d,%d", random_size(2 * largest_radius), random_size(2 * largest_radius));
    else if (one_in(3))
        append("gauss:%g,%g", random_sigma(largest_radius), random_sigma(largest_radius));
    else
        append("gauss:%g", random_sigma(largest_radius));
}

static int random_side(void)
{
    return one_in(8) ? random_between(200, 900) : random_size(120);
}

static void append_size(void)
{
    static const char *const methods[] = {"lanczos", "lanczos,pillow13", "bicubic", "bilinear",
                                          "box",     "nearest"};
    int kind = random_between(0, 9), width = random_side(), height = random_side();
    if (kind == 0)
        append("crop:%dx%d", width, height);
    else if (kind == 1)
        append("resize:%d%%,%s", random_between(1, 150), RANDOM_CHOICE(methods));
    else
        append("%s:%dx%d,%s", kind == 2 ? "fit" : "resize", width, height, RANDOM_CHOICE(methods));
}

static int random_odd_side(int largest)
{
    return 2 * random_size(largest / 2 + 1) - 1;
}

static void append_window(const char *name, int largest)
{
    append("%s:%d", name, random_odd_side(largest));
    if (one_in(2))
        append(",%d", random_odd_side(largest));
}

static void append_threshold(void)
{
    static const double levels[] = {0, 0.5, 127, 128, 254.9, 255};
    static const double offsets[] = {0,       0,      10,  -4,   0.5,  -0.01,
                                     1 / 3.0, 254.99, 255, -255, 1e30, -1e30};
    if (!one_in(4))
        append("adaptive:%d,%.17g", random_odd_side(one_in(6) ? MAX_TAPS : 151),
               one_in(2) ? RANDOM_CHOICE(offsets) : random_between(-4000, 4000) / 100.0);
    else
        append("threshold:%g", one_in(3) ? RANDOM_CHOICE(levels) : random_between(0, 255));
}

static void append_bilateral(void)
{
    static const double ranges[] = {1e-300, 0.1, 0.4, 1, 3, 1000, 1e6, 1e100};
    int radius = random_size(one_in(6) ? MAX_BILATERAL_RADIUS : 6);
    append("bilateral:%g,%g", one_in(20) ? 0.01 : (radius + random_between(-49, 49) / 100.0) / 1.5,
           one_in(4) ? RANDOM_CHOICE(ranges) : random_between(10, 2500) / 10.0);
}

static double random_wide_sigma(void)
{
    return random_between(185, one_in(8) ? 6820 : one_in(2) ? 1800 : 400) / 10.0;
}

static void append_wide_blur(void)
{
    int kind = random_between(0, 9), side = random_between(50, one_in(5) ? MAX_TAPS : 300);
    double sigma = random_wide_sigma();
    if (kind < 2)
        append("box:%d", side);
    else if (kind < 4)
        append(one_in(2) ? "box:%1$d,%2$d" : "box:%2$d,%1$d", side, random_size(300));
    else if (kind < 6)
        append("gauss:%g", sigma);
    else if (kind == 6)
        append(one_in(2) ? "gauss:%1$g,%2$g" : "gauss:%2$g,%1$g", sigma,
               one_in(2) ? random_wide_sigma() : random_between(0, 30) / 10.0);
    else if (kind == 7)
        append("unsharp:%g,%g,%d", sigma, random_between(1, 20) / 10.0, one_in(2) * 5);
    else
        append("dog:%g,%g", one_in(2) ? random_sigma(20) : random_wide_sigma(),
               1.4 * fmin(sigma, 480));
    if (one_in(3))
        append_modifiers();
}

static void append_tone(void)
{
    int kind = random_between(0, 11), low = random_between(0, 254);
    if (kind == 0)
        append("levels:%d,%d,%g", low, random_between(low + 1, 255), random_between(3, 30) / 10.0);
    else if (kind == 1)
        append(one_in(2) ? "invert" : "contrast:1.3");
    else if (kind < 4)
        append("autocontrast:%g", one_in(3) ? 0 : random_between(0, 499) / 10.0);
    else if (kind < 6)
        append(kind == 4 ? "equalize" : "threshold:otsu");
    else if (kind < 9)
        append("clahe:%g,%d", random_between(0, 80) / 4.0, random_size(one_in(12) ? MAX_TILES : 9));
    else
        append_window(one_in(2) ? "tophat" : "blackhat", one_in(8) ? MAX_TAPS : 151);
}

static void append_frame(void)
{
    static const char *const plain[] = {"rotate:90", "rotate:180", "rotate:270", "flip:h",
                                        "flip:v",    "flatten",    "contain:77"};
    static const char *const colours[] = {"", ",black", ",#39c", ",transparent"};
    static const char *const places[] = {"center", "north", "west", "southeast", "southeast"};
    if (one_in(2))
        append("%s", RANDOM_CHOICE(plain));
    else if (one_in(2))
        append("pad:%dx%d%s", random_side(), random_side(), RANDOM_CHOICE(colours));
    else
        append("overlay:%dx%d,%s,%d", random_between(1, 150), random_between(1, 90),
               RANDOM_CHOICE(places), random_size(60) - 1);
}

const char *family_name(enum family family)
{
    static const char *const names[] = {
        "named filters", "blurs",        "compound filters",  "separable weights",
        "matrices",      "long kernels", "new sizes",         "medians",
        "morphology",    "thresholds",   "bilateral filters", "pixelation and fills",
        "tones",         "framing",      "wide blurs"};
    return names[family];
}

const char *random_step_text(enum family family)
{
    static const char *const named[] = {
        "identity", "gauss3", "gauss5",    "gauss5", "gauss7",  "gauss9",      "box3",    "box5",
        "sharpen",  "sobel",  "laplacian", "emboss", "unsharp", "sobel-x:abs", "sobel-y", "scharr"};
    static const char *const morphology[] = {"erode", "dilate", "open", "close"};
    text_length = 0;
    if (family == FAMILY_NAMED) {
        append("%s", RANDOM_CHOICE(named));
    } else if (family == FAMILY_SIZE) {
        append_size();
    } else if (family == FAMILY_MEDIAN) {
        append_window("median", MAX_MEDIAN_SIDE);
    } else if (family == FAMILY_MORPHOLOGY) {
        append_window(RANDOM_CHOICE(morphology), one_in(4) ? MAX_TAPS : 151);
    } else if (family == FAMILY_THRESHOLD) {
        append_threshold();
    } else if (family == FAMILY_BILATERAL) {
        append_bilateral();
    } else if (family == FAMILY_HIDING && one_in(4)) {
        append("fill:#%06x", random_between(0, 0xffffff));
    } else if (family == FAMILY_HIDING) {
        append("pixelate:%d", random_between(1, one_in(2) ? 9 : one_in(8) ? MAX_CELL_SIDE : 90));
    } else if (family == FAMILY_TONE) {
        append_tone();
    } else if (family == FAMILY_FRAME) {
        append_frame();
    } else if (family == FAMILY_WIDE) {
        append_wide_blur();
    } else if (family == FAMILY_BLUR) {
        append_blur(100);
    } else if (family == FAMILY_COMPOUND) {
        append_compound();
    } else if (family == FAMILY_SEPARABLE) {
        append_separable(120);
    } else if (family == FAMILY_MATRIX) {
        int largest = one_in(8) ? MAX_MATRIX_SIDE : 7;
        append("matrix:");
        append_divisor(append_weights(random_size(largest), random_size(largest)));
    } else if (one_in(3)) {
        append_separable(MAX_TAPS);
    } else if (one_in(4)) {
        append("dog:%d,%d,scale=40", random_between(1, 90), random_between(20, 90));
    } else {
        /* Nearly a box, but not one for running sums. */
        int taps = random_between(100, one_in(3) ? MAX_TAPS : 1200);
        append("sep:2");
        for (int i = 1; i < taps; i++)
            append(",1");
    }
    return text;
}

static bool make_up_overlay(const char *size, struct overlay_picture *picture,
                            const struct warnings *warnings, struct gpufilter_error *error)
{
    (void)warnings, (void)error;
    char *end;
    int width = (int)strtol(size, &end, 10);
    struct image pixels = new_image(width, (int)strtol(end + 1, NULL, 10), GPUFILTER_RGBA);
    fill_randomly(&pixels);
    overlay_picture_init(picture, pixels);
    return true;
}

bool add_step(struct filter *filter, const char *step)
{
    struct gpufilter_error error;
    filter->allows_files = true;
    filter->read_overlay = make_up_overlay;
    return EXPECT(filter_add_step(filter, step, &(struct warnings){0}, &error), "%s",
                  error.message);
}

enum gpufilter_layout randomise_options(struct filter *filter)
{
    filter->border = (enum border_mode)random_between(BORDER_REPLICATE, BORDER_CONSTANT);
    filter->border_transparent = filter->border == BORDER_CONSTANT && one_in(3);
    filter->border_level = filter->border_transparent ? 0 : random_between(0, 255);
    filter->alpha = (enum alpha_mode)random_between(ALPHA_WEIGHTED, ALPHA_STRAIGHT);
    filter->linear = one_in(6);
    return (enum gpufilter_layout)random_between(GPUFILTER_GRAY,
                                                 filter->linear ? GPUFILTER_RGBA : GPUFILTER_CMYK);
}

enum gpufilter_layout layout_taken(const struct filter *filter, enum gpufilter_layout layout)
{
    for (const struct step *step = filter->steps; step < filter->steps + filter->step_count; step++)
        if (step->kind == STEP_STATISTIC ||
            (step->kind == STEP_TONE && !step->toning.takes_any_channel) ||
            (step->kind == STEP_RANK && step->ranking.kind >= RANK_TOPHAT))
            return layout == GPUFILTER_CMYK ? GPUFILTER_RGB : layout;
    return layout;
}

struct format_needs random_needs(enum gpufilter_layout layout)
{
    bool is_gray = layout == GPUFILTER_GRAY || layout == GPUFILTER_GRAY_ALPHA;
    struct format_needs needs = {.light = one_in(2),
                                 .upright = one_in(2),
                                 .layout = is_gray && one_in(2) ? GPUFILTER_GRAY : GPUFILTER_RGB};
    needs.changes_layout = layout != GPUFILTER_CMYK && layout != needs.layout && one_in(2);
    if (one_in(4))
        return (struct format_needs){.upright = true, .plain = true, .plain_alpha = one_in(2)};
    random_bytes(needs.background, sizeof needs.background);
    return needs;
}

/* Its weights are as large as a profile's may be, and its light often leaves sRGB's range. */
static void randomise_shaper(struct shaper *shaper)
{
    enum { ONE = 1 << SHAPER_BITS };
    for (int c = 0; c < 3; c++) {
        for (int level = 0; level < LEVELS; level++)
            shaper->curves[c][level] = random_between(one_in(9) ? -ONE : 0, ONE);
        for (int i = 0; i < 3; i++)
            shaper->matrix[c][i] = i == c ? 5 * ONE / 2 : random_between(-2 * ONE, ONE / 2);
        shaper->matrix[c][3] = random_between(-ONE / 4, ONE / 4) * ONE;
    }
}

const struct profile_tables *random_profile(enum gpufilter_layout layout)
{
    static struct profile_tables all[PROFILE_INKS + 1][2];
    enum profile_form form = layout == GPUFILTER_CMYK      ? PROFILE_INKS
                             : layout_colours(layout) == 1 ? PROFILE_CURVE
                             : one_in(3)                   ? PROFILE_CUBE
                                                           : PROFILE_SHAPER;
    struct profile_tables *tables = &all[form][form != PROFILE_CUBE && one_in(2)];
    if (tables->data)
        return tables;
    size_t size = profile_form_bytes(form);
    *tables = (struct profile_tables){form, (uintptr_t)tables, malloc(size)};
    if (!tables->data)
        abort();
    random_bytes(tables->data, size);
    if (form == PROFILE_SHAPER)
        randomise_shaper(tables->data);
    return tables;
}

bool run_on_host(enum variant_id variant, struct request band)
{
    struct gpufilter_error error;
    struct queue *queue = host_device.methods->new_queue(&host_device, &error);
    bool ran = queue && run_request(queue, &variants[variant], &band, &error);
    queue_free(queue);
    return EXPECT(ran, "%s", error.message);
}

void fill_randomly(const struct image *image)
{
    enum { EXTREMES, STRIPES, CHECKS, WHITE, KIND_COUNT };
    int kind = random_between(0, 2 * KIND_COUNT); /* the rest is noise */
    int channels = layout_channels(image->layout), length = image_row_bytes(image);
    bool opaque = one_in(6), faint = one_in(6);
    for (int y = 0; y < image->height; y++) {
        uint8_t *row = image_row(image, y);
        random_bytes(row, length);
        for (int i = 0; kind < KIND_COUNT && i < length; i++) {
            int phase = kind == EXTREMES ? row[i] : i / channels + (kind == CHECKS ? y : 0);
            row[i] = kind == WHITE || phase % 2 ? 255 : 0;
        }
        for (int i = channels - 1; layout_has_alpha(image->layout) && i < length; i += channels)
            row[i] = opaque ? 255 : faint ? row[i] % 3 : row[i];
    }
}

struct image new_image(int width, int height, enum gpufilter_layout layout)
{
    struct image image = {.width = width, .height = height, .layout = layout};
    image.stride = image_row_bytes(&image);
    image.pixels = calloc(height, image.stride);
    if (!image.pixels)
        abort();
    return image;
}

const char *describe_case(const struct filter *filter, const struct image *image)
{
    static char description[128];
    snprintf(description, sizeof description, "%dx%d %s, border %d, alpha %d%s%s, %d regions",
             image->width, image->height, layout_name(image->layout), filter->border, filter->alpha,
             filter->linear ? ", linear" : "", filter->gray ? ", gray" : "", filter->region_count);
    return description;
}

bool expect_same_pixels(const struct image *actual, const struct image *expected, const char *step,
                        const char *circumstances)
{
    for (int y = 0; y < expected->height; y++) {
        const uint8_t *got = image_row(actual, y), *wanted = image_row(expected, y);
        for (int i = 0; i < image_row_bytes(expected); i++)
            if (!EXPECT(got[i] == wanted[i], "%.200s on %s: row %d, byte %d is %d, not %d", step,
                        circumstances, y, i, got[i], wanted[i]))
                return false;
    }
    return true;
}
