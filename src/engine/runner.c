/* An area is cut out with its halo and filtered as if it were a picture of its own: what the false
 * edges spoil lies within the halo, which is thrown away. */
#include "engine/runner.h"

#include "cpu/cpu.h"

/* One area on its way through the steps. */
struct passage {
    struct runner *runner;
    struct gpufilter_error *error;
    struct image image; /* the latest result, in the runner's device's memory */
    int left, top;      /* its place in the picture; negative where it wraps */
    int next_slot;
};

/* Sets `image`, whose size and layout are set, to the slot that the latest result is not in. */
static bool place_next(struct passage *passage, struct image *image)
{
    struct runner *runner = passage->runner;
    int slot = passage->next_slot;
    passage->next_slot = !slot;
    if (runner->gpu)
        return gpu_place(runner->gpu, slot, image, passage->error);
    return image_place(image, &runner->slots[slot], passage->error);
}

/* Whether the variants can work on this part of a band where it lies. */
static bool is_within_reach(const struct runner *runner, const struct image *image)
{
    bool is_aligned =
        ((uintptr_t)image->pixels | (uintptr_t)image->stride) % GPU_ROW_ALIGNMENT == 0;
    return !runner->gpu || (runner->band_is_on_device && is_aligned);
}

static bool copy_in(struct passage *passage, struct image to, struct image from)
{
    struct runner *runner = passage->runner;
    if (runner->gpu)
        return (runner->band_is_on_device ? gpu_copy : gpu_upload)(runner->gpu, &to, &from,
                                                                   passage->error);
    image_copy(&to, &from);
    return true;
}

static bool copy_out(struct passage *passage, struct image to, struct image from)
{
    struct runner *runner = passage->runner;
    if (runner->gpu && !runner->band_is_on_device)
        return gpu_download(runner->gpu, &to, &from, passage->error);
    return copy_in(passage, to, from);
}

struct span {
    int first, count;
};

/* The part of an axis that results depend on. With `wraps` it may reach past one of the ends. */
static struct span with_halo(int first, int count, int halo, int size, bool wraps)
{
    if (wraps)
        return count + 2 * halo < size ? (struct span){first - halo, count + 2 * halo}
                                       : (struct span){0, size};
    int begin = MAX(first - halo, 0);
    return (struct span){begin, MIN(first + count + halo, size) - begin};
}

/* The part of `span` from `offset` on that lies in one piece in a picture `size` across. */
static struct span unbroken_part(struct span span, int offset, int size)
{
    int first = border_index(BORDER_WRAP, span.first + offset, size);
    return (struct span){first, MIN(span.count - offset, size - first)};
}

static bool fetch_source(struct passage *passage, const struct chain *chain,
                         const struct band *band, struct span columns, struct span rows)
{
    passage->left = columns.first;
    passage->top = rows.first;
    passage->image =
        (struct image){.width = columns.count, .height = rows.count, .layout = band->source.layout};
    struct span x, y;
    for (int top = 0; top < rows.count; top += y.count) {
        y = unbroken_part(rows, top, chain->shape.height);
        for (int left = 0; left < columns.count; left += x.count) {
            x = unbroken_part(columns, left, chain->shape.width);
            struct image part =
                image_crop(&band->source, (struct rectangle){x.first, y.first - band->source_top,
                                                             x.count, y.count});
            if (x.count == columns.count && y.count == rows.count &&
                is_within_reach(passage->runner, &part)) {
                passage->image = part;
                return true;
            }
            if (top == 0 && left == 0 && !place_next(passage, &passage->image))
                return false;
            struct rectangle place = {left, top, x.count, y.count};
            if (!copy_in(passage, image_crop(&passage->image, place), part))
                return false;
        }
    }
    return true;
}

static bool reduce_colour(struct passage *passage, enum gpufilter_layout layout)
{
    struct image colour = passage->image;
    passage->image.layout = layout;
    if (!place_next(passage, &passage->image))
        return false;
    if (passage->runner->gpu)
        return gpu_reduce_to_gray(passage->runner->gpu, &passage->image, &colour, passage->error);
    cpu_reduce_to_gray(&passage->image, &colour);
    return true;
}

/* Computes the picture's `rows`, into `target` if that is given. */
static bool run_step(struct passage *passage, const struct plan *plan, struct span rows,
                     const struct image *target)
{
    struct runner *runner = passage->runner;
    struct task task = {plan, passage->image, target ? *target : passage->image,
                        rows.first - passage->top};
    task.destination.height = rows.count;
    if (!target && !place_next(passage, &task.destination))
        return false;
    passage->image = task.destination;
    passage->top = rows.first;

    const struct variant *variant =
        runner->forced ? runner->forced : variant_choose(plan, runner->device);
    if (!(variant->gpu ? variant->gpu->run(runner->gpu, &task, passage->error)
                       : variant->cpu_run(&runner->scratch, &task, passage->error)))
        return false;
    runner->ran |= variant_bit(variant);
    return true;
}

static bool run_area(struct runner *runner, const struct chain *chain, const struct band *band,
                     struct rectangle area, struct gpufilter_error *error)
{
    struct shape shape = chain->shape;
    bool wraps = chain->plan_count && chain->plans[0].border == BORDER_WRAP;
    struct span columns = with_halo(area.x, area.width, chain->halo_x, shape.width, wraps);
    struct span rows = with_halo(area.y, area.height, chain->halo_y, shape.height, wraps);
    struct passage passage = {.runner = runner, .error = error};
    if (!fetch_source(&passage, chain, band, columns, rows))
        return false;
    if (chain->output_layout != shape.layout && !reduce_colour(&passage, chain->output_layout))
        return false;

    struct image target =
        image_crop(&band->destination, (struct rectangle){area.x, area.y - band->destination_top,
                                                          area.width, area.height});
    bool needs_all_rows = wraps && rows.count == shape.height;
    int halo_left = chain->halo_y;
    for (int i = 0; i < chain->plan_count; i++) {
        halo_left -= chain->plans[i].radius_y;
        if (!needs_all_rows || halo_left == 0)
            rows = with_halo(area.y, area.height, halo_left, shape.height, wraps);
        if (i == chain->plan_count - 1 && columns.count == area.width &&
            is_within_reach(runner, &target))
            return run_step(&passage, &chain->plans[i], rows, &target);
        if (!run_step(&passage, &chain->plans[i], rows, NULL))
            return false;
    }
    struct rectangle inner = {area.x - passage.left, area.y - passage.top, area.width, area.height};
    return copy_out(&passage, target, image_crop(&passage.image, inner));
}

/* What lies outside the regions is the input, after --gray. */
static bool pass_through(struct runner *runner, const struct chain *chain, const struct band *band,
                         struct rectangle area, struct gpufilter_error *error)
{
    if (chain->output_layout != chain->shape.layout || runner->band_is_on_device) {
        struct chain no_steps = {.shape = chain->shape, .output_layout = chain->output_layout};
        return run_area(runner, &no_steps, band, area, error);
    }
    struct image rows = image_rows(&band->source, area.y - band->source_top, area.height);
    image_copy(&band->destination, &rows);
    return true;
}

bool runner_filter_band(struct runner *runner, const struct chain *chain, const struct band *band,
                        struct gpufilter_error *error)
{
    struct rectangle all = {0, band->destination_top, chain->shape.width, band->destination.height};
    if (chain->region_count == 0)
        return run_area(runner, chain, band, all, error);
    if (!pass_through(runner, chain, band, all, error))
        return false;
    for (int i = 0; i < chain->region_count; i++) {
        struct rectangle area = rectangle_intersection(chain->regions[i], all);
        if (area.width && !run_area(runner, chain, band, area, error))
            return false;
    }
    return true;
}

void runner_free(struct runner *runner)
{
    gpu_context_free(runner->gpu);
    buffer_free(&runner->scratch);
    for (int slot = 0; slot < GPU_IMAGE_SLOTS; slot++)
        buffer_free(&runner->slots[slot]);
    *runner = (struct runner){0};
}
