#include "graph/task_list.h"

#include <stdlib.h>

struct listed_task {
    struct task task;
    const struct implementation *implementation; /* NULL once it has run */
    int turn;
};

void task_list_begin_sequence(struct task_list *list)
{
    list->next_turn = 0;
}

bool task_list_add(struct task_list *list, const struct implementation *implementation,
                   const struct task *task, struct gpufilter_error *error)
{
    if (list->count == list->capacity) {
        size_t capacity = MAX(2 * list->capacity, MAX_GROUP_TASKS);
        struct listed_task *tasks = realloc(list->tasks, capacity * sizeof *tasks);
        if (!tasks)
            return FAIL_NO_MEMORY(error);
        list->tasks = tasks;
        list->capacity = capacity;
    }
    list->tasks[list->count++] = (struct listed_task){*task, implementation, list->next_turn++};
    return true;
}

static int by_turn(const void *a, const void *b)
{
    return ((const struct listed_task *)a)->turn - ((const struct listed_task *)b)->turn;
}

static bool are_alike(const struct listed_task *a, const struct listed_task *b)
{
    const struct image *one = &a->task.source.image, *other = &b->task.source.image;
    const struct operation *operation = a->task.node->operation;
    return a->implementation == b->implementation && operation == b->task.node->operation &&
           a->task.has_absorbed == b->task.has_absorbed && one->layout == other->layout &&
           one->wide == other->wide &&
           (!operation->are_alike || operation->are_alike(a->task.node, b->task.node));
}

bool task_list_run(struct task_list *list, struct queue *queue, struct gpufilter_error *error)
{
    size_t total = list->count;
    list->count = 0;
    if (total > 0)
        qsort(list->tasks, total, sizeof *list->tasks, by_turn);
    for (size_t i = 0; i < total; i++) {
        struct listed_task leader = list->tasks[i];
        if (!leader.implementation)
            continue;
        struct task group[MAX_GROUP_TASKS];
        int count = 0;
        for (size_t j = i;
             j < total && list->tasks[j].turn == leader.turn && count < MAX_GROUP_TASKS; j++) {
            if (are_alike(&leader, &list->tasks[j])) {
                group[count++] = list->tasks[j].task;
                list->tasks[j].implementation = NULL;
            }
        }
        if (!implementation_run(leader.implementation, queue, group, count, error))
            return false;
    }
    return true;
}

void task_list_free(struct task_list *list)
{
    free(list->tasks);
}
