/* What the kernels of operations with a window share: their tasks, and reading past the edges. */
#ifndef KERNELS_WINDOW_CUH
#define KERNELS_WINDOW_CUH

#include "kernels/unaligned.cuh"

struct WindowTask {
    bordered_image source;
    image destination;
    int first_column, first_row; /* of the source, under the first result */
    int left, top;               /* of the destination, in the picture */
    uint8_t *scratch;

    /* The source's bytes that the result's row `y` replaces. */
    DEVICE const uint8_t *own_row(int y) const
    {
        return image_row(&source.image, first_row + y) +
               first_column * layout_channels(destination.layout);
    }
};

/* Tasks whose scratch is on the device at once. */
struct WindowTasks {
    int count;
    WindowTask tasks[MAX_GROUP_TASKS];
    launch_queue queue;
    Batch batch;
    size_t scratch_stride; /* from item to item */
};

/* A kernel's parameters: what all its tasks share, and the tasks. */
template <typename Shared>
struct WindowJob : Shared {
    size_t scratch_stride;
    TaskGroup<WindowTask> group;

    /* This thread block's task, and its place among that task's blocks. */
    DEVICE WindowTask find(int2 &block, int item = blockIdx.y) const
    {
        WindowTask task = group.find_item(block, item);
        task.scratch += item * scratch_stride;
        return task;
    }
};

/* `blocks_for(task)` gives a task's thread blocks, across and down. */
template <typename Shared, typename BlocksFor>
cudaError_t launch_tasks(void (*kernel)(WindowJob<Shared>), const WindowTasks &tasks,
                         const Shared &shared, dim3 threads, BlocksFor blocks_for,
                         int dynamic_shared_bytes = 0)
{
    WindowJob<Shared> job = {shared, tasks.scratch_stride, {tasks.batch}};
    for (int i = 0; i < tasks.count; i++) {
        int2 blocks = blocks_for(tasks.tasks[i]);
        job.group.add(tasks.tasks[i], blocks.x, blocks.y);
    }
    return launch((const void *)kernel, job.group.grid(), threads, tasks.queue, job,
                  dynamic_shared_bytes);
}

inline WindowTask window_task_of(const task &task, const window &window)
{
    const view &from = task.source, &to = task.destination;
    return {with_border(from.image, window.border, window.outside),
            to.image,
            to.left - from.left,
            to.top - from.top,
            to.left,
            to.top,
            nullptr};
}

/* Cuts tasks into items and rows and gathers those, so that their scratch and their time are
 * bounded, and calls `run(const WindowTasks &)` on each such portion. `scratch_for(const WindowTask
 * &)` gives bytes. */
template <typename ScratchFor, typename Run>
bool run_in_portions(queue *queue, const task *given, int count, window_finder window_of,
                     ScratchFor scratch_for, Run run, gpufilter_error *error)
{
    constexpr size_t ENOUGH_BYTES = 256 << 20, ALIGNMENT = 256;
    double sample_seconds =
        gpu_implementation(given->node->operation, VARIANT_CUDA)->cost(given->node);
    auto bytes_for = [&](const WindowTask &task) { return ROUND_UP(scratch_for(task), ALIGNMENT); };
    /* The share of a portion that one item of a task fills. */
    auto share_of = [&](const WindowTask &task) {
        return fmax(double(bytes_for(task)) / ENOUGH_BYTES,
                    sample_seconds * image_bytes(task.destination) / queue->device->launch_seconds);
    };
    WindowTasks portion = {0, {}, cuda_queue_of(queue)->launch, batch_of(*given), 0};
    size_t offsets[MAX_GROUP_TASKS], used = 0;
    double filled = 0;
    auto run_portion = [&] {
        if (!cuda_reserve(&queue->scratch, used, error))
            return false;
        for (int i = 0; i < portion.count; i++)
            portion.tasks[i].scratch = static_cast<uint8_t *>(queue->scratch.data) + offsets[i];
        bool launched = launch_check(run(portion), error);
        filled = portion.count = used = 0;
        return launched;
    };
    auto add_in_rows = [&](const WindowTask &whole, int radius) {
        int height = whole.destination.height, parts = int(fmin(ceil(share_of(whole)), height));
        int rows = MAX(DIVIDE_UP(height, parts), 2 * (2 * radius + 1));
        for (int y = 0; y < height; y += rows) {
            WindowTask part = whole;
            part.destination = image_rows(&whole.destination, y, MIN(rows, height - y));
            part.first_row += y;
            part.top += y;
            double share = share_of(part) * portion.batch.count;
            bool is_full = portion.count == MAX_GROUP_TASKS || filled + share > 1;
            if (portion.count > 0 && is_full && !run_portion())
                return false;
            offsets[portion.count] = used;
            portion.tasks[portion.count++] = part;
            used += bytes_for(part) * portion.batch.count;
            filled += share;
        }
        return true;
    };
    for (const task *task = given; task < given + count; task++) {
        window window = window_of(task->node);
        WindowTask whole = window_task_of(*task, window);
        portion.scratch_stride = bytes_for(whole);
        int items = view_item_count(&task->destination);
        int at_once = int(fmax(fmin(1 / share_of(whole), items), 1));
        for (int item = 0; item < items; item += at_once) {
            if (item > 0 && !run_portion())
                return false;
            portion.batch.count = MIN(at_once, items - item);
            if (!add_in_rows(window_task_of(task_item(task, item), window), window.radius_y))
                return false;
        }
    }
    return run_portion();
}

/* For tasks that need no scratch. */
template <typename Run>
bool run_at_once(queue *queue, const task *given, int count, window_finder window_of, Run run,
                 gpufilter_error *error)
{
    auto nothing = [](const WindowTask &) { return size_t(0); };
    return run_in_portions(queue, given, count, window_of, nothing, run, error);
}

/* Where the byte `offset` from the start of an extended row lies in the row; negative for the
 * constant. */
DEVICE int extended_offset(const bordered_image &source, int offset, int channels)
{
    int x = (offset < 0 ? offset - channels + 1 : offset) / channels;
    int inside = border_index(source.border, x, source.image.width);
    return inside < 0 ? -1 : offset + (inside - x) * channels;
}

/* The same byte of every extended row. */
class ByteColumn
{
    int offset;
    uint8_t outside;

public:
    /* Layouts with alpha have whole pixels in a word, and other channels are alike outside. */
    DEVICE ByteColumn(const bordered_image &source, int byte, int channels)
        : offset(extended_offset(source, byte, channels)), outside(source.outside >> 8 * (byte & 3))
    {
    }

    DEVICE uint8_t load(const bordered_image &source, int y) const
    {
        const uint8_t *row = extended_row(source, y);
        return row && offset >= 0 ? row[offset] : outside;
    }

    /* From the rows from `top` on. */
    template <int COUNT>
    DEVICE void load(const bordered_image &source, int top, uint32_t (&bytes)[COUNT]) const
    {
        if (offset >= 0 && top >= 0 && top + COUNT <= source.image.height) {
            const uint8_t *byte = image_row(&source.image, top) + offset;
#pragma unroll
            for (int i = 0; i < COUNT; i++, byte += source.image.stride)
                bytes[i] = *byte;
        } else {
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                bytes[i] = load(source, top + i);
        }
    }
};

/* The same BYTES of every extended row, in runs of UNIT that the border keeps together. */
template <int BYTES, int UNIT>
class WideColumn
{
    int offsets[BYTES / UNIT];

    DEVICE Bytes<BYTES> load_from(const uint8_t *row) const
    {
        return is_aligned ? Bytes<BYTES>::load(row + offsets[0])
                          : Fetched<BYTES, false>::load(row + offsets[0]).get();
    }

public:
    bool is_aligned, is_inside;

    /* The bytes of a row that columns inside it may cover. */
    static __host__ DEVICE int inside_bytes(int row_bytes, bool is_aligned)
    {
        return is_aligned ? row_bytes : MAX(row_bytes - (Fetched<BYTES, false>::EXTRA), 0);
    }

    /* `first` is a multiple of BYTES, and `aligned` tells of the source's rows. */
    DEVICE WideColumn(const bordered_image &source, int first, int channels, bool aligned)
        : offsets{first}, is_aligned(aligned),
          is_inside(first >= 0 &&
                    first + BYTES <= inside_bytes(source.image.width * channels, aligned))
    {
#pragma unroll
        for (int i = 0; i < BYTES / UNIT; i++)
            if (!is_inside)
                offsets[i] = extended_offset(source, first + i * UNIT, channels);
    }

    /* For a column and a row that are both inside. */
    template <bool IS_ALIGNED>
    DEVICE Bytes<BYTES> load_inside(const bordered_image &source, int y) const
    {
        const uint8_t *top = source.image.pixels + offsets[0];
        return Fetched<BYTES, IS_ALIGNED>::load(rows_below(top, y, source.image.stride)).get();
    }

    /* `row` is from extended_row(). */
    DEVICE Bytes<BYTES> load(const bordered_image &source, const uint8_t *row) const
    {
        if (row && is_inside)
            return load_from(row);
        Bytes<BYTES> bytes;
        bytes.fill(source.outside);
#pragma unroll
        for (int i = 0; i < BYTES; i++)
            if (row && offsets[i / UNIT] >= 0)
                bytes.set(i, row[offsets[i / UNIT] + i % UNIT]);
        return bytes;
    }

    /* From the rows from `top` on, with no branch between their loads. */
    template <int COUNT>
    DEVICE void load(const bordered_image &source, int top, Bytes<BYTES> (&rows)[COUNT]) const
    {
        const uint8_t *pixels[COUNT];
#pragma unroll
        for (int n = 0; n < COUNT; n++) {
            pixels[n] = extended_row(source, top + n);
            rows[n].fill(source.outside);
        }
        if (is_inside) {
#pragma unroll
            for (int n = 0; n < COUNT; n++)
                if (pixels[n])
                    rows[n] = load_from(pixels[n]);
            return;
        }
#pragma unroll
        for (int i = 0; i < BYTES; i++)
#pragma unroll
            for (int n = 0; n < COUNT; n++)
                if (pixels[n] && offsets[i / UNIT] >= 0)
                    rows[n].set(i, pixels[n][offsets[i / UNIT] + i % UNIT]);
    }
};

#endif
