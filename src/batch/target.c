#include "batch/target.h"

#include "batch/carry.h"
#include "batch/colours.h"
#include "ops/traits.h"

#include <stdlib.h>
#include <string.h>

static bool find_needs(struct format_needs *needs, enum format format, enum gpufilter_layout input,
                       const struct job *job, struct gpufilter_error *error)
{
    const struct job_options *options = job->options;
    const uint8_t *background = options->background;
    *needs = (struct format_needs){.upright = !format_holds_orientation(format),
                                   .background = {background[0], background[1], background[2]},
                                   .max_pixels = options->read.max_pixels};
    /* Whoever reads raw frames cannot tell that they have grown. */
    needs->may_add_colour = format_holds_colour(format) && format != FORMAT_RAW &&
                            !job->filter->gray && !options->write.is_bilevel;
    enum gpufilter_layout given = filter_layout(job->filter, input);
    bool is_ink = given == GPUFILTER_CMYK;
    if (is_ink && options->wants_srgb)
        given = GPUFILTER_RGB;
    enum gpufilter_layout filtered = steps_layout(job->filter, given, needs->may_add_colour);
    if (!format_layout(format, filtered, &needs->layout, error))
        return false;
    if (options->write.is_bilevel && layout_channels(filtered) > 2)
        return FAIL_FOR(error, GPUFILTER_FAILED, GPUFILTER_CAUSE_NEEDS_GRAY,
                        "bilevel output needs grey; give it a grey picture");
    bool coloured = is_coloured(background);
    bool flattens_gray = filtered == GPUFILTER_GRAY_ALPHA && needs->layout == GPUFILTER_GRAY;
    if (options->write.is_bilevel)
        needs->layout = GPUFILTER_GRAY;
    else if (coloured && flattens_gray && format_holds_colour(format) && !job->filter->gray)
        needs->layout = GPUFILTER_RGB;
    needs->light = is_ink && needs->layout != GPUFILTER_CMYK;
    needs->changes_layout = filtered != GPUFILTER_CMYK && needs->layout != filtered;
    return true;
}

static enum format choose_format(const struct job_state *job, enum format input)
{
    if (job->job->output.format != FORMAT_NONE)
        return job->job->output.format;
    return format_following(input, job->options->write.is_bilevel);
}

static bool plan_colours(struct target *target, struct job_state *job, struct picture *input,
                         enum format format, enum gpufilter_layout layout,
                         struct gpufilter_error *error)
{
    struct colour_request request = {job->options->wants_srgb, format, layout, job_warnings(job)};
    return colours_plan(&target->conversion, input, &request, error);
}

static bool plan_chain(struct target *target, const struct job_state *job, struct shape shape,
                       struct format_needs *needs, struct gpufilter_error *error)
{
    struct chain *chain = &target->chain;
    needs->pixel_aspect = target->input_aspect;
    needs->profile = target->conversion ? &target->conversion->tables : NULL;
    needs->weights = target->weights;
    struct shape displayed = shape_upright(shape);
    if (job->job->choose_part)
        needs->part = job->job->choose_part(job->job, displayed.width, displayed.height);
    const struct filter *shared = job->job->filter;
    const struct detections *boxes = &job->job->boxes;
    if (boxes->count == 0)
        return chain_init(chain, shared, shape, needs, error);
    struct filter filter = *shared;
    filter.region_count += boxes->count;
    filter.regions = malloc(filter.region_count * sizeof *filter.regions);
    if (!filter.regions)
        return FAIL_NO_MEMORY(error);
    if (shared->region_count > 0)
        memcpy(filter.regions, shared->regions, shared->region_count * sizeof *filter.regions);
    bool ok = detections_place(boxes, job->options->growth, displayed,
                               filter.regions + shared->region_count, error) &&
              chain_init(chain, &filter, shape, needs, error);
    free(filter.regions);
    return ok;
}

struct write_options target_write_options(const struct target *target, struct job_state *job)
{
    struct write_options options = job_write_options(job, target->picture.format);
    options.keeps_coefficients = target->keeps_coefficients;
    options.changed = (struct areas){target->chain.regions, target->chain.region_count};
    return options;
}

/* A format of only black and white needs no option to take a picture that has no more. */
static bool check_format(struct job_state *job, const struct picture *input, enum format format,
                         struct gpufilter_error *error)
{
    struct write_options options = job_write_options(job, format);
    options.is_bilevel |= format_is_bilevel(format) && input->is_bilevel && !input->is_ranged &&
                          filter_keeps_bilevel(job->job->filter);
    if (write_options_check(&options, error))
        return true;
    if (job->job->output.format == FORMAT_NONE) /* it followed the file, which is thus at fault */
        error->status = GPUFILTER_FAILED;
    return false;
}

/* What is only converted to its own format loses nothing: it keeps its coefficients, or failing
 * that is written without loss, where the format can be. */
static void plan_keeping(struct target *target, struct job_state *job, const struct picture *input)
{
    const struct filter *filter = job->job->filter;
    if (!target->reader || (!filter_has_regions(filter) && filter->step_count > 0) ||
        target->chain.changes_size || target->conversion)
        return;
    struct write_options options = target_write_options(target, job);
    target->keeps_coefficients =
        reader_can_keep_coefficients(target->reader, &target->picture, &options);
    if (!target->keeps_coefficients && options.changed.count == 0 && !input->is_ranged &&
        input->layout == target->picture.layout)
        target->picture.lossless_format = input->format;
}

/* `input` may become indexed. */
static bool plan_file(struct target *target, struct job_state *job, struct picture *input,
                      struct shape shape, struct format_needs *needs, struct gpufilter_error *error)
{
    enum format format = choose_format(job, input->format);
    if (!check_format(job, input, format, error) ||
        !find_needs(needs, format, shape.layout, job->job, error) ||
        !plan_colours(target, job, input, format, needs->layout, error))
        return false;
    if (target->reader && !target->conversion && !job->options->write.is_bilevel &&
        filter_only_moves_pixels(job->job->filter))
        reader_keep_indices(target->reader, format);
    shape.layout = input->layout;
    if (!find_needs(needs, format, shape.layout, job->job, error) ||
        !plan_chain(target, job, shape, needs, error))
        return false;
    target->picture = picture_like(input, format, target->chain.output);
    target->picture.subsampling = job->options->subsampling;
    plan_keeping(target, job, input);
    return true;
}

/* An array is upright, and grey or RGB. Alpha is dropped before the steps, unless it is kept, or
 * flattened by them or after them. */
static bool plan_array(struct target *target, struct job_state *job, struct picture *input,
                       struct shape shape, struct format_needs *needs,
                       struct gpufilter_error *error)
{
    const struct job_options *options = job->options;
    const struct view *array = job->job->output.pixels;
    bool is_gray = job->job->filter->gray;
    bool flattens = (options->has_background || filter_has_step(job->job->filter, STEP_FLATTEN)) &&
                    layout_has_alpha(shape.layout);
    *needs = (struct format_needs){.light = shape.layout == GPUFILTER_CMYK && !is_gray,
                                   .upright = true,
                                   .plain = true,
                                   .plain_alpha = flattens || options->keeps_alpha,
                                   .changes_layout = !options->keeps_alpha,
                                   .layout = is_gray ? GPUFILTER_GRAY : GPUFILTER_RGB,
                                   .max_pixels = options->read.max_pixels};
    memcpy(needs->background, options->background, sizeof needs->background);
    return plan_colours(target, job, input, FORMAT_NONE, needs->layout, error) &&
           plan_chain(target, job, shape, needs, error) &&
           (!array || chain_check_destination(&target->chain, &array->image, error));
}

/* For CMYK that becomes RGB. */
static bool accept_light(const struct target *target, struct job_state *job, enum format input,
                         struct gpufilter_error *error)
{
    const char *loss = target->conversion
                           ? "CMYK becomes RGB"
                           : "CMYK becomes RGB without a colour profile, so colours may shift";
    bool is_asked =
        job->options->wants_srgb || !job_encodes(job->job) || target->picture.format != input;
    if (is_asked && !target->conversion) {
        struct warnings warnings = job_warnings(job);
        warnings_add(&warnings, "%s", loss);
    }
    return is_asked || job_accept_loss(job, loss, error);
}

static bool plan(struct target *target, struct job_state *job, struct picture *input,
                 struct gpufilter_error *error)
{
    bool encodes = job_encodes(job->job);
    int orientation = input->metadata.orientation;
    struct shape shape = {
        .width = input->width,
        .height = input->height,
        .layout = input->layout,
        .orientation = orientation_from_exif(
            encodes || orientation ? orientation : metadata_xmp_orientation(&input->metadata))};
    double aspect = metadata_pixel_aspect(&input->metadata);
    target->input_aspect = aspect > 0 && shape.orientation.transposed ? 1 / aspect : aspect;
    struct format_needs needs;
    if (!(encodes ? plan_file(target, job, input, shape, &needs, error)
                  : plan_array(target, job, input, shape, &needs, error)))
        return false;
    if (needs.light && !accept_light(target, job, input->format, error))
        return false;
    struct job_result *result = &job->result;
    result->input_format = input->format;
    result->format = target->picture.format;
    result->input = shape;
    result->filtered_layout = needs.light ? GPUFILTER_RGB : shape.layout;
    result->output = target->chain.output;
    if (target->picture.is_indexed)
        result->output.layout = shape.layout;
    result->pages = job->file ? MAX(job->file->listed_pages, 1) : 1;
    target->knows_orientation = orientation != 0;
    return carry_metadata(target, job, input, error) && job_accept_loss(job, input->loss, error);
}

bool target_open(struct target *target, struct job_state *job, struct engine *engine,
                 struct gpufilter_error *error)
{
    const struct view *array = job->job->input.pixels;
    struct picture bare = {0};
    target->weights = engine_weights(engine);
    if (array)
        bare = (struct picture){.width = array->image.width,
                                .height = array->image.height,
                                .layout = array->image.layout};
    else
        target->reader = file_reader_next(job->file, error);
    return (array || target->reader) &&
           plan(target, job, array ? &bare : reader_picture(target->reader), error) &&
           engine_check_chain(engine, &target->chain, error);
}

bool target_end_input(struct target *target, struct job_state *job, struct gpufilter_error *error)
{
    if (!target->reader)
        return true;
    struct picture *input = reader_picture(target->reader);
    if (!job_accept_loss(job, input->loss, error) ||
        !carry_late_metadata(target, job, input, error))
        return false;
    reader_free(target->reader);
    target->reader = NULL;
    return true;
}

enum job_side target_open_writer(struct target *target, struct job_state *job, struct sink sink,
                                 struct writer **writer, struct gpufilter_error *error)
{
    struct picture *picture = &target->picture;
    *writer = NULL;
    if (!job->output && !job_open_output(job, picture->format, error))
        return SIDE_OUTPUT;
    if (job->file &&
        !file_reader_set_output(job->file, picture->format, output_is_direct(job->output), error))
        return SIDE_INPUT;
    struct write_options options = target_write_options(target, job);
    *writer = writer_open(sink, picture, &options, error);
    metadata_free(&picture->metadata);
    if (!*writer)
        return SIDE_OUTPUT;
    return job_check_loss(job, error) ? SIDE_NONE : SIDE_INPUT;
}

void target_free(struct target *target)
{
    reader_free(target->reader);
    chain_free(&target->chain);
    profile_release(target->conversion);
    metadata_free(&target->picture.metadata);
    metadata_free(&target->late);
    *target = (struct target){0};
}
