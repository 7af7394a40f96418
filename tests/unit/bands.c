/* Chains with regions, new sizes and a format's needs, band by band and in groups, against their
 * nodes run one by one on whole pictures. */
#include "cases.h"
#include "graph/engine.h"
#include "tap.h"

#include <stdlib.h>

struct random_job {
    struct filter filter;
    struct rectangle regions[3];
    struct chain chain;
    struct image source, result;
};

static struct image new_picture(struct shape shape)
{
    struct image image = new_image(shape.width << shape.wide, shape.height, shape.layout);
    image.width = shape.width;
    image.wide = shape.wide;
    return image;
}

static struct image run_node(const struct node *node, const struct image *input)
{
    static struct queue queue = {.device = &host_device};
    struct rectangle all = {0, 0, node->output.width, node->output.height};
    struct task task = {node,
                        view_part(&(struct view){.image = *input}, node_needs(node, &all)),
                        {.image = new_picture(node->output)},
                        NULL,
                        false};
    struct gpufilter_error error;
    if (node->operation->only_selects)
        image_copy(&task.destination.image, &task.source.image);
    else
        (void)EXPECT(node->operation->on_cpu[VARIANT_SCALAR]->run(&queue, &task, &error), "%s",
                     error.message);
    buffer_free(&queue.scratch);
    buffer_free(&queue.interim);
    return task.destination.image;
}

/* Takes `latest`, and frees it. */
static struct image run_nodes(const struct chain *chain, int first, int end, struct image latest)
{
    for (int i = first; i < end; i++) {
        struct image next = run_node(&chain->nodes[i], &latest);
        free(latest.pixels);
        latest = next;
    }
    return latest;
}

static struct image copy_of(const struct image *image)
{
    struct image copy = new_image(image->width, image->height, image->layout);
    image_copy(&copy, image);
    return copy;
}

static bool is_in_a_region(const struct filter *filter, struct shape shape, int x, int y)
{
    x = shape.orientation.mirror_x ? shape.width - 1 - x : x;
    y = shape.orientation.mirror_y ? shape.height - 1 - y : y;
    struct rectangle displayed = {shape.orientation.transposed ? y : x,
                                  shape.orientation.transposed ? x : y, 1, 1};
    for (int i = 0; i < filter->region_count; i++)
        if (rectangle_intersection(filter->regions[i], displayed).width)
            return true;
    return false;
}

static struct image whole_picture_result(const struct random_job *job)
{
    const struct chain *chain = &job->chain;
    struct image outside = run_nodes(chain, 0, chain->regional_first, copy_of(&job->source));
    struct image latest =
        run_nodes(chain, chain->regional_first, chain->regional_end, copy_of(&outside));
    int channels = layout_channels(latest.layout);
    for (int y = 0; job->filter.region_count && y < latest.height; y++)
        for (int i = 0; i < image_row_bytes(&latest); i++)
            if (!is_in_a_region(&job->filter, chain->nodes[chain->regional_first].input,
                                i / channels, y))
                image_row(&latest, y)[i] = image_row(&outside, y)[i];
    free(outside.pixels);
    return run_nodes(chain, chain->regional_end, chain->node_count, latest);
}

static void randomise_filter(struct filter *filter)
{
    randomise_options(filter);
    filter->gray = random_between(0, 4) == 0;
    for (int steps = random_between(1, 3); steps > 0; steps--) {
        int kind = random_between(0, 4);
        add_step(filter,
                 random_step_text(kind == 0   ? FAMILY_SIZE
                                  : kind == 1 ? random_between(FAMILY_MEDIAN, FAMILY_HIDING)
                                  : kind == 2 ? random_between(FAMILY_TONE, FAMILY_FRAME)
                                              : random_between(FAMILY_NAMED, FAMILY_MATRIX)));
    }
}

/* The job's filter has its steps. */
static bool begin_job(struct random_job *job)
{
    struct filter *filter = &job->filter;
    struct shape shape = {
        random_between(1, 90), random_between(1, 90),
        random_between(GPUFILTER_GRAY, filter->linear ? GPUFILTER_RGBA : GPUFILTER_CMYK),
        orientation_from_exif(random_between(1, 8)), false};
    shape.layout = layout_taken(filter, shape.layout);
    struct shape displayed = shape_upright(shape);
    int regions = random_between(-2, 3);
    filter->region_count = filter_regional_steps(filter) ? MAX(0, regions) : 0;
    filter->regions = job->regions;
    for (int i = 0; i < filter->region_count; i++)
        job->regions[i] = (struct rectangle){random_between(0, displayed.width - 1),
                                             random_between(0, displayed.height - 1),
                                             random_between(1, 40), random_between(1, 40)};
    struct format_needs needs = random_needs(filter_layout(filter, shape.layout));
    struct gpufilter_error error;
    if (!EXPECT(chain_init(&job->chain, filter, shape, &needs, &error), "%s", error.message))
        return false;
    job->source = new_picture(shape);
    job->result = new_picture(job->chain.output);
    fill_randomly(&job->source);
    return true;
}

static void end_job(struct random_job *job, bool has_run)
{
    if (has_run) {
        struct image expected = whole_picture_result(job);
        expect_same_pixels(&job->result, &expected, "a chain",
                           describe_case(&job->filter, &job->source));
        free(expected.pixels);
    }
    free(job->source.pixels);
    free(job->result.pixels);
    chain_free(&job->chain);
}

/* Each band gets a copy of just the rows that it is promised. */
static variant_set run_in_bands(struct engine_worker *worker, const struct route *route,
                                const struct random_job *job)
{
    const struct chain *chain = &job->chain;
    variant_set ran = 0;
    struct interval before = {0};
    for (struct interval lines = {0}; lines.first < chain_lines(chain);
         lines.first += lines.count) {
        lines.count = random_between(1, chain_lines(chain) - lines.first);
        struct interval rows = chain_rows_for(chain, lines);
        (void)EXPECT(rows.first >= before.first &&
                         rows.first + rows.count >= before.first + before.count,
                     "the rows move back");
        before = rows;
        struct image given = image_rows(&job->source, rows.first, rows.count);
        struct request band = {
            chain,
            {.image = copy_of(&given), .top = rows.first},
            view_part(&(struct view){.image = job->result}, chain_area_of(chain, lines)),
            0};
        struct gpufilter_error error;
        (void)EXPECT(engine_filter_band(worker, route, &band, &error), "%s", error.message);
        free(band.source.image.pixels);
        ran |= band.ran;
    }
    return ran;
}

/* Returns the variants that ran. */
static variant_set check_random_job(struct engine *engine, struct engine_worker *worker)
{
    struct random_job job = {0};
    struct route route;
    struct gpufilter_error error;
    randomise_filter(&job.filter);
    bool is_taken = begin_job(&job) &&
                    engine_route(engine, &job.chain, (struct workload){1, 1, 0, 0}, &route, &error);
    variant_set ran = is_taken ? run_in_bands(worker, &route, &job) : 0;
    end_job(&job, is_taken);
    job.filter.regions = NULL;
    filter_free(&job.filter);
    return ran;
}

static void test_engine(struct engine_options options, const char *name, variant_set allowed)
{
    struct gpufilter_error error;
    struct engine *engine = engine_new(options, (struct warnings){0}, &error);
    if (!engine && error.status == GPUFILTER_UNAVAILABLE) {
        tap_skip_case(error.message, "bands equal the whole picture, on %s alone", name);
        return;
    }
    struct engine_worker *worker = engine ? engine_worker_new(engine, &error) : NULL;
    variant_set ran = 0;
    for (int round = 0; worker && round < 400; round++)
        ran |= check_random_job(engine, worker);
    (void)EXPECT(ran && !(ran & ~allowed), "'%s' ran", variant_set_names(ran).text);
    tap_end_case("bands equal the whole picture, on %s alone", name);
    engine_worker_free(worker);
    engine_free(engine);
}

/* More than one launch takes. */
enum { GROUP_JOBS = 3 * MAX_GROUP_TASKS };

static bool copy_view(struct queue *queue, struct view to, struct view from,
                      struct gpufilter_error *error)
{
    if (queue->device->is_gpu)
        return queue->device->methods->copy(queue, &to, &from, error);
    view_copy(&to, &from);
    return true;
}

/* One filter, on pictures of every size, layout and orientation. */
static bool run_group(struct queue *queue, struct queue *owner, struct random_job *jobs, int count,
                      struct gpufilter_error *error)
{
    const struct device *device = queue->device;
    struct request bands[GROUP_JOBS];
    size_t offsets[2 * GROUP_JOBS + 1] = {0};
    for (int i = 0; i < 2 * count; i++) {
        struct request *band = &bands[i / 2];
        if (i % 2 == 0)
            *band = (struct request){&jobs[i / 2].chain,
                                     {.image = jobs[i / 2].source},
                                     {.image = jobs[i / 2].result},
                                     0};
        struct image *image = i % 2 ? &band->destination.image : &band->source.image;
        image->stride = device_stride(device, image);
        offsets[i + 1] = offsets[i] + image->stride * image->height;
    }
    bool done = device->methods->reserve(&owner->scratch, offsets[2 * count], error);
    for (int i = 0; done && i < count; i++) {
        bands[i].source.image.pixels = (uint8_t *)owner->scratch.data + offsets[2 * i];
        bands[i].destination.image.pixels = (uint8_t *)owner->scratch.data + offsets[2 * i + 1];
        bands[i].source.on_gpu = bands[i].destination.on_gpu = device->is_gpu;
        done = copy_view(queue, bands[i].source, (struct view){.image = jobs[i].source}, error);
    }
    done = done && run_requests(queue, NULL, bands, count, error);
    for (int i = 0; done && i < count; i++)
        done =
            copy_view(queue, (struct view){.image = jobs[i].result}, bands[i].destination, error);
    return done;
}

static void test_groups(const struct device *device, int rounds)
{
    static struct random_job jobs[GROUP_JOBS];
    struct gpufilter_error error;
    struct queue *queue = device->methods->new_queue(device, &error);
    struct queue *owner = device->methods->new_queue(device, &error);
    bool entered =
        EXPECT(queue && owner && device->methods->enter(queue, NULL, &error), "%s", error.message);
    for (int round = 0; entered && round < rounds; round++) {
        struct filter filter = {0};
        randomise_filter(&filter);
        int count = 0;
        for (int wanted = round % 8 ? 12 : GROUP_JOBS; wanted > 0; wanted--) {
            jobs[count].filter = filter;
            count += begin_job(&jobs[count]);
        }
        bool has_run = EXPECT(run_group(queue, owner, jobs, count, &error), "%s", error.message);
        for (int i = 0; i < count; i++)
            end_job(&jobs[i], has_run);
        filter_free(&filter);
    }
    if (entered)
        device->methods->leave(queue);
    queue_free(queue);
    queue_free(owner);
    tap_end_case("a group equals its pictures, on the %s", device->is_gpu ? "GPU" : "CPU");
}

int main(void)
{
    /* These two have the steps that no other variant of their device has. */
    variant_set scalar = variant_bit(&variants[VARIANT_SCALAR]);
    variant_set on_gpu = 0, cuda = variant_bit(&variants[VARIANT_CUDA]);
    for (const struct variant *variant = variants; variant < variants + NAMED_VARIANTS; variant++) {
        test_engine((struct engine_options){.variant = variant}, variant->name,
                    variant_bit(variant) | (variant->is_for_gpu ? cuda : scalar));
        on_gpu |= variant->is_for_gpu ? variant_bit(variant) | cuda : 0;
    }
    test_engine((struct engine_options){.device = DEVICE_CPU}, "the CPU", ~on_gpu);
    test_engine((struct engine_options){.device = DEVICE_GPU}, "the GPU", on_gpu);

    test_groups(&host_device, 24);
    struct device gpu;
    struct gpufilter_error error;
    if (gpu_open(&gpu, 0, &error))
        test_groups(&gpu, 120);
    else
        tap_skip_case(error.message, "a group equals its pictures, on the GPU");
    return tap_finish();
}
