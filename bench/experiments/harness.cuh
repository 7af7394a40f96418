/* The experiments behind docs/kernels.md. Each variant changes one thing in a cut-down form of a
 * shipped kernel: the image has a fixed size, and padding stands in for the border code. */
#ifndef BENCH_EXPERIMENTS_HARNESS_CUH
#define BENCH_EXPERIMENTS_HARNESS_CUH

#include "kernels/convolve/convolve.h"
#include "kernels/device.cuh"

constexpr int SIDE = 8192;
constexpr int PADDING = 128; /* pixels all round the source; keeps grey rows on cache lines */
constexpr int PADDED_SIDE = SIDE + 2 * PADDING;
constexpr int LONGEST_RADIUS = 24;
constexpr int THREADS = 128;

/* What a variant must compute. Each result is its sum, rounded and shifted. */
struct Work {
    int channels;
    bool along_x, along_y;
    int source_bytes, result_bytes; /* a sample */
    int tap_bits;                   /* the taps add up to 2 to this power */

    constexpr int shift() const
    {
        return tap_bits * (along_x + along_y) + 8 * (source_bytes - result_bytes);
    }
};

/* As in the shipped variants, 16-bit samples lie between the two passes. */
constexpr Work ROW_PASS = {4, true, false, 1, 2, 14};
constexpr Work COLUMN_PASS = {4, false, true, 2, 1, 14};

constexpr Work fused_work(int channels)
{
    return {channels, true, true, 1, 1, 4};
}

/* The parameter of every kernel. */
struct Job {
    const uint8_t *source;       /* the first pixel inside the padding */
    cudaTextureObject_t texture; /* the same RGBA pixels, from (PADDING, PADDING) on */
    uint8_t *destination;        /* unpadded rows */
    cudaSurfaceObject_t between; /* where a row pass writes instead */
    int radius;
    int taps[2 * LONGEST_RADIUS + 1];
};

struct Variant {
    void (*kernel)(Job);
    Work work;
    dim3 block;
    dim3 pixels; /* that a thread computes */
    int radius;
    int zero_taps = 0; /* added at each end */
};

class Harness
{
public:
    bool all_right = true;

    Harness();
    ~Harness();

    /* Begins the table for the next question. */
    void ask(const char *title);

    /* Checks the variant's whole output, times it, and prints its row under the formatted name. */
    __attribute__((format(printf, 3, 4))) void measure(const Variant &variant, const char *format,
                                                       ...);

private:
    struct Texture {
        cudaArray_t array;
        cudaTextureObject_t object;
    } textures[2]; /* of 8-bit and of 16-bit samples */
    cudaArray_t between_array;
    cudaSurfaceObject_t between;
    uint8_t *source, *destination;
    bool *differs;
    int question = 0;

    Job job_for(const Work &work, int radius, int zero_taps) const;
    bool is_right(const Variant &variant, const Job &job);
};

void ask_about_unrolling(Harness &harness);
void ask_about_results(Harness &harness);
void ask_about_shared_memory(Harness &harness);
void ask_about_shuffles(Harness &harness);
void ask_about_local_memory(Harness &harness);

#endif
