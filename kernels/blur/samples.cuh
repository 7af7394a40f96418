/* How the kernels of wide blurs load and add samples. */
#ifndef KERNELS_BLUR_SAMPLES_CUH
#define KERNELS_BLUR_SAMPLES_CUH

#include "kernels/convolve/finish.cuh"
#include "kernels/planes.cuh"
#include "kernels/window.cuh"

constexpr int RUN = 8; /* pixels of a row that a thread sums */

template <int CHANNELS>
using Run = Bytes<RUN * CHANNELS>;

template <int CHANNELS>
using RunColumn = WideColumn<RUN * CHANNELS, CHANNELS>;

struct SampleRule {
    pixel_rule rule;
    const struct srgb_tables *tables;
    bool is_aligned; /* tasks_are_aligned() */
};

/* Adds the samples times `weight`, which is from -128 to 127. */
template <int CHANNELS, bool IS_WIDE>
DEVICE void add_samples(const SampleRule &samples, const Run<CHANNELS> &bytes, int weight,
                        int (&sums)[RUN * CHANNELS])
{
    if (IS_WIDE && CHANNELS % 2 == 0 && !samples.rule.linear) {
#pragma unroll
        for (int i = 0; i < RUN * CHANNELS; i++)
            sums[i] += weight * int(weighted_sample<CHANNELS>(bytes, i) >> 8);
        return;
    }
    pixel_rule in_light = samples.rule;
    in_light.linear = true;
#pragma unroll
    for (int i = 0; i < RUN * CHANNELS; i++) {
        if (IS_WIDE)
            sums[i] += weight * wide_sample(&in_light, samples.tables, i % CHANNELS, bytes.at(i),
                                            bytes.at(i - i % CHANNELS + CHANNELS - 1));
        else
            asm("dp4a.u32.s32 %0, %1, %2, %0;"
                : "+r"(sums[i])
                : "r"(bytes.words[i / 4]), "r"(uint32_t(uint8_t(weight)) << 8 * (i % 4)));
    }
}

/* Calls `take(y, bytes)` for the column's rows from `first` up to `end`. Several are on their way
 * from memory at once. */
template <int CHANNELS, bool IS_WIDE, typename Take>
DEVICE void read_rows(const RunColumn<CHANNELS> &column, const bordered_image &source, int first,
                      int end, Take take)
{
    constexpr int AT_ONCE = IS_WIDE ? 2 : 4;
    bool is_inside = column.is_inside && first >= 0 && end <= source.image.height;
#pragma unroll 1
    for (int y = first; y < end; y += AT_ONCE) {
        Run<CHANNELS> bytes[AT_ONCE];
        if (is_inside && column.is_aligned) {
#pragma unroll
            for (int n = 0; n < AT_ONCE; n++)
                bytes[n] = column.template load_inside<true>(source, min(y + n, end - 1));
        } else if (is_inside) {
#pragma unroll
            for (int n = 0; n < AT_ONCE; n++)
                bytes[n] = column.template load_inside<false>(source, min(y + n, end - 1));
        } else {
            column.load(source, y, bytes);
        }
#pragma unroll
        for (int n = 0; n < AT_ONCE && y + n < end; n++)
            take(y + n, bytes[n]);
    }
}

/* As `pick(channels, is_wide)`, with constants. */
template <typename Pick>
auto for_samples(const pixel_rule &rule, Pick pick)
{
    return for_channels(rule.channels, [&](auto channels) {
        return rule_is_wide(&rule) ? pick(channels, std::true_type())
                                   : pick(channels, std::false_type());
    });
}

inline bool describe_samples(queue *queue, const task *tasks, int count, SampleRule &samples,
                             gpufilter_error *error)
{
    samples = {convolve_plan_of(tasks->node)->rule, nullptr, tasks_are_aligned(tasks, count)};
    return !samples.rule.linear || load_srgb_tables(queue, &samples.tables, error);
}

/* All of a warp's lanes call this, with consecutive bytes of one row. */
template <int BYTES>
DEVICE void store_result(bool is_aligned, const Bytes<BYTES> &bytes, uint8_t *destination, int room)
{
    if (!is_aligned)
        store_along_warp(bytes, destination, room);
    else if (room > 0)
        bytes.store(destination, room);
}

#endif
