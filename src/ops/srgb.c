#include "ops/sample.h"

#include <math.h>
#include <pthread.h>

static struct srgb_tables tables;

/* An sRGB level as a wide sample of linear light. */
static double linear_light(double level)
{
    double v = level / 255;
    return WIDE_MAX * (v <= 0.04045 ? v / 12.92 : pow((v + 0.055) / 1.055, 2.4));
}

static void build_tables(void)
{
    int sample = 0;
    for (int level = 0; level <= 255; level++) {
        tables.to_linear[level] = (uint16_t)lround(linear_light(level));
        double next_level_begins = linear_light(level + 0.5);
        for (; sample <= WIDE_MAX && sample < next_level_begins; sample++)
            tables.from_linear[sample] = (uint8_t)level;
    }
}

const struct srgb_tables *srgb_tables(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, build_tables);
    return &tables;
}

bool check_linear_layout(enum gpufilter_layout layout, struct gpufilter_error *error)
{
    return layout != GPUFILTER_CMYK ||
           FAIL_FOR(
               error, GPUFILTER_FAILED, GPUFILTER_CAUSE_NEEDS_GRAY,
               "linear light does not apply to CMYK; convert it to RGB, as writing a PNG does");
}
