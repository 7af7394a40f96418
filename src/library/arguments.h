/* Checks what callers of the library pass in, and hands failures back to them. */
#ifndef LIBRARY_ARGUMENTS_H
#define LIBRARY_ARGUMENTS_H

#include "base/diagnostics.h"
#include "graph/engine.h"

/* Is false, with an error that names the argument, if `pointer` is NULL. */
#define IS_GIVEN(pointer, error)                                                                   \
    ((pointer) || FAIL(error, GPUFILTER_INVALID, "the %s is NULL", #pointer))

static inline struct shape shape_of(const struct gpufilter_image *image)
{
    return (struct shape){.width = image->width, .height = image->height, .layout = image->layout};
}

/* `role` begins the messages. */
bool check_shape(struct shape shape, const char *role, struct gpufilter_error *error);

/* Makes one band of two whole images, if they are sound and apart. */
bool band_from_images(struct band *band, const struct gpufilter_image *source,
                      const struct gpufilter_image *destination, struct gpufilter_error *error);

/* The status of a public function. Unless it `succeeded`, copies `cause` to any `error`. */
enum gpufilter_status conclude(bool succeeded, const struct gpufilter_error *cause,
                               struct gpufilter_error *error);

#endif
