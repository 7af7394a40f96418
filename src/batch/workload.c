#include "batch/workload.h"

static double seconds_at(double cost, const struct picture *picture)
{
    return cost * 1e-9 * picture->width * picture->height * layout_channels(picture->layout);
}

struct workload estimate_workload(const struct pipeline_options *options,
                                  const struct picture *input, const struct picture *output,
                                  double pictures_left)
{
    double decoding = seconds_at(format_decode_cost(input->format), input);
    double encoding =
        seconds_at(format_encode_cost(output->format, options->write.compression), output);
    double writing = seconds_at(format_serial_encode_cost(output->format), output);
    return (struct workload){.threads = options->threads,
                             .pictures_left = pictures_left,
                             .codec_seconds = decoding + encoding,
                             .unshared_seconds = MAX(decoding, writing)};
}
