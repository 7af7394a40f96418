/* How the kernels of wide blurs load and add samples. */
#ifndef KERNELS_BLUR_SAMPLES_CUH
#define KERNELS_BLUR_SAMPLES_CUH

#include "kernels/convolve/finish.cuh"
#include "kernels/window.cuh"

constexpr int RUN = 8; /* pixels of a row that a thread sums */

template <int CHANNELS>
using Run = Bytes<RUN * CHANNELS>;

template <int CHANNELS>
using RunColumn = WideColumn<RUN * CHANNELS, CHANNELS>;

struct SampleRule {
    pixel_rule rule;
    const struct srgb_tables *tables;
};

/* Adds the samples times `weight`, which is from -128 to 127. */
template <int CHANNELS>
DEVICE void add_samples(const SampleRule &samples, const Run<CHANNELS> &bytes, int weight,
                        int (&sums)[RUN * CHANNELS])
{
    if (rule_is_wide(&samples.rule)) {
#pragma unroll
        for (int i = 0; i < RUN * CHANNELS; i++)
            sums[i] += weight * wide_sample(&samples.rule, samples.tables, i % CHANNELS,
                                            bytes.at(i), bytes.at(i - i % CHANNELS + CHANNELS - 1));
        return;
    }
#pragma unroll
    for (int i = 0; i < RUN * CHANNELS; i++)
        asm("dp4a.u32.s32 %0, %1, %2, %0;"
            : "+r"(sums[i])
            : "r"(bytes.words[i / 4]), "r"(uint32_t(uint8_t(weight)) << 8 * (i % 4)));
}

inline bool describe_samples(queue *queue, const convolve_plan &plan, SampleRule &samples,
                             gpufilter_error *error)
{
    samples = {plan.rule, nullptr};
    return !plan.rule.linear || load_srgb_tables(queue, &samples.tables, error);
}

#endif
