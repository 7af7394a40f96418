/* A GPU that runs out of memory for a while, under the library. */
#include "base/common.h"
#include "tap.h"

#include <stdlib.h>
#include <string.h>

enum { WIDTH = 256, SMALL = 64, LARGE = 512 };

static uint8_t source[LARGE][WIDTH], result[LARGE][WIDTH];

static enum gpufilter_status apply(struct gpufilter_context *context, int height)
{
    struct gpufilter_filter *filter = gpufilter_filter_new("median:15", NULL);
    memset(source, height / SMALL, sizeof source);
    memset(result, 0, sizeof result);
    enum gpufilter_status status = gpufilter_apply(
        context, filter, &(struct gpufilter_image){source, WIDTH, WIDTH, height, GPUFILTER_GRAY},
        &(struct gpufilter_image){result, WIDTH, WIDTH, height, GPUFILTER_GRAY}, NULL);
    EXPECT(status || memcmp(source, result, (size_t)height * WIDTH) == 0, "wrong pixels");
    gpufilter_filter_free(filter);
    return status;
}

static bool ran_on_gpu(const struct gpufilter_context *context)
{
    return strcmp(gpufilter_context_variants(context), "cuda") == 0;
}

static void a_context_for_the_gpu_fails_that_call_only(void)
{
    struct gpufilter_context *context = gpufilter_context_new("gpu", NULL, NULL);
    setenv("GPU_FAULT_BYTES", "1", true);
    EXPECT(apply(context, SMALL) == GPUFILTER_FAILED, "it found memory");
    unsetenv("GPU_FAULT_BYTES");
    EXPECT(apply(context, SMALL) == GPUFILTER_OK && ran_on_gpu(context), "it did not recover");
    gpufilter_context_free(context);
}

static void auto_leaves_the_gpu_for_that_call_only(void)
{
    enum { PATIENCE = 5000 };
    struct gpufilter_context *context = gpufilter_context_new("auto", NULL, NULL);
    for (int i = 0; i < PATIENCE && !ran_on_gpu(context); i++)
        apply(context, 2 * SMALL);
    EXPECT(ran_on_gpu(context), "it never came to the GPU");
    setenv("GPU_FAULT_BYTES", "1", true);
    EXPECT(apply(context, LARGE) == GPUFILTER_OK && !ran_on_gpu(context),
           "the CPU did not step in");
    unsetenv("GPU_FAULT_BYTES");
    EXPECT(apply(context, LARGE) == GPUFILTER_OK && ran_on_gpu(context), "it did not come back");
    EXPECT(!*gpufilter_context_warnings(context), "%s", gpufilter_context_warnings(context));
    gpufilter_context_free(context);
}

int main(void)
{
    RUN(a_context_for_the_gpu_fails_that_call_only);
    RUN(auto_leaves_the_gpu_for_that_call_only);
    return tap_finish();
}
