/* Questions 3 to 5, on the 5 x 5 blur of `fused`. A thread walks down 16 bytes of each row, with
 * two samples in each register. The variants differ in how it gets the pixels to either side, and
 * in where it keeps the rows above. */
#include "bench/experiments/harness.cuh"

namespace
{

constexpr int RADIUS = 2, TAPS = 2 * RADIUS + 1;
constexpr int KEPT = TAPS - 1; /* earlier rows */
constexpr int BYTES = 16, ROWS = 32, PREFETCH = 2;
constexpr int PAIRS = BYTES / 2;        /* the even, then the odd bytes of each word */
constexpr uint32_t ROUNDING = 0x800080; /* half of 256 in both lanes */

using Own = Bytes<BYTES>;
using Pairs = Bytes<PAIRS * sizeof(uint32_t)>;

/* A thread's bytes of a row and their neighbours, in three loads. */
template <int CHANNELS_>
struct LoadedRow {
    static constexpr int CHANNELS = CHANNELS_, HALO = ROUND_UP(RADIUS * CHANNELS, 4);
    using Halo = Bytes<HALO>;
    Own own;
    Halo left, right;

    DEVICE void load(const uint8_t *source)
    {
        own = Own::load(source);
        left = Halo::load(source - HALO);
        right = Halo::load(source + BYTES);
    }

    DEVICE LoadedRow complete() const
    {
        return *this;
    }

    /* The bytes at `at` and two further on, counted from the start of `left`. */
    DEVICE uint32_t lanes(int at) const
    {
        auto alternate_bytes = [&](int index) {
            uint32_t word = index < Halo::WORDS ? left.words[index]
                            : index < Halo::WORDS + Own::WORDS
                                ? own.words[index - Halo::WORDS]
                                : right.words[index - Halo::WORDS - Own::WORDS];
            return at % 2 ? __byte_perm(word, 0, 0x4341) : word & 0xff00ff;
        };
        uint32_t first = alternate_bytes(at / 4);
        return at % 4 < 2 ? first : __byte_perm(first, alternate_bytes(at / 4 + 1), 0x5432);
    }

    DEVICE Pairs row_sums(const Job &job) const
    {
        Pairs sums = {};
#pragma unroll
        for (int pair = 0; pair < PAIRS; pair++)
#pragma unroll
            for (int tap = 0; tap < TAPS; tap++)
                sums.words[pair] += job.taps[tap] * lanes(HALO + pair / 2 * 4 + pair % 2 +
                                                          (tap - RADIUS) * CHANNELS);
        return sums;
    }
};

/* Only a warp's end lanes load a neighbour. The shuffles wait until the row is needed, or they
 * would stall the prefetch. */
template <int CHANNELS_>
struct ShuffledRow {
    using Row = LoadedRow<CHANNELS_>;
    using Halo = typename Row::Halo;
    static constexpr int CHANNELS = CHANNELS_;
    bool is_first = threadIdx.x % WARP == 0, is_last = threadIdx.x % WARP == WARP - 1;
    Own own;
    Halo beyond = {};

    DEVICE void load(const uint8_t *source)
    {
        own = Own::load(source);
        if (is_first || is_last)
            beyond = Halo::load(source + (is_first ? -Row::HALO : BYTES));
    }

    DEVICE Row complete() const
    {
        Row row;
        row.own = own;
#pragma unroll
        for (int i = 0; i < Halo::WORDS; i++) {
            uint32_t left = __shfl_up_sync(~0U, own.words[Own::WORDS - Halo::WORDS + i], 1);
            uint32_t right = __shfl_down_sync(~0U, own.words[i], 1);
            row.left.words[i] = is_first ? beyond.words[i] : left;
            row.right.words[i] = is_last ? beyond.words[i] : right;
        }
        return row;
    }
};

/* A window's push() takes the sums of a new row, and gives the column sums that it completes.
 * `slot` counts rows modulo KEPT, and the walk is unrolled by TURN rows.
 *
 * The shipped window keeps unfinished results instead of rows, so it needs no slots. */
struct RunningSums {
    static constexpr int TURN = PREFETCH;
    Pairs sums[TAPS] = {};

    DEVICE Pairs push(const Job &job, const Pairs &row, unsigned)
    {
#pragma unroll
        for (int j = 0; j < TAPS; j++)
#pragma unroll
            for (int pair = 0; pair < PAIRS; pair++)
                sums[j].words[pair] = (j < KEPT ? sums[j + 1].words[pair] : ROUNDING) +
                                      job.taps[KEPT - j] * row.words[pair];
        return sums[0];
    }
};

/* The last KEPT rows, of which the new one replaces the oldest. They may begin as anything, since
 * the first KEPT results are dropped. */
template <typename Storage, int TURN_ = PREFETCH>
struct Ring {
    static constexpr int TURN = TURN_;
    Storage storage;

    DEVICE Pairs push(const Job &job, const Pairs &row, unsigned slot)
    {
        Pairs sums;
        sums.fill(ROUNDING);
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++) {
            Pairs under = tap < KEPT ? storage.read((slot + tap) % KEPT) : row;
#pragma unroll
            for (int pair = 0; pair < PAIRS; pair++)
                sums.words[pair] += job.taps[tap] * under.words[pair];
        }
        storage.write(slot, row);
        return sums;
    }
};

/* In registers if every slot is known when compiling, and otherwise in local memory. */
struct Array {
    Pairs rows[KEPT] = {};

    DEVICE Pairs read(unsigned slot) const
    {
        return rows[slot];
    }

    DEVICE void write(unsigned slot, const Pairs &row)
    {
        rows[slot] = row;
    }
};

/* The threads take turns with runs of RUN words. Accessed by the word, WARP / RUN banks then serve
 * a whole warp: a RUN-way conflict, in the same amount of memory. `volatile` stops the compiler
 * from merging such accesses; without it, runs of 4 move as one access and do not conflict. */
template <int RUN, typename Word = volatile uint32_t>
struct Shared {
    static DEVICE unsigned offset(unsigned word)
    {
        return word / RUN * RUN * THREADS + word % RUN;
    }

    static DEVICE Word *row_at(unsigned slot)
    {
        __shared__ __align__(16) uint32_t words[KEPT * PAIRS * THREADS];
        return words + threadIdx.x * RUN + offset(slot * PAIRS);
    }

    DEVICE Pairs read(unsigned slot) const
    {
        Pairs row;
#pragma unroll
        for (int pair = 0; pair < PAIRS; pair++)
            row.words[pair] = row_at(slot)[offset(pair)];
        return row;
    }

    DEVICE void write(unsigned slot, const Pairs &row)
    {
#pragma unroll
        for (int pair = 0; pair < PAIRS; pair++)
            row_at(slot)[offset(pair)] = row.words[pair];
    }
};

template <typename Row, typename Window>
__global__ void __launch_bounds__(THREADS) walk_kernel(const __grid_constant__ Job job)
{
    constexpr int SOURCE_STRIDE = PADDED_SIDE * Row::CHANNELS, STRIDE = SIDE * Row::CHANNELS;
    constexpr int COUNT = ROWS + KEPT;
    static_assert(COUNT % Window::TURN == 0 && Window::TURN % PREFETCH == 0);
    int x = thread_position().x * BYTES, top = thread_position().y * ROWS;
    const uint8_t *source = job.source + (top - RADIUS) * SOURCE_STRIDE + x;
    uint8_t *destination = job.destination + top * STRIDE + x;

    Row ahead[PREFETCH];
#pragma unroll
    for (int n = 0; n < PREFETCH; n++)
        ahead[n].load(source + n * SOURCE_STRIDE);

    Window window;
#pragma unroll 1
    for (int turn = 0; turn < COUNT; turn += Window::TURN) {
#pragma unroll
        for (int n = 0; n < Window::TURN; n++) {
            int index = turn + n;
            Row &row = ahead[n % PREFETCH];
            Pairs row_sums = row.complete().row_sums(job);
            row.load(source + min(index + PREFETCH, COUNT - 1) * SOURCE_STRIDE);
            Pairs sums = window.push(job, row_sums, Window::TURN == KEPT ? n : index % KEPT);
            if (index < KEPT)
                continue;
            Own result;
#pragma unroll
            for (int i = 0; i < Own::WORDS; i++)
                result.words[i] = __byte_perm(sums.words[2 * i], sums.words[2 * i + 1], 0x7351);
            result.store(destination + (index - KEPT) * STRIDE, BYTES);
        }
    }
}

template <typename Window, typename Row = LoadedRow<4>>
Variant walk()
{
    return {walk_kernel<Row, Window>, fused_work(Row::CHANNELS), dim3(THREADS),
            dim3(BYTES / Row::CHANNELS, ROWS), RADIUS};
}

} // namespace

void ask_about_shared_memory(Harness &harness)
{
    harness.ask("The window of rows (fused 5 x 5, RGBA)");
    harness.measure(walk<RunningSums>(), "registers, running sums");
    harness.measure(walk<Ring<Array, KEPT>>(), "registers, ring of rows");
    harness.measure(walk<Ring<Shared<4, uint32_t>>>(), "shared, 16-byte accesses, no conflicts");
    harness.measure(walk<Ring<Shared<1>>>(), "shared, 4-byte accesses, no conflicts");
    harness.measure(walk<Ring<Shared<2>>>(), "shared, 4-byte accesses, 2-way conflicts");
    harness.measure(walk<Ring<Shared<8>>>(), "shared, 4-byte accesses, 8-way conflicts");
    harness.measure(walk<Ring<Shared<32>>>(), "shared, 4-byte accesses, 32-way conflicts");
}

void ask_about_shuffles(Harness &harness)
{
    harness.ask("Neighbouring pixels (fused 5 x 5)");
    harness.measure(walk<RunningSums, LoadedRow<1>>(), "grey, loads");
    harness.measure(walk<RunningSums, ShuffledRow<1>>(), "grey, shuffles");
    harness.measure(walk<RunningSums, LoadedRow<4>>(), "RGBA, loads");
    harness.measure(walk<RunningSums, ShuffledRow<4>>(), "RGBA, shuffles");
}

void ask_about_local_memory(Harness &harness)
{
    harness.ask("An array indexed at run time (fused 5 x 5, RGBA)");
    harness.measure(walk<Ring<Array, KEPT>>(), "ring of rows, constant indices");
    harness.measure(walk<Ring<Array>>(), "ring of rows, indexed at run time");
}
