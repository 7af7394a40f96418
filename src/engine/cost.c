#include "engine/cost.h"

#include "engine/variants.h"
#include "ops/convolve/narrow.h"

static const double NANOSECOND = 1e-9, PICOSECOND = 1e-12;

/* These are fitted to bench/devices.py on an H100 with 16 Xeon threads. A thread of such a machine
 * takes this many times as long as the one on which the CPU's and codecs' costs were measured. */
static const double BUSY_SERVER_SLOWDOWN = 1.9;
/* Starting CUDA, and ending it with the process. */
static const double GPU_START_SECONDS = 0.17, GPU_END_SECONDS = 0.08;
/* A thread's time to take a byte to the GPU and back, and to launch and wait for one band. */
static const double TRANSFER_SECONDS_PER_BYTE = 0.5e-9, GPU_BAND_SECONDS = 100e-6;

static int tap_count(const struct plan *plan)
{
    int taps = 0;
    for (int t = 0; t < plan->term_count; t++)
        taps += plan->terms[t].row.count + plan->terms[t].column.count;
    return taps;
}

static bool is_narrow(const struct plan *plan)
{
    struct narrow_plan narrow;
    return plan_narrow(plan, &narrow);
}

/* The GPU's figures are lines through an H100's times in `gpufilter-bench gpu`. Terms after the
 * first, and wide samples, go through 32-bit sums in memory. */
static double texture_passes_cost(const struct plan *plan)
{
    bool stores_sums = plan->term_count > 1 || rule_is_wide(&plan->rule) ||
                       plan->rule.copies_alpha || plan->rule.combine != COMBINE_SUM;
    return stores_sums ? 3 + 5 * plan->term_count : 2.5;
}

double looped_cost(const struct plan *plan)
{
    return (texture_passes_cost(plan) + 0.25 * tap_count(plan)) * PICOSECOND;
}

double unrolled_cost(const struct plan *plan)
{
    return (texture_passes_cost(plan) + 0.05 * tap_count(plan)) * PICOSECOND;
}

double fused_cost(const struct plan *plan)
{
    int radius = MAX(plan->radius_x, plan->radius_y);
    if (plan->rule.premultiplied)
        return (plan->rule.combine == COMBINE_UNSHARP ? 4.8 : radius <= 2 ? 1.4 : 3) * PICOSECOND;
    /* Of the narrow plans of radius 2, only blurs have 16-bit lanes. */
    bool has_lanes = is_narrow(plan) && (radius < 2 || (radius == 2 && plan->term_count == 1));
    double base = plan->rule.combine == COMBINE_UNSHARP ? 1 : 0.6;
    return (has_lanes ? 0.8 : base + 0.05 * tap_count(plan)) * PICOSECOND;
}

double tensor_cost(const struct plan *plan)
{
    /* Short plans of one term take one launch, and the others three. */
    const struct pixel_rule *rule = &plan->rule;
    bool is_short =
        plan->term_count == 1 && !rule->linear && !(rule->premultiplied && rule->copies_alpha);
    double base = !is_short ? 3.5 + 2 * rule_is_wide(rule) : rule->premultiplied ? 1.5 : 0.9;
    return (base + 0.008 * tap_count(plan)) * PICOSECOND;
}

/* The CPU's are lines through a Zen 4's times in `gpufilter-bench cpu`. */
double scalar_cost(const struct plan *plan)
{
    return (7 + 0.25 * tap_count(plan)) * NANOSECOND;
}

static double simd_cost(const struct plan *plan, double per_tap)
{
    double load_and_finish = 0.25 + 0.3 * plan->rule.premultiplied + 0.8 * plan->rule.linear;
    return ((is_narrow(plan) ? 0.05 : load_and_finish) + per_tap * tap_count(plan)) * NANOSECOND;
}

double avx2_cost(const struct plan *plan)
{
    return simd_cost(plan, 0.022);
}

double avx512_cost(const struct plan *plan)
{
    return simd_cost(plan, 0.015);
}

int band_rows_for(const struct chain *chain, struct workload workload, bool on_gpu)
{
    /* Each band filters its halo's rows again, which at 8 halos adds a quarter to the row pass.
     * That waste is still better than idle threads. */
    enum { HALOS_PER_BAND = 8, LEAST_CPU_BYTES = 256 << 10, LEAST_GPU_BYTES = 2 << 20 };
    struct shape shape = chain->shape;
    int threads_for_it = (int)ceil(workload.threads / fmax(workload.pictures_left, 1));
    int for_halo = MIN(HALOS_PER_BAND * chain->halo_y, DIVIDE_UP(shape.height, threads_for_it));
    int for_overheads = DIVIDE_UP(on_gpu ? LEAST_GPU_BYTES : LEAST_CPU_BYTES,
                                  shape.width * layout_channels(shape.layout));
    return MIN(MAX(for_halo, for_overheads), shape.height);
}

/* The work of filtering one picture on one device. */
struct effort {
    double seconds;
    int bands;
};

static struct effort effort_on(const struct chain *chain, struct workload workload, bool on_gpu)
{
    struct shape shape = chain->shape;
    int band_rows = band_rows_for(chain, workload, on_gpu);
    struct effort effort = {0, DIVIDE_UP(shape.height, band_rows)};

    double pixels = chain->region_count ? 0 : (double)shape.width * shape.height;
    for (int i = 0; i < chain->region_count; i++)
        pixels += fmin(shape.width, chain->regions[i].width + 2 * chain->halo_x) *
                  chain->regions[i].height;
    /* Half of the work, the row pass or the upload, takes in the halo too. */
    double rows_read = fmin(shape.height, band_rows + 2 * chain->halo_y) / band_rows;
    double samples = pixels * layout_channels(chain->output_layout) * (1 + rows_read) / 2;

    /* Beside its transfers, the GPU's kernels take no time to speak of. */
    if (on_gpu)
        effort.seconds = samples * TRANSFER_SECONDS_PER_BYTE + effort.bands * GPU_BAND_SECONDS;
    for (int i = 0; !on_gpu && i < chain->plan_count; i++)
        effort.seconds += samples * BUSY_SERVER_SLOWDOWN *
                          variant_choose(&chain->plans[i], NULL)->cost(&chain->plans[i]);
    return effort;
}

static double job_seconds(struct workload workload, struct effort effort)
{
    double shared =
        (BUSY_SERVER_SLOWDOWN * workload.codec_seconds + effort.seconds) / workload.threads;
    /* The last band cannot begin until it has been decoded. */
    double alone = BUSY_SERVER_SLOWDOWN * workload.unshared_seconds + effort.seconds / effort.bands;
    return fmax(shared * workload.pictures_left, alone);
}

struct forecast forecast_job(const struct chain *chain, struct workload workload,
                             bool gpu_is_started)
{
    struct effort on_cpu = effort_on(chain, workload, false);
    struct forecast forecast = {
        .on_cpu = job_seconds(workload, on_cpu),
        .on_gpu = job_seconds(workload, effort_on(chain, workload, true)),
        .waits_for_gpu = on_cpu.seconds / on_cpu.bands > GPU_START_SECONDS / 2,
    };
    if (!gpu_is_started) {
        /* Unless it waits, the CPU does a share of the job while CUDA starts. */
        double share_done =
            forecast.waits_for_gpu ? 0 : fmin(GPU_START_SECONDS / forecast.on_cpu, 1);
        forecast.on_gpu = GPU_START_SECONDS + (1 - share_done) * forecast.on_gpu + GPU_END_SECONDS;
    }
    return forecast;
}
