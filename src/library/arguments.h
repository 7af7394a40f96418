/* Checks what callers of the library pass in, and hands failures back to them. */
#ifndef LIBRARY_ARGUMENTS_H
#define LIBRARY_ARGUMENTS_H

#include "base/diagnostics.h"
#include "graph/engine.h"

/* Is false, with an error that names the argument, if `pointer` is NULL. */
#define IS_GIVEN(pointer, error)                                                                   \
    ((pointer) || FAIL(error, GPUFILTER_INVALID, "the %s is NULL", #pointer))

/* Of an image or an array. */
#define SHAPE_OF(pixels)                                                                           \
    ((struct shape){                                                                               \
        .width = (pixels)->width, .height = (pixels)->height, .layout = (pixels)->layout})

/* `role` begins the messages. */
bool check_shape(struct shape shape, const char *role, struct gpufilter_error *error);

/* Each fails unless what it is given is sound. */
bool array_from_image(struct gpufilter_array *array, const struct gpufilter_image *image,
                      const char *role, struct gpufilter_error *error);
bool check_array(const struct gpufilter_array *array, const char *role,
                 struct gpufilter_error *error);

/* One interleaved item without padding, whose `pixels` are NULL. */
struct gpufilter_array packed_array(struct shape shape, int sample_size);

/* Of a sound array, in the host's memory or in a GPU's. */
struct view view_of_array(const struct gpufilter_array *array, bool on_gpu);

bool check_same_size(struct shape source, struct shape destination, struct gpufilter_error *error);

/* Fails if the entered GPU cannot address the array. */
bool check_reach(struct queue *queue, const struct gpufilter_array *array, const char *role,
                 struct gpufilter_error *error);

/* The status of a public function. Unless it `succeeded`, copies `cause` to any `error`. */
enum gpufilter_status conclude(bool succeeded, const struct gpufilter_error *cause,
                               struct gpufilter_error *error);

#endif
