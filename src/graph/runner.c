#include "graph/runner.h"

#include "graph/task_list.h"
#include "ops/geometry/copy.h"

#include <limits.h>

/* A step has at most four nodes, and a format's needs add seven. */
enum { MAX_NODES = 4 * MAX_STEPS + 7 };

/* The nodes' results take turns in the slots before this one. */
enum { REGIONS_SLOT = QUEUE_SLOTS - 1 };

/* One request on its way through the nodes. */
struct runner {
    struct queue *queue;
    const struct variant *forced;
    struct request *request;
    struct buffer *slots;
    int next_slot;               /* the one that the latest result is not in */
    struct task_list *postponed; /* if set, tasks go there instead of being run */
    struct gpufilter_error *error;
    int size; /* of the region that is being filtered, among the chain's */
};

static bool place(struct runner *runner, int slot, struct view *view, struct shape shape,
                  struct rectangle area)
{
    shape.width = area.width;
    *view = (struct view){shape_rows(shape, area.height), area.x, area.y,
                          .arrangement.items = runner->request->destination.arrangement.items};
    return device_place(runner->queue->device, &runner->slots[slot], view, runner->error);
}

static bool place_next(struct runner *runner, struct view *view, struct shape shape,
                       struct rectangle area)
{
    runner->next_slot = !runner->next_slot;
    return place(runner, !runner->next_slot, view, shape, area);
}

/* A node and the code that runs it. One that only selects pixels has none. */
struct choice {
    const struct node *node;
    const struct variant *variant;
    const struct implementation *implementation;
};

static struct choice choose(const struct runner *runner, const struct node *node)
{
    if (node->operation->only_selects)
        return (struct choice){.node = node};
    const struct variant *variant = variant_choose(node, runner->queue->device, runner->forced);
    return (struct choice){node, variant, variant_implementation(variant, node->operation)};
}

static bool is_on_device(const struct runner *runner, const struct view *view)
{
    return view->on_gpu == runner->queue->device->is_gpu;
}

/* Whether the node can work on the view where it lies. */
static bool can_use(const struct runner *runner, struct choice choice, const struct view *view)
{
    if (!choice.implementation)
        return true;
    if (!is_on_device(runner, view) || view->arrangement.is_scattered)
        return false;
    return !view->on_gpu || view_is_aligned(view) ||
           (choice.implementation->takes_any_alignment &&
            choice.implementation->takes_any_alignment(choice.node));
}

static bool run_task(struct runner *runner, struct choice choice, struct task task)
{
    if (!choice.node->operation->is_auxiliary)
        runner->request->ran |= variant_bit(choice.variant);
    return runner->postponed
               ? task_list_add(runner->postponed, choice.implementation, &task, runner->error)
               : implementation_run(choice.implementation, runner->queue, &task, 1, runner->error);
}

/* What crosses between a GPU and the host must be in the queue's memory at the GPU's end. */
static bool copy(struct runner *runner, struct view to, struct view from)
{
    if (to.on_gpu != from.on_gpu)
        return runner->queue->device->methods->copy(runner->queue, &to, &from, runner->error);
    if (is_on_device(runner, &to))
        return run_task(runner, choose(runner, &copying_node),
                        (struct task){&copying_node, from, to, NULL, false});
    view_copy(&to, &from);
    return true;
}

/* Where `wanted`, from `offset` on, lies in one piece of what is `held`. If that is not all of it,
 * the border wraps and the whole axis is held. */
static struct interval unbroken_part(struct interval wanted, int offset, struct interval held,
                                     int size)
{
    if (wanted.first >= held.first && wanted.first + wanted.count <= held.first + held.count)
        return wanted;
    int first = border_index(BORDER_WRAP, wanted.first + offset, size);
    return (struct interval){first, MIN(wanted.count - offset, size - first)};
}

/* Makes `view` one of just `area` of the node's input, copying it if it is in pieces or if the node
 * cannot use it. */
static bool gather(struct runner *runner, struct view *view, struct choice choice,
                   struct rectangle area)
{
    struct shape shape = choice.node->input;
    struct view held = *view;
    struct interval x, y;
    for (int top = 0; top < area.height; top += y.count) {
        y = unbroken_part((struct interval){area.y, area.height}, top,
                          (struct interval){held.top, held.image.height}, shape.height);
        for (int left = 0; left < area.width; left += x.count) {
            x = unbroken_part((struct interval){area.x, area.width}, left,
                              (struct interval){held.left, held.image.width}, shape.width);
            struct view part =
                view_part(&held, (struct rectangle){x.first, y.first, x.count, y.count});
            if (x.count == area.width && y.count == area.height && can_use(runner, choice, &part)) {
                *view = (struct view){part.image, area.x, area.y, part.on_gpu, part.arrangement};
                return true;
            }
            struct rectangle place = {area.x + left, area.y + top, x.count, y.count};
            if ((top == 0 && left == 0 && !place_next(runner, view, shape, area)) ||
                !copy(runner, view_part(view, place), part))
                return false;
        }
    }
    return true;
}

static bool absorbs(const struct choice *choice, const struct choice *neighbour)
{
    return choice->implementation && choice->implementation->absorbs &&
           choice->implementation->absorbs(neighbour->node, neighbour < choice);
}

/* Fills `target` with the output of the node before `end`, from the input of node `first`. */
static bool run_nodes(struct runner *runner, int first, int end, struct view latest,
                      struct view target)
{
    const struct chain *chain = runner->request->chain;
    struct rectangle needed[MAX_NODES], made[MAX_NODES], wanted = view_area(&target);
    struct choice choices[MAX_NODES];
    for (int i = end - 1; i >= first; i--) {
        choices[i] = choose(runner, chain_node(chain, runner->size, i));
        made[i] = i == end - 1 ? wanted : needed[i + 1];
        needed[i] = node_needs(choices[i].node, &made[i]);
    }
    for (int i = first; i < end; i++) {
        bool absorbs_before = i + 1 < end && absorbs(&choices[i + 1], &choices[i]);
        i += absorbs_before;
        struct choice choice = choices[i];
        if (!gather(runner, &latest, choice, needed[i]))
            return false;
        if (!choice.implementation) {
            latest.left = made[i].x;
            latest.top = made[i].y;
            continue;
        }
        bool absorbs_after = i + 1 < end && absorbs(&choices[i], &choices[i + 1]);
        struct task task = {choice.node, latest, target, i == 0 ? chain->memos : NULL,
                            absorbs_before || absorbs_after};
        struct rectangle area = made[i];
        i += absorbs_after;
        // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it takes the first loop for empty
        if (i == end - 1 && rectangle_equals(area, wanted) && can_use(runner, choice, &target))
            return run_task(runner, choice, task);
        if (!place_next(runner, &task.destination, choice.node->output, area) ||
            !run_task(runner, choice, task))
            return false;
        latest = task.destination;
    }
    latest = view_part(&latest, wanted);
    bool is_in_slot = false; /* a crop alone leaves it in the caller's array */
    for (int i = first; i < end; i++)
        is_in_slot |= choices[i].implementation != NULL;
    if (latest.on_gpu == target.on_gpu || (latest.on_gpu && is_in_slot))
        return copy(runner, target, latest);
    struct view staged;
    return place_next(runner, &staged, (struct shape){.layout = latest.image.layout}, wanted) &&
           copy(runner, staged, latest) && copy(runner, target, staged);
}

/* Lays each region's result on what the nodes before the regional ones give. */
static bool run_regions(struct runner *runner, struct view target)
{
    const struct chain *chain = runner->request->chain;
    if (!run_nodes(runner, 0, chain->regional_first, runner->request->source, target))
        return false;
    for (int i = 0; i < chain->region_count; i++) {
        struct rectangle area = rectangle_intersection(chain->regions[i], view_area(&target));
        runner->size = chain->size_count ? chain->region_sizes[i] : 0;
        if (area.width && !run_nodes(runner, 0, chain->regional_end, runner->request->source,
                                     view_part(&target, area)))
            return false;
    }
    return true;
}

static bool run_chain(struct runner *runner)
{
    const struct request *request = runner->request;
    const struct chain *chain = request->chain;
    int end = chain->regional_end, count = chain->node_count;
    if (chain->region_count == 0)
        return run_nodes(runner, 0, count, request->source, request->destination);
    if (end == count)
        return run_regions(runner, request->destination);
    struct chain rest = chain_part(chain, end, count);
    struct rectangle needed = chain_needs(&rest, rest.node_count, view_area(&request->destination));
    struct view laid;
    return place(runner, REGIONS_SLOT, &laid, rest.input, area_inside(needed, rest.input)) &&
           run_regions(runner, laid) && run_nodes(runner, end, count, laid, request->destination);
}

bool run_request(struct queue *queue, const struct variant *forced, struct request *request,
                 struct gpufilter_error *error)
{
    return run_chain(&(struct runner){.queue = queue,
                                      .forced = forced,
                                      .request = request,
                                      .slots = queue->slots,
                                      .error = error});
}

static size_t slot_bytes(const struct chain *chain, const struct device *device)
{
    size_t most = 0;
    for (int i = 0; i <= chain->node_count; i++) {
        struct shape shape = i < chain->node_count ? chain->nodes[i].input : chain->output;
        struct image image = shape_rows(shape, shape.height);
        most = MAX(most, (size_t)device_stride(device, &image) * image.height);
    }
    return ROUND_UP(most, BUFFER_ALIGNMENT);
}

size_t chain_scratch_bytes(const struct chain *chain, const struct device *device)
{
    return (chain->region_count ? QUEUE_SLOTS : REGIONS_SLOT) * slot_bytes(chain, device);
}

/* Each request gets slots of its own in the queue's first, for as many requests at a time as fit.
 */
bool run_requests(struct queue *queue, const struct variant *forced, struct request *requests,
                  int count, struct gpufilter_error *error)
{
    enum { ENOUGH_BYTES = 192 << 20 }; /* eight photographs, which fill any GPU */
    size_t total = 0, largest = 0, used = 0;
    for (int i = 0; i < count; i++) {
        size_t bytes = chain_scratch_bytes(requests[i].chain, queue->device);
        total += bytes;
        largest = MAX(largest, bytes);
    }
    struct buffer *memory = &queue->slots[0];
    size_t wanted = total <= memory->capacity ? total : MIN(2 * total, ENOUGH_BYTES);
    bool done = queue->device->methods->reserve(memory, MAX(wanted, largest), error);

    struct task_list tasks = {0};
    for (struct request *request = requests; done && request < requests + count; request++) {
        size_t each = slot_bytes(request->chain, queue->device);
        size_t bytes = chain_scratch_bytes(request->chain, queue->device);
        if (used + bytes > memory->capacity) {
            done = task_list_run(&tasks, queue, error);
            used = 0;
        }
        struct buffer slots[QUEUE_SLOTS] = {0};
        for (int i = 0; i * each < bytes; i++, used += each)
            slots[i] = (struct buffer){(char *)memory->data + used, each};
        task_list_begin_sequence(&tasks);
        done =
            done && run_chain(&(struct runner){queue, forced, request, slots, 0, &tasks, error, 0});
    }
    done = done && task_list_run(&tasks, queue, error);
    task_list_free(&tasks);
    return done;
}

static bool run_batch(struct queue *queue, const struct variant *forced, struct request *batch,
                      struct gpufilter_error *error)
{
    enum { ENOUGH_BYTES = 512 << 20 };
    size_t fitting = ENOUGH_BYTES / MAX(chain_scratch_bytes(batch->chain, queue->device), 1);
    int most = (int)MIN(MAX(fitting, 1), MAX_BATCH_ITEMS), items = view_item_count(&batch->source);
    for (int first = 0, count; first < items; first += count) {
        count = MIN(most, items - first);
        struct request part = {batch->chain, view_items(&batch->source, first, count),
                               view_items(&batch->destination, first, count), 0};
        if (!run_request(queue, forced, &part, error))
            return false;
        batch->ran |= part.ran;
    }
    return true;
}

bool run_pictures(struct queue *queue, const struct variant *forced, struct request *requests,
                  size_t count, struct gpufilter_error *error)
{
    enum { FILLS_A_GPU_BYTES = 64 << 20 };
    int small = 0;
    for (struct request *request = requests; request < requests + count; request++) {
        if (count > 1 && small < INT_MAX && view_item_count(&request->source) == 1 &&
            chain_scratch_bytes(request->chain, queue->device) < FILLS_A_GPU_BYTES) {
            struct request other = requests[small];
            requests[small++] = *request;
            *request = other;
        } else if (!run_batch(queue, forced, request, error)) {
            return false;
        }
    }
    return small == 0 || run_requests(queue, forced, requests, small, error);
}
