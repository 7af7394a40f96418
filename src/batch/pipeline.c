/* The scheduler: which thread takes which task. One lock guards all of it, and is held only between
 * tasks. A thread keeps to one job while that has work for it, then starts another, and only when
 * none can start does it help with the jobs of others. */
#include "base/team.h"
#include "batch/gpu_batch.h"
#include "batch/job_run.h"

#include <stdlib.h>
#include <sys/resource.h>

/* Jobs that hold a whole picture or a huge halo take turns, so as to need no more than the budget
 * together, or than the largest alone. Small ones never wait. */
enum { LARGE_JOB_BYTES = 64 << 20, LARGE_JOBS_BUDGET = 1 << 30 };

/* An input, an output and its folder, and one more in passing. */
enum { DESCRIPTORS_PER_RUN = 4 };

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
    size_t booked_bytes;
};

static bool is_finished(const struct scheduler *scheduler)
{
    return scheduler->jobs_started == scheduler->job_count && scheduler->slots_taken == 0;
}

static bool can_start_job(const struct scheduler *scheduler)
{
    return scheduler->jobs_started < scheduler->job_count &&
           scheduler->slots_taken < scheduler->slot_count;
}

/* Prefers `slot`, whose memory is in this thread's cache. */
static struct job_slot *start_job(struct scheduler *scheduler, struct job_slot *slot)
{
    for (int i = 0; slot->run.active; i++)
        slot = &scheduler->slots[i];
    run_start(&slot->run, &scheduler->jobs[scheduler->jobs_started],
              scheduler->job_count - scheduler->jobs_started, scheduler->options,
              scheduler->reporter);
    scheduler->jobs_started++;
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
    if (team_has_spare(&scheduler->team) && (can_start_job(scheduler) || slot_with_task(scheduler)))
        team_wake(&scheduler->team);
}

static void release_slot(struct scheduler *scheduler, struct job_slot *slot)
{
    scheduler->booked_bytes -= slot->booked_bytes;
    slot->booked_bytes = 0;
    scheduler->slots_taken--;
    if (is_finished(scheduler))
        team_end(&scheduler->team);
}

static void work(void *context)
{
    struct scheduler *scheduler = context;
    struct workspace workspace = {.engine = scheduler->engine};
    struct job_slot *own = NULL;
    while (!is_finished(scheduler)) {
        if (!own || next_task(scheduler, own) == TASK_NONE)
            own = can_start_job(scheduler) ? start_job(scheduler, own ? own : scheduler->slots)
                                           : slot_with_task(scheduler);
        if (!own) {
            team_wait(&scheduler->team);
            continue;
        }
        struct job_task task;
        claim(scheduler, own, &task);
        pthread_mutex_unlock(&scheduler->team.lock);
        task_perform(&task, &workspace);
        pthread_mutex_lock(&scheduler->team.lock);
        task_settle(&task);
        if (task.kind == TASK_CLOSE)
            release_slot(scheduler, own);
    }
    pthread_mutex_unlock(&scheduler->team.lock);
    workspace_free(&workspace);
    pthread_mutex_lock(&scheduler->team.lock);
}

/* One for each thread, within three quarters of the limit on open files. */
static int count_slots(int threads, size_t job_count)
{
    size_t count = MIN((size_t)threads, job_count);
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
    for (int i = 0; i < scheduler->slot_count; i++)
        run_free(&scheduler->slots[i].run);
    free(scheduler->slots);
    return ran;
}

static bool run_jobs(const struct pipeline_options *options, const struct job *jobs,
                     size_t job_count, struct reporter *reporter, struct gpufilter_error *error)
{
    struct scheduler scheduler = {
        .options = options,
        .reporter = reporter,
        .jobs = jobs,
        .job_count = job_count,
        .slot_count = count_slots(options->threads, job_count),
    };
    scheduler.engine = engine_new(options->engine, reporter_warnings(reporter), error);
    if (!scheduler.engine)
        return false;
    bool ran = run_team(&scheduler, error);
    engine_free(scheduler.engine);
    return ran;
}

static bool run_leftovers(struct pipeline_options options, const struct leftovers *leftovers,
                          struct reporter *reporter, struct gpufilter_error *error)
{
    if (leftovers->gpu_gave_out)
        options.engine.device = DEVICE_CPU;
    if (!run_jobs(&options, leftovers->jobs, leftovers->count, reporter, error))
        return false;
    size_t count = reporter->jpegs_by_cpu;
    const char *refusal = leftovers->refusal.message;
    struct warnings warnings = reporter_warnings(reporter);
    if (count > 0)
        warnings_add(&warnings, "%zu JPEG file%s went through libjpeg-turbo instead of nvJPEG%s%s",
                     count, count == 1 ? "" : "s", *refusal ? ", which " : "", refusal);
    return true;
}

bool pipeline_run(const struct pipeline_options *options, const struct job *jobs, size_t job_count,
                  const struct observer *observer, struct gpufilter_error *error)
{
    struct reporter reporter = {.observer = observer, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!options->gpu_codec)
        return run_jobs(options, jobs, job_count, &reporter, error);
    struct leftovers leftovers;
    if (!gpu_batch_run(options, jobs, job_count, &reporter, &leftovers, error))
        return false;
    bool ran = leftovers.count == 0 || run_leftovers(*options, &leftovers, &reporter, error);
    free(leftovers.jobs);
    return ran;
}
