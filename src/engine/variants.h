/* The one table of variants, behind dispatch, --variant, --list-variants, tests and benchmarks. */
#ifndef ENGINE_VARIANTS_H
#define ENGINE_VARIANTS_H

#include "engine/engine.h"
#include "gpu/gpu.h"

struct variant {
    const char *name;
    const char *limits; /* which filters it takes, in words */
    /* Estimated seconds a sample: for one thread of a CPU, or for a whole GPU. */
    double (*cost)(const struct plan *plan);

    /* Either this is set, or the two below, of which `cpu_unusable` may be NULL. */
    const struct gpu_variant *gpu;
    const char *(*cpu_unusable)(void);
    bool (*cpu_run)(struct buffer *scratch, const struct task *task, struct gpufilter_error *error);
};

extern const struct variant variants[];
extern const int variant_count;

/* NULL if it can run on this machine, else why not. `gpu` is an open device, or NULL. */
const char *variant_unusable(const struct variant *variant, const struct gpu_device *gpu);

/* For a usable variant. */
bool variant_takes(const struct variant *variant, const struct plan *plan);

/* The quickest for this plan on `gpu`, or on the CPU if that is NULL. */
const struct variant *variant_choose(const struct plan *plan, const struct gpu_device *gpu);

struct variant_names variant_names_joined(variant_set set, const char *separator);

static inline variant_set variant_bit(const struct variant *variant)
{
    return 1U << (variant - variants);
}

#endif
