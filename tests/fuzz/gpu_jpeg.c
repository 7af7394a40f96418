/* Any bytes as a JPEG for the GPU's kernels, run on the host. What they finish, libjpeg-turbo must
 * read without complaint, and to the same result. */
#include "target.h"
#include "tests/unit/jpeg_trial.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct jpeg_trial trial = {.decodes = true, .encodes = size % 2};
    if (jpeg_trial_begin(&trial, (struct bytes){data, size})) {
        jpeg_trials_run(&trial, 1);
        if (trial.picture.is_done && jpeg_trial_fault(&trial))
            abort();
    }
    jpeg_trial_free(&trial);
    return 0;
}
