/* The cost model by which variants and devices are chosen. docs/architecture.md explains it. */
#ifndef ENGINE_COST_H
#define ENGINE_COST_H

#include "engine/engine.h"

/* Seconds a sample. */
double looped_cost(const struct plan *plan);
double unrolled_cost(const struct plan *plan);
double fused_cost(const struct plan *plan);
double tensor_cost(const struct plan *plan);
double scalar_cost(const struct plan *plan);
double avx2_cost(const struct plan *plan);
double avx512_cost(const struct plan *plan);

int band_rows_for(const struct chain *chain, struct workload workload, bool on_gpu);

struct forecast {
    double on_cpu, on_gpu; /* seconds until the whole job ends */
    bool waits_for_gpu;    /* a band begun on the CPU would end long after CUDA has started */
};

struct forecast forecast_job(const struct chain *chain, struct workload workload,
                             bool gpu_is_started);

#endif
