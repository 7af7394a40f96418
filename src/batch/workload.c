#include "batch/workload.h"

/* Nanoseconds of one processor for a sample of a photograph, as --verbose reports them with -j1.
 * Uncompressed formats cost the system's copy. */
static const double copy_cost = 0.3;
static const double png_decode_cost = 1.9, jpeg_decode_cost = 1.0;
static const double png_fast_encode_cost = 1.0, jpeg_encode_cost = 0.9;
static const double png_encode_cost_by_level[10] = {0.5, 15, 16, 29, 41, 55, 120, 160, 460, 600};

static double decode_cost(enum format format)
{
    return format == FORMAT_PNG    ? png_decode_cost
           : format == FORMAT_JPEG ? jpeg_decode_cost
                                   : copy_cost;
}

static double encode_cost(enum format format, int compression)
{
    if (format == FORMAT_PNG)
        return compression < 0 ? png_fast_encode_cost : png_encode_cost_by_level[compression];
    return format == FORMAT_JPEG ? jpeg_encode_cost : copy_cost;
}

static double seconds_at(double cost, const struct picture *picture)
{
    return cost * 1e-9 * picture->width * picture->height * layout_channels(picture->layout);
}

struct workload estimate_workload(const struct pipeline_options *options,
                                  const struct picture *input, const struct picture *output,
                                  double pictures_left)
{
    double decoding = seconds_at(decode_cost(input->format), input);
    double encoding = seconds_at(encode_cost(output->format, options->compression), output);
    double writing = seconds_at(copy_cost, output); /* strips are encoded in parallel */
    return (struct workload){.threads = options->threads,
                             .pictures_left = pictures_left,
                             .codec_seconds = decoding + encoding,
                             .unshared_seconds = MAX(decoding, writing)};
}
