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

    uint32_t *columns;    /* splines along y, from the source's first column on */
    float *down, *across; /* a grid's row after each blur */
    const void **shifted; /* `down` from each tap on */
    struct enlargement places;
    float *enlarged[3]; /* the grid rows in which the latest result has a share */
};

typedef uint32_t pixel_sums __attribute__((vector_size(MAX_CHANNELS * sizeof(uint32_t))));

static pixel_sums load_pixel(const uint32_t *sums)
{
    pixel_sums pixel;
    memcpy(&pixel, sums, sizeof pixel);
    return pixel;
}

/* A step's pixels times their shares in three points. */
struct cell_sums {
    pixel_sums before, own, after;
};

/* The shares are polynomials in the phase, so running sums of running sums give them. */
static inline struct cell_sums sum_cell(int degree, uint32_t step, const uint32_t *columns,
                                        int channels)
{
    pixel_sums once = {0}, twice = {0}, thrice = {0};
    for (uint32_t i = 0; i < step; i++, columns += channels) {
        once += load_pixel(columns);
        twice += once;
        thrice += twice;
    }
    if (degree < 2)
        return (struct cell_sums){{0}, twice, once * step - twice};
    pixel_sums before = thrice - twice;
    pixel_sums after = once * (step * (step + 1) / 2) - twice * (step + 1) + thrice;
    return (struct cell_sums){before, once * (step * step) - before - after, after};
}

/* Lanes past the pixel's channels are overwritten by the next pixel's. */
static inline void reduce_along_row(int degree, const struct coarse_walk *walk, float *reduced)
{
    int step = walk->term->x.spacing.step, channels = walk->source.plan->rule.channels;
    int first = (walk->reduced_points.first - 1) * step - walk->task->source.left;
    const uint32_t *cell = walk->columns + first * channels;
    float total = walk->term->weight_total;
    pixel_sums begun = {0}, lacks_last = {0};
    for (int i = -degree; i < walk->reduced_points.count; i++, cell += step * channels) {
        struct cell_sums sums = sum_cell(degree, step, cell, channels);
        pixel_sums whole = degree == 2 ? lacks_last + sums.before : begun + sums.own;
        lacks_last = begun + sums.own;
        begun = sums.after;
        for (int c = 0; i >= 0 && c < MAX_CHANNELS; c++)
            reduced[i * channels + c] = grid_sample((int32_t)whole[c], total);
    }
}

/* A step of 1 is reduced as a linear spline, whose first cell then has no weight. */
static int columns_reach(const struct coarse_term *term)
{
    return coarse_reach(term->x.spacing) + (term->x.spacing.degree == 0);
}

static void reduce_row(void *context, int point, void *reduced)
{
    const struct coarse_walk *walk = context;
    const struct view *source = &walk->task->source;
    struct coarse_spacing axis = walk->term->y.spacing;
    struct interval support = spline_support(axis);
    int samples = image_row_bytes(&source->image);
    struct weighted_rows spline;
    spline.count = support.count;
    for (int i = 0, offset = support.first; i < spline.count; i++, offset++) {
        spline.rows[i] = bordered_row(&walk->source, point * axis.step + offset - source->top);
        spline.weights[i] = (int16_t)spline_weight(axis, offset);
    }
    memset(walk->columns, 0, samples * sizeof *walk->columns);
    walk->kernels->add_rows(walk->source.plan, &spline, samples, walk->columns);
    int reach = columns_reach(walk->term);
    extend_sums(&walk->source, walk->columns, reach, reach, axis.step * axis.unit);
    memset((float *)reduced + walk->reduced_points.count * walk->source.plan->rule.channels, 0,
           LINE_SLACK * sizeof(float));
    if (walk->term->x.spacing.degree == 2)
        reduce_along_row(2, walk, reduced);
    else
        reduce_along_row(1, walk, reduced);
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
    struct interval points = points_around(axis, (struct interval){y, 1});
    int phase = y % axis.step;
    int fresh = y == walk->task->destination.top ? points.count : phase == 0;
    float **rows = walk->enlarged;
    for (int i = points.count - fresh; i < points.count; i++) {
        float *oldest = rows[0];
        memmove(rows, rows + 1, axis.degree * sizeof *rows);
        blur_and_enlarge(walk, points.first + i, rows[axis.degree] = oldest);
    }
    return (struct term_row){axis.degree == 2 ? rows[0] : NULL, rows[axis.degree / 2],
                             rows[axis.degree], shares_at(axis, phase), walk->term->gain};
}

static void find_places(const struct coarse_walk *walk)
{
    struct coarse_spacing axis = walk->term->x.spacing;
    const struct view *destination = &walk->task->destination;
    struct enlargement places = walk->places;
    struct shares shares[MAX_GRID_STEP];
    for (int phase = 0; phase < axis.step; phase++)
        shares[phase] = shares_at(axis, phase);
    int i = 0, index = axis.degree / 2 * places.channels, phase = destination->left % axis.step;
    for (int x = 0; x < destination->image.width; x++) {
        for (int c = 0; c < places.channels; c++, i++) {
            places.indices[i] = index + c;
            places.before[i] = shares[phase].before;
            places.after[i] = shares[phase].after;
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
    size_t margin = ROUND_UP(columns_reach(term) * channels, BUFFER_ALIGNMENT);
    uint32_t *columns = carve(carving, image_row_bytes(source) + 2 * margin, sizeof *columns);
    uint8_t *constant_row = carve(carving, image_row_bytes(source), 1);
    walk->reduced = carve(carving, rows + 2 * term->y.spacing.radius + 3, sizeof *walk->reduced);
    walk->shifted = carve(carving, 2 * term->x.spacing.radius + 1, sizeof *walk->shifted);
    walk->down = carve(carving, (size_t)walk->reduced_points.count * channels, sizeof(float));
    walk->across = carve(carving, (size_t)walk->points.count * channels, sizeof(float));
    walk->places = (struct enlargement){
        carve(carving, samples, sizeof(int32_t)), carve(carving, samples, sizeof(float)),
        carve(carving, samples, sizeof(float)), channels, term->x.spacing.degree};
    for (int i = 0; i <= term->y.spacing.degree; i++)
        walk->enlarged[i] = carve(carving, samples, sizeof(float));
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

/* A band blurs and enlarges as many rows of the grid more than its share as the spline's degree. */
static int least_band_rows(const struct node *node)
{
    const struct coarse_plan *plan = node->plan;
    int rows = 16;
    for (int t = 0; t < plan->term_count; t++)
        rows = MAX(rows, 4 * plan->terms[t].y.spacing.degree * plan->terms[t].y.spacing.step);
    return rows;
}

static bool have_one_grid(struct coarse_spacing a, struct coarse_spacing b)
{
    return a.step == b.step && a.degree == b.degree;
}

static bool are_alike(const struct node *a, const struct node *b)
{
    const struct coarse_plan *one = a->plan, *other = b->plan;
    bool equal = one->term_count == other->term_count &&
                 rules_are_equal(&one->direct.rule, &other->direct.rule);
    for (int t = 0; equal && t < one->term_count; t++) {
        const struct coarse_term *term = &one->terms[t], *twin = &other->terms[t];
        equal = term->gain == twin->gain && term->x.key == twin->x.key &&
                term->y.key == twin->y.key && have_one_grid(term->x.spacing, twin->x.spacing) &&
                have_one_grid(term->y.spacing, twin->y.spacing);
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
