/* Plans boxes, and slides their window down a picture on the CPU. */
#include "ops/blur/lines.h"

#include <string.h>

static bool are_equal(const double *weights, int count)
{
    for (int i = 1; i < count; i++)
        if (weights[i] != weights[0])
            return false;
    return true;
}

static struct interval window_along(int count, bool mirrored)
{
    return (struct interval){mirrored ? -((count - 1) / 2) : -(count / 2), count};
}

bool box_plan_init(struct box_plan *plan, const struct convolution *step,
                   struct orientation orientation)
{
    const struct kernel *kernel = &step->kernels[0];
    const struct pixel_rule *rule = &plan->direct.rule;
    if (step->combine != COMBINE_SUM || step->kernel_count > 1 ||
        !are_equal(kernel->row, kernel->width) || !are_equal(kernel->column, kernel->height))
        return false;
    bool transposed = orientation.transposed;
    plan->x = window_along(transposed ? kernel->height : kernel->width, orientation.mirror_x);
    plan->y = window_along(transposed ? kernel->width : kernel->height, orientation.mirror_y);

    /* Bytes and wide samples keep the same bits, so that opaque RGBA gives what RGB does. */
    int bits = WIDE_BITS, sample_bits = rule_is_wide(rule) ? WIDE_BITS : 0;
    while (ldexp(256.0 * kernel->width * kernel->height, bits) > INT32_MAX)
        bits--;
    int shift = MAX(sample_bits - bits, 0);
    /* Raised by more than the floats' rounding, so that halves go up and opaque stays opaque. */
    double gain = kernel->row[0] * kernel->column[0] * step->scale * (1 + 0x1p-22);
    plan->rule = (struct box_rule){
        .column_shift = shift, .gain = (float)ldexp(gain, rule->sum_bits + shift - sample_bits)};
    return true;
}

bool plan_adaptive(struct node_list *list, const struct filter *filter, const struct step *step,
                   struct gpufilter_error *error)
{
    struct box_plan *plan = node_list_add(list, &box_operation, list->shape, sizeof *plan, error);
    if (!plan)
        return false;
    int side = step->adaptive.side, channels = layout_channels(list->shape.layout);
    struct window window = window_for(filter, list->shape, side, side);
    plan->direct.rule = (struct pixel_rule){
        .channels = channels,
        .colours = layout_colours(list->shape.layout),
        .copies_alpha = window.copies_alpha,
        .sum_bits = FINE_BITS,
        .value_bits = FINE_BITS,
    };
    plan->direct.radius_x = plan->direct.radius_y = side / 2;
    plan->direct.border = window.border;
    memcpy(plan->direct.outside, window.outside, sizeof window.outside);
    plan->x = plan->y = window_along(side, false);

    /* Less a little, or 0.2 of 25 would come to just over 5. */
    double offset = fmax(-256, fmin(step->adaptive.offset, 256)), whole = floor(offset);
    plan->rule = (struct box_rule){
        .is_adaptive = true,
        .area = side * side,
        .whole_offset = (int)whole,
        .part_offset = (uint32_t)fmax(ceil((offset - whole - 1e-12) * side * side), 0),
    };
    return true;
}

/* A band begins with the sums of its first window, from those of whole blocks of rows and from the
 * odd rows at either end. This height makes the two cost alike. */
static int block_rows(const struct node *node)
{
    const struct box_plan *plan = node->plan;
    int rows = 16;
    while (rows * rows < 2 * plan->y.count)
        rows *= 2;
    return rows;
}

struct box_walk {
    const struct line_kernels *kernels;
    const struct task *task;
    struct line_source source;
    int samples; /* in a row */
    uint32_t *columns, *totals;
    const void **blocks;
};

/* `rows` are the picture's. */
static void add_rows(const struct box_walk *walk, struct interval rows, uint32_t *sums)
{
    enum { AT_ONCE = 8 }; /* more streams would outrun the hardware's prefetching */
    struct weighted_rows batch;
    for (int done = 0; done < rows.count; done += batch.count) {
        batch.count = MIN(rows.count - done, AT_ONCE);
        for (int i = 0; i < batch.count; i++) {
            batch.rows[i] =
                bordered_row(&walk->source, rows.first + done + i - walk->task->source.top);
            batch.weights[i] = 1;
        }
        walk->kernels->add_rows(walk->source.plan, &batch, walk->samples, sums);
    }
}

static void sum_block(void *context, int index, void *sums)
{
    const struct box_walk *walk = context;
    int height = block_rows(walk->task->node);
    add_rows(walk, (struct interval){index * height, height},
             memset(sums, 0, walk->samples * sizeof(uint32_t)));
}

static void add_sums(uint32_t *restrict sums, const uint32_t *restrict more, int count)
{
    enum { RUN = 16 }; /* a loop of fixed length is vectorised at -O2 */
    for (; count > 0; count -= RUN, sums += RUN, more += RUN)
        for (int i = 0; i < RUN; i++)
            sums[i] += more[i];
}

static bool sum_window(struct box_walk *walk, struct interval rows, struct gpufilter_error *error)
{
    struct memo *memo = walk->task->memos;
    int height = block_rows(walk->task->node), end = rows.first + rows.count;
    int top = (rows.first + height - 1) & -height, bottom = end & -height;
    memset(walk->columns, 0, walk->samples * sizeof *walk->columns);
    if (!memo || bottom - top < 2 * height) {
        add_rows(walk, rows, walk->columns);
        return true;
    }
    struct interval blocks = {top / height, (bottom - top) / height};
    struct row_recipe recipe = {(walk->samples + LINE_SLACK) * sizeof(uint32_t), sum_block, walk};
    if (!memo_acquire(memo, blocks, recipe, walk->blocks, error))
        return false;
    for (int i = 0; i < blocks.count; i++)
        add_sums(walk->columns, walk->blocks[i], walk->samples);
    memo_release(memo, blocks);
    add_rows(walk, (struct interval){rows.first, top - rows.first}, walk->columns);
    add_rows(walk, (struct interval){bottom, end - bottom}, walk->columns);
    return true;
}

/* Of the lines of sums, on each side. It keeps a line's first sample aligned. */
static size_t margin_of(const struct box_plan *plan)
{
    return ROUND_UP(plan->x.count * MAX_CHANNELS, BUFFER_ALIGNMENT);
}

/* Returns room for a row of the constant border. */
static uint8_t *carve_walk(struct box_walk *walk, struct carving *carving)
{
    const struct box_plan *plan = walk->task->node->plan;
    size_t samples = walk->samples + 2 * margin_of(plan);
    walk->columns = carve(carving, samples, sizeof *walk->columns);
    walk->totals = carve(carving, samples, sizeof *walk->totals);
    walk->blocks = carve(carving, plan->y.count, sizeof *walk->blocks);
    return carve(carving, walk->samples, 1);
}

bool box_run(const struct line_kernels *kernels, struct queue *queue, const struct task *task,
             struct gpufilter_error *error)
{
    const struct box_plan *plan = task->node->plan;
    const struct image *destination = &task->destination.image;
    struct box_walk walk = {kernels, task, .samples = image_row_bytes(destination)};
    struct carving measured = {0};
    carve_walk(&walk, &measured);
    if (!buffer_reserve(&queue->scratch, measured.size, error))
        return false;
    uint8_t *constant_row = carve_walk(&walk, &(struct carving){.memory = queue->scratch.data});
    walk.source = line_source_for(&plan->direct, &task->source.image, constant_row);
    walk.columns += margin_of(plan);
    memset(walk.totals, 0, BUFFER_ALIGNMENT * sizeof *walk.totals);
    walk.totals += BUFFER_ALIGNMENT - plan->direct.rule.channels;
    if (!sum_window(&walk, (struct interval){task->destination.top + plan->y.first, plan->y.count},
                    error))
        return false;

    int channels = plan->direct.rule.channels, before = -plan->x.first;
    struct weighted_rows slide = {.count = 2, .weights = {-1, 1}};
    for (int y = 0, own = task_first_row(task); y < destination->height; y++, own++) {
        if (y > 0) {
            slide.rows[0] = bordered_row(&walk.source, own + plan->y.first - 1);
            slide.rows[1] = bordered_row(&walk.source, own + plan->y.first + plan->y.count - 1);
            kernels->add_rows(&plan->direct, &slide, walk.samples, walk.columns);
        }
        extend_sums(&walk.source, walk.columns, before, plan->x.count - 1 - before, plan->y.count);
        kernels->run_totals(plan, walk.columns - before * channels,
                            walk.samples + (plan->x.count - 1) * channels, walk.totals);
        kernels->finish_box(plan, walk.totals,
                            &(struct result_row){&plan->direct, image_row(&task->source.image, own),
                                                 image_row(destination, y), walk.samples});
    }
    return true;
}

static struct rectangle needs(const struct node *node, struct rectangle *area)
{
    const struct box_plan *plan = node->plan;
    struct window window = {plan->x.count / 2, plan->y.count / 2, .border = plan->direct.border};
    return window_needs(&window, node->input, area);
}

static bool are_alike(const struct node *a, const struct node *b)
{
    const struct box_plan *one = a->plan, *other = b->plan;
    const struct box_rule *rule = &one->rule, *twin = &other->rule;
    return rules_are_equal(&one->direct.rule, &other->direct.rule) &&
           one->x.first == other->x.first && one->x.count == other->x.count &&
           one->y.first == other->y.first && one->y.count == other->y.count &&
           rule->is_adaptive == twin->is_adaptive && rule->gain == twin->gain &&
           rule->whole_offset == twin->whole_offset && rule->part_offset == twin->part_offset;
}

static void free_plan(void *plan)
{
    convolve_plan_free(&((struct box_plan *)plan)->direct);
}

const struct operation box_operation = {
    .name = "box",
    .needs = needs,
    .is_shift_invariant = true,
    .least_band_rows = block_rows,
    .are_alike = are_alike,
    .free_plan = free_plan,
    .on_cpu = {[VARIANT_SCALAR] = &box_scalar, SIMD_ENTRIES(box)},
};
