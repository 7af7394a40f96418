/* A few archives are open at once, and share one run of a scheduler. Each has a thread that reads
 * members and adds their jobs, as far ahead as its share of the memory allows, and one that hands
 * them to a repacker in their order. */
#include "batch/archives.h"

#include "base/team.h"
#include "batch/members.h"
#include "batch/scheduler.h"
#include "io/path.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Four keep a GPU busy from memory, and more help with gzip and slow disks. */
enum { MOST_OPEN = 8 };

/* Read and not yet written, by all archives together. A GPU needs enough for several groups. */
enum { AHEAD_MEMBERS = 8192, AHEAD_BYTES_A_THREAD = 8 << 20, AHEAD_BYTES_WITH_GPU = 512 << 20 };

/* A reader that waits is woken for a stretch of members, since that costs as much as one does. */
static const double REFILLING_FULLNESS = 0.9;

struct archive_run {
    struct engine *engine;
    struct scheduler *scheduler;
    struct reporter reporter; /* to the client */
    struct member_planner planner;
    const struct job *jobs;
    int threads, open_at_once;
    _Atomic int64_t bytes_unread;
};

struct archive_job {
    struct archive_run *run;
    struct job_state state;
    struct tar_reader *reader;
    int64_t position;         /* up to which the run's `bytes_unread` has been lowered */
    struct repacker repacker; /* the writing thread's */

    pthread_mutex_t lock; /* of the rest, and of the state's failure */
    pthread_cond_t has_room, has_member;
    struct member *first, **end;
    size_t members_ahead, bytes_ahead;
    bool is_read;
};

/* The scheduler's threads */

static void pass_warning_on(void *context, const struct job *job, enum job_side side,
                            const char *message)
{
    struct archive_run *run = context;
    (void)side;
    report_warning(&run->reporter, job, SIDE_INPUT, message);
}

static bool keep_bytes(void *context, const struct job *job, struct byte_list *bytes,
                       struct gpufilter_error *error)
{
    (void)context, (void)error;
    struct member *member = job->owner;
    member->filtered = *bytes;
    *bytes = (struct byte_list){0};
    return true;
}

static void keep_result(void *context, const struct job *job, const struct job_result *result)
{
    (void)context;
    struct member *member = job->owner;
    struct archive_job *archive = member->archive;
    member->result = *result;
    member_take_filtered(member);
    pthread_mutex_lock(&archive->lock);
    archive->bytes_ahead += member->tar.data.capacity - member->counted_bytes;
    member->counted_bytes = member->tar.data.capacity;
    member->is_done = true;
    if (member == archive->first)
        pthread_cond_signal(&archive->has_member);
    pthread_mutex_unlock(&archive->lock);
}

/* An archive's two threads */

static bool has_failed(const struct archive_job *archive)
{
    return archive->state.result.status == JOB_FAILED;
}

static void fail(struct archive_job *archive, enum job_side side,
                 const struct gpufilter_error *error)
{
    pthread_mutex_lock(&archive->lock);
    job_fail(&archive->state, side, error);
    input_interrupt(&archive->state.input);
    pthread_cond_signal(&archive->has_room);
    pthread_mutex_unlock(&archive->lock);
}

/* What it has ahead, as a share of what it may have. */
static double fullness(const struct archive_job *archive)
{
    const struct archive_run *run = archive->run;
    double bytes = (double)run->threads * AHEAD_BYTES_A_THREAD;
    if (engine_has_gpu(run->engine))
        bytes = MAX(bytes, AHEAD_BYTES_WITH_GPU);
    return run->open_at_once * MAX((double)archive->members_ahead / AHEAD_MEMBERS,
                                   (double)archive->bytes_ahead / bytes);
}

/* NULL after the last. */
static struct member *take_member(struct archive_job *archive, bool *is_wanted)
{
    pthread_mutex_lock(&archive->lock);
    while (archive->first ? !archive->first->is_done : !archive->is_read)
        pthread_cond_wait(&archive->has_member, &archive->lock);
    struct member *member = archive->first;
    if (member) {
        archive->first = member->next;
        archive->end = archive->first ? archive->end : &archive->first;
        archive->members_ahead--;
        archive->bytes_ahead -= member->counted_bytes;
        if (fullness(archive) < REFILLING_FULLNESS)
            pthread_cond_signal(&archive->has_room);
    }
    *is_wanted = !has_failed(archive);
    pthread_mutex_unlock(&archive->lock);
    return member;
}

static void *write_members(void *context)
{
    struct archive_job *archive = context;
    struct gpufilter_error error;
    enum job_side failed = SIDE_NONE;
    bool is_wanted;
    for (struct member *member; (member = take_member(archive, &is_wanted));) {
        if (!is_wanted)
            member_free(member);
        else if ((failed = repacker_add(&archive->repacker, member, &error)))
            fail(archive, failed, &error);
    }
    if (is_wanted && (failed = repacker_finish(&archive->repacker, &error)))
        fail(archive, failed, &error);
    return NULL;
}

/* Tells the scheduler, which weighs a GPU's start against what is left, and the progress. A pipe is
 * taken to hold as much again as it has given. */
static void note_position(struct archive_job *archive, int64_t position)
{
    enum { STEP_BYTES = 1 << 20 };
    struct archive_run *run = archive->run;
    struct job_state *state = &archive->state;
    int64_t size = state->job->input.size, step = position - archive->position;
    if (step < STEP_BYTES && position != size)
        return;
    archive->position = position;
    run->bytes_unread += size > 0 ? -step : step;
    scheduler_expect(run->scheduler, (double)run->bytes_unread);
    int progress =
        size > 0 ? (int)((double)MIN(position, size) / (double)size * (PROGRESS_PER_JOB - 1)) : 0;
    report_progress(&run->reporter, progress - state->progress, 0);
    state->progress = progress;
}

/* Takes the member. False if no more are wanted. */
static bool add_member(struct archive_job *archive, struct member *member)
{
    bool is_image = member->job.filter;
    member->archive = archive;
    member->counted_bytes = member->tar.data.capacity;
    member->is_done = !is_image;
    pthread_mutex_lock(&archive->lock);
    *archive->end = member;
    archive->end = &member->next;
    archive->members_ahead++;
    archive->bytes_ahead += member->counted_bytes;
    if (member == archive->first && !is_image)
        pthread_cond_signal(&archive->has_member);
    pthread_mutex_unlock(&archive->lock);
    if (is_image)
        scheduler_add(archive->run->scheduler, &member->job, 1);
    note_position(archive, tar_reader_position(archive->reader));

    pthread_mutex_lock(&archive->lock);
    while (!has_failed(archive) && fullness(archive) >= 1)
        pthread_cond_wait(&archive->has_room, &archive->lock);
    bool wants_more = !has_failed(archive);
    pthread_mutex_unlock(&archive->lock);
    return wants_more;
}

static void read_members(struct archive_job *archive)
{
    struct gpufilter_error error;
    struct member *member;
    do {
        if (!member_read(&member, archive->reader, archive->state.job, archive->run->planner,
                         &error))
            fail(archive, SIDE_INPUT, &error);
    } while (member && add_member(archive, member));
    pthread_mutex_lock(&archive->lock);
    archive->is_read = true;
    pthread_cond_signal(&archive->has_member);
    pthread_mutex_unlock(&archive->lock);
}

/* By its name, or else as the input is. */
static bool output_is_gzipped(const struct archive_job *archive)
{
    const char *extension = path_archive_extension(archive->state.job->output.path);
    return extension ? strcasecmp(extension, ".tar") != 0 : tar_reader_is_gzipped(archive->reader);
}

static enum job_side convert(struct archive_job *archive, struct gpufilter_error *error)
{
    struct job_state *state = &archive->state;
    if (job_open_file(state, error))
        archive->reader = tar_reader_open(state->input.source, error);
    if (!archive->reader)
        return SIDE_INPUT;
    if (!repacker_open(&archive->repacker, state, output_is_gzipped(archive), error))
        return SIDE_OUTPUT;
    pthread_t writer;
    int number = pthread_create(&writer, NULL, write_members, archive);
    if (number != 0 && !FAIL_SYSTEM(error, number, "cannot start a thread: "))
        return SIDE_INPUT;
    read_members(archive);
    pthread_join(writer, NULL);
    return SIDE_NONE;
}

static bool run_archive(void *context, size_t index, int thread, struct gpufilter_error *error)
{
    (void)thread, (void)error;
    struct archive_run *run = context;
    struct archive_job archive = {run, .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .has_room = PTHREAD_COND_INITIALIZER,
                                  .has_member = PTHREAD_COND_INITIALIZER, .end = &archive.first};
    job_begin(&archive.state, &run->jobs[index], &run->reporter);
    archive.state.result.is_archive = true;
    struct gpufilter_error cause;
    enum job_side failed = job_skip_if_done(&archive.state) ? SIDE_NONE : convert(&archive, &cause);
    if (failed)
        job_fail(&archive.state, failed, &cause);
    note_position(&archive, run->jobs[index].input.size);
    repacker_free(&archive.repacker);
    tar_reader_free(archive.reader);
    job_end(&archive.state);
    return true;
}

bool archives_run(struct engine *engine, int threads, const struct observer *observer,
                  struct member_planner planner, const struct job *jobs, size_t count,
                  struct gpufilter_error *error)
{
    struct archive_run run = {engine,
                              NULL,
                              reporter_for(observer),
                              planner,
                              jobs,
                              threads,
                              .open_at_once =
                                  (int)MIN(count, (size_t)MIN(DIVIDE_UP(threads, 2), MOST_OPEN))};
    for (size_t i = 0; i < count; i++)
        run.bytes_unread += jobs[i].input.size;
    struct observer of_members = {pass_warning_on, NULL, keep_result, keep_bytes, &run};
    run.scheduler = scheduler_new(engine, threads, &of_members, error);
    if (!run.scheduler)
        return false;
    scheduler_expect(run.scheduler, (double)run.bytes_unread);
    bool has_started = scheduler_start(run.scheduler, error);
    if (has_started) {
        team_loop(run.open_at_once, count, run_archive, &run, NULL, error);
        scheduler_finish(run.scheduler);
    }
    scheduler_free(run.scheduler);
    return has_started;
}
