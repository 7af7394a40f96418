/* Each thread reads a group of files, borrows a lane for their turn on the GPU, and writes them.
 * There are more threads than lanes, so that no lane waits for a file. */
#include "batch/gpu_batch.h"

#include "base/clock.h"
#include "batch/gpu_job.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_GPU_THREADS = GPU_JPEG_CODECS * GPU_JPEG_THREADS_PER_CODEC };

/* Its members are made when first needed, and so while other lanes already work. */
struct lane {
    struct gpu_jpeg *codec;
    struct engine_worker *worker;
    bool taken;
};

struct batch {
    const struct pipeline_options *options;
    struct reporter *reporter;
    struct engine *engine;
    struct gpu_jpeg_group_size group_size;
    const struct job *jobs;
    size_t job_count;
    struct job *left; /* a copy of `jobs`, in which those that have ended lose their input */
    atomic_size_t next_job;
    atomic_bool gpu_gave_out;

    pthread_mutex_t lock; /* for `taken` and the refusal */
    pthread_cond_t lane_freed;
    struct lane lanes[GPU_JPEG_CODECS];
    const struct job *first_refused;
    struct gpufilter_error refusal;
};

struct group {
    struct batch *batch;
    pthread_t thread;
    int count;
    struct gpu_job *jobs;
};

static struct lane *take_lane(struct batch *batch)
{
    pthread_mutex_lock(&batch->lock);
    int i = 0;
    while (batch->lanes[i].taken) {
        i = (i + 1) % GPU_JPEG_CODECS;
        if (i == 0)
            pthread_cond_wait(&batch->lane_freed, &batch->lock);
    }
    batch->lanes[i].taken = true;
    pthread_mutex_unlock(&batch->lock);
    return &batch->lanes[i];
}

static void return_lane(struct batch *batch, struct lane *lane)
{
    pthread_mutex_lock(&batch->lock);
    lane->taken = false;
    pthread_cond_signal(&batch->lane_freed);
    pthread_mutex_unlock(&batch->lock);
}

static bool equip_lane(const struct batch *batch, struct lane *lane, struct gpufilter_error *error)
{
    if (!lane->codec)
        lane->codec = gpu_jpeg_new(batch->options->engine.gpu_index, error);
    if (lane->codec && !lane->worker)
        lane->worker = engine_worker_new(batch->engine, error);
    return lane->worker != NULL;
}

static void end_job(struct batch *batch, struct gpu_job *job)
{
    batch->left[job->state.job - batch->jobs].input = NULL;
    job_end(&job->state);
}

/* False if there is nothing more to do. */
static bool fill_group(struct group *group)
{
    struct batch *batch = group->batch;
    int64_t pixels = 0;
    size_t file_bytes = 0;
    group->count = 0;
    while (group->count < batch->group_size.pictures && pixels < batch->group_size.pixels &&
           file_bytes < GPU_JPEG_GROUP_FILE_BYTES && !batch->gpu_gave_out) {
        size_t index = batch->next_job++;
        if (index >= batch->job_count)
            break;
        struct gpu_job *job = &group->jobs[group->count];
        job_begin(&job->state, &batch->jobs[index], batch->options, batch->reporter);
        if (job_skip_if_done(&job->state)) {
            end_job(batch, job);
        } else if (gpu_job_prepare(job, batch->engine)) {
            pixels += (int64_t)job->picture.decoded.width * job->picture.decoded.height;
            file_bytes += job->picture.input.size;
            group->count++;
        } else {
            gpu_job_clear(job);
        }
    }
    return group->count > 0;
}

static bool filter_and_encode(const struct lane *lane, struct gpu_job *job,
                              struct gpufilter_error *error)
{
    struct job_result *result = &job->state.result;
    struct band band = {.chain = &job->target.chain,
                        .source = {.image = job->picture.decoded, .on_gpu = true},
                        .destination = {.image = job->picture.filtered, .on_gpu = true}};
    double start = monotonic_ms();
    if (!engine_filter_on_device(lane->worker, &band, gpu_jpeg_stream(lane->codec), error))
        return false;
    result->variants = band.ran;
    result->filter_ms = monotonic_ms() - start;
    return gpu_jpeg_encode(lane->codec, &job->picture, error);
}

/* Each job is given an equal share of the group's time. The filter's is only its launch. */
static bool run_on_lane(struct group *group, const struct lane *lane, struct gpufilter_error *error)
{
    struct gpu_jpeg_picture *pictures[GPU_JPEG_MAX_GROUP];
    for (int i = 0; i < group->count; i++)
        pictures[i] = &group->jobs[i].picture;
    double start = monotonic_ms();
    if (!gpu_jpeg_decode(lane->codec, pictures, group->count, error))
        return false;
    double decoded = monotonic_ms();
    for (int i = 0; i < group->count; i++)
        if (!pictures[i]->refused && !filter_and_encode(lane, &group->jobs[i], error))
            return false;
    if (!gpu_jpeg_finish(lane->codec, error))
        return false;
    double encoded = monotonic_ms();
    for (int i = 0; i < group->count; i++) {
        struct job_result *result = &group->jobs[i].state.result;
        result->decode_ms += (decoded - start) / group->count;
        result->encode_ms = MAX(0, (encoded - decoded) / group->count - result->filter_ms);
        snprintf(result->route.reason, sizeof result->route.reason, "with nvJPEG%s, as asked",
                 pictures[i]->by_hardware ? " and its hardware decoder" : "");
    }
    return true;
}

static void write_or_hand_back(struct batch *batch, struct gpu_job *job)
{
    struct gpufilter_error refusal;
    if (gpu_job_has_output(job, &refusal)) {
        gpu_job_write(job);
        end_job(batch, job);
        return;
    }
    pthread_mutex_lock(&batch->lock);
    if (!batch->first_refused || job->state.job < batch->first_refused) {
        batch->first_refused = job->state.job;
        batch->refusal = refusal;
    }
    pthread_mutex_unlock(&batch->lock);
}

static void settle_group(struct group *group, const struct gpufilter_error *failure)
{
    struct batch *batch = group->batch;
    bool gives_out = failure && batch->options->engine.device == DEVICE_AUTO;
    if (gives_out && !atomic_exchange(&batch->gpu_gave_out, true)) {
        struct warnings warnings = reporter_warnings(batch->reporter);
        warnings_add(&warnings, "%s; going on with the CPU", failure->message);
    }
    for (struct gpu_job *job = group->jobs; job < group->jobs + group->count; job++) {
        if (failure && !gives_out) {
            job_fail(&job->state, job->state.job->input, failure);
            end_job(batch, job);
        } else if (!failure) {
            write_or_hand_back(batch, job);
        }
        gpu_job_clear(job);
    }
}

static void *work(void *context)
{
    struct group *group = context;
    struct batch *batch = group->batch;
    while (fill_group(group)) {
        struct gpufilter_error error;
        struct lane *lane = take_lane(batch);
        bool ran = equip_lane(batch, lane, &error) && run_on_lane(group, lane, &error);
        return_lane(batch, lane);
        settle_group(group, ran ? NULL : &error);
    }
    return NULL;
}

static bool run_threads(struct batch *batch, struct gpufilter_error *error)
{
    batch->group_size = gpu_jpeg_group_size(batch->lanes[0].codec);
    size_t places = batch->group_size.pictures;
    int most = MIN(batch->options->threads, MAX_GPU_THREADS);
    int threads = (int)MIN((size_t)most, batch->job_count / places + 1);
    struct gpu_job *jobs = calloc(threads * places, sizeof *jobs);
    if (!jobs)
        return FAIL_NO_MEMORY(error);
    struct group groups[MAX_GPU_THREADS];
    for (int i = 0; i < MAX_GPU_THREADS; i++)
        groups[i] = (struct group){.batch = batch, .jobs = i < threads ? jobs + i * places : NULL};

    int started = 1;
    while (started < threads &&
           pthread_create(&groups[started].thread, NULL, work, &groups[started]) == 0)
        started++;
    work(&groups[0]);
    for (int i = 1; i < started; i++)
        pthread_join(groups[i].thread, NULL);
    for (size_t i = 0; i < threads * places; i++)
        gpu_job_free(&jobs[i]);
    free(jobs);
    return true;
}

static bool start_gpu(struct batch *batch, struct gpufilter_error *error)
{
    struct engine_options options = batch->options->engine;
    options.device = DEVICE_GPU;
    struct gpufilter_error cause;
    batch->engine = engine_new(options, reporter_warnings(batch->reporter), &cause);
    return (batch->engine && equip_lane(batch, &batch->lanes[0], &cause)) ||
           FAIL(error, GPUFILTER_UNAVAILABLE, "--codec=gpu: %s", cause.message);
}

bool gpu_batch_run(const struct pipeline_options *options, const struct job *jobs, size_t job_count,
                   struct reporter *reporter, struct leftovers *leftovers,
                   struct gpufilter_error *error)
{
    struct batch batch = {.options = options,
                          .reporter = reporter,
                          .jobs = jobs,
                          .job_count = job_count,
                          .left = malloc(job_count * sizeof *jobs),
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .lane_freed = PTHREAD_COND_INITIALIZER};
    if (!batch.left)
        return FAIL_NO_MEMORY(error);
    memcpy(batch.left, jobs, job_count * sizeof *jobs);
    bool ran = start_gpu(&batch, error) && run_threads(&batch, error);
    for (int i = 0; i < GPU_JPEG_CODECS; i++) {
        gpu_jpeg_free(batch.lanes[i].codec);
        engine_worker_free(batch.lanes[i].worker);
    }
    engine_free(batch.engine);
    if (!ran) {
        free(batch.left);
        return false;
    }
    *leftovers = (struct leftovers){
        .jobs = batch.left, .refusal = batch.refusal, .gpu_gave_out = batch.gpu_gave_out};
    for (size_t i = 0; i < job_count; i++)
        if (batch.left[i].input)
            leftovers->jobs[leftovers->count++] = jobs[i];
    return true;
}
