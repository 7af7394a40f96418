/* The texts of --device and --variant. */
#include "graph/engine.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

static bool parse_gpu_index(const char *text, int *index)
{
    char *end;
    long number = strtol(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || number > INT16_MAX)
        return false;
    *index = (int)number;
    return true;
}

bool engine_options_set_device(struct engine_options *options, const char *text,
                               struct gpufilter_error *error)
{
    int index = 0;
    if (strcasecmp(text, "auto") == 0)
        options->device = DEVICE_AUTO;
    else if (strcasecmp(text, "cpu") == 0)
        options->device = DEVICE_CPU;
    else if (strcasecmp(text, "gpu") == 0 ||
             (strncasecmp(text, "gpu:", 4) == 0 && parse_gpu_index(text + 4, &index)))
        options->device = DEVICE_GPU;
    else
        return FAIL(error, GPUFILTER_INVALID,
                    "unknown device '%s'; choose from auto, cpu, gpu, gpu:N", text);
    options->gpu_index = index;
    return true;
}

bool engine_options_set_variant(struct engine_options *options, const char *text,
                                struct gpufilter_error *error)
{
    for (int i = 0; i < NAMED_VARIANTS; i++) {
        if (strcasecmp(text, variants[i].name) == 0) {
            options->variant = &variants[i];
            options->device = variants[i].is_for_gpu ? DEVICE_GPU : DEVICE_CPU;
            return true;
        }
    }
    return FAIL(error, GPUFILTER_INVALID, "unknown variant '%s'; choose from %s", text,
                variant_names_joined((1U << NAMED_VARIANTS) - 1, ", ").text);
}
