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

bool array_from_image(struct gpufilter_array *array, const struct gpufilter_image *image,
                      const char *role, struct gpufilter_error *error)
{
    if (!check_shape(SHAPE_OF(image), role, error))
        return false;
    int channels = layout_channels(image->layout);
    *array = (struct gpufilter_array){
        image->pixels, 1, image->width, image->height, image->layout, 0, (ptrdiff_t)image->stride,
        channels,      1};
    if (!image->pixels)
        return FAIL(error, GPUFILTER_INVALID, "the %s's pixels are NULL", role);
    if (array->row_stride < (ptrdiff_t)image->width * channels || array->row_stride > INT32_MAX)
        return FAIL(error, GPUFILTER_INVALID,
                    "the %s's stride is %td; it must be at least a row's %d bytes, and below 2^31",
                    role, array->row_stride, image->width * channels);
    return true;
}

static bool is_within(ptrdiff_t stride, int length, ptrdiff_t most)
{
    return length < 2 || (stride >= -most && stride <= most);
}

bool check_array(const struct gpufilter_array *array, const char *role,
                 struct gpufilter_error *error)
{
    const ptrdiff_t all_memory = (ptrdiff_t)1 << 56;
    if (!check_shape(SHAPE_OF(array), role, error))
        return false;
    if (array->items < 0)
        return FAIL(error, GPUFILTER_INVALID, "the %s has %d items", role, array->items);
    if (array->items > 0 && !array->pixels)
        return FAIL(error, GPUFILTER_INVALID, "the %s's pixels are NULL", role);
    if (!is_within(array->row_stride, array->height, INT32_MAX) ||
        !is_within(array->pixel_stride, array->width, INT32_MAX))
        return FAIL(error, GPUFILTER_INVALID,
                    "the %s's rows or pixels lie 2^31 bytes apart, or more", role);
    if (!is_within(array->item_stride, array->items, all_memory / MAX(array->items, 1)) ||
        !is_within(array->channel_stride, layout_channels(array->layout), all_memory))
        return FAIL(error, GPUFILTER_INVALID, "the %s's strides pass the end of memory", role);
    return true;
}

struct gpufilter_array packed_array(struct shape shape, int sample_size)
{
    ptrdiff_t pixel = (ptrdiff_t)layout_channels(shape.layout) * sample_size,
              row = pixel * shape.width;
    return (struct gpufilter_array){
        NULL, 1,     shape.width, shape.height, shape.layout, row * shape.height,
        row,  pixel, sample_size};
}

struct view view_of_array(const struct gpufilter_array *array, bool on_gpu)
{
    int channels = layout_channels(array->layout);
    struct arrangement arrangement = {.items = array->items,
                                      .item_stride = array->items > 1 ? array->item_stride : 0,
                                      .pixel_stride =
                                          array->width > 1 ? array->pixel_stride : channels,
                                      .channel_stride = channels > 1 ? array->channel_stride : 1};
    arrangement.is_scattered =
        arrangement.pixel_stride != channels || arrangement.channel_stride != 1;
    ptrdiff_t stride = array->height > 1 ? array->row_stride
                                         : ROUND_UP(array->width * channels, GPU_ROW_ALIGNMENT);
    return (struct view){{array->pixels, stride, array->width, array->height, array->layout, false},
                         .on_gpu = on_gpu,
                         .arrangement = arrangement};
}

bool check_same_size(struct shape source, struct shape destination, struct gpufilter_error *error)
{
    return (source.width == destination.width && source.height == destination.height) ||
           FAIL(error, GPUFILTER_INVALID, "the source is %dx%d, but the destination is %dx%d",
                source.width, source.height, destination.width, destination.height);
}

bool check_reach(struct queue *queue, const struct gpufilter_array *array, const char *role,
                 struct gpufilter_error *error)
{
    return array->items == 0 || queue->device->methods->reaches(queue, array->pixels) ||
           FAIL(error, GPUFILTER_INVALID, "the %s is not in the memory of GPU %d", role,
                queue->device->index);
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
