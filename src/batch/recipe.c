#include "batch/recipe.h"

#include "base/hash.h"

#include <string.h>

static uint64_t mix_numbers(uint64_t hash, const double *numbers, int count)
{
    for (int i = 0; numbers && i < count; i++) {
        uint64_t bits;
        memcpy(&bits, &numbers[i], sizeof bits);
        hash = hash_mix(hash, bits);
    }
    return hash;
}

#define MIX(hash, ...)                                                                             \
    mix_numbers(hash, (const double[]){__VA_ARGS__},                                               \
                sizeof((const double[]){__VA_ARGS__}) / sizeof(double))

static uint64_t mix_rectangle(uint64_t hash, struct rectangle area)
{
    return MIX(hash, area.x, area.y, area.width, area.height);
}

static uint64_t mix_convolution(uint64_t hash, const struct convolution *convolution)
{
    for (int i = 0; i < convolution->kernel_count; i++) {
        const struct kernel *kernel = &convolution->kernels[i];
        hash = MIX(hash, kernel->width, kernel->height);
        hash = mix_numbers(hash, kernel->row, kernel->width);
        hash = mix_numbers(hash, kernel->column, kernel->height);
        hash = mix_numbers(hash, kernel->matrix, kernel->width * kernel->height);
    }
    return MIX(hash, convolution->combine, convolution->amount, convolution->threshold,
               convolution->absolute, convolution->scale, convolution->bias);
}

static uint64_t mix_step(uint64_t hash, const struct step *step)
{
    hash = hash_mix(hash, step->kind);
    switch (step->kind) {
    case STEP_CONVOLVE:
        return mix_convolution(hash, &step->convolution);
    case STEP_RESIZE:
        return MIX(hash, step->resizing.sizing, step->resizing.width, step->resizing.height,
                   step->resizing.percent, step->resizing.method,
                   step->resizing.orders_as_pillow_13);
    case STEP_CROP:
        return mix_rectangle(hash_mix(hash, step->cropping.centred), step->cropping.area);
    case STEP_RANK:
        return MIX(hash, step->ranking.kind, step->ranking.width, step->ranking.height);
    case STEP_TONE:
        for (int level = 0; level < LEVELS; level++)
            hash = hash_mix(hash, step->toning.levels[level]);
        return hash_mix(hash, step->toning.takes_any_channel);
    case STEP_STATISTIC:
        return MIX(hash, step->statistic.kind, step->statistic.cut, step->statistic.clip,
                   step->statistic.tiles);
    case STEP_TURN:
        return MIX(hash, step->turn.transposed, step->turn.mirror_x, step->turn.mirror_y);
    case STEP_PAD:
        return MIX(hash, step->padding.width, step->padding.height, step->padding.fill,
                   step->padding.colour[0], step->padding.colour[1], step->padding.colour[2]);
    case STEP_FLATTEN:
        return hash;
    case STEP_OVERLAY:
        return MIX(hash_mix(hash, step->overlaying.picture.key), step->overlaying.across,
                   step->overlaying.down, step->overlaying.margin);
    case STEP_ADAPTIVE:
        return MIX(hash, step->adaptive.side, step->adaptive.offset);
    case STEP_BILATERAL:
        return MIX(hash, step->bilateral.sigma, step->bilateral.range);
    case STEP_PIXELATE:
        return MIX(hash, step->cell_side);
    case STEP_FILL:
        return MIX(hash, step->colour[0], step->colour[1], step->colour[2]);
    case STEP_RELATIVE_PIXELATE:
    case STEP_RELATIVE_GAUSS:
        return MIX(hash, step->percent);
    }
    return hash;
}

static uint64_t hash_regions(const struct job *job)
{
    uint64_t sum = job->filter->needs_regions;
    for (int i = 0; i < job->filter->region_count; i++)
        sum += mix_rectangle(0, job->filter->regions[i]);
    for (int i = 0; i < job->boxes.count; i++) {
        const struct detection *box = &job->boxes.items[i];
        sum += MIX(0, box->left, box->top, box->right, box->bottom, job->boxes.are_fractions,
                   job->options->growth);
    }
    return sum;
}

uint64_t job_recipe(const struct job *job)
{
    const struct filter *filter = job->filter;
    const struct job_options *options = job->options;
    const struct read_options *read = &options->read;
    const struct write_options *write = &options->write;
    uint64_t hash = hash_regions(job);
    for (int i = 0; i < filter->step_count; i++)
        hash = mix_step(hash, &filter->steps[i]);
    hash = MIX(hash, filter->border, filter->border_level, filter->border_transparent,
               filter->alpha, filter->linear, filter->gray);
    hash = MIX(hash, read->range.kind, read->range.low, read->range.high, (double)read->page,
               read->raw_width, read->raw_height, read->raw_layout);
    hash = MIX(hash, write->format, write->quality, write->compression, write->is_bilevel,
               write->is_lossless, write->is_progressive, write->optimizes, options->subsampling);
    return MIX(hash, options->background[0], options->background[1], options->background[2],
               job_options_metadata(options, filter), options->wants_srgb);
}
