#include "syntax/nonlinear.h"

#include "syntax/arguments.h"
#include "syntax/suggest.h"
#include "syntax/text.h"

#include <math.h>
#include <string.h>

#define SPACES BLANKS "\r\n"

enum { DEFAULT_ADAPTIVE_OFFSET = 10 };

static const char *advice_for(char *word)
{
    bool has_value = strchr(word, '=') != NULL;
    if (strspn(word, DIGITS) > 0 && strpbrk(word, "xX*; "))
        return "; separate numbers with commas";
    const char *name = trim(strsep(&word, "="), SPACES);
    if (same_word(name, "abs") || same_word(name, "scale") || same_word(name, "bias"))
        return "; only a convolution takes abs, scale and bias";
    return suggest_for_word(has_value);
}

struct step_numbers scan_up_to(int most, char *text)
{
    struct step_numbers numbers = {.advice = ""};
    undo_typesetting(text);
    while (text) {
        char *word = trim(strsep(&text, ","), SPACES);
        if (!*word && !text)
            break;
        if (numbers.count == most ||
            !parse_number(word, &numbers.values[numbers.count++], &(struct gpufilter_error){0}))
            return (struct step_numbers){.is_malformed = true, .advice = advice_for(word)};
    }
    return numbers;
}

static struct step_numbers scan_numbers(char *text)
{
    return scan_up_to(2, text);
}

static bool is_odd_side(double side, int limit)
{
    return side <= limit && fmod(side, 2) == 1;
}

static bool parse_rank(struct step *step, enum rank_kind kind, const char *name, char *arguments,
                       struct gpufilter_error *error)
{
    int limit = kind == RANK_MEDIAN ? MAX_MEDIAN_SIDE : MAX_TAPS;
    struct step_numbers numbers = scan_numbers(arguments);
    double width = numbers.values[0], height = numbers.values[numbers.count == 2];
    *step = (struct step){STEP_RANK, .ranking = {.kind = kind}};
    if (numbers.count == 0 || !is_odd_side(width, limit) || !is_odd_side(height, limit))
        return REFUSE(error, "write %s:W or %s:W,H, with odd sides from 1 to %d, such as %s:3%s",
                      name, name, limit, name, numbers.advice);
    step->ranking.width = (int)width;
    step->ranking.height = (int)height;
    return true;
}

bool parse_median(struct step *step, char *arguments, struct gpufilter_error *error)
{
    return parse_rank(step, RANK_MEDIAN, "median", arguments, error);
}

bool parse_erode(struct step *step, char *arguments, struct gpufilter_error *error)
{
    return parse_rank(step, RANK_ERODE, "erode", arguments, error);
}

bool parse_dilate(struct step *step, char *arguments, struct gpufilter_error *error)
{
    return parse_rank(step, RANK_DILATE, "dilate", arguments, error);
}

bool parse_open(struct step *step, char *arguments, struct gpufilter_error *error)
{
    return parse_rank(step, RANK_OPEN, "open", arguments, error);
}

bool parse_close(struct step *step, char *arguments, struct gpufilter_error *error)
{
    return parse_rank(step, RANK_CLOSE, "close", arguments, error);
}

bool parse_tophat(struct step *step, char *arguments, struct gpufilter_error *error)
{
    return parse_rank(step, RANK_TOPHAT, "tophat", arguments, error);
}

bool parse_blackhat(struct step *step, char *arguments, struct gpufilter_error *error)
{
    return parse_rank(step, RANK_BLACKHAT, "blackhat", arguments, error);
}

bool parse_adaptive(struct step *step, char *arguments, struct gpufilter_error *error)
{
    struct step_numbers numbers = scan_numbers(arguments);
    double offset = numbers.count == 2 ? numbers.values[1] : DEFAULT_ADAPTIVE_OFFSET;
    *step = (struct step){STEP_ADAPTIVE, .adaptive = {.offset = offset}};
    if (numbers.count == 0 || !is_odd_side(numbers.values[0], MAX_TAPS))
        return REFUSE(error,
                      "write adaptive:W or adaptive:W,C, with an odd side from 1 to %d and C in "
                      "levels, such as adaptive:51,10%s",
                      MAX_TAPS, numbers.advice);
    step->adaptive.side = (int)numbers.values[0];
    return true;
}

bool parse_bilateral(struct step *step, char *arguments, struct gpufilter_error *error)
{
    struct step_numbers numbers = scan_numbers(arguments);
    double sigma = numbers.values[0], range = numbers.values[1];
    *step = (struct step){STEP_BILATERAL, .bilateral = {sigma, range}};
    return (numbers.count == 2 && sigma > 0 && sigma < BILATERAL_SIGMA_LIMIT && range > 0) ||
           REFUSE(error,
                  "write bilateral:SIGMA,RANGE, with SIGMA above 0 and below %d pixels and RANGE "
                  "above 0 levels, such as bilateral:2,25%s",
                  BILATERAL_SIGMA_LIMIT, numbers.advice);
}

/* Whether it is one number and a percent sign, within the limits. */
static bool scan_percent(struct step *step, enum step_kind kind, char *arguments)
{
    char *sign = strchr(arguments, '%');
    bool ends_it = sign && !*trim(sign + 1, SPACES);
    if (ends_it)
        *sign = '\0';
    struct step_numbers numbers = scan_numbers(arguments);
    *step = (struct step){kind, .percent = numbers.values[0]};
    return ends_it && numbers.count == 1 && step->percent > 0 &&
           step->percent <= MAX_REGION_PERCENT;
}

static bool refuse_percent(const char *name, struct gpufilter_error *error)
{
    return REFUSE(error,
                  "write %s:P%% alone, with P above 0 and up to %d percent of a region's shorter "
                  "side, such as %s:20%%",
                  name, MAX_REGION_PERCENT, name);
}

bool parse_relative_gauss(struct step *step, char *arguments, struct gpufilter_error *error)
{
    return scan_percent(step, STEP_RELATIVE_GAUSS, arguments) || refuse_percent("gauss", error);
}

bool parse_pixelate(struct step *step, char *arguments, struct gpufilter_error *error)
{
    if (strchr(arguments, '%'))
        return scan_percent(step, STEP_RELATIVE_PIXELATE, arguments) ||
               refuse_percent("pixelate", error);
    struct step_numbers numbers = scan_numbers(arguments);
    double side = numbers.values[0];
    *step = (struct step){.kind = STEP_PIXELATE};
    if (numbers.count != 1 || side < 1 || side > MAX_CELL_SIDE || side != floor(side))
        return REFUSE(error,
                      "write pixelate:N, with a whole side from 1 to %d, such as pixelate:16; or "
                      "with regions pixelate:P%%",
                      MAX_CELL_SIDE);
    step->cell_side = (int)side;
    return true;
}

bool parse_fill(struct step *step, char *arguments, struct gpufilter_error *error)
{
    const char *colour = trim(arguments, SPACES);
    *step = (struct step){.kind = STEP_FILL};
    return !*colour || parse_colour(colour, step->colour) ||
           REFUSE(error, "write fill for black, or a colour as fill:#RRGGBB, such as fill:#ffffff; "
                         "a colour is " COLOUR_SPELLINGS);
}
