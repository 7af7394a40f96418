#include "base/memo.h"

#include <stdlib.h>

struct memo_row {
    struct memo_row *next;
    int index, users;
    enum { ROW_UNMADE, ROW_BEING_MADE, ROW_MADE } state;
    struct buffer memory;
};

static struct memo_row *take_spare(struct memo *memo, size_t size, struct gpufilter_error *error)
{
    if (!memo->spare)
        memo->spare = calloc(1, sizeof *memo->spare);
    struct memo_row *row = memo->spare;
    if (!row)
        (void)FAIL_NO_MEMORY(error);
    if (!row || !buffer_reserve(&row->memory, size, error))
        return NULL;
    memo->spare = row->next;
    return row;
}

/* Drops the unused rows before `index`, and returns the link that follows the others. */
static struct memo_row **drop_before(struct memo *memo, int index)
{
    struct memo_row **link = &memo->rows;
    while (*link && (*link)->index < index) {
        struct memo_row *row = *link;
        if (row->users) {
            link = &row->next;
            continue;
        }
        *link = row->next;
        row->next = memo->spare;
        memo->spare = row;
    }
    return link;
}

/* Lists the rows, and returns the first. */
static struct memo_row *list_rows(struct memo *memo, struct interval wanted, size_t size,
                                  struct gpufilter_error *error)
{
    struct memo_row **first = drop_before(memo, wanted.first), **link = first;
    for (int i = 0; i < wanted.count; i++, link = &(*link)->next) {
        if (*link && (*link)->index == wanted.first + i)
            continue;
        struct memo_row *row = take_spare(memo, size, error);
        if (!row)
            return NULL;
        *row = (struct memo_row){*link, wanted.first + i, 0, ROW_UNMADE, row->memory};
        *link = row;
    }
    return *first;
}

bool memo_acquire(struct memo *memo, struct interval wanted, struct row_recipe recipe,
                  const void **rows, struct gpufilter_error *error)
{
    pthread_mutex_lock(&memo->lock);
    struct memo_row *first = list_rows(memo, wanted, recipe.size, error), *row = first;
    for (int i = 0; first && i < wanted.count; i++, row = row->next) {
        row->users++;
        rows[i] = row->memory.data;
    }
    row = first;
    for (int i = 0; first && i < wanted.count; i++, row = row->next) {
        if (row->state != ROW_UNMADE)
            continue;
        row->state = ROW_BEING_MADE;
        pthread_mutex_unlock(&memo->lock);
        recipe.make(recipe.context, row->index, row->memory.data);
        pthread_mutex_lock(&memo->lock);
        row->state = ROW_MADE;
        pthread_cond_broadcast(&memo->row_made);
    }
    row = first;
    for (int i = 0; first && i < wanted.count; i++, row = row->next)
        while (row->state != ROW_MADE)
            pthread_cond_wait(&memo->row_made, &memo->lock);
    pthread_mutex_unlock(&memo->lock);
    return first;
}

void memo_release(struct memo *memo, struct interval wanted)
{
    pthread_mutex_lock(&memo->lock);
    for (struct memo_row *row = memo->rows; row; row = row->next)
        row->users -= row->index >= wanted.first && row->index < wanted.first + wanted.count;
    pthread_mutex_unlock(&memo->lock);
}

static void free_rows(struct memo_row *row)
{
    for (struct memo_row *next; row; row = next) {
        next = row->next;
        buffer_free(&row->memory);
        free(row);
    }
}

void memo_clear(struct memo *memo)
{
    free_rows(memo->rows);
    free_rows(memo->spare);
    memo->rows = memo->spare = NULL;
}
