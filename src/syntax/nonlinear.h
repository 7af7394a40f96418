/* The steps that keep the size and are no convolutions. Each cuts its arguments up. */
#ifndef SYNTAX_NONLINEAR_H
#define SYNTAX_NONLINEAR_H

#include "ops/filter.h"

bool parse_median(struct step *step, char *arguments, struct gpufilter_error *error);
bool parse_erode(struct step *step, char *arguments, struct gpufilter_error *error);
bool parse_dilate(struct step *step, char *arguments, struct gpufilter_error *error);
bool parse_open(struct step *step, char *arguments, struct gpufilter_error *error);
bool parse_close(struct step *step, char *arguments, struct gpufilter_error *error);
bool parse_threshold(struct step *step, char *arguments, struct gpufilter_error *error);
bool parse_adaptive(struct step *step, char *arguments, struct gpufilter_error *error);
bool parse_bilateral(struct step *step, char *arguments, struct gpufilter_error *error);
bool parse_pixelate(struct step *step, char *arguments, struct gpufilter_error *error);
bool parse_fill(struct step *step, char *arguments, struct gpufilter_error *error);

/* And gauss:P%, which becomes one only for a region. */
bool parse_relative_gauss(struct step *step, char *arguments, struct gpufilter_error *error);

#endif
