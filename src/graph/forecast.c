#include "graph/forecast.h"

#include <math.h>

/* These are fitted to bench/devices.py on an H100 with 16 Xeon threads. A thread of such a machine
 * takes this many times as long as the one on which the CPU's and codecs' costs were measured. */
static const double BUSY_SERVER_SLOWDOWN = 1.9;
/* Starting CUDA, and ending it with the process. */
static const double GPU_START_SECONDS = 0.17, GPU_END_SECONDS = 0.08;
/* A thread's time to take a byte to the GPU and back, and to launch and wait for one band. */
static const double TRANSFER_SECONDS_PER_BYTE = 0.5e-9, GPU_BAND_SECONDS = 100e-6;

/* How a chain's lines draw on the input's rows. */
struct reach {
    double rows_per_line;
    int halo; /* the rows on either side of those, on which each band works again */
};

static bool uses_memos(const struct chain *chain, bool on_gpu)
{
    return !on_gpu && chain_can_use_memos(chain);
}

static struct reach reach_of(const struct chain *chain, bool on_gpu)
{
    int lines = chain_lines(chain);
    struct rectangle area = chain_area_of(chain, (struct interval){lines / 2, 1});
    for (int i = chain->node_count - 1; i >= uses_memos(chain, on_gpu); i--)
        if (!chain->nodes[i].operation->is_statistic)
            area = node_needs(&chain->nodes[i], &area);
    double rows_per_line = (double)chain_rows_for(chain, (struct interval){0, lines}).count / lines;
    return (struct reach){rows_per_line, (int)ceil(fmax(area.height - rows_per_line, 0) / 2)};
}

/* As if any statistic were known. */
static int usual_band_lines(const struct chain *chain, struct workload workload, bool on_gpu)
{
    /* Each band filters its halo's rows again, which at 8 halos adds a quarter to the row pass.
     * That waste is still better than idle threads. */
    enum { HALOS_PER_BAND = 8, LEAST_CPU_BYTES = 256 << 10, LEAST_GPU_BYTES = 2 << 20 };
    /* Shrinking has a halo that grows with the picture, which must not come to be held whole. */
    enum { MOST_SHRINKING_BYTES = 4 << 20 };
    /* Past this, memory counts for more than the waste, and a band is no higher than its window. */
    enum { MOST_BYTES = 32 << 20 };
    struct reach reach = reach_of(chain, on_gpu);
    int lines = chain_lines(chain);
    double line_bytes =
        fmax(reach.rows_per_line * (double)image_bytes(shape_rows(chain->input, 1)),
             (double)image_bytes(shape_rows(chain->output, chain->output.height)) / lines);
    double halo_lines = reach.halo / reach.rows_per_line;
    double for_halo =
        fmin(HALOS_PER_BAND * halo_lines, fmax(MOST_BYTES / line_bytes, 2 * halo_lines));
    if (chain->changes_size && reach.rows_per_line > 2)
        for_halo = fmin(for_halo, fmax(MOST_SHRINKING_BYTES / line_bytes, halo_lines));
    double threads_for_it = ceil(workload.threads / fmax(workload.pictures_left, 1));
    double for_overheads = (on_gpu ? LEAST_GPU_BYTES : LEAST_CPU_BYTES) / line_bytes;
    if (uses_memos(chain, on_gpu))
        for_overheads = fmax(for_overheads, chain->nodes->operation->least_band_rows(chain->nodes) /
                                                reach.rows_per_line);
    return (int)fmin(ceil(fmax(fmin(for_halo, lines / threads_for_it), for_overheads)), lines);
}

bool chain_is_one_band(const struct chain *chain, bool on_gpu)
{
    int statistic = chain_last_statistic(chain);
    return statistic > 0 || (statistic == 0 && !uses_memos(chain, on_gpu));
}

bool array_is_one_band(const struct chain *chain, const struct view *source)
{
    return source->arrangement.is_scattered && chain_last_statistic(chain) >= 0;
}

int band_lines_for(const struct chain *chain, struct workload workload, bool on_gpu)
{
    return chain_is_one_band(chain, on_gpu) ? chain_lines(chain)
                                            : usual_band_lines(chain, workload, on_gpu);
}

static double samples_in(struct shape shape)
{
    return (double)shape.width * shape.height * layout_channels(shape.layout);
}

/* Of the picture, that the regional nodes work on. */
static double regional_share(const struct chain *chain)
{
    if (chain->region_count == 0)
        return 1;
    double pixels = 0;
    for (int i = 0; i < chain->region_count; i++) {
        struct rectangle area = chain->regions[i];
        int size = chain->size_count ? chain->region_sizes[i] : 0;
        for (int n = chain->regional_end - 1; n >= chain->regional_first; n--)
            area = node_needs(chain_node(chain, size, n), &area);
        pixels += (double)area.width * chain->regions[i].height;
    }
    return pixels / chain->input.width / chain->input.height;
}

/* The work of filtering one picture on one device. */
struct effort {
    double seconds;        /* of the threads */
    double kernel_seconds; /* of a GPU, which they all share */
    int bands;
    bool is_serial; /* one thread decodes, filters and encodes it */
};

/* Beside its transfers, a convolution takes a GPU no time to speak of. */
static double sample_seconds(const struct node *node, bool on_gpu)
{
    if (!on_gpu)
        return BUSY_SERVER_SLOWDOWN *
               variant_implementation(variant_choose(node, &host_device, NULL), node->operation)
                   ->cost(node);
    const struct implementation *sole = gpu_implementation(node->operation, VARIANT_CUDA);
    return sole ? sole->cost(node) : 0;
}

static struct effort effort_on(const struct chain *chain, struct workload workload, bool on_gpu)
{
    /* On the CPU a chain is mostly cut before its statistic, and so keeps its bands. */
    bool is_serial = on_gpu && chain_is_one_band(chain, on_gpu);
    int band_lines = is_serial ? chain_lines(chain) : usual_band_lines(chain, workload, on_gpu);
    struct effort effort = {.bands = DIVIDE_UP(chain_lines(chain), band_lines),
                            .is_serial = is_serial};
    struct reach reach = reach_of(chain, on_gpu);
    double own_rows = band_lines * reach.rows_per_line, share = regional_share(chain);
    double rows_read = fmin(chain->input.height, own_rows + 2 * reach.halo) / own_rows;

    if (on_gpu) {
        bool is_all_regional = chain->regional_end - chain->regional_first == chain->node_count;
        double bytes = (samples_in(chain->input) * rows_read + samples_in(chain->output)) / 2;
        effort.seconds = bytes * (is_all_regional ? share : 1) * TRANSFER_SECONDS_PER_BYTE +
                         effort.bands * GPU_BAND_SECONDS;
    }
    for (int i = 0; i < chain->node_count; i++) {
        const struct node *node = &chain->nodes[i];
        if (node->operation->only_selects)
            continue;
        bool is_regional = i >= chain->regional_first && i < chain->regional_end;
        /* Half of the work, the row pass, takes in the halo too. */
        double samples = samples_in(node->output) * (is_regional ? share : 1) * (1 + rows_read) / 2;
        *(on_gpu ? &effort.kernel_seconds : &effort.seconds) +=
            samples * sample_seconds(node, on_gpu);
    }
    return effort;
}

double chain_seconds(const struct chain *chain)
{
    return effort_on(chain, (struct workload){.threads = 1, .pictures_left = 1}, false).seconds;
}

static double job_seconds(struct workload workload, struct effort effort)
{
    double shared =
        (BUSY_SERVER_SLOWDOWN * workload.codec_seconds + effort.seconds) / workload.threads;
    /* The last band cannot begin until it has been decoded. */
    double unshared = effort.is_serial ? workload.codec_seconds : workload.unshared_seconds;
    double alone = BUSY_SERVER_SLOWDOWN * unshared + effort.seconds / effort.bands;
    return fmax(fmax(shared, effort.kernel_seconds) * workload.pictures_left, alone);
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
