/* Sizes and rectangles as text, and the steps that size, turn and frame a picture. */
#ifndef SYNTAX_GEOMETRY_H
#define SYNTAX_GEOMETRY_H

#include "ops/filter.h"

/* WxH+X+Y, of which some lies right of and below a picture's corner. Messages call it a `noun`. */
bool parse_unclipped_rectangle(struct rectangle *rectangle, const char *text, const char *noun,
                               struct gpufilter_error *error);

bool parse_resize(struct step *step, char *arguments, struct gpufilter_error *error);
bool parse_fit(struct step *step, char *arguments, struct gpufilter_error *error);
bool parse_cover(struct step *step, char *arguments, struct gpufilter_error *error);
bool parse_crop(struct step *step, char *arguments, struct gpufilter_error *error);
bool parse_contain(struct step *step, char *arguments, struct gpufilter_error *error);
bool parse_pad(struct step *step, char *arguments, struct gpufilter_error *error);
bool parse_rotate(struct step *step, char *arguments, struct gpufilter_error *error);
bool parse_flip(struct step *step, char *arguments, struct gpufilter_error *error);
bool parse_flatten(struct step *step, char *arguments, struct gpufilter_error *error);

const char *resize_method_name(enum resize_method method);

#endif
