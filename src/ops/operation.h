/* What every kind of work on pixels provides, so that one runner can take any of them through
 * bands, regions and devices. A step of a filter is planned as one or more nodes, each an operation
 * on a picture of a known shape. */
#ifndef OPS_OPERATION_H
#define OPS_OPERATION_H

#include "base/memo.h"
#include "device/device.h"
#include "ops/filter.h"

/* Immutable once planned, so threads may share it. */
struct node {
    const struct operation *operation;
    struct shape input, output;
    void *plan; /* the operation's own */
    int step;   /* which of the filter's it comes from, for messages */
};

/* What an implementation is asked to do: fill `destination`, given as `source` just the area that
 * the operation needs for it. The two do not overlap, lie in the device's memory, and are not
 * scattered. A stride may be negative. */
struct task {
    const struct node *node;
    struct view source, destination;
    struct memo *memos; /* NULL, or NODE_MEMOS that all of a picture's tasks for the node share */
    bool has_absorbed; /* the neighbour that its implementation `absorbs`, whose work it does too */
};

enum { NODE_MEMOS = 2 };

/* The rows of the table in graph/variants.c. */
enum variant_id {
    VARIANT_LOOPED,
    VARIANT_UNROLLED,
    VARIANT_FUSED,
    VARIANT_TENSOR,
    VARIANT_SCALAR,
    VARIANT_AVX2,
    VARIANT_AVX512,
    VARIANT_NEON,
    VARIANT_CUDA, /* a GPU's code for an operation that has only one */
    VARIANT_COUNT,
};

/* So many tasks are described within the 4 KB that CUDA 12.0 allows a kernel's parameters. */
enum { MAX_GROUP_TASKS = 32 };

/* A batch's items lie along an axis of a grid. */
enum { MAX_BATCH_ITEMS = 65535 };

#define NANOSECONDS 1e-9
#define PICOSECONDS 1e-12

/* An operation in one variant. All give the same bytes, and touch none outside the views' rows. */
struct implementation {
    /* Seconds for a sample of the result, on one thread or on a whole GPU; INFINITY if it declines
     * the node. The GPU's figures are an H100's, from gpufilter-bench. The CPU's are a Zen 4's for
     * convolution, and the others are scaled to agree with those. */
    double (*cost)(const struct node *node);

    /* One of these two is set. The first takes one picture. The second takes up to MAX_GROUP_TASKS
     * independent tasks whose nodes are alike, or one whose views are batches. */
    bool (*run)(struct queue *queue, const struct task *task, struct gpufilter_error *error);
    bool (*run_group)(struct queue *queue, const struct task *tasks, int count,
                      struct gpufilter_error *error);

    kernel_lister *kernel_at; /* for --list-variants */

    /* On a GPU, unless this says so, it is given only views that are view_is_aligned(). */
    bool (*takes_any_alignment)(const struct node *node);

    /* If set, whether it can do the work of the node before or after its own, which changes each
     * pixel by itself and keeps the layout. It accepts one kind of neighbour, on one side. */
    bool (*absorbs)(const struct node *neighbour, bool is_before);
};

struct operation {
    const char *name;

    /* The area of the input on which `area` of the output depends. It may widen `area` to what the
     * implementations compute anyway. NULL stands for the same area. */
    struct rectangle (*needs)(const struct node *node, struct rectangle *area);
    /* Moving the input moves the output alike, so areas may pass the edges of a picture that wraps.
     * Any other operation is asked only for what lies inside. */
    bool is_shift_invariant;
    /* Likewise it looks past the picture's edges, though it is not shift-invariant. */
    bool reads_border;
    /* The output is that area of the input as it stands, so there is nothing to run. */
    bool only_selects;
    /* It only changes the form of pixels, so reports leave out the variant that ran it. */
    bool is_auxiliary;
    /* A colour's result may depend on the other colours, or on which it is. */
    bool mixes_colours;
    /* Every result needs the whole input, so only bands that share memos can divide the work. */
    bool is_statistic;

    /* Set if, on the CPU, tasks that share memos do their halos' work only once. Bands of so many
     * rows then repay their overheads. */
    int (*least_band_rows)(const struct node *node);

    /* Whether two nodes with inputs of one layout can share a launch. NULL if all can. */
    bool (*are_alike)(const struct node *a, const struct node *b);
    void (*free_plan)(void *plan); /* what it points to; may be NULL */

    const struct implementation *on_cpu[VARIANT_COUNT]; /* at least `scalar` */
};

/* The implementations in an operation's simd/ folder: their declarations, and entries of `on_cpu`.
 */
#define DECLARE_SIMD(name)                                                                         \
    extern const struct implementation name##_avx2, name##_avx512, name##_neon
#if defined HAVE_X86_SIMD
#define SIMD_ENTRIES(name) [VARIANT_AVX2] = &name##_avx2, [VARIANT_AVX512] = &name##_avx512
#elif defined HAVE_NEON
#define SIMD_ENTRIES(name) [VARIANT_NEON] = &name##_neon,
#else
#define SIMD_ENTRIES(name)
#endif

/* From the table in kernels/table.c. NULL if there is none. */
const struct implementation *gpu_implementation(const struct operation *operation,
                                                enum variant_id variant);

/* One picture of a task whose views are batches. */
struct task task_item(const struct task *task, int item);

/* Takes what `run_group` does. */
bool implementation_run(const struct implementation *implementation, struct queue *queue,
                        const struct task *tasks, int count, struct gpufilter_error *error);

/* Nodes, as steps are planned. */
struct node_list {
    struct node *nodes;
    int count, capacity;
    int sealed;                   /* the first so many may not take in a later step */
    int step;                     /* that is being planned */
    struct shape shape;           /* of the latest result */
    int64_t max_pixels;           /* of a step's */
    double pixel_aspect;          /* of the latest result, as for a chain */
    bool may_add_colour;          /* grey becomes RGB where a step brings colour to it */
    struct resize_cache *weights; /* may be NULL; it outlasts the nodes */
};

struct node_list node_list_for(struct shape input, int64_t max_pixels);

/* Adds a node from the latest shape to `output`, and returns its plan of `plan_size` zeros. */
void *node_list_add(struct node_list *list, const struct operation *operation, struct shape output,
                    size_t plan_size, struct gpufilter_error *error);

void nodes_free(struct node *nodes, int count);

#endif
