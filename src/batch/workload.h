/* What the codecs will cost, for the engine to weigh against starting a GPU. */
#ifndef BATCH_WORKLOAD_H
#define BATCH_WORKLOAD_H

#include "batch/pipeline.h"

struct workload estimate_workload(const struct pipeline_options *options,
                                  const struct picture *input, const struct picture *output,
                                  double pictures_left);

#endif
