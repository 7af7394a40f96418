#include "batch/target.h"

static bool is_turned(struct orientation orientation)
{
    return orientation.transposed || orientation.mirror_x || orientation.mirror_y;
}

/* Leaves the size behind, so that the limit on metadata still counts all of it, and the flag. */
static bool take_metadata(const struct target *target, const struct pipeline_options *options,
                          struct picture *input, struct metadata *metadata,
                          struct gpufilter_error *error)
{
    *metadata = input->metadata;
    input->metadata = (struct metadata){.total_size = metadata->total_size,
                                        .drops_blocks = metadata->drops_blocks};
    metadata_change_layout(metadata, target->input_layout, target->picture.layout);
    return !options->strip_metadata || metadata_strip(metadata, error);
}

static bool choose_layout(struct target *target, const struct pipeline_options *options,
                          struct gpufilter_error *error)
{
    struct picture *picture = &target->picture;
    enum gpufilter_layout filtered = target->chain.output_layout;
    if (!format_layout(picture->format, filtered, &picture->layout, error))
        return false;
    const uint8_t *background = options->background;
    bool coloured = background[0] != background[1] || background[1] != background[2];
    if (coloured && filtered == GPUFILTER_GRAY_ALPHA && picture->format == FORMAT_JPEG &&
        !options->filter->gray)
        picture->layout = GPUFILTER_RGB;
    return true;
}

bool target_init(struct target *target, struct job_state *job, struct picture *input,
                 struct gpufilter_error *error)
{
    const struct pipeline_options *options = job->options;
    enum format format = job->job->format == FORMAT_NONE ? input->format : job->job->format;
    struct shape shape = {input->width, input->height, input->layout,
                          orientation_from_exif(input->metadata.orientation)};
    if (shape.layout == GPUFILTER_CMYK && !options->filter->gray &&
        !format_layout(format, GPUFILTER_CMYK, &shape.layout, error))
        return false;
    struct chain chain;
    if (!chain_init(&chain, options->filter, shape, error))
        return false;

    bool turns = !format_holds_orientation(format) && is_turned(shape.orientation);
    bool swaps = turns && shape.orientation.transposed;
    *target = (struct target){
        .chain = chain,
        .picture = {.format = format,
                    .width = swaps ? shape.height : shape.width,
                    .height = swaps ? shape.width : shape.height,
                    .jpeg = input->jpeg},
        .turns_upright = turns,
        .input_layout = input->layout,
    };
    if (!choose_layout(target, options, error))
        return false;
    if (shape.layout != input->layout)
        job_warn(job, "CMYK becomes RGB without a colour profile, so colours may shift");
    return take_metadata(target, options, input, &target->picture.metadata, error);
}

bool target_take_late_metadata(const struct target *target, struct job_state *job,
                               struct picture *input, struct metadata *late,
                               struct gpufilter_error *error)
{
    if (is_turned(orientation_from_exif(input->metadata.orientation)) &&
        !is_turned(target->chain.shape.orientation))
        job_warn(job, "the orientation follows the pixels, too late on a pipe, so the picture was "
                      "filtered as stored; name a file instead");
    return take_metadata(target, job->options, input, late, error);
}

void target_free(struct target *target)
{
    chain_free(&target->chain);
    metadata_free(&target->picture.metadata);
}
