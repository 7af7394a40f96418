/* A step with a fixed table is one function here, which fills that in, and a row at the end. */
#include "syntax/tones.h"

#include "syntax/nonlinear.h"
#include "syntax/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

/* Gives the table to fill. */
PRINTF_LIKE(2) static uint8_t *begin_table(struct step *step, const char *formula, ...)
{
    *step = (struct step){.kind = STEP_TONE};
    va_list arguments;
    va_start(arguments, formula);
    vsnprintf(step->toning.formula, sizeof step->toning.formula, formula, arguments);
    va_end(arguments);
    return step->toning.levels;
}

/* Halves go up. Decimals that make an exact half may fall just short of it in binary. */
static uint8_t level_nearest(double value)
{
    return (uint8_t)fmin(fmax(value + 0.5 + 1e-10, 0), 255);
}

static bool is_blank(char *arguments)
{
    return !*trim(arguments, BLANKS "\r\n");
}

static bool parse_invert(struct step *step, char *arguments, struct gpufilter_error *error)
{
    uint8_t *levels = begin_table(step, "255 - p");
    for (int p = 0; p < LEVELS; p++)
        levels[p] = (uint8_t)(255 - p);
    return is_blank(arguments) || REFUSE(error, "write invert alone");
}

static void set_levels(struct step *step, double low, double high, double gamma)
{
    uint8_t *levels =
        begin_table(step, "255 clamp((p - %g) / %g) ^ (1 / %g)", low, high - low, gamma);
    for (int p = 0; p < LEVELS; p++)
        levels[p] = level_nearest(255 * pow(fmin(fmax((p - low) / (high - low), 0), 1), 1 / gamma));
}

static bool parse_levels(struct step *step, char *arguments, struct gpufilter_error *error)
{
    struct step_numbers numbers = scan_up_to(3, arguments);
    double low = numbers.values[0], high = numbers.values[1];
    double gamma = numbers.count == 3 ? numbers.values[2] : 1;
    if (numbers.count < 2 || low < 0 || high <= low || high > 255 || gamma <= 0)
        return REFUSE(error,
                      "write levels:LOW,HIGH or levels:LOW,HIGH,GAMMA, with LOW below HIGH, both "
                      "from 0 to 255, and GAMMA above 0, such as levels:10,240%s",
                      numbers.advice);
    set_levels(step, low, high, gamma);
    return true;
}

static bool parse_gamma(struct step *step, char *arguments, struct gpufilter_error *error)
{
    struct step_numbers numbers = scan_up_to(1, arguments);
    if (numbers.values[0] <= 0)
        return REFUSE(error, "write gamma:G, with G above 0, such as gamma:2.2%s", numbers.advice);
    set_levels(step, 0, 255, numbers.values[0]);
    return true;
}

static bool parse_contrast(struct step *step, char *arguments, struct gpufilter_error *error)
{
    struct step_numbers numbers = scan_up_to(1, arguments);
    double factor = numbers.values[0];
    uint8_t *levels = begin_table(step, "128 + %g (p - 128)", factor);
    for (int p = 0; p < LEVELS; p++)
        levels[p] = level_nearest(128 + factor * (p - 128));
    return (numbers.count == 1 && factor >= 0) ||
           REFUSE(error, "write contrast:F, with a factor from 0 up, such as contrast:1.25%s",
                  numbers.advice);
}

static bool parse_threshold(struct step *step, char *arguments, struct gpufilter_error *error)
{
    arguments = trim(arguments, BLANKS "\r\n");
    if (same_word(arguments, "otsu")) {
        *step = (struct step){STEP_STATISTIC, .statistic = {.kind = STATISTIC_OTSU}};
        return true;
    }
    struct step_numbers numbers = scan_up_to(1, arguments);
    double level = numbers.values[0];
    uint8_t *levels = begin_table(step, "255 where p > %s, else 0", number_text(level).text);
    for (int p = 0; p < LEVELS; p++)
        levels[p] = p > level ? 255 : 0;
    step->toning.takes_any_channel = true;
    return (numbers.count == 1 && level >= 0 && level <= 255) ||
           REFUSE(error,
                  "write threshold:LEVEL, with a level from 0 to 255, such as threshold:127, or "
                  "threshold:otsu%s",
                  numbers.advice);
}

static bool parse_autocontrast(struct step *step, char *arguments, struct gpufilter_error *error)
{
    struct step_numbers numbers = scan_up_to(1, arguments);
    double cut = numbers.values[0];
    *step = (struct step){STEP_STATISTIC, .statistic = {STATISTIC_AUTOCONTRAST, .cut = cut}};
    return (!numbers.is_malformed && cut >= 0 && cut < 50) ||
           REFUSE(error,
                  "write autocontrast or autocontrast:CUT, with a percentage from 0 to below 50 "
                  "and no %% sign, such as autocontrast:1%s",
                  numbers.advice);
}

static bool parse_equalize(struct step *step, char *arguments, struct gpufilter_error *error)
{
    *step = (struct step){STEP_STATISTIC, .statistic = {.kind = STATISTIC_EQUALIZE}};
    return is_blank(arguments) || REFUSE(error, "write equalize alone");
}

static bool parse_clahe(struct step *step, char *arguments, struct gpufilter_error *error)
{
    struct step_numbers numbers = scan_up_to(2, arguments);
    double clip = numbers.count > 0 ? numbers.values[0] : 2;
    double tiles = numbers.count > 1 ? numbers.values[1] : 8;
    if (numbers.is_malformed || clip < 0 || tiles < 1 || tiles > MAX_TILES || tiles != floor(tiles))
        return REFUSE(
            error,
            "write clahe, clahe:CLIP or clahe:CLIP,TILES, with CLIP from 0 up and 1 to %d "
            "tiles along each side, such as clahe:2,8%s",
            MAX_TILES, numbers.advice);
    *step = (struct step){STEP_STATISTIC,
                          .statistic = {STATISTIC_CLAHE, .clip = clip, .tiles = (int)tiles}};
    return true;
}

const struct plain_step tone_steps[] = {
    {"invert", "", "the negative: 255 - p", parse_invert},
    {"levels", ":LOW,HIGH[,GAMMA]", "stretch LOW to 0 and HIGH to 255", parse_levels},
    {"gamma", ":G", "lighten the middle tones if G is above 1, else darken them", parse_gamma},
    {"contrast", ":F", "F times as far from 128", parse_contrast},
    {"autocontrast", "[:CUT]", "stretch the picture's range, less CUT percent at each end",
     parse_autocontrast},
    {"equalize", "", "spread each colour's levels evenly", parse_equalize},
    {"clahe", "[:CLIP[,TILES]]", "local contrast: equalize in tiles, within a limit; defaults 2,8",
     parse_clahe},
    {"threshold", ":LEVEL", "255 above LEVEL, else 0; threshold:otsu finds the level",
     parse_threshold},
};
const int tone_step_count = COUNT_OF(tone_steps);
