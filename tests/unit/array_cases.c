#include "array_cases.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

enum axis { CHANNEL, COLUMN, ROW, ITEM, AXES };

static uint8_t *allocate(size_t size)
{
    uint8_t *block = memalign(64, size);
    if (!block)
        abort();
    return block;
}

static void order_axes(enum axis finest_first[AXES], enum storage storage)
{
    static const enum axis planar[AXES] = {COLUMN, ROW, CHANNEL, ITEM};
    for (int i = 0; i < AXES; i++) {
        int place = storage == ANY_STRIDES ? random_between(0, i) : i;
        if (place < i)
            finest_first[i] = finest_first[place];
        finest_first[place] = storage == PLANAR ? planar[i] : (enum axis)i;
    }
}

struct stored_array new_array(int items, struct gpufilter_image shape, enum storage storage)
{
    const int lengths[AXES] = {layout_channels(shape.layout), shape.width, shape.height, items};
    enum axis order[AXES];
    order_axes(order, storage);
    bool is_tidy = storage == PACKED || (storage == PLANAR && random_between(0, 1));
    ptrdiff_t strides[AXES], extent = 1, offset = is_tidy ? 0 : random_between(0, 17), first = 0;
    for (int i = 0; i < AXES; i++) {
        enum axis axis = order[i];
        bool is_free = storage == ANY_STRIDES ||
                       (!is_tidy && axis >= (storage == PLANAR && i ? CHANNEL : ROW));
        ptrdiff_t stride = extent + (is_free ? random_between(0, i < 2 ? 2 : 19) : 0);
        extent += stride * (lengths[axis] - 1);
        bool is_flipped = is_free && random_between(0, 3) == 0;
        first += is_flipped ? stride * (lengths[axis] - 1) : 0;
        strides[axis] = is_flipped ? -stride : stride;
    }
    struct stored_array stored = {.block = allocate(offset + extent), .size = offset + extent};
    random_bytes(stored.block, stored.size);
    stored.array = (struct gpufilter_array){stored.block + offset + first,
                                            items,
                                            shape.width,
                                            shape.height,
                                            shape.layout,
                                            strides[ITEM],
                                            strides[ROW],
                                            strides[COLUMN],
                                            strides[CHANNEL]};
    return stored;
}

void array_free(struct stored_array *stored)
{
    free(stored->block);
    gpufilter_device_free(stored->twin);
}

static struct gpufilter_array moved_to(const struct stored_array *stored, uint8_t *block)
{
    struct gpufilter_array array = stored->array;
    array.pixels = block + ((uint8_t *)array.pixels - stored->block);
    return array;
}

struct stored_array array_clone(const struct stored_array *stored)
{
    uint8_t *block = memcpy(allocate(stored->size), stored->block, stored->size);
    return (struct stored_array){moved_to(stored, block), block, NULL, stored->size};
}

uint8_t *sample_at(const struct gpufilter_array *array, int item, int y, int x, int channel)
{
    return (uint8_t *)array->pixels + item * array->item_stride + y * array->row_stride +
           x * array->pixel_stride + channel * array->channel_stride;
}

static void move_item(const struct gpufilter_array *array, int item, uint8_t *packed, bool gathers)
{
    for (int y = 0; y < array->height; y++) {
        for (int x = 0; x < array->width; x++) {
            for (int c = 0; c < layout_channels(array->layout); c++, packed++) {
                uint8_t *sample = sample_at(array, item, y, x, c);
                *(gathers ? packed : sample) = *(gathers ? sample : packed);
            }
        }
    }
}

void gather_item(const struct gpufilter_image *to, const struct gpufilter_array *from, int item)
{
    move_item(from, item, to->pixels, true);
}

void scatter_item(const struct gpufilter_array *to, int item, const struct gpufilter_image *from)
{
    move_item(to, item, from->pixels, false);
}

/* On the default stream, like the work. */
static void transfer(struct queue *gpu, const struct stored_array *stored, bool sends)
{
    const struct device_methods *methods = gpu->device->methods;
    struct host_span span = {stored->block, stored->size};
    struct gpufilter_error error;
    if (!EXPECT(methods->enter(gpu, &(void *){NULL}, &error), "%s", error.message))
        return;
    EXPECT((sends ? methods->send(gpu, stored->twin, &span, 1, &error)
                  : methods->fetch(gpu, &span, 1, stored->twin, &error)) &&
               methods->finish(gpu, &error),
           "%s", error.message);
    queue_leave(gpu);
}

struct gpufilter_array array_at(const struct site *site, struct stored_array *stored)
{
    if (!site->gpu)
        return stored->array;
    stored->twin = gpufilter_device_alloc(site->context, stored->size, NULL);
    if (!stored->twin)
        abort();
    transfer(site->gpu, stored, true);
    return moved_to(stored, stored->twin);
}

void expect_block(const struct site *site, struct stored_array *stored,
                  const struct stored_array *expected, const char *what)
{
    if (site->gpu)
        transfer(site->gpu, stored, false);
    const struct gpufilter_array *array = &stored->array;
    EXPECT(memcmp(stored->block, expected->block, stored->size) == 0,
           "%.300s: wrong bytes in %d of %dx%d %s at %p, by %td, %td, %td and %td", what,
           array->items, array->width, array->height, layout_name(array->layout), array->pixels,
           array->item_stride, array->row_stride, array->pixel_stride, array->channel_stride);
}
