#include "base/team.h"

#include <stdlib.h>

static void *join_in(void *context)
{
    struct team *team = context;
    pthread_mutex_lock(&team->lock);
    team->work(team->context);
    pthread_mutex_unlock(&team->lock);
    return NULL;
}

bool team_run(struct team *team, int threads, void (*work)(void *context), void *context,
              struct gpufilter_error *error)
{
    *team = (struct team){.lock = PTHREAD_MUTEX_INITIALIZER,
                          .woken = PTHREAD_COND_INITIALIZER,
                          .work = work,
                          .context = context,
                          .helpers = threads > 1 ? calloc(threads - 1, sizeof(pthread_t)) : NULL,
                          .max_helpers = threads - 1};
    if (threads > 1 && !team->helpers)
        return FAIL_NO_MEMORY(error);
    pthread_mutex_lock(&team->lock);
    work(context);
    team_end(team);
    pthread_mutex_unlock(&team->lock);
    for (int i = 0; i < team->helper_count; i++)
        pthread_join(team->helpers[i], NULL);
    free(team->helpers);
    return true;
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
