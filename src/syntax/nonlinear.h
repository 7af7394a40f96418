/* The steps that keep the size and are no convolutions. Each cuts its arguments up. */
#ifndef SYNTAX_NONLINEAR_H
#define SYNTAX_NONLINEAR_H

#include "ops/filter.h"

enum { MOST_STEP_NUMBERS = 3 };

struct step_numbers {
    int count;
    bool is_malformed; /* anything else was written, or too many; `count` is then 0 */
    double values[MOST_STEP_NUMBERS];
    const char *advice; /* ends the message of a refusal */
};

/* Numbers between commas. */
struct step_numbers scan_up_to(int most, char *text);

bool parse_median(struct step *step, char *arguments, struct gpufilter_error *error);
bool parse_erode(struct step *step, char *arguments, struct gpufilter_error *error);
bool parse_dilate(struct step *step, char *arguments, struct gpufilter_error *error);
bool parse_open(struct step *step, char *arguments, struct gpufilter_error *error);
bool parse_close(struct step *step, char *arguments, struct gpufilter_error *error);
bool parse_tophat(struct step *step, char *arguments, struct gpufilter_error *error);
bool parse_blackhat(struct step *step, char *arguments, struct gpufilter_error *error);
bool parse_adaptive(struct step *step, char *arguments, struct gpufilter_error *error);
bool parse_bilateral(struct step *step, char *arguments, struct gpufilter_error *error);
bool parse_pixelate(struct step *step, char *arguments, struct gpufilter_error *error);
bool parse_fill(struct step *step, char *arguments, struct gpufilter_error *error);

/* And gauss:P%, which becomes one only for a region. */
bool parse_relative_gauss(struct step *step, char *arguments, struct gpufilter_error *error);

#endif
