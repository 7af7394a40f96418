/* Chains, regions and --gray, band by band through the engine, against whole-picture steps. */
#include "cases.h"
#include "cpu/cpu.h"
#include "engine/variants.h"
#include "tap.h"

#include <stdlib.h>

static struct buffer scratch;

static bool is_in_a_region(const struct filter *filter, struct shape shape, int x, int y)
{
    x = shape.orientation.mirror_x ? shape.width - 1 - x : x;
    y = shape.orientation.mirror_y ? shape.height - 1 - y : y;
    struct rectangle displayed = {shape.orientation.transposed ? y : x,
                                  shape.orientation.transposed ? x : y, 1, 1};
    for (int i = 0; i < filter->region_count; i++)
        if (rectangle_intersection(filter->regions[i], displayed).width)
            return true;
    return filter->region_count == 0;
}

static struct image whole_picture_result(const struct filter *filter, const struct chain *chain,
                                         const struct image *source)
{
    struct image outside = new_image(source->width, source->height, chain->output_layout);
    (outside.layout == source->layout ? image_copy : cpu_reduce_to_gray)(&outside, source);
    struct image latest = new_image(outside.width, outside.height, outside.layout);
    image_copy(&latest, &outside);
    for (int i = 0; i < chain->plan_count; i++) {
        struct task task = {&chain->plans[i], latest,
                            new_image(latest.width, latest.height, latest.layout), 0};
        struct gpufilter_error error;
        (void)EXPECT(scalar_run(&scratch, &task, &error), "%s", error.message);
        free(latest.pixels);
        latest = task.destination;
    }
    int channels = layout_channels(latest.layout);
    for (int y = 0; y < latest.height; y++)
        for (int i = 0; i < image_row_bytes(&latest); i++)
            if (!is_in_a_region(filter, chain->shape, i / channels, y))
                image_row(&latest, y)[i] = image_row(&outside, y)[i];
    free(outside.pixels);
    return latest;
}

/* Each band gets a copy of just the rows that it is promised. */
static variant_set run_in_bands(struct engine_worker *worker, const struct chain *chain,
                                const struct route *route, const struct image *source,
                                const struct image *result)
{
    variant_set ran = 0;
    for (int top = 0, rows; top < source->height; top += rows) {
        rows = random_between(1, source->height - top);
        int halo = chain->wraps ? source->height : chain->halo_y;
        int first = MAX(top - halo, 0), count = MIN(top + rows + halo, source->height) - first;
        struct image given = image_rows(source, first, count);
        struct band band = {new_image(source->width, count, source->layout),
                            image_rows(result, top, rows), first, top};
        image_copy(&band.source, &given);
        struct gpufilter_error error;
        (void)EXPECT(engine_filter_band(worker, chain, route, &band, &ran, &error), "%s",
                     error.message);
        free(band.source.pixels);
    }
    return ran;
}

static struct shape randomise_job(struct filter *filter, struct rectangle regions[3])
{
    struct shape shape = {random_between(1, 90), random_between(1, 90), randomise_options(filter),
                          orientation_from_exif(random_between(1, 8))};
    filter->gray = random_between(0, 4) == 0;
    for (int steps = random_between(1, 3); steps > 0; steps--)
        add_step(filter, random_step_text(random_between(FAMILY_NAMED, FAMILY_MATRIX)));
    filter->region_count = MAX(0, random_between(-2, 3));
    int across = shape.orientation.transposed ? shape.height : shape.width;
    int down = shape.orientation.transposed ? shape.width : shape.height;
    for (int i = 0; i < filter->region_count; i++)
        regions[i] = (struct rectangle){random_between(0, across - 1), random_between(0, down - 1),
                                        random_between(1, 40), random_between(1, 40)};
    filter->regions = regions;
    return shape;
}

/* Returns the variants that ran. */
static variant_set check_random_job(struct engine *engine, struct engine_worker *worker)
{
    struct filter filter = {0};
    struct rectangle regions[3];
    struct shape shape = randomise_job(&filter, regions);
    struct chain chain;
    struct route route;
    struct gpufilter_error error;
    variant_set ran = 0;
    if (EXPECT(chain_init(&chain, &filter, shape, &error), "%s", error.message) &&
        engine_route(engine, &chain, (struct workload){1, 1, 0, 0}, &route, &error)) {
        struct image source = new_image(shape.width, shape.height, shape.layout);
        struct image result = new_image(shape.width, shape.height, chain.output_layout);
        fill_randomly(&source);
        ran = run_in_bands(worker, &chain, &route, &source, &result);
        struct image expected = whole_picture_result(&filter, &chain, &source);
        expect_same_pixels(&result, &expected, "a chain", describe_case(&filter, &source));
        free(source.pixels);
        free(result.pixels);
        free(expected.pixels);
    }
    chain_free(&chain);
    filter.regions = NULL;
    filter_free(&filter);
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
    for (int round = 0; worker && round < 200; round++)
        ran |= check_random_job(engine, worker);
    (void)EXPECT(ran && !(ran & ~allowed), "'%s' ran", variant_set_names(ran).text);
    tap_end_case("bands equal the whole picture, on %s alone", name);
    engine_worker_free(worker);
    engine_free(engine);
}

int main(void)
{
    variant_set on_gpu = 0;
    for (const struct variant *variant = variants; variant < variants + variant_count; variant++) {
        test_engine((struct engine_options){.variant = variant}, variant->name,
                    variant_bit(variant));
        on_gpu |= variant->gpu ? variant_bit(variant) : 0;
    }
    test_engine((struct engine_options){.device = DEVICE_CPU}, "the CPU", ~on_gpu);
    test_engine((struct engine_options){.device = DEVICE_GPU}, "the GPU", on_gpu);
    buffer_free(&scratch);
    return tap_finish();
}
