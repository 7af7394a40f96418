#include "engine/cost.h"

#include "engine/variants.h"
#include "filter/narrow.h"

static const double NANOSECOND = 1e-9, PICOSECOND = 1e-12;

/* Starting CUDA, and ending it with the process. */
static const double GPU_START_SECONDS = 0.25, GPU_END_SECONDS = 0.1;
/* A thread's time to take a byte to the GPU and back, and to launch and wait for one band. */
static const double TRANSFER_SECONDS_PER_BYTE = 0.3e-9, GPU_BAND_SECONDS = 60e-6;

static int tap_count(const struct plan *plan)
{
    int taps = 0;
    for (int t = 0; t < plan->term_count; t++)
        taps += plan->terms[t].row.count + plan->terms[t].column.count;
    return taps;
}

double looped_cost(const struct plan *plan)
{
    return (4 * plan->term_count + 0.4 * tap_count(plan)) * PICOSECOND;
}

double unrolled_cost(const struct plan *plan)
{
    return (3 * plan->term_count + 0.15 * tap_count(plan)) * PICOSECOND;
}

double fused_cost(const struct plan *plan)
{
    (void)plan;
    return 1 * PICOSECOND;
}

double tensor_cost(const struct plan *plan)
{
    return (1.1 * plan->term_count + 0.01 * tap_count(plan)) * PICOSECOND;
}

double scalar_cost(const struct plan *plan)
{
    return (5 + 0.5 * tap_count(plan)) * NANOSECOND;
}

double avx2_cost(const struct plan *plan)
{
    return (0.3 + 0.03 * tap_count(plan)) * NANOSECOND;
}

double avx512_cost(const struct plan *plan)
{
    return (0.25 + 0.02 * tap_count(plan)) * NANOSECOND;
}

int band_rows_for(const struct chain *chain, int threads)
{
    /* Each band filters its halo's rows again, which at 8 halos adds a quarter to the row pass.
     * That waste is still better than idle threads. */
    enum { HALOS_PER_BAND = 8, LEAST_BAND_BYTES = 256 << 10 };
    struct shape shape = chain->shape;
    int for_halo = MIN(HALOS_PER_BAND * chain->halo_y, DIVIDE_UP(shape.height, threads));
    int for_overheads = DIVIDE_UP(LEAST_BAND_BYTES, shape.width * layout_channels(shape.layout));
    return MIN(MAX(for_halo, for_overheads), shape.height);
}

/* The picture's time when its work is spread over the threads. */
static double picture_seconds(struct workload workload, double filter_seconds, int bands)
{
    double shared = (workload.codec_seconds + filter_seconds) / workload.threads;
    double alone = fmax(workload.unshared_seconds, filter_seconds / bands);
    return fmax(shared * workload.pictures_left, alone);
}

struct forecast forecast_job(const struct chain *chain, struct workload workload,
                             bool gpu_is_started)
{
    struct shape shape = chain->shape;
    double pixels = chain->region_count ? 0 : (double)shape.width * shape.height;
    for (int i = 0; i < chain->region_count; i++)
        pixels += fmin(shape.width, chain->regions[i].width + 2 * chain->halo_x) *
                  chain->regions[i].height;
    int band_rows = band_rows_for(chain, workload.threads);
    int bands = DIVIDE_UP(shape.height, band_rows);
    double rows_read = fmin(shape.height, band_rows + 2 * chain->halo_y) / band_rows;
    double samples = pixels * layout_channels(chain->output_layout) * (1 + rows_read) / 2;

    double filter_seconds = 0;
    for (int i = 0; i < chain->plan_count; i++)
        filter_seconds += samples * variant_choose(&chain->plans[i], NULL)->cost(&chain->plans[i]);
    double transfer_seconds = samples * TRANSFER_SECONDS_PER_BYTE + bands * GPU_BAND_SECONDS;

    struct forecast forecast = {picture_seconds(workload, filter_seconds, bands),
                                picture_seconds(workload, transfer_seconds, bands)};
    if (!gpu_is_started) {
        /* The CPU does its share of the job while CUDA starts. */
        double share_left = fmax(0, 1 - GPU_START_SECONDS / forecast.on_cpu);
        forecast.on_gpu = GPU_START_SECONDS + share_left * forecast.on_gpu + GPU_END_SECONDS;
    }
    return forecast;
}
