/* Sequences of tasks that do not depend on each other, held back so that those that are alike can
 * share a launch. */
#ifndef GRAPH_TASK_LIST_H
#define GRAPH_TASK_LIST_H

#include "ops/operation.h"

/* Starts zeroed. */
struct task_list {
    struct listed_task *tasks;
    size_t count, capacity;
    int next_turn; /* of the sequence that is being added */
};

void task_list_begin_sequence(struct task_list *list);
bool task_list_add(struct task_list *list, const struct implementation *implementation,
                   const struct task *task, struct gpufilter_error *error);

/* Runs every sequence's first task, then every second one, and so on. Leaves the list empty. */
bool task_list_run(struct task_list *list, struct queue *queue, struct gpufilter_error *error);
void task_list_free(struct task_list *list);

#endif
