#include "library/floats.h"

#include "base/hash.h"
#include "base/values.h"
#include "syntax/text.h"

#include <float.h>
#include <math.h>
#include <string.h>

static uint32_t bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* To the nearest, and halves to even. */
static uint32_t drop_bits(uint32_t bits, int count)
{
    return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

static uint32_t float16_bits_of(float value)
{
    enum { DROPPED_BITS = 13, EXPONENT_GAP = (127 - 15) << 10, INFINITE = 0x7c00 };
    uint32_t sign = bits_of(value) >> 16 & 0x8000;
    float size = fabsf(value);
    if (size < 0x1p-14F) /* subnormal */
        return sign | (uint32_t)lrintf(size * 0x1p24F);
    return sign | MIN(drop_bits(bits_of(size), DROPPED_BITS) - EXPONENT_GAP, INFINITE);
}

static float value_for(const struct channel_values *given, int channel, float otherwise)
{
    return given->count == 1        ? given->values[0]
           : channel < given->count ? given->values[channel]
                                    : otherwise;
}

static void fill_table(struct float_options *options)
{
    struct sample_table *table = &options->table;
    table->key = table->size = options->type == SAMPLE_FLOAT32 ? 4 : 2;
    for (int c = 0; c < MAX_CHANNELS; c++) {
        float mean = value_for(&options->mean, c, 0), std = value_for(&options->std, c, 1);
        for (int level = 0; level < COUNT_OF(table->samples[c]); level++) {
            float value = ((float)level / 255 - mean) / std;
            table->samples[c][level] = options->type == SAMPLE_FLOAT32 ? bits_of(value)
                                       : options->type == SAMPLE_FLOAT16
                                           ? float16_bits_of(value)
                                           : drop_bits(bits_of(value), 16);
            table->key = hash_mix(table->key, table->samples[c][level]);
        }
    }
}

static bool scan_values(const char *text, struct channel_values *given, bool may_be_zero)
{
    do {
        double value;
        text = scan_decimal(text, &value);
        if (!text || given->count == MAX_CHANNELS || fabs(value) > FLT_MAX ||
            (!may_be_zero && (float)value == 0))
            return false;
        given->values[given->count++] = (float)value;
    } while (scan_separator(&text, ","));
    return *text == '\0';
}

static bool set_values(struct float_options *options, const char *name, const char *text,
                       struct gpufilter_error *error)
{
    bool is_mean = strcmp(name, "mean") == 0;
    struct channel_values given = {0};
    locale_t locale;
    if (!enter_c_locale(&locale))
        return FAIL_NO_MEMORY(error);
    bool is_read = scan_values(text, &given, is_mean);
    leave_c_locale(locale);
    if (!is_read)
        return refuse_value(name, text,
                            is_mean ? "one number, or one for each channel"
                                    : "one number other than 0, or one for each channel",
                            error);
    if (options->is_type_given && options->type == SAMPLE_UINT8)
        return REFUSE(error, "%s needs a floating-point dtype, not uint8", name);
    *(is_mean ? &options->mean : &options->std) = given;
    options->type = options->is_type_given ? options->type : SAMPLE_FLOAT32;
    return true;
}

static bool set_type(struct float_options *options, const char *text, struct gpufilter_error *error)
{
    static const char *const names[] = {"uint8", "float32", "float16", "bfloat16", NULL};
    int type = find_word(text, names);
    if (type < 0)
        return refuse_value("dtype", text, "uint8, float32, float16 or bfloat16", error);
    if (type == SAMPLE_UINT8 && options->mean.count + options->std.count > 0)
        return REFUSE(error, "mean and std need a floating-point dtype, not uint8");
    options->type = type;
    options->is_type_given = true;
    return true;
}

bool float_option_exists(const char *name)
{
    return strcmp(name, "dtype") == 0 || strcmp(name, "mean") == 0 || strcmp(name, "std") == 0;
}

bool float_options_set(struct float_options *options, const char *name, const char *value,
                       struct gpufilter_error *error)
{
    bool is_set = strcmp(name, "dtype") == 0 ? set_type(options, value, error)
                                             : set_values(options, name, value, error);
    if (is_set)
        fill_table(options);
    return is_set;
}

static bool check_count(const char *name, int count, int channels, struct gpufilter_error *error)
{
    return count <= 1 || count == channels ||
           REFUSE(error, "%s has %d numbers, but the result has %d channel%s", name, count,
                  channels, channels > 1 ? "s" : "");
}

bool float_options_check(const struct float_options *options, enum gpufilter_layout layout,
                         struct gpufilter_error *error)
{
    return check_count("mean", options->mean.count, layout_channels(layout), error) &&
           check_count("std", options->std.count, layout_channels(layout), error);
}

bool float_options_attach(const struct float_options *options, struct view *destination,
                          struct gpufilter_error *error)
{
    if (options->type == SAMPLE_UINT8)
        return true;
    const struct image *image = &destination->image;
    struct arrangement *arrangement = &destination->arrangement;
    int channels = layout_channels(image->layout);
    uintptr_t address_bits = (uintptr_t)image->pixels | (uintptr_t)image->stride |
                             (uintptr_t)(image->width > 1 ? arrangement->pixel_stride : 0) |
                             (uintptr_t)(channels > 1 ? arrangement->channel_stride : 0);
    if (address_bits % options->table.size != 0)
        return REFUSE(error,
                      "the destination's address and strides must be multiples of its "
                      "samples' %d bytes",
                      options->table.size);
    arrangement->is_scattered = true;
    arrangement->table = &options->table;
    return float_options_check(options, image->layout, error);
}
