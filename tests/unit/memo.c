/* Rows that bands share: each is made once, and only those near the bands are kept. */
#include "base/memo.h"
#include "tap.h"

#include <stdatomic.h>

enum { ROWS = 4000, WINDOW = 100, BAND = 10, THREADS = 6 };

struct shared_rows {
    struct memo memo;
    atomic_int next_band, made, wrong;
};

static void make_row(void *context, int index, void *row)
{
    ((struct shared_rows *)context)->made++;
    *(int *)row = 3 * index;
}

/* Returns the memory of its first row. */
static const void *use_rows(struct shared_rows *shared, int first)
{
    struct interval wanted = {first, WINDOW + BAND};
    const void *rows[WINDOW + BAND];
    struct gpufilter_error error;
    if (!memo_acquire(&shared->memo, wanted, (struct row_recipe){sizeof(int), make_row, shared},
                      rows, &error)) {
        shared->wrong++;
        return NULL;
    }
    for (int i = 0; i < wanted.count; i++)
        shared->wrong += *(const int *)rows[i] != 3 * (first + i);
    memo_release(&shared->memo, wanted);
    return rows[0];
}

static void *use_bands(void *shared)
{
    for (int band; (band = ((struct shared_rows *)shared)->next_band++) < ROWS / BAND;)
        use_rows(shared, band * BAND - WINDOW / 2);
    return NULL;
}

static void bands_in_order_make_each_row_once_in_little_memory(void)
{
    struct shared_rows shared = {.memo = EMPTY_MEMO};
    const void *first = use_rows(&shared, -WINDOW);
    bool is_used_again = false;
    for (int top = -WINDOW + 1; top < ROWS; top++)
        is_used_again |= use_rows(&shared, top) == first;
    (void)EXPECT(!shared.wrong && shared.made == ROWS + 2 * WINDOW + BAND - 1 && is_used_again,
                 "%d rows were made, and %d wrong", shared.made, shared.wrong);
    memo_clear(&shared.memo);
}

static void bands_in_any_order_get_the_right_rows(void)
{
    struct shared_rows shared = {.memo = EMPTY_MEMO};
    for (int round = 0; round < 500; round++)
        use_rows(&shared, random_between(-3 * WINDOW, 3 * WINDOW));
    pthread_t threads[THREADS];
    int started = 0;
    while (started < THREADS && pthread_create(&threads[started], NULL, use_bands, &shared) == 0)
        started++;
    for (int i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    (void)EXPECT(started == THREADS && !shared.wrong, "%d rows were wrong", shared.wrong);
    memo_clear(&shared.memo);
}

int main(void)
{
    RUN(bands_in_order_make_each_row_once_in_little_memory);
    RUN(bands_in_any_order_get_the_right_rows);
    return tap_finish();
}
