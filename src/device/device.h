/* Where work runs: the host, or a GPU. No CUDA type appears here. */
#ifndef DEVICE_DEVICE_H
#define DEVICE_DEVICE_H

#include "base/view.h"

/* A GPU is quickest with rows that begin on a multiple of this, and some kernels need that. */
enum { GPU_ROW_ALIGNMENT = 16 };

struct device {
    const struct device_methods *methods;
    bool is_gpu;

    /* The rest is a GPU's. */
    int index;
    int capability; /* 90 for sm_90 */
    int multiprocessors;
    size_t free_bytes; /* of its memory, as it was opened */
    /* Heavy work is cut into launches of about this cost, which a display's watchdog would not kill
     * on a GPU that is thirty times slower. */
    double launch_seconds;
    /* If set, the build has no machine code for it, and the driver compiles each kernel's PTX
     * before its first use, which takes seconds. This is then the --with-cuda-arch that would avoid
     * that. */
    int missing_architecture;
    /* With a model, whose memory and time come first: its groups stay narrow, and its queues keep
     * what they outgrow, since freeing that would wait for the model's kernels. */
    bool is_shared;
    bool is_present; /* after a failure to open: there is a GPU, though it cannot be used */
    char name[256];
};

extern const struct device host_device;

/* Starts CUDA, which takes some tenths of a second. Fails with GPUFILTER_UNAVAILABLE. */
bool gpu_open(struct device *device, int index, struct gpufilter_error *error);

/* The toolkit of this build may be too old for the GPU, or too new. */
#define ADVICE_TO_BUILD "configure with a CUDA Toolkit that supports it, and --with-cuda-arch=%d"

/* The advice for a GPU with a `missing_architecture`. */
void gpu_explain_compiling(const struct device *device, struct gpufilter_error *error);

/* Memory that belongs to no queue. Freeing it waits for its device. */
void *gpu_allocate(const struct device *device, size_t size, struct gpufilter_error *error);
void gpu_free(void *memory);

/* Two for the images between a chain's nodes, and one on which regions are laid. */
enum { QUEUE_SLOTS = 3 };

/* Work in order, and its memory on the device, for one thread at a time. The host does the work at
 * once, and a GPU queues it on a stream. The memory only grows, and growing waits for the GPU. */
struct queue {
    const struct device *device;
    struct buffer slots[QUEUE_SLOTS];
    struct buffer scratch; /* an implementation's, for the length of one call */
    struct buffer interim; /* likewise, for one that calls others */
    bool is_rehearsing;    /* whatever its work needs on the device must stay there for good */
};

/* What the driver says of some kernels. */
struct gpu_resources {
    int kernels;
    struct range {
        int least, most;
    } registers, local_bytes, shared_bytes, occupancy_percent;
};

/* Lists kernels, and gives NULL after the last. */
typedef const struct kernel_entry *kernel_lister(int index);

struct host_span {
    void *data;
    size_t size;
};

/* Memory that is handed to a caller, who may queue work on it in any stream and give it back at
 * once. Nothing here waits for that work, unless memory is short. */
struct pool {
    /* These two are for one thread at a time. The copy is done on return. */
    void *(*take)(struct pool *pool, size_t size, struct gpufilter_error *error);
    bool (*copy)(struct pool *pool, void *to, const void *from, size_t size,
                 struct gpufilter_error *error);
    /* On any thread, and also after close(). */
    void (*give_back)(struct pool *pool, void *memory);
    void (*close)(struct pool *pool);
};

struct device_methods {
    struct queue *(*new_queue)(const struct device *device, struct gpufilter_error *error);
    void (*free_queue)(struct queue *queue);

    /* All other use of a queue comes between these two, which make its device current and then
     * restore the thread's former one. `stream` points to a cudaStream_t, or is NULL for the
     * queue's own. */
    bool (*enter)(struct queue *queue, void *const *stream, struct gpufilter_error *error);
    void (*leave)(struct queue *queue);

    /* As buffer_reserve(), for the queue's buffers. */
    bool (*reserve)(struct buffer *buffer, size_t size, struct gpufilter_error *error);

    /* A GPU's alone, as are the rest. Between a picture on the host, which may be scattered, need
     * not be pinned and is done with on return, and one on the GPU that the queue placed. */
    bool (*copy)(struct queue *queue, const struct view *to, const struct view *from,
                 struct gpufilter_error *error);

    /* Gives the queue as it is, unless its stream is being captured in a graph. Then leaves it, and
     * enters a new one, whose memory stays as long as the graph does; or after a failure, none. */
    struct queue *(*enter_capture)(struct queue *queue, struct gpufilter_error *error);

    /* Waits for all the device's streams. */
    bool (*wait)(struct gpufilter_error *error);
    /* Sleeps until the queue's work is done. */
    bool (*finish)(struct queue *queue, struct gpufilter_error *error);
    /* As copy(), for spans that lie end to end on the device. */
    bool (*send)(struct queue *queue, void *to, const struct host_span *spans, int count,
                 struct gpufilter_error *error);
    bool (*fetch)(struct queue *queue, const struct host_span *spans, int count, const void *from,
                  struct gpufilter_error *error);
    /* One span in either direction, for a queue that runs no kernels. It is there on return, and
     * does not wait for other queues' kernels. */
    bool (*carry)(struct queue *queue, struct host_span span, void *on_gpu, bool sends,
                  struct gpufilter_error *error);
    /* False if kernels would fault at `address`, which would end CUDA for the whole process. */
    bool (*reaches)(struct queue *queue, const void *address);
    bool (*describe_kernels)(const struct device *device, kernel_lister *kernel_at,
                             struct gpu_resources *resources, struct gpufilter_error *error);

    /* The host has this too. The pool may outlive the device. */
    struct pool *(*new_pool)(const struct device *device, struct gpufilter_error *error);
};

/* The bytes from row to row of an image in the device's scratch memory. */
ptrdiff_t device_stride(const struct device *device, const struct image *image);

/* Points `view`, whose size, layout and items are set, at rows in the device's `buffer`. */
bool device_place(const struct device *device, struct buffer *buffer, struct view *view,
                  struct gpufilter_error *error);

/* Whether all its rows begin on a multiple of GPU_ROW_ALIGNMENT. */
bool view_is_aligned(const struct view *view);

static inline void queue_leave(struct queue *queue)
{
    queue->device->methods->leave(queue);
}

/* Takes NULL too. */
void queue_free(struct queue *queue);

#endif
