/* A filter as the user described it: steps in real numbers, and the options that they share.
 * It refers to the picture as displayed, and knows no image, device or integer arithmetic. */
#ifndef OPS_FILTER_H
#define OPS_FILTER_H

#include "base/image.h"
#include "ops/border.h"

enum {
    MAX_STEPS = 64,
    MAX_TAPS = 4097,      /* on one axis */
    MAX_MATRIX_SIDE = 63, /* of a matrix that is not separable */
    MAX_GAIN = 4096,
    MAX_MEDIAN_SIDE = 255,
    MAX_CELL_SIDE = 65535, /* a column's sum of colour times alpha then fits 32 bits */
    MAX_REGION_PERCENT = 1000,
    MIN_RELATIVE_CELL_SIDE = 8, /* less would leave a small region nearly as it was */
    MIN_RELATIVE_SIGMA = 4,
    RADIUS_IN_SIGMAS = 3, /* of a Gaussian */
    MAX_SIGMA = MAX_TAPS / 2 / RADIUS_IN_SIGMAS,
    MAX_BILATERAL_RADIUS = 31,
    BILATERAL_SIGMA_LIMIT = 21, /* the least whose radius would be more */
    LEVELS = 256,
    MAX_TILES = 64, /* of CLAHE, on one axis */
};

/* Weights to correlate with, anchored at (width / 2, height / 2). Either `row` and `column` are
 * set and the kernel is their product, or `matrix` is. */
struct kernel {
    int width, height;
    double *row, *column;
    double *matrix; /* row by row; not separable */
};

/* How the results of a convolution's kernels become its value v. */
enum combine {
    COMBINE_SUM,       /* one kernel, or two separable ones added (dog's second is negative) */
    COMBINE_MAGNITUDE, /* the hypotenuse of two separable kernels */
    COMBINE_UNSHARP,   /* one separable blur g: p + amount (p - g) where |p - g| >= threshold */
};

/* Gives bias + scale * (absolute ? |v| : v). All numbers are finite, the gain is within MAX_GAIN,
 * and any divisor is already in the weights. */
struct convolution {
    enum combine combine;
    int kernel_count;
    struct kernel kernels[2];
    double amount, threshold;
    bool absolute;
    double scale, bias;
};

enum resize_method { RESIZE_LANCZOS, RESIZE_BICUBIC, RESIZE_BILINEAR, RESIZE_BOX, RESIZE_NEAREST };

enum sizing {
    SIZING_EXACT, /* a side of 0 follows from the other */
    SIZING_PERCENT,
    SIZING_FIT,
    SIZING_COVER,
    SIZING_CONTAIN,
};

/* Sides are at most MAX_IMAGE_SIDE. */
struct resizing {
    enum sizing sizing;
    int width, height;
    double percent;
    enum resize_method method;
    bool orders_as_pillow_13; /* else the pass across always comes first */
};

struct cropping {
    struct rectangle area; /* as a region; if `centred`, only its size counts */
    bool centred;
};

enum rank_kind {
    RANK_MEDIAN,
    RANK_ERODE,
    RANK_DILATE,
    RANK_OPEN,
    RANK_CLOSE,
    RANK_TOPHAT,
    RANK_BLACKHAT
};

/* Sides are odd, and at most MAX_MEDIAN_SIDE for a median and MAX_TAPS for the rest. */
struct ranking {
    enum rank_kind kind;
    int width, height;
};

/* The deviations of its two Gaussians, both finite and above 0. */
struct bilateral {
    double sigma; /* in pixels; below BILATERAL_SIGMA_LIMIT */
    double range; /* in levels */
};

/* 255 where a sample is above the mean of the window less `offset`, and else 0. */
struct adaptive_threshold {
    int side; /* odd, and at most MAX_TAPS */
    double offset;
};

/* What each level becomes. */
struct toning {
    uint8_t levels[LEVELS];
    bool takes_any_channel; /* ink too, and alpha where that is filtered like a colour */
    char formula[127];      /* for --show */
};

enum statistic_kind { STATISTIC_AUTOCONTRAST, STATISTIC_EQUALIZE, STATISTIC_OTSU, STATISTIC_CLAHE };

/* A table that follows from the whole picture. Numbers that its kind does not use are 0. */
struct statistic {
    enum statistic_kind kind;
    double cut;  /* the percentage that autocontrast ignores at each end; below 50 */
    double clip; /* CLAHE's limit on a bin, in means; 0 for none */
    int tiles;   /* CLAHE's, along each axis: from 1 to MAX_TILES */
};

enum pad_fill { PAD_BACKGROUND, PAD_COLOUR, PAD_TRANSPARENT };

struct padding {
    int width, height; /* the least of the canvas, up to MAX_IMAGE_SIDE; both 0 for a square */
    enum pad_fill fill;
    uint8_t colour[3];
};

struct overlay_picture {
    struct image pixels; /* upright RGBA in unpadded rows; the filter owns them */
    uint64_t key;        /* a hash of those */
    bool has_colour;     /* some that show are not grey */
};

struct overlaying {
    struct overlay_picture picture;
    char *path;       /* of its file; the filter owns it */
    int across, down; /* -1 at the left or the top, 0 in the centre, or 1 */
    int margin;       /* from those edges; up to MAX_IMAGE_SIDE */
};

enum step_kind {
    STEP_CONVOLVE,
    STEP_RESIZE,
    STEP_CROP,
    STEP_RANK,
    STEP_TONE,
    STEP_ADAPTIVE,
    STEP_BILATERAL,
    STEP_PIXELATE,
    STEP_FILL,
    STEP_RELATIVE_PIXELATE,
    STEP_RELATIVE_GAUSS,
    STEP_STATISTIC,
    STEP_TURN,
    STEP_PAD,
    STEP_FLATTEN,
    STEP_OVERLAY,
};

struct step {
    enum step_kind kind;
    union {
        struct convolution convolution;
        struct resizing resizing;
        struct cropping cropping;
        struct ranking ranking;
        struct toning toning;
        struct statistic statistic;
        struct orientation turn; /* from the result to the picture before it */
        struct padding padding;
        struct overlaying overlaying;
        struct adaptive_threshold adaptive;
        struct bilateral bilateral;
        int cell_side;     /* from 1 to MAX_CELL_SIDE */
        uint8_t colour[3]; /* of a fill: red, green and blue */
        double percent;    /* of a region's shorter side; above 0, up to MAX_REGION_PERCENT */
    };
};

/* Turning, framing and marking count too: they all take the whole picture, and leave it upright. */
static inline bool step_changes_size(const struct step *step)
{
    return step->kind == STEP_RESIZE || step->kind == STEP_CROP || step->kind == STEP_TURN ||
           step->kind == STEP_PAD || step->kind == STEP_FLATTEN || step->kind == STEP_OVERLAY;
}

static inline bool step_is_relative(const struct step *step)
{
    return step->kind == STEP_RELATIVE_PIXELATE || step->kind == STEP_RELATIVE_GAUSS;
}

enum alpha_mode { ALPHA_WEIGHTED, ALPHA_KEEP, ALPHA_STRAIGHT };

/* Reads an overlay's file. Its messages need not name that. */
typedef bool overlay_reader(const char *path, struct overlay_picture *picture,
                            const struct warnings *warnings, struct gpufilter_error *error);

/* Zeroed, it has no steps and the default options. */
struct filter {
    int step_count;
    struct step steps[MAX_STEPS];
    enum border_mode border;
    uint8_t border_level;    /* of the colour channels beyond a constant border */
    bool border_transparent; /* alpha beyond a constant border is 0, not 255 */
    enum alpha_mode alpha;
    bool linear, gray;
    bool has_background; /* else it is white */
    uint8_t background[3];
    bool allows_files;            /* a step's text may name one */
    overlay_reader *read_overlay; /* which an overlay needs as well */
    int region_count;             /* 0 stands for the whole image, unless `needs_regions` */
    bool needs_regions;        /* they come for each picture, and with none no pixel is changed */
    struct rectangle *regions; /* not clipped; no field is further than 2^29 from 0 */
};

/* How many steps come before the first that changes the size. Regions apply to these. */
static inline int filter_regional_steps(const struct filter *filter)
{
    int count = 0;
    while (count < filter->step_count && !step_changes_size(&filter->steps[count]))
        count++;
    return count;
}

static inline const uint8_t *filter_background(const struct filter *filter)
{
    static const uint8_t white[] = {255, 255, 255};
    return filter->has_background ? filter->background : white;
}

static inline const uint8_t *padding_colour(const struct filter *filter,
                                            const struct padding *padding)
{
    return padding->fill == PAD_COLOUR ? padding->colour : filter_background(filter);
}

static inline bool filter_has_regions(const struct filter *filter)
{
    return filter->region_count > 0 || filter->needs_regions;
}

#endif
