/* Takes wide Gaussians down a picture on the CPU. Bands share the reduced rows. */
#include "ops/blur/lines.h"

#include <string.h>

/* One term's way down a task. */
struct coarse_walk {
    const struct line_kernels *kernels;
    const struct task *task;
    const struct coarse_term *term;
    struct line_source source;
    struct interval points, reduced_points; /* of a grid's row */

    struct memo *memo;
    struct interval held; /* the reduced rows that `reduced` points at */
    const void **reduced;

    uint32_t *columns;    /* tents along y, from the source's first column on */
    float *down, *across; /* a grid's row after each blur */
    const void **shifted; /* `down` from each tap on */
    struct enlargement places;
    float *upper, *lower; /* the enlarged grid rows around the latest result */
};

typedef uint32_t pixel_sums __attribute__((vector_size(MAX_CHANNELS * sizeof(uint32_t))));

static pixel_sums load_pixel(const uint32_t *sums)
{
    pixel_sums pixel;
    memcpy(&pixel, sums, sizeof pixel);
    return pixel;
}

/* A tent is a running sum of running sums, taken from either end. Lanes past the pixel's channels
 * are overwritten by the next pixel's. */
static void reduce_along_row(const struct coarse_walk *walk, float *reduced)
{
    int step = walk->term->x.spacing.step, channels = walk->source.plan->rule.channels;
    int first = walk->reduced_points.first * step - walk->task->source.left;
    const uint32_t *centre = walk->columns + first * channels;
    float total = walk->term->tent_total;
    for (int i = 0; i < walk->reduced_points.count; i++, centre += step * channels) {
        pixel_sums box = load_pixel(centre), tent = box;
        for (int offset = channels; offset < step * channels; offset += channels) {
            box += load_pixel(centre - offset) + load_pixel(centre + offset);
            tent += box;
        }
        for (int c = 0; c < MAX_CHANNELS; c++)
            reduced[i * channels + c] = grid_sample((int32_t)tent[c], total);
    }
}

static void reduce_row(void *context, int point, void *reduced)
{
    const struct coarse_walk *walk = context;
    const struct view *source = &walk->task->source;
    int step = walk->term->y.spacing.step, samples = image_row_bytes(&source->image);
    struct weighted_rows tent;
    tent.count = 2 * step - 1;
    for (int i = 0, offset = 1 - step; i < tent.count; i++, offset++) {
        tent.rows[i] = bordered_row(&walk->source, point * step + offset - source->top);
        tent.weights[i] = (int16_t)tent_weight(step, offset);
    }
    memset(walk->columns, 0, samples * sizeof *walk->columns);
    walk->kernels->add_rows(walk->source.plan, &tent, samples, walk->columns);
    int reach = coarse_reach(walk->term->x.spacing);
    extend_sums(&walk->source, walk->columns, reach, reach, step * step);
    memset((float *)reduced + walk->reduced_points.count * walk->source.plan->rule.channels, 0,
           LINE_SLACK * sizeof(float));
    reduce_along_row(walk, reduced);
}

static void blur_and_enlarge(const struct coarse_walk *walk, int point, float *line)
{
    const struct line_kernels *kernels = walk->kernels;
    const struct coarse_term *term = walk->term;
    int channels = walk->places.channels;
    kernels->weigh_lines(&term->y,
                         walk->reduced + (point - term->y.spacing.radius - walk->held.first),
                         walk->reduced_points.count * channels, walk->down);
    kernels->weigh_lines(&term->x, walk->shifted, walk->points.count * channels,
                         term->x.spacing.step > 1 ? walk->across : line);
    if (term->x.spacing.step > 1)
        kernels->enlarge(&walk->places, walk->across,
                         image_row_bytes(&walk->task->destination.image), line);
}

/* `y` is the picture's row, and follows that of the last call. */
static struct term_row term_row_at(struct coarse_walk *walk, int y)
{
    struct coarse_spacing axis = walk->term->y.spacing;
    int point = y / axis.step;
    if (axis.step == 1) {
        blur_and_enlarge(walk, point, walk->upper);
        return (struct term_row){walk->upper, walk->upper, 0, walk->term->gain};
    }
    if (y == walk->task->destination.top)
        blur_and_enlarge(walk, point, walk->lower);
    if (y == walk->task->destination.top || y % axis.step == 0) {
        float *spare = walk->upper;
        walk->upper = walk->lower;
        blur_and_enlarge(walk, point + 1, walk->lower = spare);
    }
    return (struct term_row){walk->upper, walk->lower, (float)(y % axis.step) * axis.per_step,
                             walk->term->gain};
}

static void find_places(const struct coarse_walk *walk)
{
    struct coarse_spacing axis = walk->term->x.spacing;
    const struct view *destination = &walk->task->destination;
    struct enlargement places = walk->places;
    int i = 0, index = 0, phase = destination->left % axis.step;
    for (int x = 0; x < destination->image.width; x++) {
        for (int c = 0; c < places.channels; c++, i++) {
            places.indices[i] = index + c;
            places.fractions[i] = (float)phase * axis.per_step;
        }
        if (++phase == axis.step) {
            phase = 0;
            index += places.channels;
        }
    }
}

/* For `rows` of results at a time. */
static void carve_walk(struct coarse_walk *walk, struct carving *carving, int rows)
{
    const struct coarse_plan *plan = walk->task->node->plan;
    const struct coarse_term *term = walk->term;
    const struct image *source = &walk->task->source.image;
    int channels = plan->direct.rule.channels;
    size_t samples = image_row_bytes(&walk->task->destination.image);
    size_t margin = ROUND_UP(coarse_reach(term->x.spacing) * channels, BUFFER_ALIGNMENT);
    uint32_t *columns = carve(carving, image_row_bytes(source) + 2 * margin, sizeof *columns);
    uint8_t *constant_row = carve(carving, image_row_bytes(source), 1);
    walk->reduced = carve(carving, rows + 2 * term->y.spacing.radius + 2, sizeof *walk->reduced);
    walk->shifted = carve(carving, 2 * term->x.spacing.radius + 1, sizeof *walk->shifted);
    walk->down = carve(carving, (size_t)walk->reduced_points.count * channels, sizeof(float));
    walk->across = carve(carving, (size_t)walk->points.count * channels, sizeof(float));
    walk->places = (struct enlargement){carve(carving, samples, sizeof(int32_t)),
                                        carve(carving, samples, sizeof(float)), channels};
    walk->upper = carve(carving, samples, sizeof(float));
    walk->lower = carve(carving, samples, sizeof(float));
    if (!carving->memory)
        return;
    walk->columns = columns + margin;
    walk->source = line_source_for(&plan->direct, source, constant_row);
    for (int t = 0; t <= 2 * term->x.spacing.radius; t++)
        walk->shifted[t] = walk->down + t * channels;
    if (term->x.spacing.step > 1)
        find_places(walk);
}

static bool hold_rows(struct coarse_walk *walk, struct interval results,
                      struct gpufilter_error *error)
{
    struct coarse_spacing axis = walk->term->y.spacing;
    struct interval wanted = points_under(axis, points_around(axis, results));
    size_t samples = (size_t)walk->reduced_points.count * walk->places.channels + LINE_SLACK;
    struct row_recipe recipe = {samples * sizeof(float), reduce_row, walk};
    bool is_held = memo_acquire(walk->memo, wanted, recipe, walk->reduced, error);
    walk->held = is_held ? wanted : (struct interval){0};
    return is_held;
}

/* `results` are rows of the picture. */
static bool run_rows(const struct line_kernels *kernels, const struct task *task,
                     struct coarse_walk *walks, struct interval results,
                     struct gpufilter_error *error)
{
    const struct coarse_plan *plan = task->node->plan;
    struct view own = view_part(&task->source, view_area(&task->destination));
    int held = 0;
    while (held < plan->term_count && hold_rows(&walks[held], results, error))
        held++;
    for (int y = results.first; held == plan->term_count && y < results.first + results.count;
         y++) {
        struct term_row terms[COUNT_OF(plan->terms)];
        for (int t = 0; t < plan->term_count; t++)
            terms[t] = term_row_at(&walks[t], y);
        kernels->finish_terms(terms, plan->term_count,
                              &(struct result_row){&plan->direct,
                                                   image_row(&own.image, y - own.top),
                                                   image_row(&task->destination.image, y - own.top),
                                                   image_row_bytes(&own.image)});
    }
    for (int t = 0; t < held; t++)
        memo_release(walks[t].memo, walks[t].held);
    return held == plan->term_count;
}

bool coarse_run(const struct line_kernels *kernels, struct queue *queue, const struct task *task,
                struct gpufilter_error *error)
{
    /* A task on its own keeps only the reduced rows that so many results need. */
    enum { ROWS_ALONE = 16 };
    const struct coarse_plan *plan = task->node->plan;
    struct rectangle area = view_area(&task->destination);
    int rows = task->memos ? area.height : ROWS_ALONE;
    struct memo own_memos[NODE_MEMOS] = {EMPTY_MEMO, EMPTY_MEMO};
    struct coarse_walk walks[NODE_MEMOS] = {0};
    struct carving measured = {0};
    for (int t = 0; t < plan->term_count; t++) {
        const struct coarse_term *term = &plan->terms[t];
        struct interval points =
            points_around(term->x.spacing, (struct interval){area.x, area.width});
        walks[t] = (struct coarse_walk){kernels,
                                        task,
                                        term,
                                        .points = points,
                                        .reduced_points = points_under(term->x.spacing, points),
                                        .memo = task->memos ? &task->memos[t] : &own_memos[t]};
        carve_walk(&walks[t], &measured, rows);
    }
    bool done = buffer_reserve(&queue->scratch, measured.size, error);
    struct carving carving = {.memory = queue->scratch.data};
    for (int t = 0; done && t < plan->term_count; t++)
        carve_walk(&walks[t], &carving, rows);
    for (int y = 0; done && y < area.height; y += rows)
        done = run_rows(kernels, task, walks,
                        (struct interval){area.y + y, MIN(rows, area.height - y)}, error);
    for (int t = 0; t < plan->term_count; t++)
        memo_clear(&own_memos[t]);
    return done;
}

static struct rectangle needs(const struct node *node, struct rectangle *area)
{
    const struct coarse_plan *plan = node->plan;
    const struct coarse_term *first = plan->terms, *last = first + plan->term_count - 1;
    struct window window = {MAX(coarse_reach(first->x.spacing), coarse_reach(last->x.spacing)),
                            MAX(coarse_reach(first->y.spacing), coarse_reach(last->y.spacing)),
                            .border = plan->direct.border};
    struct rectangle not_widened = *area;
    return window_needs(&window, node->input, &not_widened);
}

/* A band blurs and enlarges one row of the grid more than its share. */
static int least_band_rows(const struct node *node)
{
    const struct coarse_plan *plan = node->plan;
    int step = MAX(plan->terms[0].y.spacing.step, plan->terms[plan->term_count - 1].y.spacing.step);
    return MAX(4 * step, 16);
}

static bool are_alike(const struct node *a, const struct node *b)
{
    const struct coarse_plan *one = a->plan, *other = b->plan;
    bool equal = one->term_count == other->term_count &&
                 rules_are_equal(&one->direct.rule, &other->direct.rule);
    for (int t = 0; equal && t < one->term_count; t++) {
        const struct coarse_term *term = &one->terms[t], *twin = &other->terms[t];
        equal = term->gain == twin->gain && term->x.key == twin->x.key &&
                term->y.key == twin->y.key && term->x.spacing.step == twin->x.spacing.step &&
                term->y.spacing.step == twin->y.spacing.step;
    }
    return equal;
}

static void free_plan(void *plan)
{
    convolve_plan_free(&((struct coarse_plan *)plan)->direct);
}

const struct operation coarse_operation = {
    .name = "coarse Gaussian",
    .needs = needs,
    .reads_border = true,
    .least_band_rows = least_band_rows,
    .are_alike = are_alike,
    .free_plan = free_plan,
    .on_cpu = {[VARIANT_SCALAR] = &coarse_scalar, SIMD_ENTRIES(coarse)},
};
