/* Pixelation and filling as operations. */
#ifndef OPS_REDACT_REDACT_H
#define OPS_REDACT_REDACT_H

#include "ops/operation.h"
#include "ops/redact/cells.h"

struct fill_plan {
    uint32_t pixel; /* whose lowest byte is the first channel */
};

extern const struct operation pixelate_operation, fill_operation;

bool plan_pixelate(struct node_list *list, const struct filter *filter, const struct step *step,
                   struct gpufilter_error *error);
bool plan_fill(struct node_list *list, const struct filter *filter, const struct step *step,
               struct gpufilter_error *error);

/* In the host's memory. */
void fill_image(const struct image *image, uint32_t pixel);

/* The cells that `area` touches. */
struct rectangle cells_under(const struct pixelate_plan *plan, struct rectangle area);

#endif
