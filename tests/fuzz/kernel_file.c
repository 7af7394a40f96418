/* Kernel files; filters/ holds seeds. */
#include "syntax/draft.h"
#include "target.h"
#include "tests/unit/steps.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct convolution step;
    struct gpufilter_error error;
    int line;
    if (!step_from_kernel_file(&step, (const char *)data, size, &line, &error))
        return 0;
    const char *broken = convolution_broken_promise(&step);
    if (broken) {
        fprintf(stderr, "not true: %s\n", broken);
        abort();
    }
    convolution_free(&step);
    return 0;
}
