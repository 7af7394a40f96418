/* Which variant and which device the engine chooses. No GPU is needed: only plans are judged. */
#include "cases.h"
#include "graph/forecast.h"
#include "graph/variants.h"
#include "tap.h"

#include <string.h>

static bool plan_chain(struct chain *chain, struct filter *filter, const char *step,
                       struct shape shape)
{
    struct gpufilter_error error;
    bool planned = add_step(filter, step) &&
                   EXPECT(chain_init(chain, filter, shape, &(struct format_needs){0}, &error), "%s",
                          error.message);
    filter_free(filter);
    return planned;
}

#ifdef HAVE_CUDA
static void expect_choice(const char *step, enum gpufilter_layout layout, int capability,
                          const char *name)
{
    struct chain chain;
    if (!plan_chain(&chain, &(struct filter){0}, step, (struct shape){9, 9, layout, {0}, false}))
        return;
    const char *chosen =
        variant_choose(chain.nodes, &(struct device){.is_gpu = true, .capability = capability},
                       NULL)
            ->name;
    (void)EXPECT(strcmp(chosen, name) == 0, "%s on sm_%d went to %s", step, capability, chosen);
    chain_free(&chain);
}

static void gpu_gives_small_filters_to_fused_and_wide_ones_to_tensor(void)
{
    expect_choice("gauss5", GPUFILTER_RGB, 90, "fused");
    expect_choice("gauss5", GPUFILTER_RGBA, 90, "fused");
    expect_choice("sobel", GPUFILTER_GRAY, 90, "fused");
    expect_choice("unsharp", GPUFILTER_RGB, 90, "tensor");
    expect_choice("gauss:2.6", GPUFILTER_RGBA, 80, "tensor");
    expect_choice("dog:300,682,scale=400", GPUFILTER_RGB, 90, "tensor");
    expect_choice("gauss:682", GPUFILTER_RGB, 90, "cuda");
    expect_choice("gauss:8", GPUFILTER_RGB, 75, "unrolled");
    expect_choice("gauss:9", GPUFILTER_RGB, 75, "looped");
}

static void gpu_without_tensor_cores_has_a_variant_for_every_filter(void)
{
    for (int round = 0; round < 600; round++) {
        struct filter filter = {0};
        struct shape shape = {9, 9, randomise_options(&filter), {0}, false};
        const char *step = random_step_text(round % CONVOLUTION_FAMILIES);
        struct chain chain;
        if (!plan_chain(&chain, &filter, step, shape))
            continue;
        const struct variant *chosen =
            variant_choose(chain.nodes, &(struct device){.is_gpu = true, .capability = 75}, NULL);
        (void)EXPECT(chosen && chosen->is_for_gpu && chosen != &variants[VARIANT_TENSOR], "%.200s",
                     step);
        chain_free(&chain);
    }
}
#endif

static struct forecast forecast_for(const char *step, int side, double pictures)
{
    struct chain chain;
    if (!plan_chain(&chain, &(struct filter){0}, step,
                    (struct shape){side, side, GPUFILTER_RGB, {0}, false}))
        return (struct forecast){0};
    double decoding = 3e-9 * side * side;
    struct forecast forecast =
        forecast_job(&chain, (struct workload){16, pictures, 2 * decoding, decoding}, false);
    chain_free(&chain);
    return forecast;
}

static void cuda_is_started_only_for_work_that_repays_it(void)
{
    struct forecast one = forecast_for("gauss:8", 500, 1);
    (void)EXPECT(one.on_cpu < one.on_gpu, "one small picture goes to the GPU");
    struct forecast many = forecast_for("median:7", 2000, 1000);
    (void)EXPECT(many.on_gpu < many.on_cpu, "a batch of medians stays on the CPU");
    struct forecast huge = forecast_for("bilateral:10,30", 14000, 1);
    (void)EXPECT(huge.on_gpu < huge.on_cpu && huge.waits_for_gpu, "long bands begin on the CPU");
}

static void batch_is_not_cut_into_bands_thinner_than_their_halo(void)
{
    struct chain chain;
    if (!plan_chain(&chain, &(struct filter){0}, "gauss:15",
                    (struct shape){2000, 1600, GPUFILTER_RGB, {0}, false}))
        return;
    int alone = band_lines_for(&chain, (struct workload){16, 1, 0, 0}, false);
    int in_batch = band_lines_for(&chain, (struct workload){16, 1000, 0, 0}, false);
    (void)EXPECT(alone == 1600 / 16 && in_batch > 4 * 3 * 15, "%d and %d rows", alone, in_batch);
    chain_free(&chain);
}

static void bands_of_a_wide_blur_do_not_grow_with_its_radius(void)
{
    static const char *const steps[] = {"gauss:30", "gauss:600", "box:4001", "adaptive:999"};
    for (int i = 0; i < COUNT_OF(steps); i++) {
        struct chain chain;
        if (!plan_chain(&chain, &(struct filter){0}, steps[i],
                        (struct shape){20000, 20000, GPUFILTER_RGB, {0}, false}))
            return;
        int lines = band_lines_for(&chain, (struct workload){1, 1, 0, 0}, false);
        (void)EXPECT(lines <= 128, "%s has bands of %d rows", steps[i], lines);
        chain_free(&chain);
    }
}

int main(void)
{
#ifdef HAVE_CUDA
    RUN(gpu_gives_small_filters_to_fused_and_wide_ones_to_tensor);
    RUN(gpu_without_tensor_cores_has_a_variant_for_every_filter);
#else
    tap_skip_case("built without CUDA", "the choice among GPU variants");
#endif
    RUN(cuda_is_started_only_for_work_that_repays_it);
    RUN(batch_is_not_cut_into_bands_thinner_than_their_halo);
    RUN(bands_of_a_wide_blur_do_not_grow_with_its_radius);
    return tap_finish();
}
