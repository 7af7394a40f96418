/* Threads that all run one function, and are started only as work appears. What the work is, and
 * who takes which, is the function's to say under the team's lock. */
#ifndef BASE_TEAM_H
#define BASE_TEAM_H

#include "base/diagnostics.h"

#include <pthread.h>

enum { MAX_THREADS = 1024 };

struct team {
    pthread_mutex_t lock;
    pthread_cond_t woken;
    void (*work)(void *context);
    void *context;
    pthread_t *helpers; /* the threads beside the caller's */
    int threads, helper_count, max_helpers;
    int idle;       /* threads that wait and have not been woken */
    int wakeups;    /* that no thread has answered yet */
    bool has_ended; /* as it has until it runs */
};

/* The team must not move afterwards, and needs team_free(). */
bool team_init(struct team *team, int threads, void (*work)(void *context), void *context,
               struct gpufilter_error *error);
void team_free(struct team *team);

/* Calls `work` on this thread, and on the others as team_wake() asks. Returns when all have, and
 * may then be called again. `work` begins and ends with the lock held. */
void team_run(struct team *team);

/* One turn of a loop. `thread` is below the number of threads, and no two turns have it at once. */
typedef bool team_turn(void *context, size_t index, int thread, struct gpufilter_error *error);

/* Shares a loop of `count` turns among up to `threads` threads. After a turn has failed no more
 * begin. The error is then that of the lowest index, which goes to `failed` unless that is NULL. */
bool team_loop(int threads, size_t count, team_turn *turn, void *context, size_t *failed,
               struct gpufilter_error *error);

/* The rest need the lock. */

/* The threads that team_wake() could set to work. */
int team_count_spare(const struct team *team);

/* Sets one more thread to work, if there is one to be had. */
bool team_wake(struct team *team);

/* Sleeps until team_wake() or team_end(). */
void team_wait(struct team *team);

/* Sets `has_ended`, and wakes every thread. */
void team_end(struct team *team);

#endif
