/* Applying tables of levels, which statistics end with too. */
#ifndef KERNELS_TONE_TABLE_CUH
#define KERNELS_TONE_TABLE_CUH

#include "kernels/device.cuh"

C_LINKAGE_BEGIN
#include "ops/tone/tone.h"
C_LINKAGE_END

/* `tables` are on the device: `per_picture` for each task or item in turn, which is one for all its
 * colours or MAX_COLOURS. Alpha is copied. A source may hold more than its destination's area. */
cudaError_t launch_own_tables(const launch_queue &queue, const task *tasks, int count,
                              const uint8_t *tables, int per_picture);

#endif
