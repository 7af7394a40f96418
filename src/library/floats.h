/* Arrays of floating-point samples: the options "dtype", "mean" and "std". A sample follows from
 * its channel and its level alone, so every device looks it up in one table. */
#ifndef LIBRARY_FLOATS_H
#define LIBRARY_FLOATS_H

#include "base/view.h"

/* Zeroed, samples stay bytes. */
struct float_options {
    enum sample_type { SAMPLE_UINT8, SAMPLE_FLOAT32, SAMPLE_FLOAT16, SAMPLE_BFLOAT16 } type;
    bool is_type_given;
    struct channel_values {
        int count; /* 0 if none are given, and 1 for all channels */
        float values[MAX_CHANNELS];
    } mean, std;
    struct sample_table table;
};

bool float_option_exists(const char *name);

/* A refusal is GPUFILTER_INVALID, and changes nothing. */
bool float_options_set(struct float_options *options, const char *name, const char *value,
                       struct gpufilter_error *error);

static inline int float_options_sample_size(const struct float_options *options)
{
    return options->type == SAMPLE_UINT8 ? 1 : options->table.size;
}

/* Fails unless they have numbers for just that layout's channels. */
bool float_options_check(const struct float_options *options, enum gpufilter_layout layout,
                         struct gpufilter_error *error);

/* Makes `destination` one of such samples. Fails unless its channels and its alignment suit them.
 */
bool float_options_attach(const struct float_options *options, struct view *destination,
                          struct gpufilter_error *error);

#endif
