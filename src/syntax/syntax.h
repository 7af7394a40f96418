/* From text to a filter, and back. */
#ifndef SYNTAX_SYNTAX_H
#define SYNTAX_SYNTAX_H

#include "ops/filter.h"

/* These take the text of -k, --border, --alpha and --region, and fail with GPUFILTER_INVALID and
 * the filter unchanged. Errors and warnings begin with the text or FILE:LINE in question. */
bool filter_add_step(struct filter *filter, const char *text, const struct warnings *warnings,
                     struct gpufilter_error *error);
bool filter_set_border(struct filter *filter, const char *text, struct gpufilter_error *error);
bool filter_set_alpha(struct filter *filter, const char *text, struct gpufilter_error *error);

/* Moves each side out by `growth` times the region's width or height. */
bool filter_add_region(struct filter *filter, const char *text, double growth,
                       struct gpufilter_error *error);

void filter_free(struct filter *filter);

/* The texts of --show and --list, for the caller to free; NULL without memory. */
char *step_describe(const struct step *step);
char *filter_catalogue(void);

#endif
