/* One file through its format's GPU coders, beside the CPU's: for their tests and fuzz targets. */
#ifndef TESTS_GPU_TRIAL_H
#define TESTS_GPU_TRIAL_H

#include "batch/gpu_group.h"
#include "tests/unit/memory_file.h"

enum trial_halves { TRIAL_DECODES = 1, TRIAL_ENCODES = 2, TRIAL_BOTH = 3 };

struct trial_plan {
    enum trial_halves halves;
    int quality;
    int max_pixels; /* 0 for FEW_PIXELS */
    bool optimizes, is_progressive;
    bool keeps_coefficients; /* needs both halves */
    struct areas changed;    /* they outlive the trial */
};

struct gpu_trial;

/* NULL if the host's part already leaves the file to the CPU. */
struct gpu_trial *gpu_trial_new(struct bytes file, struct trial_plan plan);
void gpu_trial_free(struct gpu_trial *trial);

/* Runs the trials as a group for each pair of coders, on the first GPU, or aborts. Here and below,
 * a trial may be NULL. */
void gpu_trials_run(struct gpu_trial *const *trials, int count);

bool gpu_trial_is_done(const struct gpu_trial *trial);

/* How what the GPU has finished differs from what the CPU gives, or NULL. Ask only once. */
const char *gpu_trial_fault(const struct gpu_trial *trial);

#endif
