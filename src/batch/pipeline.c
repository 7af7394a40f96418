/* The scheduler: which thread takes which task. One lock guards all of it, and is held only between
 * tasks. A thread keeps to one job while that has work for it, then starts another, and only when
 * none can start does it help with the jobs of others. */
#include "batch/gpu_batch.h"
#include "batch/run.h"

#include <stdlib.h>
#include <sys/resource.h>

/* Jobs that hold a whole picture or a huge halo take turns, so as to need no more than the budget
 * together, or than the largest alone. Small ones never wait. */
enum { LARGE_JOB_BYTES = 64 << 20, LARGE_JOBS_BUDGET = 1 << 30 };

/* An input, an output and its folder, and one more in passing. */
enum { DESCRIPTORS_PER_RUN = 4 };

struct seat {
    struct run run;
    size_t booked_bytes; /* of the budget */
};

struct pool {
    const struct pipeline_options *options;
    struct engine *engine;
    struct reporter *reporter;
    const struct job *jobs;
    size_t job_count;

    pthread_mutex_t lock;
    pthread_cond_t summoned;
    size_t jobs_started;
    struct seat *seats;
    int seat_count, seats_taken;
    size_t booked_bytes;
    pthread_t *helpers; /* the threads beside the caller's */
    int helper_count, max_helpers;
    int idle;    /* threads that wait and have not been summoned */
    int summons; /* that no thread has answered yet */
};

static bool is_finished(const struct pool *pool)
{
    return pool->jobs_started == pool->job_count && pool->seats_taken == 0;
}

static bool can_start_job(const struct pool *pool)
{
    return pool->jobs_started < pool->job_count && pool->seats_taken < pool->seat_count;
}

/* Prefers `seat`, whose memory is in this thread's cache. */
static struct seat *start_job(struct pool *pool, struct seat *seat)
{
    for (int i = 0; seat->run.active; i++)
        seat = &pool->seats[i];
    run_start(&seat->run, &pool->jobs[pool->jobs_started], pool->job_count - pool->jobs_started,
              pool->options, pool->reporter);
    pool->jobs_started++;
    pool->seats_taken++;
    return seat;
}

static size_t bytes_to_book(const struct seat *seat)
{
    return seat->booked_bytes == 0 && seat->run.peak_bytes > LARGE_JOB_BYTES ? seat->run.peak_bytes
                                                                             : 0;
}

static enum task_kind next_task(const struct pool *pool, const struct seat *seat)
{
    enum task_kind kind = run_next_task(&seat->run);
    size_t bytes = kind == TASK_READ ? bytes_to_book(seat) : 0;
    bool must_wait =
        bytes > 0 && pool->booked_bytes > 0 && pool->booked_bytes + bytes > LARGE_JOBS_BUDGET;
    return must_wait ? TASK_NONE : kind;
}

/* The oldest job that has a task, or NULL. */
static struct seat *seat_with_task(const struct pool *pool)
{
    struct seat *oldest = NULL;
    for (struct seat *seat = pool->seats; seat < pool->seats + pool->seat_count; seat++)
        if (next_task(pool, seat) != TASK_NONE &&
            (!oldest || seat->run.jobs_left > oldest->run.jobs_left))
            oldest = seat;
    return oldest;
}

static void *work(void *context);

static bool has_spare_thread(const struct pool *pool)
{
    return pool->idle > 0 || pool->helper_count < pool->max_helpers;
}

/* Sets one more thread to work, if there is one to be had. */
static bool summon(struct pool *pool)
{
    if (!has_spare_thread(pool))
        return false;
    if (pool->idle > 0) {
        pool->idle--;
        pool->summons++;
        pthread_cond_signal(&pool->summoned);
        return true;
    }
    if (pthread_create(&pool->helpers[pool->helper_count], NULL, work, pool) != 0) {
        pool->max_helpers = pool->helper_count;
        return false;
    }
    pool->helper_count++;
    return true;
}

static void wait_for_summons(struct pool *pool)
{
    pool->idle++;
    while (pool->summons == 0 && !is_finished(pool))
        pthread_cond_wait(&pool->summoned, &pool->lock);
    if (pool->summons > 0)
        pool->summons--;
}

/* Whoever takes a task summons a thread for the next, so none is left while a thread sleeps. */
static void claim(struct pool *pool, struct seat *seat, struct run_task *task)
{
    /* Reading cannot be shared, so it should never pause: leave the band to a thread that is free,
     * rather than have the input wait while that one wakes. */
    enum task_kind kind = next_task(pool, seat);
    enum task_kind input = run_next_input_task(&seat->run);
    if (kind == TASK_FILTER && input != TASK_NONE && !can_start_job(pool) && summon(pool)) {
        task_claim(task, &seat->run, input);
        return;
    }
    if (kind == TASK_READ) {
        size_t bytes = bytes_to_book(seat);
        seat->booked_bytes += bytes;
        pool->booked_bytes += bytes;
    }
    task_claim(task, &seat->run, kind);
    if (has_spare_thread(pool) && (can_start_job(pool) || seat_with_task(pool)))
        summon(pool);
}

static void vacate(struct pool *pool, struct seat *seat)
{
    pool->booked_bytes -= seat->booked_bytes;
    seat->booked_bytes = 0;
    pool->seats_taken--;
    if (is_finished(pool))
        pthread_cond_broadcast(&pool->summoned);
}

static void *work(void *context)
{
    struct pool *pool = context;
    struct workspace workspace = {.engine = pool->engine};
    pthread_mutex_lock(&pool->lock);
    struct seat *own = NULL;
    while (!is_finished(pool)) {
        if (!own || next_task(pool, own) == TASK_NONE)
            own = can_start_job(pool) ? start_job(pool, own ? own : pool->seats)
                                      : seat_with_task(pool);
        if (!own) {
            wait_for_summons(pool);
            continue;
        }
        struct run_task task;
        claim(pool, own, &task);
        pthread_mutex_unlock(&pool->lock);
        task_perform(&task, &workspace);
        pthread_mutex_lock(&pool->lock);
        task_settle(&task);
        if (task.kind == TASK_CLOSE)
            vacate(pool, own);
    }
    pthread_mutex_unlock(&pool->lock);
    workspace_free(&workspace);
    return NULL;
}

/* One for each thread, within three quarters of the limit on open files. */
static int count_seats(int threads, size_t job_count)
{
    size_t count = MIN((size_t)threads, job_count);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        count = MIN(count, files.rlim_cur / DESCRIPTORS_PER_RUN * 3 / 4);
    return MAX((int)count, 1);
}

static bool run_pool(struct pool *pool, struct gpufilter_error *error)
{
    pool->seats = calloc(pool->seat_count, sizeof *pool->seats);
    pool->helpers = calloc(pool->options->threads, sizeof *pool->helpers);
    bool allocated = pool->seats && pool->helpers;
    if (allocated) {
        work(pool);
        for (int i = 0; i < pool->helper_count; i++)
            pthread_join(pool->helpers[i], NULL);
        for (int i = 0; i < pool->seat_count; i++)
            run_free(&pool->seats[i].run);
    }
    free(pool->seats);
    free(pool->helpers);
    return allocated || FAIL_NO_MEMORY(error);
}

static bool run_jobs(const struct pipeline_options *options, const struct job *jobs,
                     size_t job_count, struct reporter *reporter, struct gpufilter_error *error)
{
    struct pool pool = {
        .options = options,
        .reporter = reporter,
        .jobs = jobs,
        .job_count = job_count,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .summoned = PTHREAD_COND_INITIALIZER,
        .seat_count = count_seats(options->threads, job_count),
        .max_helpers = options->threads - 1,
    };
    pool.engine = engine_new(options->engine, reporter_warnings(reporter), error);
    if (!pool.engine)
        return false;
    bool ran = run_pool(&pool, error);
    engine_free(pool.engine);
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
