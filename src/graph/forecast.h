/* How high a band should be, and which device would end a job sooner. docs/operations.md explains
 * the model; the cost of each operation lies beside its code. */
#ifndef GRAPH_FORECAST_H
#define GRAPH_FORECAST_H

#include "graph/engine.h"

/* The least number of lines at which a band is worth its halo and overheads. */
int band_lines_for(const struct chain *chain, struct workload workload, bool on_gpu);

/* Whether that is all of them, because each band would work a statistic out again. */
bool chain_is_one_band(const struct chain *chain, bool on_gpu);

/* Likewise for an array as the chain's source, of which each band would gather the whole. */
bool array_is_one_band(const struct chain *chain, const struct view *source);

/* One CPU thread's, to filter one picture. */
double chain_seconds(const struct chain *chain);

struct forecast {
    double on_cpu, on_gpu; /* seconds until the whole job ends */
    bool waits_for_gpu;    /* a band begun on the CPU would end long after CUDA has started */
};

struct forecast forecast_job(const struct chain *chain, struct workload workload,
                             bool gpu_is_started);

#endif
