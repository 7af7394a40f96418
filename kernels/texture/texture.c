/* `looped` and `unrolled`: each tile goes into a CUDA array, through the row and column kernels of
 * every term, and out. */
#include "kernels/texture/texture.h"
#include "kernels/convolve/tiles.h"

/* Tiles that fit the L2 cache lose more to launches than they gain, so this only bounds scratch. */
enum { TILE_SAMPLES = 128 << 20 };

/* One task's way through the textures. */
struct texture_job {
    struct cuda_queue *queue;
    const struct convolve_task *task;
    const struct texture_passes *passes;
    bool packed, needs_finish;
    int pixel_lanes;
    int pad; /* pixels of border on either side, a multiple of TILE_ALIGNMENT */
    const struct texture *samples, *between;
    const struct srgb_tables *tables;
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
    struct cuda_queue *queue = job->queue;
    const struct convolve_plan *plan = job->task->plan;
    enum texel_format format = job->packed ? TEXELS_UCHAR4 : TEXELS_USHORT4;
    int texels = texels_for(job, tile.width), rows = tile.height + 2 * plan->radius_y;
    int loaded = texels_for(job, tile.width + 2 * job->pad);
    size_t sums = job->needs_finish ? (size_t)texels * tile.height : 0;
    size_t second_sums = plan->rule.combine == COMBINE_MAGNITUDE ? sums : 0;
    if (!texture_reserve(queue, format, ROUND_UP(loaded, TEXEL_GROUP), rows, error) ||
        !texture_reserve(queue, TEXELS_SHORT4, ROUND_UP(texels, TEXEL_GROUP), rows, error) ||
        !cuda_reserve(&queue->base.scratch, SPILL_BYTES + (sums + second_sums) * sizeof(int4),
                      error))
        return false;
    job->samples = &queue->textures[format];
    job->between = &queue->textures[TEXELS_SHORT4];
    job->spill = queue->base.scratch.data;
    job->sums[0] = (int4 *)((char *)queue->base.scratch.data + SPILL_BYTES);
    job->sums[1] = job->sums[0] + second_sums;
    return !plan->rule.linear || load_srgb_tables(&queue->base, &job->tables, error);
}

static cudaError_t run_term(const struct texture_job *job, struct rectangle tile, int index)
{
    const struct convolve_plan *plan = job->task->plan;
    const struct term *term = &plan->terms[index];
    struct texture_row_pass rows = {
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
    struct texture_column_pass columns = {
        .between = job->between->reader,
        .texels = rows.texels,
        .output = !job->needs_finish ? COLUMN_FINISHES
                  : adds             ? COLUMN_ADDS_SUMS
                                     : COLUMN_STORES_SUMS,
        .sums = job->sums[index > 0],
        .destination = image_crop(&job->task->destination, tile),
        .rule = plan->rule,
    };
    int radius = MAX(taps_radius(&term->row), term->column.count / 2);
    if (job->passes->both && !job->needs_finish &&
        radius <= job->passes->most_radius_at_once(job->pixel_lanes))
        return job->passes->both(job->queue->launch, &rows, &columns, term);
    cudaError_t status = job->passes->rows(job->queue->launch, &rows, &term->row, job->spill);
    if (status != cudaSuccess)
        return status;
    return job->passes->columns(job->queue->launch, &columns, &term->column, job->spill);
}

static cudaError_t run_tile(const struct texture_job *job, struct rectangle tile)
{
    const struct convolve_task *task = job->task;
    const struct convolve_plan *plan = task->plan;
    struct rectangle own = {tile.x, task->first_row + tile.y, tile.width, tile.height};
    struct texture_load load = {
        .source = bordered_source(task),
        .area = {own.x - job->pad, own.y - plan->radius_y, own.width + 2 * job->pad,
                 own.height + 2 * plan->radius_y},
        .packed = job->packed,
        .rule = plan->rule,
        .tables = job->tables,
        .samples = job->samples->writer,
    };
    cudaError_t status = launch_texture_load(job->queue->launch, &load);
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
        .tables = job->tables,
    };
    return launch_texture_finish(job->queue->launch, &finish);
}

static bool run_passes(struct queue *queue, const struct task *given,
                       const struct texture_passes *passes, struct gpufilter_error *error)
{
    struct convolve_task own = convolve_task_of(given), *task = &own;
    const struct pixel_rule *rule = &task->plan->rule;
    /* Grey with alpha is too rare to have packed kernels of its own. */
    bool packed = !rule_is_wide(rule) && rule->channels != 2;
    struct texture_job job = {
        .queue = cuda_queue_of(queue),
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
        if (!launch_check(run_tile(&job, tile), error))
            return false;
    } while (next_tile(task, first, &tile));
    return true;
}

/* Terms after the first, and wide samples, go through 32-bit sums in memory. */
static double passes_cost(const struct convolve_plan *plan, double per_tap)
{
    bool stores_sums = plan->term_count > 1 || rule_is_wide(&plan->rule) ||
                       plan->rule.copies_alpha || plan->rule.combine != COMBINE_SUM;
    double traffic = stores_sums ? 3 + 5 * plan->term_count : 2.5;
    return (traffic + per_tap * convolve_plan_taps(plan)) * PICOSECONDS;
}

static double looped_cost(const struct node *node)
{
    double per_tap = 0.25;
    return passes_cost(node->plan, per_tap);
}

static bool looped_run(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    return run_passes(queue, task, &looped_passes, error);
}

static double unrolled_cost(const struct node *node)
{
    const struct convolve_plan *plan = node->plan;
    double per_tap = 0.05;
    return MAX(plan->radius_x, plan->radius_y) <= UNROLLED_MAX_RADIUS ? passes_cost(plan, per_tap)
                                                                      : INFINITY;
}

static bool unrolled_run(struct queue *queue, const struct task *task,
                         struct gpufilter_error *error)
{
    return run_passes(queue, task, &unrolled_passes, error);
}

const struct implementation convolve_looped = {
    .cost = looped_cost, .run = looped_run, .kernel_at = looped_kernel_at};
const struct implementation convolve_unrolled = {
    .cost = unrolled_cost, .run = unrolled_run, .kernel_at = unrolled_kernel_at};
