#include "base/detection.h"

#include <math.h>

enum { FAR_OUTSIDE = 1 << 27 };

static struct interval round_outward(double start, double end, double growth)
{
    /* In pixels. Decimals are inexact in binary, which must not make 0.07 x 100 more than 7. */
    static const double NOISE = 1e-7;
    double margin = growth * (end - start);
    double first = fmin(fmax(floor(start - margin + NOISE), -FAR_OUTSIDE), FAR_OUTSIDE);
    double last = fmin(fmax(ceil(end + margin - NOISE) - 1, fmax(first, 0)), FAR_OUTSIDE);
    return (struct interval){(int)first, (int)(last - first) + 1};
}

struct rectangle detection_region(struct detection box, double growth)
{
    struct interval x = round_outward(box.left, box.right, growth);
    struct interval y = round_outward(box.top, box.bottom, growth);
    return (struct rectangle){x.first, y.first, x.count, y.count};
}

static bool check_picture_size(const struct detection *box, const char *file,
                               struct shape displayed, struct gpufilter_error *error)
{
    int width = box->picture_width, height = box->picture_height;
    if (width == 0 || (width == displayed.width && height == displayed.height))
        return true;
    bool is_turned = width == displayed.height && height == displayed.width;
    return FAIL(error, GPUFILTER_FAILED,
                "the boxes are for a picture of %dx%d, but this one is %dx%d as displayed%s: see "
                "%s:%d",
                width, height, displayed.width, displayed.height,
                is_turned ? ", so the detector saw it turned" : "", file, box->line);
}

bool detections_place(const struct detections *boxes, double growth, struct shape displayed,
                      struct rectangle *regions, struct gpufilter_error *error)
{
    double x_unit = boxes->are_fractions ? displayed.width : 1;
    double y_unit = boxes->are_fractions ? displayed.height : 1;
    for (int i = 0; i < boxes->count; i++) {
        struct detection box = boxes->items[i];
        if (!check_picture_size(&box, boxes->file, displayed, error))
            return false;
        box.left *= x_unit;
        box.right *= x_unit;
        box.top *= y_unit;
        box.bottom *= y_unit;
        if (box.left >= displayed.width || box.top >= displayed.height)
            return FAIL(error, GPUFILTER_FAILED,
                        "a box lies outside the picture, which is %dx%d as displayed: see %s:%d",
                        displayed.width, displayed.height, boxes->file, box.line);
        regions[i] = detection_region(box, growth);
    }
    return true;
}
