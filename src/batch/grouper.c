#include "batch/grouper.h"

#include "base/clock.h"

#include <stdlib.h>

enum {
    /* A picture that needs more than this, with its scratch, runs on as many times fewer streams.
     */
    STREAM_BYTES = 512 << 20,
    WAITING_GROUPS = 2,
    QUICK_STREAMS = 1,
    MAX_SPARE_BYTES = 512 << 20,
    /* So many pictures that fail alone, one after another, are not just too large. */
    MAX_FAILURES = 8,
    /* After so many groups, larger ones are tried again, since a shortage may pass. */
    SUCCESSES_TO_GROW = 64,
    /* Each thread that carries files pins memory first, and so many bytes of them repay that. */
    LEAST_CARRIED_BYTES = 512 << 20,
};

static int streams_for(const struct gpu_job *job)
{
    size_t bytes = job->device_bytes + chain_scratch_bytes(job->picture.chain, &host_device);
    return (int)MAX(MIN((size_t)GPU_STREAMS * STREAM_BYTES / bytes, GPU_STREAMS), 1);
}

/* Whether large files cross the bus on the threads that prepare and deliver them. */
static bool uses_couriers(const struct grouper *grouper)
{
    return grouper->is_counted_on ||
           grouper->lanes.suited_bytes + grouper->share.bytes_expected >= LEAST_CARRIED_BYTES;
}

/* The fullest lane, if its group should run now; else NULL. Once a run has had a quick job, slow
 * groups leave some streams to such jobs. */
static struct gpu_job_list *ready_lane(struct grouper *grouper)
{
    struct lanes *lanes = &grouper->lanes;
    int most_slow = MAX(__builtin_popcount(grouper->serving) - QUICK_STREAMS, 1);
    struct gpu_job_list *fullest =
        lanes_fullest(lanes, !grouper->has_quick_jobs || grouper->slow_groups < most_slow);
    bool is_ready = fullest && (grouper->feeders == 0 || lane_groups(lanes, fullest) >= 1 ||
                                lanes_groups(lanes) >= WAITING_GROUPS);
    return is_ready ? fullest : NULL;
}

void grouper_flush(struct grouper *grouper)
{
    const struct gpu_job_list *lane = grouper->backlog > 0 ? ready_lane(grouper) : NULL;
    if (!lane)
        return;
    if (streams_for(lane->first) < GPU_STREAMS)
        pthread_cond_broadcast(&grouper->has_group);
    else
        pthread_cond_signal(&grouper->has_group);
}

void grouper_close(struct grouper *grouper)
{
    grouper->state = GROUPER_CLOSED;
    for (int i = 0; i < GPU_LANES; i++)
        gpu_jobs_append(&grouper->declined, &grouper->lanes.lists[i]);
    pthread_cond_broadcast(&grouper->has_group);
    pthread_cond_broadcast(&grouper->is_recalled);
}

/* One of the grouper's own threads. */
struct stream {
    struct grouper *grouper;
    const struct device *gpu;
    unsigned bit; /* in `serving` */
    struct gpu_job_list jobs;
    struct gpu_group group;
    int unfetched; /* results that lie in its queue's memory */
};

static bool take_group(struct stream *stream)
{
    struct grouper *grouper = stream->grouper;
    struct gpu_job_list *waiting = ready_lane(grouper);
    int rank = __builtin_popcount(grouper->serving & (stream->bit - 1));
    if (!waiting || rank >= streams_for(waiting->first))
        return false;
    lane_take_group(&grouper->lanes, waiting, &stream->jobs, &stream->group);
    stream->group.leaves_large_results = uses_couriers(grouper);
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
    struct grouper *grouper = stream->grouper;
    struct gpu_job_list *lane = lanes_find(&grouper->lanes, stream->jobs.first);
    if (stream->group.has_spent_inputs || grouper->state != GROUPER_OPEN || !lane)
        return false;
    if (grouper->serving != stream->bit) {
        grouper->serving &= ~stream->bit;
    } else if (stream->jobs.count > 1 || stream->jobs.device_bytes < stream->group.usual_bytes) {
        size_t tried = stream->jobs.device_bytes / lanes_width(&grouper->lanes, stream->jobs.first);
        grouper->lanes.group_bytes = MIN(tried, grouper->lanes.group_bytes) / 2;
        grouper->successes = 0;
    } else { /* that picture was the cause */
        grouper->serving = (1U << grouper->streams_begun) - 1;
        pthread_cond_broadcast(&grouper->is_recalled);
        return false;
    }
    gpu_jobs_append(&stream->jobs, lane);
    gpu_jobs_append(lane, &stream->jobs);
    return true;
}

static void pass_on(struct stream *stream, double ms)
{
    struct grouper *grouper = stream->grouper;
    for (int count = stream->jobs.count; stream->jobs.first;) {
        struct gpu_job *job = gpu_jobs_take(&stream->jobs);
        double bytes = (double)job->state.job->input.size;
        job->state.result.filter_ms = ms / count;
        grouper->backlog -= bytes;
        grouper->share.gpu_bytes += bytes;
        job->unfetched = job->picture.is_done && job->picture.left_at ? &stream->unfetched : NULL;
        stream->unfetched += job->unfetched != NULL;
        gpu_jobs_add(job->picture.is_done ? &grouper->done : &grouper->declined, job);
    }
}

static void count_busy_streams(struct grouper *grouper, int change)
{
    double now = monotonic_ms();
    if (grouper->streams_busy > 0)
        grouper->share.gpu_seconds += (now - grouper->busy_since_ms) / 1e3;
    grouper->busy_since_ms = now;
    grouper->streams_busy += change;
}

static void serve_group(struct stream *stream)
{
    struct grouper *grouper = stream->grouper;
    bool is_slow_group = gpu_job_is_slow(stream->jobs.first);
    grouper->slow_groups += is_slow_group;
    count_busy_streams(grouper, 1);
    grouper_flush(grouper);
    team_wake(grouper->team); /* there is room to prepare more */
    pthread_mutex_unlock(&grouper->team->lock);
    struct gpufilter_error error;
    double start = monotonic_ms();
    bool gpu_works, has_run = run_group(stream, &gpu_works, &error);
    pthread_mutex_lock(&grouper->team->lock);
    count_busy_streams(grouper, -1);
    if (has_run || !gpu_works || !retry_with_less(stream)) {
        pass_on(stream, monotonic_ms() - start);
        grouper->failures = has_run ? 0 : grouper->failures + 1;
    }
    if (has_run && ++grouper->successes == SUCCESSES_TO_GROW) {
        grouper->successes = 0;
        grouper->lanes.group_bytes = MIN(2 * grouper->lanes.group_bytes, USUAL_GROUP_BYTES);
    }
    if (!gpu_works || grouper->failures == MAX_FAILURES) {
        grouper_close(grouper);
        pthread_mutex_unlock(&grouper->team->lock);
        engine_give_up_gpu(grouper->engine, &error);
        pthread_mutex_lock(&grouper->team->lock);
    }
    team_wake(grouper->team);
    while (stream->unfetched > 0)
        pthread_cond_wait(&grouper->is_fetched, &grouper->team->lock);
    grouper->slow_groups -= is_slow_group;
    if (!has_run || is_slow_group) /* what waits may be for another stream only */
        grouper_flush(grouper);
}

static void run_stream(void *context);

/* Each stream starts the next, while the first jobs are being prepared. */
static void start_next_stream(struct grouper *grouper)
{
    int count = grouper->stream_count;
    if (count == grouper->streams_begun && count < grouper->streams_wanted &&
        team_send(grouper->team, run_stream, grouper))
        grouper->stream_count++;
}

static void run_stream(void *context)
{
    struct grouper *grouper = context;
    pthread_mutex_unlock(&grouper->team->lock);
    struct stream stream = {.grouper = grouper,
                            .gpu = engine_await_gpu(grouper->engine),
                            .group = {.forced = engine_variant(grouper->engine)}};
    pthread_mutex_lock(&grouper->team->lock);
    int index = grouper->streams_begun++;
    stream.bit = 1U << index;
    stream.group.queue = grouper->queues[index];
    if (stream.gpu)
        grouper->gpu = stream.gpu;
    /* All streams' wide groups take half of its free memory at most. */
    if (stream.gpu && !stream.gpu->is_shared)
        grouper->lanes.most_width =
            (int)MAX(stream.gpu->free_bytes / 2 / GPU_STREAMS / USUAL_GROUP_BYTES, 1);
    grouper->serving |= stream.bit;
    if (!stream.gpu)
        grouper_close(grouper); /* which may be open already, and have jobs waiting */
    else if (grouper->state == GROUPER_STARTING)
        grouper->state = GROUPER_OPEN;
    if (grouper->state == GROUPER_OPEN)
        start_next_stream(grouper);
    team_wake(grouper->team);
    while (stream.gpu && grouper->state == GROUPER_OPEN) {
        if (!(grouper->serving & stream.bit))
            pthread_cond_wait(&grouper->is_recalled, &grouper->team->lock);
        else if (take_group(&stream))
            serve_group(&stream);
        else
            pthread_cond_wait(&grouper->has_group, &grouper->team->lock);
    }
    grouper->queues[index] = stream.group.queue;
}

static bool is_required(const struct grouper *grouper, const struct job *job)
{
    return job->options->codec == CODEC_GPU || engine_device(grouper->engine) == DEVICE_GPU;
}

/* Jobs are prepared at once if the GPU is required, and else when it is ready. */
static void start_streams(struct grouper *grouper, size_t count, bool is_required)
{
    grouper->is_counted_on |= is_required;
    grouper->streams_wanted = MAX(grouper->streams_wanted, (int)MIN(count, GPU_STREAMS));
    start_next_stream(grouper);
    if (grouper->stream_count == 0)
        grouper->state = GROUPER_CLOSED;
    else if (grouper->state != GROUPER_OPEN)
        grouper->state = is_required ? GROUPER_OPEN : GROUPER_STARTING;
}

void grouper_init(struct grouper *grouper, struct engine *engine, struct reporter *reporter,
                  struct team *team)
{
    *grouper = (struct grouper){.engine = engine,
                                .reporter = reporter,
                                .team = team,
                                .share = share_among(team->threads),
                                .has_group = PTHREAD_COND_INITIALIZER,
                                .is_recalled = PTHREAD_COND_INITIALIZER,
                                .is_fetched = PTHREAD_COND_INITIALIZER,
                                .depot = depot_empty(),
                                .lanes = {.group_bytes = USUAL_GROUP_BYTES, .most_width = 1}};
}

void grouper_begin_run(struct grouper *grouper, bool may_start)
{
    grouper->state =
        engine_device(grouper->engine) == DEVICE_CPU ? GROUPER_CLOSED : GROUPER_UNSTARTED;
    grouper->may_start = may_start;
    grouper->has_quick_jobs = false;
    grouper->share.bytes_left = grouper->backlog = grouper->lanes.suited_bytes = 0;
    grouper->lanes.suited_jobs = grouper->streams_wanted = grouper->stream_count =
        grouper->streams_begun = 0;
    grouper->serving = grouper->failures = 0;
}

void grouper_free(struct grouper *grouper)
{
    while (grouper->spares) {
        struct gpu_job *job = grouper->spares;
        grouper->spares = job->next;
        gpu_picture_free(&job->picture);
        free(job);
    }
    for (int i = 0; i < GPU_STREAMS; i++)
        queue_free(grouper->queues[i]);
    depot_free(&grouper->depot);
}

double grouper_suited_bytes(const struct grouper *grouper, const struct job *job)
{
    return grouper->state != GROUPER_CLOSED && gpu_job_may_suit(job) ? (double)job->input.size : 0;
}

void grouper_note_added(struct grouper *grouper, const struct job *job)
{
    double bytes = grouper_suited_bytes(grouper, job);
    if (bytes == 0)
        return;
    grouper->share.bytes_left += bytes;
    grouper->lanes.suited_bytes += bytes;
    grouper->lanes.suited_jobs++;
    if (is_required(grouper, job) || grouper->gpu)
        start_streams(grouper, grouper->lanes.suited_jobs, true);
}

void grouper_note_taken(struct grouper *grouper, const struct job *job)
{
    grouper->share.bytes_left -= grouper_suited_bytes(grouper, job);
}

void grouper_note_ended(struct grouper *grouper, const struct job_state *job, double suited_bytes)
{
    if (suited_bytes == 0)
        return;
    share_note_cpu_job(&grouper->share, job, suited_bytes);
    if (grouper->state == GROUPER_UNSTARTED && grouper->may_start &&
        share_repays_start(&grouper->share))
        start_streams(grouper, GPU_STREAMS, false);
}

bool grouper_reserves(const struct grouper *grouper, const struct job *job)
{
    return grouper->state == GROUPER_OPEN && gpu_job_may_suit(job) &&
           (is_required(grouper, job) ||
            (grouper->backlog > 0 && share_leaves_all_to_gpu(&grouper->share)));
}

bool grouper_takes(const struct grouper *grouper, const struct job *job)
{
    return grouper->state == GROUPER_OPEN && lanes_groups(&grouper->lanes) < WAITING_GROUPS &&
           grouper->declined.count < grouper->team->threads && gpu_job_may_suit(job) &&
           (is_required(grouper, job) ||
            share_favours_gpu(&grouper->share, grouper->backlog, (double)job->input.size));
}

int grouper_resting_threads(const struct grouper *grouper)
{
    return grouper->state == GROUPER_STARTING ? grouper->team->threads / 8 : 0;
}

/* Of a job that is cleared. */
static void make_spare(struct grouper *grouper, struct gpu_job *job)
{
    grouper->job_count--;
    if (grouper->spare_bytes + job->picture.memory.capacity > MAX_SPARE_BYTES)
        buffer_free(&job->picture.memory);
    grouper->spare_bytes += job->picture.memory.capacity;
    job->next = grouper->spares;
    grouper->spares = job;
}

bool grouper_make_room(struct grouper *grouper)
{
    if (!grouper->spares)
        grouper->spares = calloc(1, sizeof *grouper->spares);
    if (!grouper->spares)
        grouper_close(grouper);
    return grouper->spares != NULL;
}

void grouper_prepare(struct grouper *grouper, const struct job *given, size_t jobs_left,
                     struct workspace *workspace)
{
    struct gpu_job *job = grouper->spares;
    grouper->spares = job->next;
    grouper->spare_bytes -= job->picture.memory.capacity;
    grouper->job_count++;
    grouper->feeders++;
    job->gpu = uses_couriers(grouper) ? grouper->gpu : NULL;
    job->depot = &grouper->depot;
    pthread_mutex_unlock(&grouper->team->lock);
    job_begin(&job->state, given, grouper->reporter);
    bool is_skipped = job_skip_if_done(&job->state);
    bool is_prepared =
        !is_skipped && gpu_job_prepare(job, jobs_left >= (size_t)grouper->team->threads, workspace);
    if (is_skipped) {
        job_end(&job->state);
        gpu_job_clear(job);
    }
    pthread_mutex_lock(&grouper->team->lock);
    grouper->feeders--;
    struct gpu_job_list *lane =
        is_prepared && grouper->state == GROUPER_OPEN ? lanes_find(&grouper->lanes, job) : NULL;
    if (is_skipped) {
        make_spare(grouper, job);
    } else if (lane) {
        gpu_jobs_add(lane, job);
        grouper->has_quick_jobs |= !gpu_job_is_slow(job);
        grouper->backlog += (double)given->input.size;
        if (lanes_groups(&grouper->lanes) >= 1)
            grouper_flush(grouper);
    } else {
        gpu_jobs_add(&grouper->declined, job);
    }
}

static bool fetch_result(struct grouper *grouper, struct gpu_job *job, struct workspace *workspace)
{
    job->gpu = grouper->gpu;
    pthread_mutex_unlock(&grouper->team->lock);
    bool is_fetched = gpu_job_fetch(job, workspace);
    pthread_mutex_lock(&grouper->team->lock);
    if (--*job->unfetched == 0)
        pthread_cond_broadcast(&grouper->is_fetched);
    return is_fetched;
}

void grouper_deliver(struct grouper *grouper, struct workspace *workspace)
{
    struct gpu_job *job = gpu_jobs_take(&grouper->done);
    grouper->feeders++;
    if (job->unfetched && !fetch_result(grouper, job, workspace)) {
        gpu_jobs_add(&grouper->declined, job);
    } else {
        pthread_mutex_unlock(&grouper->team->lock);
        gpu_job_deliver(job, workspace);
        gpu_job_clear(job);
        pthread_mutex_lock(&grouper->team->lock);
        make_spare(grouper, job);
    }
    grouper->feeders--;
}

const struct job *grouper_take_declined(struct grouper *grouper)
{
    struct gpu_job *job = gpu_jobs_take(&grouper->declined);
    const struct job *given = job->state.job;
    job_abandon(&job->state);
    gpu_job_clear(job);
    make_spare(grouper, job);
    return given;
}
