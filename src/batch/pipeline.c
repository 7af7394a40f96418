/* The scheduler: which thread takes which task. One lock guards all of it, and is held only between
 * tasks. A thread keeps to one job while that has work for it, then starts another, and only when
 * none can start does it help with the jobs of others. Work for the GPU's stage comes before all
 * that, since a little of it keeps the GPU from standing idle. */
#include "base/team.h"
#include "batch/gpu_stage.h"
#include "batch/job_run.h"

#include <stdlib.h>
#include <sys/resource.h>

/* Jobs that hold a whole picture or a huge halo take turns, so as to need no more than the budget
 * together, or than the largest alone. Small ones never wait. */
enum { LARGE_JOB_BYTES = 64 << 20, LARGE_JOBS_BUDGET = 1 << 30 };

/* An input, an output and its folder, and one more in passing. */
enum { DESCRIPTORS_PER_RUN = 4 };

/* What jobs leave must hold these, if CUDA is to be started unasked. */
enum { CUDA_DESCRIPTORS = 64 };

struct job_slot {
    struct job_run run;
    size_t booked_bytes; /* of the budget */
};

struct scheduler {
    const struct pipeline_options *options;
    struct engine *engine;
    struct reporter *reporter;
    const struct job *jobs;
    size_t job_count;

    struct team team;
    size_t jobs_started;
    struct job_slot *slots;
    int slot_count, slots_taken;
    int most_open_jobs; /* in slots or with the GPU's feeders */
    size_t booked_bytes;
    struct gpu_stage gpu;
};

static bool is_finished(const struct scheduler *scheduler)
{
    return scheduler->jobs_started == scheduler->job_count && scheduler->slots_taken == 0 &&
           scheduler->gpu.job_count == 0;
}

static size_t jobs_left(const struct scheduler *scheduler)
{
    return scheduler->job_count - scheduler->jobs_started + scheduler->gpu.declined.count;
}

/* NULL once all have begun. */
static const struct job *next_job(const struct scheduler *scheduler)
{
    return scheduler->jobs_started < scheduler->job_count
               ? &scheduler->jobs[scheduler->jobs_started]
               : NULL;
}

static const struct job *take_next_job(struct scheduler *scheduler)
{
    const struct job *job = &scheduler->jobs[scheduler->jobs_started++];
    gpu_stage_note_begun(&scheduler->gpu, job);
    return job;
}

static bool has_descriptors(const struct scheduler *scheduler)
{
    return scheduler->slots_taken + scheduler->gpu.feeders < scheduler->most_open_jobs;
}

static bool can_start_job(const struct scheduler *scheduler)
{
    const struct job *job = next_job(scheduler);
    return scheduler->slots_taken < scheduler->slot_count && has_descriptors(scheduler) &&
           (scheduler->gpu.declined.first || (job && !gpu_stage_reserves(&scheduler->gpu, job)));
}

static bool gpu_takes_next(const struct scheduler *scheduler)
{
    const struct job *job = next_job(scheduler);
    return job && has_descriptors(scheduler) && gpu_stage_takes(&scheduler->gpu, job);
}

static bool can_deliver(const struct scheduler *scheduler)
{
    return scheduler->gpu.done.first && has_descriptors(scheduler);
}

/* Prefers `slot`, whose memory is in this thread's cache. */
static struct job_slot *start_job(struct scheduler *scheduler, struct job_slot *slot)
{
    for (int i = 0; slot->run.active; i++)
        slot = &scheduler->slots[i];
    size_t left = jobs_left(scheduler);
    const struct job *job = scheduler->gpu.declined.first ? gpu_stage_take_declined(&scheduler->gpu)
                                                          : take_next_job(scheduler);
    run_start(&slot->run, job, left, scheduler->options, scheduler->reporter);
    scheduler->slots_taken++;
    return slot;
}

static size_t bytes_to_book(const struct job_slot *slot)
{
    return slot->booked_bytes == 0 && slot->run.peak_bytes > LARGE_JOB_BYTES ? slot->run.peak_bytes
                                                                             : 0;
}

static enum task_kind next_task(const struct scheduler *scheduler, const struct job_slot *slot)
{
    enum task_kind kind = run_next_task(&slot->run);
    size_t bytes = kind == TASK_READ ? bytes_to_book(slot) : 0;
    bool must_wait = bytes > 0 && scheduler->booked_bytes > 0 &&
                     scheduler->booked_bytes + bytes > LARGE_JOBS_BUDGET;
    return must_wait ? TASK_NONE : kind;
}

/* The oldest job that has a task, or NULL. */
static struct job_slot *slot_with_task(const struct scheduler *scheduler)
{
    struct job_slot *oldest = NULL;
    for (struct job_slot *slot = scheduler->slots; slot < scheduler->slots + scheduler->slot_count;
         slot++)
        if (next_task(scheduler, slot) != TASK_NONE &&
            (!oldest || slot->run.jobs_left > oldest->run.jobs_left))
            oldest = slot;
    return oldest;
}

/* Whoever takes a task wakes a thread for the next, so none is left while a thread sleeps. */
static void wake_for_rest(struct scheduler *scheduler)
{
    if (team_count_spare(&scheduler->team) > gpu_stage_resting_threads(&scheduler->gpu) &&
        (can_deliver(scheduler) || gpu_takes_next(scheduler) || can_start_job(scheduler) ||
         slot_with_task(scheduler)))
        team_wake(&scheduler->team);
}

static void claim(struct scheduler *scheduler, struct job_slot *slot, struct job_task *task)
{
    /* Reading cannot be shared, so it should never pause: leave the band to a thread that is free,
     * rather than have the input wait while that one wakes. */
    enum task_kind kind = next_task(scheduler, slot);
    enum task_kind input = run_next_input_task(&slot->run);
    if (kind == TASK_FILTER && input != TASK_NONE && !can_start_job(scheduler) &&
        team_wake(&scheduler->team)) {
        task_claim(task, &slot->run, input);
        return;
    }
    if (kind == TASK_READ) {
        size_t bytes = bytes_to_book(slot);
        slot->booked_bytes += bytes;
        scheduler->booked_bytes += bytes;
    }
    task_claim(task, &slot->run, kind);
    wake_for_rest(scheduler);
}

static void release_slot(struct scheduler *scheduler, struct job_slot *slot)
{
    scheduler->booked_bytes -= slot->booked_bytes;
    slot->booked_bytes = 0;
    scheduler->slots_taken--;
    gpu_stage_note_ended(&scheduler->gpu, &slot->run.job);
}

/* Delivers or prepares one job, if there is one. */
static bool feed_gpu(struct scheduler *scheduler, struct workspace *workspace)
{
    struct gpu_stage *gpu = &scheduler->gpu;
    if (can_deliver(scheduler)) {
        wake_for_rest(scheduler);
        gpu_stage_deliver(gpu, workspace);
        return true;
    }
    if (!gpu_takes_next(scheduler) || !gpu_stage_make_room(gpu))
        return false;
    size_t left = jobs_left(scheduler);
    const struct job *job = take_next_job(scheduler);
    wake_for_rest(scheduler);
    gpu_stage_prepare(gpu, job, left, workspace);
    return true;
}

static void perform(struct scheduler *scheduler, struct job_slot *slot, struct workspace *workspace)
{
    struct job_task task;
    claim(scheduler, slot, &task);
    pthread_mutex_unlock(&scheduler->team.lock);
    task_perform(&task, workspace);
    pthread_mutex_lock(&scheduler->team.lock);
    task_settle(&task);
    if (task.kind == TASK_CLOSE)
        release_slot(scheduler, slot);
}

static void work(void *context)
{
    /* A job that was begun on the CPU gets one turn in so many, however hungry the GPU is. */
    enum { TURNS = 8 };
    struct scheduler *scheduler = context;
    struct workspace workspace = {.engine = scheduler->engine};
    struct job_slot *own = NULL;
    if (scheduler->team.helper_count == 0)
        gpu_stage_begin(&scheduler->gpu, scheduler->jobs, scheduler->job_count);
    for (unsigned turn = 1; !is_finished(scheduler); turn++) {
        if (team_count_spare(&scheduler->team) < gpu_stage_resting_threads(&scheduler->gpu)) {
            team_wait(&scheduler->team);
            continue;
        }
        bool has_own_task = own && next_task(scheduler, own) != TASK_NONE;
        if (!has_own_task || turn % TURNS != 0) {
            if (feed_gpu(scheduler, &workspace))
                continue;
            gpu_stage_flush(&scheduler->gpu);
        }
        if (!has_own_task)
            own = can_start_job(scheduler) ? start_job(scheduler, own ? own : scheduler->slots)
                                           : slot_with_task(scheduler);
        if (own)
            perform(scheduler, own, &workspace);
        else
            team_wait(&scheduler->team);
    }
    team_end(&scheduler->team);
    pthread_mutex_unlock(&scheduler->team.lock);
    workspace_free(&workspace);
    pthread_mutex_lock(&scheduler->team.lock);
}

/* Within three quarters of the limit on open files. */
static int count_open_jobs(void)
{
    rlim_t count = 2 * MAX_THREADS;
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        count = MIN(count, files.rlim_cur / DESCRIPTORS_PER_RUN * 3 / 4);
    return MAX((int)count, 1);
}

static bool run_team(struct scheduler *scheduler, struct gpufilter_error *error)
{
    scheduler->slots = calloc(scheduler->slot_count, sizeof *scheduler->slots);
    if (!scheduler->slots)
        return FAIL_NO_MEMORY(error);
    bool ran = team_run(&scheduler->team, scheduler->options->threads, work, scheduler, error);
    if (ran)
        gpu_stage_end(&scheduler->gpu);
    for (int i = 0; i < scheduler->slot_count; i++)
        run_free(&scheduler->slots[i].run);
    free(scheduler->slots);
    return ran;
}

bool pipeline_run(const struct pipeline_options *options, const struct job *jobs, size_t job_count,
                  const struct observer *observer, struct gpufilter_error *error)
{
    struct reporter reporter = {.observer = observer, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct engine *engine = engine_new(options->engine, reporter_warnings(&reporter), error);
    if (!engine)
        return false;
    struct scheduler scheduler = {
        .options = options,
        .engine = engine,
        .reporter = &reporter,
        .jobs = jobs,
        .job_count = job_count,
        .slot_count = (int)MAX(MIN((size_t)options->threads, job_count), 1),
        .most_open_jobs = count_open_jobs(),
        .gpu = {.options = options,
                .engine = engine,
                .reporter = &reporter,
                .team = &scheduler.team,
                .lacks_descriptors =
                    count_open_jobs() * DESCRIPTORS_PER_RUN / 3 < CUDA_DESCRIPTORS},
    };
    bool ran = run_team(&scheduler, error);
    engine_free(engine);
    return ran;
}
