/* `looped` and `unrolled`: each tile goes into a CUDA array, through the row and column kernels of
 * every term, and out. */
#include "gpu/context.h"
#include "gpu/tiles.h"
#include "kernels/texture.h"

/* Tiles that fit the L2 cache lose more to launches than they gain, so this only bounds scratch. */
enum { TILE_SAMPLES = 128 << 20 };

/* One task's way through the textures. */
struct texture_job {
    struct gpu_context *context;
    const struct task *task;
    const struct texture_passes *passes;
    bool packed, needs_finish;
    int pixel_lanes;
    int pad; /* pixels of border on either side, a multiple of TILE_ALIGNMENT */
    const struct texture *samples, *between;
    int16_t *spill;
    int4 *sums[2];
};

static int texels_for(const struct texture_job *job, int pixels)
{
    return DIVIDE_UP(pixels * job->pixel_lanes, TEXEL_LANES);
}

static bool reserve_for(struct texture_job *job, struct rectangle tile,
                        struct gpufilter_error *error)
{
    enum { SPILL_BYTES = ROUND_UP((MAX_TAPS + LOOPED_SPARE_TAPS) * sizeof(int16_t), 256) };
    struct gpu_context *context = job->context;
    const struct plan *plan = job->task->plan;
    enum texel_format format = job->packed ? TEXELS_UCHAR4 : TEXELS_USHORT4;
    int texels = texels_for(job, tile.width), rows = tile.height + 2 * plan->radius_y;
    int loaded = texels_for(job, tile.width + 2 * job->pad);
    size_t sums = job->needs_finish ? (size_t)texels * tile.height : 0;
    size_t second_sums = plan->rule.combine == COMBINE_MAGNITUDE ? sums : 0;
    if (!texture_reserve(context, format, ROUND_UP(loaded, TEXEL_GROUP), rows, error) ||
        !texture_reserve(context, TEXELS_SHORT4, ROUND_UP(texels, TEXEL_GROUP), rows, error) ||
        !device_reserve(&context->scratch, SPILL_BYTES + (sums + second_sums) * sizeof(int4),
                        error))
        return false;
    job->samples = &context->textures[format];
    job->between = &context->textures[TEXELS_SHORT4];
    job->spill = context->scratch.data;
    job->sums[0] = (int4 *)((char *)context->scratch.data + SPILL_BYTES);
    job->sums[1] = job->sums[0] + second_sums;
    return load_tables(context, plan, error);
}

static cudaError_t run_term(const struct texture_job *job, struct rectangle tile, int index)
{
    const struct plan *plan = job->task->plan;
    const struct term *term = &plan->terms[index];
    struct row_pass rows = {
        .samples = job->samples->reader,
        .between = job->between->writer,
        .left = texels_for(job, job->pad),
        .top = plan->radius_y + term->column.first,
        .texels = texels_for(job, tile.width),
        .rows = tile.height + term->column.count - 1,
        .pixel_lanes = job->pixel_lanes,
        .shift = rule_row_shift(&plan->rule),
    };
    bool adds = index > 0 && plan->rule.combine == COMBINE_SUM;
    struct column_pass columns = {
        .between = job->between->reader,
        .texels = rows.texels,
        .output = !job->needs_finish ? COLUMN_FINISHES
                  : adds             ? COLUMN_ADDS_SUMS
                                     : COLUMN_STORES_SUMS,
        .sums = job->sums[index > 0],
        .destination = image_crop(&job->task->destination, tile),
        .rule = plan->rule,
    };
    cudaError_t status = job->passes->rows(job->context->queue, &rows, &term->row, job->spill);
    if (status != cudaSuccess)
        return status;
    return job->passes->columns(job->context->queue, &columns, &term->column, job->spill);
}

static cudaError_t run_tile(const struct texture_job *job, struct rectangle tile)
{
    const struct task *task = job->task;
    const struct plan *plan = task->plan;
    struct rectangle own = {tile.x, task->first_row + tile.y, tile.width, tile.height};
    struct texture_load load = {
        .source = bordered_source(task),
        .area = {own.x - job->pad, own.y - plan->radius_y, own.width + 2 * job->pad,
                 own.height + 2 * plan->radius_y},
        .packed = job->packed,
        .rule = plan->rule,
        .tables = job->context->tables,
        .samples = job->samples->writer,
    };
    cudaError_t status = launch_texture_load(job->context->queue, &load);
    for (int t = 0; t < plan->term_count && status == cudaSuccess; t++)
        status = run_term(job, tile, t);
    if (status != cudaSuccess || !job->needs_finish)
        return status;

    struct texture_finish finish = {
        .sums = job->sums[0],
        .second_sums = job->sums[1],
        .texels = texels_for(job, tile.width),
        .pixel_lanes = job->pixel_lanes,
        .source = image_crop(&task->source, own),
        .destination = image_crop(&task->destination, tile),
        .rule = plan->rule,
        .tables = job->context->tables,
    };
    return launch_texture_finish(job->context->queue, &finish);
}

static bool run_passes(struct gpu_context *context, const struct task *task,
                       const struct texture_passes *passes, struct gpufilter_error *error)
{
    const struct pixel_rule *rule = &task->plan->rule;
    /* Grey with alpha is too rare to have packed kernels of its own. */
    bool packed = !rule_is_wide(rule) && rule->channels != 2;
    struct texture_job job = {
        .context = context,
        .task = task,
        .passes = passes,
        .packed = packed,
        .needs_finish = !packed || task->plan->term_count > 1 || rule->combine != COMBINE_SUM ||
                        rule->copies_alpha,
        .pixel_lanes = packed ? rule->channels : TEXEL_LANES,
        .pad = ROUND_UP(task->plan->radius_x, TILE_ALIGNMENT),
    };
    struct rectangle first = first_tile(task, TILE_SAMPLES / job.pixel_lanes * rule->channels);
    if (!reserve_for(&job, first, error))
        return false;
    struct rectangle tile = first;
    do {
        if (!cuda_check(run_tile(&job, tile), "start a kernel", error))
            return false;
    } while (next_tile(task, first, &tile));
    return true;
}

static bool looped_takes(const struct plan *plan)
{
    (void)plan;
    return true;
}

static bool looped_run(struct gpu_context *context, const struct task *task,
                       struct gpufilter_error *error)
{
    return run_passes(context, task, &looped_passes, error);
}

static bool unrolled_takes(const struct plan *plan)
{
    return MAX(plan->radius_x, plan->radius_y) <= UNROLLED_MAX_RADIUS;
}

static bool unrolled_run(struct gpu_context *context, const struct task *task,
                         struct gpufilter_error *error)
{
    return run_passes(context, task, &unrolled_passes, error);
}

const struct gpu_variant looped_variant = {0, looped_takes, looped_run, looped_kernel_at};
const struct gpu_variant unrolled_variant = {0, unrolled_takes, unrolled_run, unrolled_kernel_at};
