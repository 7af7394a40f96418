#include "base/team.h"

#include "base/common.h"

#include <stdlib.h>

/* One that spins a little before it sleeps, where the C library has such. */
#ifdef PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP
#define BRIEF_LOCK PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP
#else
#define BRIEF_LOCK PTHREAD_MUTEX_INITIALIZER
#endif

struct team_thread {
    struct team *team;
    pthread_t id;
    pthread_cond_t called;
    void (*errand)(void *context); /* NULL while it rests */
    void *context;
    struct team_thread *next;
};

static void *run_errands(void *context)
{
    struct team_thread *thread = context;
    struct team *team = thread->team;
    pthread_mutex_lock(&team->lock);
    while (thread->errand) {
        thread->errand(thread->context);
        thread->errand = NULL;
        thread->next = team->resting;
        team->resting = thread;
        if (--team->away == 0)
            pthread_cond_signal(&team->is_home);
        while (team->keeps_threads && !thread->errand)
            pthread_cond_wait(&thread->called, &team->lock);
    }
    pthread_mutex_unlock(&team->lock);
    return NULL;
}

bool team_send(struct team *team, void (*errand)(void *context), void *context)
{
    struct team_thread *thread = team->keeps_threads ? team->resting : NULL;
    if (thread) {
        team->resting = thread->next;
        pthread_cond_signal(&thread->called);
    } else {
        thread = malloc(sizeof *thread);
        if (thread)
            *thread = (struct team_thread){team, .called = PTHREAD_COND_INITIALIZER};
        if (!thread || pthread_create(&thread->id, NULL, run_errands, thread) != 0) {
            free(thread);
            return false;
        }
    }
    thread->errand = errand;
    thread->context = context;
    team->away++;
    return true;
}

static void join_resting(struct team *team)
{
    while (team->resting) {
        struct team_thread *thread = team->resting;
        team->resting = thread->next;
        pthread_join(thread->id, NULL);
        free(thread);
    }
}

void team_init(struct team *team, int threads, void (*work)(void *context), void *context)
{
    *team = (struct team){.lock = BRIEF_LOCK,
                          .woken = PTHREAD_COND_INITIALIZER,
                          .is_home = PTHREAD_COND_INITIALIZER,
                          .work = work,
                          .context = context,
                          .threads = threads,
                          .has_ended = true};
}

void team_free(struct team *team)
{
    pthread_mutex_lock(&team->lock);
    team->keeps_threads = false;
    for (struct team_thread *thread = team->resting; thread; thread = thread->next)
        pthread_cond_signal(&thread->called);
    pthread_mutex_unlock(&team->lock);
    join_resting(team);
}

void team_keep_threads(struct team *team)
{
    pthread_mutex_lock(&team->lock);
    team->keeps_threads = true;
    pthread_mutex_unlock(&team->lock);
}

void team_run(struct team *team)
{
    pthread_mutex_lock(&team->lock);
    team->helper_count = team->idle = team->wakeups = 0;
    team->max_helpers = team->threads - 1;
    team->has_ended = false;
    team->work(team->context);
    team_end(team);
    while (team->away > 0)
        pthread_cond_wait(&team->is_home, &team->lock);
    pthread_mutex_unlock(&team->lock);
    if (!team->keeps_threads)
        join_resting(team);
}

struct loop {
    struct team team;
    team_turn *turn;
    void *context;
    size_t next, end; /* a failure lowers the end to its index */
    int threads_at_work;
    struct gpufilter_error *error;
};

static void take_turns(void *context)
{
    struct loop *loop = context;
    int thread = loop->threads_at_work++;
    while (loop->next < loop->end) {
        size_t index = loop->next++;
        if (loop->next < loop->end)
            team_wake(&loop->team);
        pthread_mutex_unlock(&loop->team.lock);
        struct gpufilter_error error;
        bool done = loop->turn(loop->context, index, thread, &error);
        pthread_mutex_lock(&loop->team.lock);
        if (!done && index < loop->end) {
            loop->end = index;
            *loop->error = error;
        }
    }
}

bool team_loop(int threads, size_t count, team_turn *turn, void *context, size_t *failed,
               struct gpufilter_error *error)
{
    struct loop loop = {.turn = turn, .context = context, .end = count, .error = error};
    team_init(&loop.team, (int)MIN((size_t)threads, MAX(count, 1)), take_turns, &loop);
    team_run(&loop.team);
    team_free(&loop.team);
    if (failed && loop.end < count)
        *failed = loop.end;
    return loop.end == count;
}

int team_count_spare(const struct team *team)
{
    return team->has_ended ? 0 : team->idle + team->max_helpers - team->helper_count;
}

bool team_wake(struct team *team)
{
    if (team_count_spare(team) == 0)
        return false;
    if (team->idle > 0) {
        team->idle--;
        team->wakeups++;
        pthread_cond_signal(&team->woken);
        return true;
    }
    if (!team_send(team, team->work, team->context)) {
        team->max_helpers = team->helper_count;
        return false;
    }
    team->helper_count++;
    return true;
}

void team_wait(struct team *team)
{
    team->idle++;
    while (team->wakeups == 0 && !team->has_ended)
        pthread_cond_wait(&team->woken, &team->lock);
    if (team->wakeups > 0)
        team->wakeups--;
}

void team_end(struct team *team)
{
    team->has_ended = true;
    pthread_cond_broadcast(&team->woken);
}
