/* The scheduler: which thread takes which action. One lock guards all of it, and is held only
 * between actions. A thread keeps to one job while that has work for it, then starts another, and
 * only when none can start does it help with the jobs of others. Work for the grouper comes before
 * all that, since a little of it keeps the GPU from standing idle. */
#include "batch/scheduler.h"

#include "batch/grouper.h"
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
    double suited_bytes; /* of its input, if a GPU might have taken it */
};

struct scheduler {
    struct engine *engine;
    struct reporter reporter;
    struct team team;
    struct grouper grouper;
    bool awaits_jobs; /* between scheduler_start() and scheduler_finish() */
    pthread_t runner; /* likewise */

    struct job *waiting, **end_of_waiting; /* those that have not begun */
    size_t waiting_count;
    size_t jobs_taken, earlier_jobs; /* in all runs, and in those before this one */

    struct job_slot *slots;       /* one for each thread */
    struct workspace *workspaces; /* likewise */
    int slots_used;               /* ever; the rest need not be looked at */
    int slots_taken, threads_begun;
    int most_open_jobs; /* in slots or with the GPU's feeders */
    size_t booked_bytes;
};

static bool is_finished(const struct scheduler *scheduler)
{
    return scheduler->team.has_ended ||
           (!scheduler->waiting && scheduler->slots_taken == 0 &&
            scheduler->grouper.job_count == 0 && !scheduler->awaits_jobs);
}

static size_t jobs_left(const struct scheduler *scheduler)
{
    return scheduler->waiting_count + scheduler->grouper.declined.count;
}

static const struct job *take_next_job(struct scheduler *scheduler)
{
    const struct job *job = scheduler->waiting;
    scheduler->waiting = job->next;
    if (--scheduler->waiting_count == 0)
        scheduler->end_of_waiting = &scheduler->waiting;
    scheduler->jobs_taken++;
    grouper_note_taken(&scheduler->grouper, job);
    return job;
}

static bool has_descriptors(const struct scheduler *scheduler)
{
    return scheduler->slots_taken + scheduler->grouper.feeders < scheduler->most_open_jobs;
}

static bool can_start_job(const struct scheduler *scheduler)
{
    const struct job *job = scheduler->waiting;
    return scheduler->slots_taken < scheduler->team.threads && has_descriptors(scheduler) &&
           (scheduler->grouper.declined.first ||
            (job && !grouper_reserves(&scheduler->grouper, job)));
}

static bool gpu_takes_next(const struct scheduler *scheduler)
{
    const struct job *job = scheduler->waiting;
    return job && has_descriptors(scheduler) && grouper_takes(&scheduler->grouper, job);
}

static bool can_deliver(const struct scheduler *scheduler)
{
    return scheduler->grouper.done.first && has_descriptors(scheduler);
}

/* Prefers `slot`, whose memory is in this thread's cache. */
static struct job_slot *start_job(struct scheduler *scheduler, struct job_slot *slot)
{
    for (int i = 0; slot->run.active; i++)
        slot = &scheduler->slots[i];
    scheduler->slots_used = MAX(scheduler->slots_used, (int)(slot - scheduler->slots) + 1);
    struct outlook outlook = {scheduler->team.threads, (double)jobs_left(scheduler),
                              (double)scheduler->earlier_jobs};
    const struct job *job = scheduler->grouper.declined.first
                                ? grouper_take_declined(&scheduler->grouper)
                                : take_next_job(scheduler);
    slot->suited_bytes = grouper_suited_bytes(&scheduler->grouper, job);
    run_start(&slot->run, job, outlook, &scheduler->reporter);
    scheduler->slots_taken++;
    return slot;
}

static size_t bytes_to_book(const struct job_slot *slot)
{
    return slot->booked_bytes == 0 && slot->run.peak_bytes > LARGE_JOB_BYTES ? slot->run.peak_bytes
                                                                             : 0;
}

static enum action_kind next_action(const struct scheduler *scheduler, const struct job_slot *slot)
{
    enum action_kind kind = run_next_action(&slot->run);
    size_t bytes = kind == ACTION_READ ? bytes_to_book(slot) : 0;
    bool must_wait = bytes > 0 && scheduler->booked_bytes > 0 &&
                     scheduler->booked_bytes + bytes > LARGE_JOBS_BUDGET;
    return must_wait ? ACTION_NONE : kind;
}

/* The oldest job that has an action, or NULL. */
static struct job_slot *slot_with_action(const struct scheduler *scheduler)
{
    struct job_slot *oldest = NULL;
    for (struct job_slot *slot = scheduler->slots; slot < scheduler->slots + scheduler->slots_used;
         slot++)
        if (next_action(scheduler, slot) != ACTION_NONE &&
            (!oldest || slot->run.outlook.pictures_left > oldest->run.outlook.pictures_left))
            oldest = slot;
    return oldest;
}

/* Whoever takes an action wakes a thread for the next, so none is left while a thread sleeps. */
static void wake_for_rest(struct scheduler *scheduler)
{
    if (team_count_spare(&scheduler->team) > grouper_resting_threads(&scheduler->grouper) &&
        (can_deliver(scheduler) || gpu_takes_next(scheduler) || can_start_job(scheduler) ||
         slot_with_action(scheduler)))
        team_wake(&scheduler->team);
}

static void claim(struct scheduler *scheduler, struct job_slot *slot, struct action *action)
{
    /* Reading cannot be shared, so it should never pause: leave the band to a thread that is free,
     * rather than have the input wait while that one wakes. */
    enum action_kind kind = next_action(scheduler, slot);
    enum action_kind input = run_next_input_action(&slot->run);
    if (kind == ACTION_FILTER && input != ACTION_NONE && !can_start_job(scheduler) &&
        team_wake(&scheduler->team)) {
        action_claim(action, &slot->run, input);
        return;
    }
    if (kind == ACTION_READ) {
        size_t bytes = bytes_to_book(slot);
        slot->booked_bytes += bytes;
        scheduler->booked_bytes += bytes;
    }
    action_claim(action, &slot->run, kind);
    wake_for_rest(scheduler);
}

static void release_slot(struct scheduler *scheduler, struct job_slot *slot)
{
    scheduler->booked_bytes -= slot->booked_bytes;
    slot->booked_bytes = 0;
    scheduler->slots_taken--;
    grouper_note_ended(&scheduler->grouper, &slot->run.job, slot->suited_bytes);
}

/* Delivers or prepares one job, if there is one. */
static bool feed_gpu(struct scheduler *scheduler, struct workspace *workspace)
{
    struct grouper *grouper = &scheduler->grouper;
    if (can_deliver(scheduler)) {
        wake_for_rest(scheduler);
        grouper_deliver(grouper, workspace);
        return true;
    }
    if (!gpu_takes_next(scheduler) || !grouper_make_room(grouper))
        return false;
    size_t left = jobs_left(scheduler);
    const struct job *job = take_next_job(scheduler);
    wake_for_rest(scheduler);
    grouper_prepare(grouper, job, left, workspace);
    return true;
}

static void perform(struct scheduler *scheduler, struct job_slot *slot, struct workspace *workspace)
{
    struct action action;
    claim(scheduler, slot, &action);
    pthread_mutex_unlock(&scheduler->team.lock);
    action_perform(&action, workspace);
    pthread_mutex_lock(&scheduler->team.lock);
    action_settle(&action);
    if (action.kind == ACTION_CLOSE)
        release_slot(scheduler, slot);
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

static void begin_run(struct scheduler *scheduler)
{
    scheduler->most_open_jobs = count_open_jobs();
    scheduler->earlier_jobs = scheduler->jobs_taken;
    scheduler->reporter.has_told_of_private_data = false;
    grouper_begin_run(&scheduler->grouper,
                      scheduler->most_open_jobs * DESCRIPTORS_PER_RUN / 3 >= CUDA_DESCRIPTORS);
    for (const struct job *job = scheduler->waiting; job; job = job->next)
        grouper_note_added(&scheduler->grouper, job);
}

static void work(void *context)
{
    /* A job that was begun on the CPU gets one turn in so many, however hungry the GPU is. */
    enum { TURNS = 8 };
    struct scheduler *scheduler = context;
    struct workspace *workspace = &scheduler->workspaces[scheduler->threads_begun];
    struct job_slot *own = NULL;
    workspace->engine = scheduler->engine;
    if (scheduler->threads_begun++ == 0)
        begin_run(scheduler);
    for (unsigned turn = 1; !is_finished(scheduler); turn++) {
        if (team_count_spare(&scheduler->team) < grouper_resting_threads(&scheduler->grouper)) {
            team_wait(&scheduler->team);
            continue;
        }
        bool has_own_action = own && next_action(scheduler, own) != ACTION_NONE;
        if (!has_own_action || turn % TURNS != 0) {
            if (feed_gpu(scheduler, workspace))
                continue;
            grouper_flush(&scheduler->grouper);
        }
        if (!has_own_action)
            own = can_start_job(scheduler) ? start_job(scheduler, own ? own : scheduler->slots)
                                           : slot_with_action(scheduler);
        if (own)
            perform(scheduler, own, workspace);
        else
            team_wait(&scheduler->team);
    }
    grouper_close(&scheduler->grouper);
    team_end(&scheduler->team);
}

struct scheduler *scheduler_new(struct engine *engine, int threads, const struct observer *observer,
                                struct gpufilter_error *error)
{
    struct scheduler *scheduler = malloc(sizeof *scheduler);
    if (scheduler) {
        *scheduler =
            (struct scheduler){.engine = engine,
                               .reporter = reporter_for(observer),
                               .end_of_waiting = &scheduler->waiting,
                               .slots = calloc(threads, sizeof *scheduler->slots),
                               .workspaces = calloc(threads, sizeof *scheduler->workspaces)};
        team_init(&scheduler->team, threads, work, scheduler);
        grouper_init(&scheduler->grouper, engine, &scheduler->reporter, &scheduler->team);
    }
    if (scheduler && scheduler->slots && scheduler->workspaces)
        return scheduler;
    scheduler_free(scheduler);
    (void)FAIL_NO_MEMORY(error);
    return NULL;
}

void scheduler_add(struct scheduler *scheduler, struct job *jobs, size_t count)
{
    pthread_mutex_lock(&scheduler->team.lock);
    bool is_running = !scheduler->team.has_ended;
    for (struct job *job = jobs; job < jobs + count; job++) {
        job->next = NULL;
        *scheduler->end_of_waiting = job;
        scheduler->end_of_waiting = &job->next;
        if (is_running)
            grouper_note_added(&scheduler->grouper, job);
    }
    scheduler->waiting_count += count;
    if (is_running)
        wake_for_rest(scheduler);
    pthread_mutex_unlock(&scheduler->team.lock);
}

void scheduler_expect(struct scheduler *scheduler, double bytes)
{
    pthread_mutex_lock(&scheduler->team.lock);
    scheduler->grouper.share.bytes_expected = bytes;
    pthread_mutex_unlock(&scheduler->team.lock);
}

void scheduler_drop_waiting(struct scheduler *scheduler)
{
    pthread_mutex_lock(&scheduler->team.lock);
    while (scheduler->waiting)
        take_next_job(scheduler);
    team_wake(&scheduler->team); /* which may find that the run is over */
    pthread_mutex_unlock(&scheduler->team.lock);
}

void scheduler_run(struct scheduler *scheduler)
{
    scheduler->threads_begun = 0;
    if (scheduler->grouper.gpu) /* which does not survive fork() either */
        team_keep_threads(&scheduler->team);
    team_run(&scheduler->team);
}

static void *run_aside(void *scheduler)
{
    scheduler_run(scheduler);
    return NULL;
}

bool scheduler_start(struct scheduler *scheduler, struct gpufilter_error *error)
{
    scheduler->awaits_jobs = true;
    int number = pthread_create(&scheduler->runner, NULL, run_aside, scheduler);
    if (number == 0)
        return true;
    scheduler->awaits_jobs = false;
    return FAIL_SYSTEM(error, number, "cannot start a thread: ");
}

void scheduler_finish(struct scheduler *scheduler)
{
    pthread_mutex_lock(&scheduler->team.lock);
    scheduler->awaits_jobs = false;
    scheduler->grouper.share.bytes_expected = 0;
    team_wake(&scheduler->team); /* which may find that the run is over */
    pthread_mutex_unlock(&scheduler->team.lock);
    pthread_join(scheduler->runner, NULL);
}

void scheduler_free(struct scheduler *scheduler)
{
    if (!scheduler)
        return;
    grouper_free(&scheduler->grouper);
    for (int i = 0; i < scheduler->slots_used; i++)
        run_free(&scheduler->slots[i].run);
    for (int i = 0; scheduler->workspaces && i < scheduler->team.threads; i++)
        workspace_free(&scheduler->workspaces[i]);
    team_free(&scheduler->team);
    free(scheduler->slots);
    free(scheduler->workspaces);
    free(scheduler);
}
