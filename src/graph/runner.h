/* Runs a chain on one queue: which area each node computes, and where that is kept. */
#ifndef GRAPH_RUNNER_H
#define GRAPH_RUNNER_H

#include "graph/chain.h"
#include "graph/variants.h"

/* An area of a chain's output, and a view that holds all of the input that it needs. Either may be
 * in the host's memory or in that of the queue's device. If both are in the device's, they may be
 * batches of up to MAX_BATCH_ITEMS. */
struct request {
    const struct chain *chain;
    struct view source, destination;
    variant_set ran; /* the variants that did the work are added */
};

/* These come between the device's enter() and leave(). `forced` may be NULL. */
bool run_request(struct queue *queue, const struct variant *forced, struct request *request,
                 struct gpufilter_error *error);

/* For single pictures that are all in the device's memory. Nodes that are alike share their
 * launches. Of the queue's slots it uses only the first. */
bool run_requests(struct queue *queue, const struct variant *forced, struct request *requests,
                  int count, struct gpufilter_error *error);

/* For whole pictures in the device's memory, and batches of any length: takes each the way that
 * needs few launches and bounded scratch memory. It reorders them. */
bool run_pictures(struct queue *queue, const struct variant *forced, struct request *requests,
                  size_t count, struct gpufilter_error *error);

/* The most that run_requests() takes of the device's memory for one request of the chain, beside
 * what the implementations do. */
size_t chain_scratch_bytes(const struct chain *chain, const struct device *device);

#endif
