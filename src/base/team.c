#include "base/team.h"

#include "base/common.h"

#include <stdlib.h>

static void *join_in(void *context)
{
    struct team *team = context;
    pthread_mutex_lock(&team->lock);
    team->work(team->context);
    pthread_mutex_unlock(&team->lock);
    return NULL;
}

bool team_init(struct team *team, int threads, void (*work)(void *context), void *context,
               struct gpufilter_error *error)
{
    *team = (struct team){.lock = PTHREAD_MUTEX_INITIALIZER,
                          .woken = PTHREAD_COND_INITIALIZER,
                          .work = work,
                          .context = context,
                          .helpers = threads > 1 ? calloc(threads - 1, sizeof(pthread_t)) : NULL,
                          .threads = threads,
                          .has_ended = true};
    return threads == 1 || team->helpers || FAIL_NO_MEMORY(error);
}

void team_free(struct team *team)
{
    free(team->helpers);
}

void team_run(struct team *team)
{
    pthread_mutex_lock(&team->lock);
    team->helper_count = team->idle = team->wakeups = 0;
    team->max_helpers = team->threads - 1;
    team->has_ended = false;
    team->work(team->context);
    team_end(team);
    pthread_mutex_unlock(&team->lock);
    for (int i = 0; i < team->helper_count; i++)
        pthread_join(team->helpers[i], NULL);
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
    if (!team_init(&loop.team, (int)MIN((size_t)threads, MAX(count, 1)), take_turns, &loop, error))
        return false;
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
    if (pthread_create(&team->helpers[team->helper_count], NULL, join_in, team) != 0) {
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
