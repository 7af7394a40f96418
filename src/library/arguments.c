#include "library/arguments.h"

bool check_shape(struct shape shape, const char *role, struct gpufilter_error *error)
{
    if (MIN(shape.width, shape.height) < 1 || MAX(shape.width, shape.height) > MAX_IMAGE_SIDE)
        return FAIL(error, GPUFILTER_INVALID, "the %s is %dx%d; each side must be from 1 to %d",
                    role, shape.width, shape.height, MAX_IMAGE_SIDE);
    if ((unsigned)shape.layout > GPUFILTER_CMYK)
        return FAIL(error, GPUFILTER_INVALID, "the %s's layout, %d, is no gpufilter_layout", role,
                    (int)shape.layout);
    return true;
}

static bool view_of(struct image *view, const struct gpufilter_image *image, const char *role,
                    struct gpufilter_error *error)
{
    if (!check_shape(shape_of(image), role, error))
        return false;
    if (!image->pixels)
        return FAIL(error, GPUFILTER_INVALID, "the %s's pixels are NULL", role);
    *view = (struct image){
        image->pixels, (ptrdiff_t)image->stride, image->width, image->height, image->layout, false};
    if (view->stride < image_row_bytes(view) || view->stride > INT32_MAX)
        return FAIL(error, GPUFILTER_INVALID,
                    "the %s's stride is %td; it must be at least a row's %d bytes, and below 2^31",
                    role, view->stride, image_row_bytes(view));
    return true;
}

static uintptr_t row_begin(const struct image *image, int y)
{
    return (uintptr_t)image_row(image, y);
}

static uintptr_t row_end(const struct image *image, int y)
{
    return row_begin(image, y) + image_row_bytes(image);
}

/* Row by row where their extents meet, since parts of one image side by side share nothing. */
static bool share_a_byte(const struct image *a, const struct image *b)
{
    if (row_end(a, a->height - 1) <= row_begin(b, 0) ||
        row_end(b, b->height - 1) <= row_begin(a, 0))
        return false;
    for (int row_a = 0, row_b = 0; row_a < a->height && row_b < b->height;) {
        if (row_end(a, row_a) <= row_begin(b, row_b))
            row_a++;
        else if (row_end(b, row_b) <= row_begin(a, row_a))
            row_b++;
        else
            return true;
    }
    return false;
}

bool band_from_images(struct band *band, const struct gpufilter_image *source,
                      const struct gpufilter_image *destination, struct gpufilter_error *error)
{
    *band = (struct band){0};
    if (!IS_GIVEN(source, error) || !IS_GIVEN(destination, error) ||
        !view_of(&band->source.image, source, "source", error) ||
        !view_of(&band->destination.image, destination, "destination", error))
        return false;
    if (share_a_byte(&band->source.image, &band->destination.image))
        return FAIL(error, GPUFILTER_INVALID,
                    "the source and the destination overlap; filter into other memory");
    return true;
}

enum gpufilter_status conclude(bool succeeded, const struct gpufilter_error *cause,
                               struct gpufilter_error *error)
{
    if (succeeded)
        return GPUFILTER_OK;
    if (error)
        *error = *cause;
    return cause->status;
}
