#include "ops/operation.h"

#include <stdlib.h>

struct task task_item(const struct task *task, int item)
{
    return (struct task){task->node, view_items(&task->source, item, 1),
                         view_items(&task->destination, item, 1), task->memos, task->has_absorbed};
}

bool implementation_run(const struct implementation *implementation, struct queue *queue,
                        const struct task *tasks, int count, struct gpufilter_error *error)
{
    if (implementation->run_group)
        return implementation->run_group(queue, tasks, count, error);
    for (const struct task *task = tasks; task < tasks + count; task++) {
        for (int i = 0; i < view_item_count(&task->destination); i++) {
            struct task item = task_item(task, i);
            if (!implementation->run(queue, &item, error))
                return false;
        }
    }
    return true;
}

static bool make_room(struct node_list *list)
{
    if (list->count < list->capacity)
        return true;
    int capacity = MAX(2 * list->capacity, 4);
    struct node *nodes = realloc(list->nodes, capacity * sizeof *nodes);
    if (nodes) {
        list->nodes = nodes;
        list->capacity = capacity;
    }
    return nodes;
}

struct node_list node_list_for(struct shape input, int64_t max_pixels)
{
    return (struct node_list){.shape = input, .max_pixels = max_pixels};
}

void *node_list_add(struct node_list *list, const struct operation *operation, struct shape output,
                    size_t plan_size, struct gpufilter_error *error)
{
    void *plan = make_room(list) ? calloc(1, MAX(plan_size, 1)) : NULL;
    if (!plan) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    list->nodes[list->count++] = (struct node){operation, list->shape, output, plan, list->step};
    list->shape = output;
    return plan;
}

void nodes_free(struct node *nodes, int count)
{
    for (int i = 0; i < count; i++) {
        if (nodes[i].operation->free_plan)
            nodes[i].operation->free_plan(nodes[i].plan);
        free(nodes[i].plan);
    }
    free(nodes);
}
