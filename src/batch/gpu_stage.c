#include "batch/gpu_stage.h"

#include "base/clock.h"
#include "codec/jpeg/gpu/prepare.h"

#include <stdlib.h>

enum {
    /* Eight photographs of 3 MP. With the chains' scratch, all streams then take under 3 GB. */
    USUAL_GROUP_BYTES = 256 << 20,
    /* A picture that needs more than this, with its scratch, runs on as many times fewer streams.
     */
    STREAM_BYTES = 512 << 20,
    WAITING_GROUPS = 2,
    MAX_SPARE_BYTES = 512 << 20,
    /* So many pictures that fail alone, one after another, are not just too large. */
    MAX_FAILURES = 8,
    /* After so many groups, larger ones are tried again, since a shortage may pass. */
    SUCCESSES_TO_GROW = 64,
};

static void list_add(struct gpu_job_list *list, struct gpu_job *job)
{
    job->next = NULL;
    *(list->first ? &list->last->next : &list->first) = job;
    list->last = job;
    list->count++;
    list->device_bytes += job->device_bytes;
}

static struct gpu_job *list_take(struct gpu_job_list *list)
{
    struct gpu_job *job = list->first;
    list->first = job->next;
    list->count--;
    list->device_bytes -= job->device_bytes;
    return job;
}

static void list_append(struct gpu_job_list *list, struct gpu_job_list *more)
{
    while (more->first)
        list_add(list, list_take(more));
}

static bool holds_groups(const struct gpu_stage *stage, int groups)
{
    return stage->waiting.count >= groups * MAX_GROUP_PICTURES ||
           stage->waiting.device_bytes >= groups * stage->group_bytes;
}

static int streams_for(const struct gpu_job *job)
{
    size_t bytes = job->device_bytes + chain_scratch_bytes(job->picture.chain, &host_device);
    return (int)MAX(MIN((size_t)GPU_STREAMS * STREAM_BYTES / bytes, GPU_STREAMS), 1);
}

static bool has_group(const struct gpu_stage *stage)
{
    return stage->waiting.first && (stage->feeders == 0 || holds_groups(stage, 1));
}

void gpu_stage_flush(struct gpu_stage *stage)
{
    if (!has_group(stage))
        return;
    if (streams_for(stage->waiting.first) < GPU_STREAMS)
        pthread_cond_broadcast(&stage->has_group);
    else
        pthread_cond_signal(&stage->has_group);
}

static void close_stage(struct gpu_stage *stage)
{
    stage->state = GPU_STAGE_CLOSED;
    list_append(&stage->declined, &stage->waiting);
    pthread_cond_broadcast(&stage->has_group);
}

/* One of the stage's own threads. */
struct stream {
    struct gpu_stage *stage;
    const struct device *gpu;
    unsigned bit; /* in `serving` */
    struct gpu_job_list jobs;
    struct gpu_group group;
};

static bool take_group(struct stream *stream)
{
    struct gpu_stage *stage = stream->stage;
    struct gpu_job_list *waiting = &stage->waiting, *jobs = &stream->jobs;
    int rank = __builtin_popcount(stage->serving & (stream->bit - 1));
    if (!has_group(stage) || rank >= streams_for(waiting->first))
        return false;
    stream->group.count = 0;
    do {
        stream->group.pictures[stream->group.count++] = &waiting->first->picture;
        list_add(jobs, list_take(waiting));
    } while (waiting->first && jobs->count < MAX_GROUP_PICTURES &&
             jobs->device_bytes + waiting->first->device_bytes <= stage->group_bytes);
    stream->group.usual_bytes = stage->group_bytes;
    stream->group.has_spent_inputs = false;
    return true;
}

/* After a failure it gives its memory back, and says whether the GPU still works. */
static bool run_group(struct stream *stream, bool *gpu_works, struct gpufilter_error *error)
{
    const struct device_methods *gpu = stream->gpu->methods;
    struct gpu_group *group = &stream->group;
    if (!group->queue)
        group->queue = gpu->new_queue(stream->gpu, error);
    bool has_run = false;
    *gpu_works = group->queue && gpu->enter(group->queue, NULL, error);
    if (*gpu_works) {
        struct gpufilter_error again;
        has_run = gpu_group_run(group, error);
        *gpu_works = has_run || gpu->finish(group->queue, &again);
        gpu->leave(group->queue);
    }
    if (!has_run) {
        queue_free(group->queue);
        group->queue = NULL;
    }
    return has_run;
}

/* Most failures are for want of memory. So the jobs wait again, and the stream leaves the memory to
 * the others, or if it is the last, goes on with smaller groups. */
static bool retry_with_less(struct stream *stream)
{
    struct gpu_stage *stage = stream->stage;
    if (stream->group.has_spent_inputs || stage->state != GPU_STAGE_OPEN)
        return false;
    if (stage->serving != stream->bit) {
        stage->serving &= ~stream->bit;
    } else if (stream->jobs.count > 1 || stream->jobs.device_bytes < stream->group.usual_bytes) {
        stage->group_bytes = stream->jobs.device_bytes / 2;
        stage->successes = 0;
    } else {
        return false;
    }
    list_append(&stream->jobs, &stage->waiting);
    list_append(&stage->waiting, &stream->jobs);
    return true;
}

static void pass_on(struct stream *stream, double ms)
{
    struct gpu_stage *stage = stream->stage;
    for (int count = stream->jobs.count; stream->jobs.first;) {
        struct gpu_job *job = list_take(&stream->jobs);
        double bytes = (double)job->state.job->input_bytes;
        job->state.result.filter_ms = ms / count;
        stage->backlog -= bytes;
        stage->share.gpu_bytes += bytes;
        list_add(job->picture.is_done ? &stage->done : &stage->declined, job);
    }
}

static void count_busy_streams(struct gpu_stage *stage, int change)
{
    double now = monotonic_ms();
    if (stage->streams_busy > 0)
        stage->share.gpu_seconds += (now - stage->busy_since_ms) / 1e3;
    stage->busy_since_ms = now;
    stage->streams_busy += change;
}

static void serve_group(struct stream *stream)
{
    struct gpu_stage *stage = stream->stage;
    count_busy_streams(stage, 1);
    gpu_stage_flush(stage);
    team_wake(stage->team); /* there is room to prepare more */
    pthread_mutex_unlock(&stage->team->lock);
    struct gpufilter_error error;
    double start = monotonic_ms();
    bool gpu_works, has_run = run_group(stream, &gpu_works, &error);
    pthread_mutex_lock(&stage->team->lock);
    count_busy_streams(stage, -1);
    if (has_run || !gpu_works || !retry_with_less(stream)) {
        pass_on(stream, monotonic_ms() - start);
        stage->failures = has_run ? 0 : stage->failures + 1;
    }
    if (has_run && ++stage->successes == SUCCESSES_TO_GROW) {
        stage->successes = 0;
        stage->group_bytes = MIN(2 * stage->group_bytes, USUAL_GROUP_BYTES);
    }
    if (!gpu_works || stage->failures == MAX_FAILURES) {
        close_stage(stage);
        pthread_mutex_unlock(&stage->team->lock);
        engine_give_up_gpu(stage->engine, &error);
        pthread_mutex_lock(&stage->team->lock);
    }
    if (!has_run)
        gpu_stage_flush(stage);
    team_wake(stage->team);
}

static void *run_stream(void *context)
{
    struct gpu_stage *stage = context;
    struct stream stream = {.stage = stage,
                            .gpu = engine_await_gpu(stage->engine),
                            .group.forced = stage->options->engine.variant};
    pthread_mutex_lock(&stage->team->lock);
    stream.bit = 1U << stage->streams_begun++;
    stage->serving |= stream.bit;
    if (!stream.gpu)
        close_stage(stage); /* which may be open already, and have jobs waiting */
    else if (stage->state == GPU_STAGE_STARTING)
        stage->state = GPU_STAGE_OPEN;
    team_wake(stage->team);
    while (stage->state == GPU_STAGE_OPEN && stage->serving & stream.bit) {
        if (take_group(&stream))
            serve_group(&stream);
        else
            pthread_cond_wait(&stage->has_group, &stage->team->lock);
    }
    pthread_mutex_unlock(&stage->team->lock);
    queue_free(stream.group.queue);
    return NULL;
}

static void start_streams(struct gpu_stage *stage, int count)
{
    while (stage->stream_count < count && libjpeg_agrees_with_passes() &&
           pthread_create(&stage->streams[stage->stream_count], NULL, run_stream, stage) == 0)
        stage->stream_count++;
    stage->state = stage->stream_count == 0 ? GPU_STAGE_CLOSED
                   : stage->is_required     ? GPU_STAGE_OPEN
                                            : GPU_STAGE_STARTING;
}

void gpu_stage_begin(struct gpu_stage *stage, const struct job *jobs, size_t count)
{
    const struct pipeline_options *options = stage->options;
    enum device_kind device = engine_device(stage->engine);
    stage->has_group = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    stage->group_bytes = USUAL_GROUP_BYTES;
    stage->share.threads = options->threads;
    if (options->codec == CODEC_CPU || device == DEVICE_CPU)
        return;
    int suited = 0;
    for (const struct job *job = jobs; job < jobs + count; job++) {
        if (gpu_job_may_suit(job, options)) {
            stage->share.bytes_left += (double)job->input_bytes;
            suited = MIN(suited + 1, GPU_STREAMS);
        }
    }
    stage->is_required = options->codec == CODEC_GPU || device == DEVICE_GPU;
    if (stage->is_required)
        start_streams(stage, suited);
    else if (!stage->lacks_descriptors)
        stage->state = GPU_STAGE_UNSTARTED;
}

void gpu_stage_end(struct gpu_stage *stage)
{
    pthread_mutex_lock(&stage->team->lock);
    close_stage(stage);
    pthread_mutex_unlock(&stage->team->lock);
    while (stage->spares) {
        struct gpu_job *job = stage->spares;
        stage->spares = job->next;
        buffer_free(&job->picture.memory);
        free(job);
    }
    for (int i = 0; i < stage->stream_count; i++)
        pthread_join(stage->streams[i], NULL);
}

bool gpu_stage_reserves(const struct gpu_stage *stage, const struct job *job)
{
    return stage->state == GPU_STAGE_OPEN && gpu_job_may_suit(job, stage->options) &&
           (stage->is_required || (stage->backlog > 0 && share_leaves_all_to_gpu(&stage->share)));
}

bool gpu_stage_takes(const struct gpu_stage *stage, const struct job *job)
{
    return stage->state == GPU_STAGE_OPEN && !holds_groups(stage, WAITING_GROUPS) &&
           stage->declined.count < stage->options->threads &&
           gpu_job_may_suit(job, stage->options) &&
           (stage->is_required ||
            share_favours_gpu(&stage->share, stage->backlog, (double)job->input_bytes));
}

int gpu_stage_resting_threads(const struct gpu_stage *stage)
{
    return stage->state == GPU_STAGE_STARTING ? stage->options->threads / 8 : 0;
}

void gpu_stage_note_begun(struct gpu_stage *stage, const struct job *job)
{
    if (stage->state != GPU_STAGE_CLOSED && gpu_job_may_suit(job, stage->options))
        stage->share.bytes_left -= (double)job->input_bytes;
}

void gpu_stage_note_ended(struct gpu_stage *stage, const struct job_state *job)
{
    if (stage->state == GPU_STAGE_CLOSED || !gpu_job_may_suit(job->job, stage->options))
        return;
    share_note_cpu_job(&stage->share, job);
    if (stage->state == GPU_STAGE_UNSTARTED && share_repays_start(&stage->share))
        start_streams(stage, GPU_STREAMS);
}

/* Of a job that is cleared. */
static void make_spare(struct gpu_stage *stage, struct gpu_job *job)
{
    stage->job_count--;
    if (stage->spare_bytes + job->picture.memory.capacity > MAX_SPARE_BYTES)
        buffer_free(&job->picture.memory);
    stage->spare_bytes += job->picture.memory.capacity;
    job->next = stage->spares;
    stage->spares = job;
}

bool gpu_stage_make_room(struct gpu_stage *stage)
{
    if (!stage->spares)
        stage->spares = calloc(1, sizeof *stage->spares);
    if (!stage->spares)
        close_stage(stage);
    return stage->spares != NULL;
}

void gpu_stage_prepare(struct gpu_stage *stage, const struct job *given, size_t jobs_left,
                       struct workspace *workspace)
{
    struct gpu_job *job = stage->spares;
    stage->spares = job->next;
    stage->spare_bytes -= job->picture.memory.capacity;
    stage->job_count++;
    stage->feeders++;
    pthread_mutex_unlock(&stage->team->lock);
    job_begin(&job->state, given, stage->options, stage->reporter);
    bool is_skipped = job_skip_if_done(&job->state);
    bool is_prepared = !is_skipped && gpu_job_prepare(job, jobs_left, workspace);
    if (is_skipped) {
        job_end(&job->state);
        gpu_job_clear(job);
    }
    pthread_mutex_lock(&stage->team->lock);
    stage->feeders--;
    if (is_skipped) {
        make_spare(stage, job);
    } else if (is_prepared && stage->state == GPU_STAGE_OPEN) {
        list_add(&stage->waiting, job);
        stage->backlog += (double)given->input_bytes;
        if (holds_groups(stage, 1))
            gpu_stage_flush(stage);
    } else {
        list_add(&stage->declined, job);
    }
}

void gpu_stage_deliver(struct gpu_stage *stage, struct workspace *workspace)
{
    struct gpu_job *job = list_take(&stage->done);
    stage->feeders++;
    pthread_mutex_unlock(&stage->team->lock);
    gpu_job_deliver(job, workspace);
    gpu_job_clear(job);
    pthread_mutex_lock(&stage->team->lock);
    stage->feeders--;
    make_spare(stage, job);
}

const struct job *gpu_stage_take_declined(struct gpu_stage *stage)
{
    struct gpu_job *job = list_take(&stage->declined);
    const struct job *given = job->state.job;
    gpu_job_clear(job);
    make_spare(stage, job);
    return given;
}
