/* The step that names a picture. */
#ifndef SYNTAX_OVERLAY_H
#define SYNTAX_OVERLAY_H

#include "ops/filter.h"

/* Takes FILE[,PLACE[,MARGIN]], cuts it up, and reads the file if the filter allows that. After a
 * failure there is nothing to free. */
bool parse_overlay(struct step *step, char *arguments, const struct filter *filter,
                   const struct warnings *warnings, struct gpufilter_error *error);

const char *overlay_place_name(const struct overlaying *overlaying);

#endif
