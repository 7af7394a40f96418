/* Rows that are worked out once for all the bands of a picture that need them. The bands come
 * roughly in order, so a row is dropped once a band has passed it; one that comes late makes it
 * again. Any number of threads may use one memo. */
#ifndef BASE_MEMO_H
#define BASE_MEMO_H

#include "base/image.h"

#include <pthread.h>

struct memo {
    pthread_mutex_t lock;
    pthread_cond_t row_made;
    struct memo_row *rows; /* by index */
    struct memo_row *spare;
};

#define EMPTY_MEMO ((struct memo){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL, NULL})

/* Everyone who uses a memo must make the same bytes for an index. */
struct row_recipe {
    size_t size;
    void (*make)(void *context, int index, void *row);
    void *context;
};

/* Points `rows` at those of `wanted`, each aligned as a buffer is. Makes those that no one else has
 * begun, and waits for the rest. After a failure there is nothing to release. */
bool memo_acquire(struct memo *memo, struct interval wanted, struct row_recipe recipe,
                  const void **rows, struct gpufilter_error *error);
void memo_release(struct memo *memo, struct interval wanted);

/* Leaves it empty. */
void memo_clear(struct memo *memo);

#endif
