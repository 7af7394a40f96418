/* A GPU in host memory, with the CPU's code for the filters' kernels, and the JPEG codec's own. */
#include "base/processor.h"
#include "kernels/jpeg/passes.h"
#include "ops/convolve/convolve.h"
#include "tests/faults/gpu_faults.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local const struct queue *entered;

static struct queue *new_queue(const struct device *device, struct gpufilter_error *error)
{
    return fake_call(error) ? host_device.methods->new_queue(device, error) : NULL;
}

static void free_queue(struct queue *queue)
{
    host_device.methods->free_queue(queue);
}

static bool enter(struct queue *queue, void *const *stream, struct gpufilter_error *error)
{
    (void)stream;
    if (entered)
        abort();
    entered = fake_call(error) ? queue : NULL;
    return entered;
}

static void leave(struct queue *queue)
{
    if (entered != queue)
        abort();
    entered = NULL;
}

static bool reaches(struct queue *queue, const void *address)
{
    (void)address;
    return entered == queue;
}

static bool reserve(struct buffer *buffer, size_t size, struct gpufilter_error *error)
{
    if (!entered)
        abort();
    if (size > buffer->capacity && gpu_fault_refuses(size))
        return FAIL_FOR(error, GPUFILTER_FAILED, GPUFILTER_CAUSE_NO_MEMORY,
                        "the GPU failed to allocate: out of memory");
    return fake_call(error) && buffer_reserve(buffer, size, error);
}

/* A call that fails may have written anything. */
static bool may_write(const struct queue *queue, const struct view *view,
                      struct gpufilter_error *error)
{
    const struct image *image = &view->image;
    if (entered != queue)
        abort();
    if (fake_call(error))
        return true;
    for (int y = 0; y < image->height && !view->arrangement.is_scattered; y++)
        memset(image_row(image, y), y, image_row_bytes(image));
    return false;
}

static bool copy(struct queue *queue, const struct view *to, const struct view *from,
                 struct gpufilter_error *error)
{
    const struct view *own = to->on_gpu ? to : from;
    if (own->arrangement.is_scattered || own->image.stride < image_row_bytes(&own->image))
        abort();
    if (!may_write(queue, to, error))
        return false;
    view_copy(to, from);
    return true;
}

static struct queue *enter_capture(struct queue *queue, struct gpufilter_error *error)
{
    (void)error;
    return queue;
}

static bool finish(struct queue *queue, struct gpufilter_error *error)
{
    if (entered != queue)
        abort();
    return fake_call(error);
}

static bool send(struct queue *queue, void *to, const struct host_span *spans, int count,
                 struct gpufilter_error *error)
{
    for (int i = 0; i < count; i++)
        to = spans[i].size ? mempcpy(to, spans[i].data, spans[i].size) : to;
    return finish(queue, error);
}

static bool fetch(struct queue *queue, const struct host_span *spans, int count, const void *from,
                  struct gpufilter_error *error)
{
    bool succeeds = finish(queue, error);
    for (int i = 0; i < count; from = (const char *)from + spans[i++].size) {
        memcpy(spans[i].data, from, spans[i].size);
        if (!succeeds)
            memset(spans[i].data, i, spans[i].size);
    }
    return succeeds;
}

static bool carry(struct queue *queue, struct host_span span, void *on_gpu, bool sends,
                  struct gpufilter_error *error)
{
    return sends ? send(queue, on_gpu, &span, 1, error) : fetch(queue, &span, 1, on_gpu, error);
}

static bool describe_kernels(const struct device *device, kernel_lister *kernel_at,
                             struct gpu_resources *resources, struct gpufilter_error *error)
{
    (void)device, (void)kernel_at, (void)resources;
    return FAIL(error, GPUFILTER_FAILED, "a fake has no kernels");
}

static struct pool *new_pool(const struct device *device, struct gpufilter_error *error)
{
    return fake_call(error) ? host_device.methods->new_pool(device, error) : NULL;
}

bool gpu_open(struct device *device, int index, struct gpufilter_error *error)
{
    (void)error;
    static const struct device_methods methods = {
        new_queue,     free_queue,       enter,   leave, reserve, copy,
        enter_capture, fake_call,        finish,  send,  fetch,   carry,
        reaches,       describe_kernels, new_pool};
    *device = (struct device){&methods,
                              .is_gpu = true,
                              .index = index,
                              .capability = 90,
                              .free_bytes = (size_t)16 << 30,
                              .is_present = true};
    return true;
}

void *gpu_allocate(const struct device *device, size_t size, struct gpufilter_error *error)
{
    (void)device;
    struct buffer memory = {0};
    return fake_call(error) && buffer_reserve(&memory, size, error) ? memory.data : NULL;
}

void gpu_free(void *memory)
{
    free(memory);
}

static double cost(const struct node *node)
{
    (void)node;
    return PICOSECONDS;
}

/* Declines what the real `unrolled` does. */
static double unrolled_cost(const struct node *node)
{
    enum { MAX_RADIUS = 24 };
    const struct convolve_plan *plan = node->plan;
    return MAX(plan->radius_x, plan->radius_y) <= MAX_RADIUS ? cost(node) : INFINITY;
}

static bool run(struct queue *queue, const struct task *task, struct gpufilter_error *error)
{
    const struct implementation *const *on_cpu = task->node->operation->on_cpu;
    bool has_avx2 = on_cpu[VARIANT_AVX2] && !avx2_unusable();
    return may_write(queue, &task->destination, error) &&
           on_cpu[has_avx2 ? VARIANT_AVX2 : VARIANT_SCALAR]->run(queue, task, error);
}

const struct implementation *gpu_implementation(const struct operation *operation,
                                                enum variant_id variant)
{
    static const struct implementation fake = {.cost = cost, .run = run};
    static const struct implementation unrolled = {.cost = unrolled_cost, .run = run};
    if (operation == &convolve_operation && variant == VARIANT_UNROLLED)
        return &unrolled;
    return (operation == &convolve_operation) == (variant != VARIANT_CUDA) ? &fake : NULL;
}

/* From the last thread block to the first, the order that gives settling the least help. */
bool gpu_run_jpeg_pass(struct queue *queue, enum jpeg_pass pass, const struct jpeg_launch *launch,
                       int blocks, struct gpufilter_error *error)
{
    if (!finish(queue, error))
        return false;
    while (blocks-- > 0)
        run_pass(pass, launch, blocks);
    return true;
}
