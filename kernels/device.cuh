/* Device code that several variants use. */
#ifndef KERNELS_DEVICE_CUH
#define KERNELS_DEVICE_CUH

#include "kernels/launch.h"

#include <utility>

#define DEVICE __device__ __forceinline__

constexpr int WARP = 32;

template <typename Parameters>
cudaError_t launch(const void *kernel, dim3 grid, dim3 block, const launch_queue &queue,
                   const Parameters &parameters, int dynamic_shared_bytes = 0)
{
    static_assert(sizeof parameters <= 4096, "more than CUDA 12.0 allows");
    void *argument = const_cast<Parameters *>(&parameters);
    return cudaLaunchKernel(kernel, grid, block, &argument, dynamic_shared_bytes, queue.stream);
}

/* Calls `body` with the constants 0 to COUNT - 1, for loops too long for #pragma unroll. */
template <typename Body, int... INDICES>
DEVICE void unroll(Body body, std::integer_sequence<int, INDICES...>)
{
    (body(std::integral_constant<int, INDICES>()), ...);
}

template <int COUNT, typename Body>
DEVICE void unroll(Body body)
{
    unroll(body, std::make_integer_sequence<int, COUNT>());
}

/* With a constant number of channels, as `pick(std::integral_constant<int, CHANNELS>())`. */
template <typename Pick>
auto for_channels(int channels, Pick pick)
{
    return channels == 1   ? pick(std::integral_constant<int, 1>())
           : channels == 2 ? pick(std::integral_constant<int, 2>())
           : channels == 3 ? pick(std::integral_constant<int, 3>())
                           : pick(std::integral_constant<int, 4>());
}

/* The same value, but what is computed from it is not computed early, and holds no registers. */
DEVICE int unhoisted(int value)
{
    asm volatile("" : "+r"(value));
    return value;
}

/* The same value, but the compiler does not rearrange the sums and products that it is in. */
DEVICE uint32_t as_it_is(uint32_t value)
{
    asm("" : "+r"(value));
    return value;
}

/* Within a unit in the last place. */
DEVICE float rough_reciprocal(float value)
{
    float reciprocal;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(value));
    return reciprocal;
}

/* In one instruction, where the compiler would multiply 64 bits. */
template <typename Byte>
DEVICE Byte *rows_below(Byte *address, int rows, int stride)
{
    uint64_t moved;
    asm("mad.wide.s32 %0, %1, %2, %3;" : "=l"(moved) : "r"(rows), "r"(stride), "l"(address));
    __builtin_assume(__isGlobal(reinterpret_cast<Byte *>(moved)));
    return reinterpret_cast<Byte *>(moved);
}

/* Enough blocks for a thread at each of columns x rows. */
inline dim3 grid_over(int columns, int rows, dim3 block)
{
    return dim3(DIVIDE_UP(columns, block.x), DIVIDE_UP(rows, block.y));
}

DEVICE int2 thread_position()
{
    return make_int2(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y);
}

/* The pictures that a launch's only task stands for. */
struct Batch {
    int count;
    ptrdiff_t source_stride, destination_stride; /* 0 for one picture */
};

inline Batch batch_of(const task &task)
{
    int count = view_item_count(&task.destination);
    if (count == 1)
        return {1, 0, 0};
    return {count, task.source.arrangement.item_stride, task.destination.arrangement.item_stride};
}

template <typename Image>
__host__ DEVICE auto &address_of(Image &image)
{
    return image.pixels;
}

__host__ DEVICE uint8_t *&address_of(bordered_image &source)
{
    return source.image.pixels;
}

/* The tasks of one launch, as part of a kernel's parameters. Each has a rectangle of thread blocks,
 * and those follow one another along the grid's x. A batch's items lie along its y. */
template <typename Task>
struct TaskGroup {
    Batch batch;
    int count = 0;
    int ends[MAX_GROUP_TASKS] = {}, widths[MAX_GROUP_TASKS] = {};
    Task tasks[MAX_GROUP_TASKS] = {};

    void add(const Task &task, int blocks_across, int blocks_down = 1)
    {
        ends[count] = (count ? ends[count - 1] : 0) + blocks_across * blocks_down;
        widths[count] = blocks_across;
        tasks[count++] = task;
    }

    dim3 grid() const
    {
        return dim3(ends[count - 1], batch.count);
    }

    /* This thread block's task, and its place in that rectangle. */
    DEVICE const Task &find(int2 &block) const
    {
        int low = 0;
        for (int high = count - 1; low < high;) {
            int middle = (low + high) / 2;
            if (int(blockIdx.x) < ends[middle])
                high = middle;
            else
                low = middle + 1;
        }
        unsigned index = blockIdx.x - (low ? ends[low - 1] : 0), width = widths[low];
        block = make_int2(index % width, index / width);
        return tasks[low];
    }

    /* Likewise, with its source and destination moved to the block's item. */
    DEVICE Task find_item(int2 &block, int item = blockIdx.y) const
    {
        Task task = find(block);
        address_of(task.source) += item * batch.source_stride;
        address_of(task.destination) += item * batch.destination_stride;
        return task;
    }
};

/* Consecutive bytes in registers, moved by the widest accesses that their number allows. */
template <int BYTES>
struct alignas((BYTES & -BYTES) < 16 ? (BYTES & -BYTES) : 16) Bytes {
    static constexpr int WORDS = BYTES / 4;
    uint32_t words[WORDS];

    /* `index` must be known when compiling, or the words end up in local memory. */
    DEVICE uint32_t at(int index) const
    {
        return __byte_perm(words[index / 4], 0, 0x4440 + index % 4);
    }

    /* The bytes at two indices, as the low half of a word whose high half is undefined. */
    DEVICE uint32_t pair(int low, int high) const
    {
        return __byte_perm(words[low / 4], words[high / 4], low % 4 + (4 + high % 4) * 16);
    }

    /* The byte at `index` times a 16-bit `factor`, plus `start`, without taking it out first. */
    DEVICE uint32_t times(int index, uint32_t factor, uint32_t start = 0) const
    {
        uint32_t factors = index % 2 ? __byte_perm(factor, 0, 0x1044) : factor;
        return index % 4 < 2 ? __dp2a_lo(factors, words[index / 4], start)
                             : __dp2a_hi(factors, words[index / 4], start);
    }

    /* Takes the lowest byte of `value`. */
    DEVICE void set(int index, uint32_t value)
    {
        int nibble = 4 * (index % 4);
        words[index / 4] =
            __byte_perm(words[index / 4], value, (0x3210 & ~(7 << nibble)) | 4 << nibble);
    }

    DEVICE void fill(uint32_t word)
    {
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            words[i] = word;
    }

    static DEVICE Bytes load(const uint8_t *source)
    {
        return *reinterpret_cast<const Bytes *>(source);
    }

    /* Loads no more than the `room` that is left in the row; the rest are 0. */
    static DEVICE Bytes load(const uint8_t *source, int room)
    {
        if (room >= BYTES && uintptr_t(source) % alignof(Bytes) == 0)
            return load(source);
        Bytes bytes = {};
#pragma unroll
        for (int i = 0; i < BYTES; i++)
            if (i < room)
                bytes.words[i / 4] |= uint32_t(source[i]) << 8 * (i % 4);
        return bytes;
    }

    /* Likewise, but quick at any alignment. */
    static DEVICE Bytes load_anywhere(const uint8_t *source, int room)
    {
        int offset = uintptr_t(source) % 4;
        if (uintptr_t(source) % alignof(Bytes) == 0 || room < BYTES + 4)
            return load(source, room);
        return Bytes<BYTES + 4>::template load_in_units<4>(source - offset)
            .template from<BYTES>(offset);
    }

    /* From a multiple of UNIT. */
    template <int UNIT>
    static DEVICE Bytes load_in_units(const uint8_t *source)
    {
        Bytes bytes;
#pragma unroll
        for (int i = 0; i < BYTES / UNIT; i++)
            bytes.set_part(i, Bytes<UNIT>::load(source + i * UNIT));
        return bytes;
    }

    /* Those from `offset` on. That is less than BYTES - SIZE, which is a power of two. */
    template <int SIZE>
    DEVICE Bytes<SIZE> from(int offset) const
    {
        Bytes moved = *this;
        static_assert(BYTES - SIZE <= 16);
#pragma unroll
        for (int step = (BYTES - SIZE) / 8; step > 0; step--) {
            /* A plain choice between the words would be compiled as an index into local memory. */
            uint32_t selector = offset & 4 * step ? 0x7654 : 0x3210;
#pragma unroll
            for (int i = 0; i + step < WORDS; i++)
                moved.words[i] = __byte_perm(moved.words[i], moved.words[i + step], selector);
        }
        Bytes<SIZE> rest;
#pragma unroll
        for (int i = 0; i < rest.WORDS; i++)
            rest.words[i] = __funnelshift_r(moved.words[i], moved.words[i + 1], 8 * offset);
        return rest;
    }

    template <int SIZE>
    DEVICE Bytes<SIZE> part(int index) const
    {
        Bytes<SIZE> part;
#pragma unroll
        for (int i = 0; i < part.WORDS; i++)
            part.words[i] = words[index * part.WORDS + i];
        return part;
    }

    template <int SIZE>
    DEVICE void set_part(int index, const Bytes<SIZE> &part)
    {
#pragma unroll
        for (int i = 0; i < part.WORDS; i++)
            words[index * part.WORDS + i] = part.words[i];
    }

    /* Stores no more than the `room` that is left in the row, which may be none. */
    DEVICE void store(uint8_t *destination, int room) const
    {
        if (room >= BYTES) {
            *reinterpret_cast<Bytes *>(destination) = *this;
            return;
        }
        uint32_t ragged = words[0];
#pragma unroll
        for (int i = 1; i < WORDS; i++) {
            if (room >= 4 * i) {
                reinterpret_cast<uint32_t *>(destination)[i - 1] = ragged;
                ragged = words[i];
            }
        }
#pragma unroll
        for (int i = 0; i < 3; i++)
            if (room > 0 && i < room % 4)
                destination[room / 4 * 4 + i] = ragged >> 8 * i;
    }

    /* Stores those of the bytes from `first` up to `end` that there are. */
    DEVICE void store_between(uint8_t *destination, int first, int end) const
    {
        if (first <= 0 && end >= BYTES)
            *reinterpret_cast<Bytes *>(destination) = *this;
        else
            store_words_between(destination, first, end);
    }

    /* As store(), at any alignment. */
    DEVICE void store_anywhere(uint8_t *destination, int room) const
    {
        if (uintptr_t(destination) % alignof(Bytes) == 0) {
            store(destination, room);
            return;
        }
        int offset = uintptr_t(destination) % 4;
        Bytes<BYTES + 4> moved;
#pragma unroll
        for (int i = 0; i <= WORDS; i++)
            moved.words[i] =
                __funnelshift_l(words[MAX(i - 1, 0)], words[MIN(i, WORDS - 1)], 8 * offset);
        moved.store_words_between(destination - offset, offset, offset + min(room, BYTES));
    }

    /* As store_between(), at any multiple of 4. */
    DEVICE void store_words_between(uint8_t *destination, int first, int end) const
    {
        uint32_t head = 0, tail = 0;
#pragma unroll
        for (int i = 0; i < WORDS; i++) {
            if (first <= 4 * i && 4 * i + 4 <= end)
                reinterpret_cast<uint32_t *>(destination)[i] = words[i];
            head = first >= 4 * i ? words[i] : head;
            tail = end >= 4 * i ? words[i] : tail;
        }
        first = max(first, 0);
        end = min(end, BYTES);
        int head_end = min(ROUND_UP(first, 4), end), tail_first = max(end & -4, head_end);
#pragma unroll
        for (int i = 0; i < 3; i++) {
            if (first + i < head_end)
                destination[first + i] = head >> 8 * ((first + i) & 3);
            if (tail_first + i < end)
                destination[tail_first + i] = tail >> 8 * i;
        }
    }
};

/* For samples that begin on a pixel. Layouts with alpha have whole pixels in a word. */
template <int COUNT>
DEVICE Bytes<COUNT> with_alpha_of(int channels, Bytes<COUNT> colours, const Bytes<COUNT> &alphas)
{
    uint32_t selector = channels % 2 ? 0x3210 : channels == 2 ? 0x7250 : 0x7210;
#pragma unroll
    for (int i = 0; i < colours.WORDS; i++)
        colours.words[i] = __byte_perm(colours.words[i], alphas.words[i], selector);
    return colours;
}

/* Clamps each value to 0..255. */
template <int COUNT>
DEVICE Bytes<COUNT> pack_saturated(const int (&values)[COUNT])
{
    Bytes<COUNT> bytes;
#pragma unroll
    for (int i = 0; i < COUNT; i += 4) {
        uint32_t high;
        asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, 0;"
            : "=r"(high)
            : "r"(values[i + 3]), "r"(values[i + 2]));
        asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %3;"
            : "=r"(bytes.words[i / 4])
            : "r"(values[i + 1]), "r"(values[i]), "r"(high));
    }
    return bytes;
}

/* Null for a row of the constant border. */
DEVICE const uint8_t *extended_row(const bordered_image &source, int y)
{
    y = border_index(source.border, y, source.image.height);
    return y < 0 ? nullptr : image_row(&source.image, y);
}

/* Null for a pixel of the constant border. */
DEVICE const uint8_t *extended_pixel(const bordered_image &source, const uint8_t *row, int x,
                                     int channels)
{
    x = border_index(source.border, x, source.image.width);
    return row && x >= 0 ? row + x * channels : nullptr;
}

DEVICE uint8_t channel_of(const bordered_image &source, const uint8_t *pixel, int channel)
{
    return pixel ? pixel[channel] : source.outside >> 8 * channel;
}

/* The four bytes that begin `offset` bytes after pixel `x` of an extended row. */
DEVICE uint32_t extended_word(const bordered_image &source, const uint8_t *row, int x,
                              unsigned offset, unsigned channels)
{
    uint32_t word = 0;
#pragma unroll
    for (unsigned i = 0; i < 4; i++) {
        const uint8_t *pixel = extended_pixel(source, row, x + (offset + i) / channels, channels);
        word |= uint32_t(channel_of(source, pixel, (offset + i) % channels)) << 8 * i;
    }
    return word;
}

#endif
