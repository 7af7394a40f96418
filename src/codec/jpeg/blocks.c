#include "codec/jpeg/blocks.h"

#include <string.h>

struct blocks blocks_for(const struct jpeg_coding *coding, int width, int height,
                         struct interval rows)
{
    struct blocks blocks = {coding, width, height, .mcu_width = DCTSIZE, .mcu_height = DCTSIZE};
    for (int c = 0; c < coding->component_count; c++) {
        const struct jpeg_component_coding *component = &coding->components[c];
        blocks.mcu_width = MAX(blocks.mcu_width, DCTSIZE * component->horizontal_sampling);
        blocks.mcu_height = MAX(blocks.mcu_height, DCTSIZE * component->vertical_sampling);
    }
    blocks.first = rows.first / blocks.mcu_height;
    blocks.count = DIVIDE_UP(rows.count, blocks.mcu_height);
    return blocks;
}

static size_t blocks_across(const struct blocks *blocks, int component)
{
    return (size_t)DIVIDE_UP(blocks->width, blocks->mcu_width) *
           blocks->coding->components[component].horizontal_sampling;
}

static size_t blocks_before(const struct blocks *blocks, int component)
{
    size_t count = 0;
    for (int c = 0; c < component; c++)
        count += blocks_across(blocks, c) * blocks->coding->components[c].vertical_sampling;
    return count * blocks->count;
}

/* `y` counts the component's blocks from the top of the picture. */
static JBLOCKROW block_row(const struct blocks *blocks, int component, int y)
{
    int down = blocks->coding->components[component].vertical_sampling;
    int place = (y - blocks->first * down) % (blocks->count * down);
    return blocks->data + blocks_before(blocks, component) +
           place * blocks_across(blocks, component);
}

size_t blocks_bytes(const struct blocks *blocks)
{
    return blocks_before(blocks, blocks->coding->component_count) * sizeof(JBLOCK);
}

bool blocks_place(struct blocks *blocks, struct buffer *memory, struct gpufilter_error *error)
{
    bool is_placed = buffer_reserve(memory, blocks_bytes(blocks), error);
    blocks->data = memory->data;
    return is_placed;
}

struct rectangle blocks_round_out(const struct blocks *blocks, struct rectangle area)
{
    area = rectangle_intersection(area, (struct rectangle){0, 0, blocks->width, blocks->height});
    int left = area.x - area.x % blocks->mcu_width, top = area.y - area.y % blocks->mcu_height;
    int right = MIN(ROUND_UP(area.x + area.width, blocks->mcu_width), blocks->width);
    int bottom = MIN(ROUND_UP(area.y + area.height, blocks->mcu_height), blocks->height);
    return (struct rectangle){left, top, right - left, bottom - top};
}

struct rectangle blocks_touched(const struct blocks *blocks, struct areas areas,
                                struct rectangle within)
{
    struct rectangle all = {0};
    for (int i = 0; i < areas.count; i++) {
        struct rectangle area = rectangle_intersection(areas.rectangles[i], within);
        if (area.width > 0)
            all = all.width > 0 ? rectangle_union(all, area) : area;
    }
    return blocks_round_out(blocks, all);
}

/* The codes reach 10 bits, and 11 for the difference between two first coefficients. */
static void copy_block(JCOEF *restrict to, const JCOEF *restrict from)
{
    enum { MOST = 1023 };
    for (int k = 0; k < DCTSIZE2; k++) {
        JCOEF value = MIN(from[k], MOST);
        to[k] = MAX(value, -MOST);
    }
    if (from[0] < -MOST)
        to[0] = -MOST - 1;
}

void blocks_copy(const struct blocks *to, const struct blocks *from, struct interval rows)
{
    int first = rows.first / to->mcu_height;
    int end = DIVIDE_UP(rows.first + rows.count, to->mcu_height);
    for (int c = 0; c < to->coding->component_count; c++) {
        int down = to->coding->components[c].vertical_sampling;
        size_t across = blocks_across(to, c);
        for (int y = first * down; y < end * down; y++) {
            JBLOCKROW to_row = block_row(to, c, y), from_row = block_row(from, c, y);
            for (size_t x = 0; x < across; x++)
                copy_block(to_row[x], from_row[x]);
        }
    }
}

/* libjpeg asks for one array for each component, in their order. */
static jvirt_barray_ptr take_array(j_common_ptr codec, int pool, boolean clears, JDIMENSION width,
                                   JDIMENSION height, JDIMENSION most_rows)
{
    (void)pool, (void)clears, (void)width, (void)height, (void)most_rows;
    struct block_loan *loan = codec->client_data;
    return loan->arrays[loan->arrays_taken++];
}

/* Without smoothing, libjpeg asks for a row of MCUs at a time. */
static JBLOCKARRAY show_rows(j_common_ptr codec, jvirt_barray_ptr array, JDIMENSION first,
                             JDIMENSION count, boolean writes)
{
    (void)codec, (void)writes;
    struct lent_plane *plane = (struct lent_plane *)array;
    const struct block_loan *loan = plane->loan;
    const struct blocks *blocks = loan->blocks;
    int c = plane->component;
    const struct jpeg_component_coding *component = &blocks->coding->components[c];
    int left = loan->left / blocks->mcu_width * component->horizontal_sampling;
    int top = loan->top / blocks->mcu_height * component->vertical_sampling;
    for (int i = 0, y = (int)first; i < (int)count; i++, y++) {
        JBLOCKROW row = block_row(blocks, c, top + y);
        if (loan->clears && y >= plane->cleared_rows) {
            memset(row, 0, blocks_across(blocks, c) * sizeof(JBLOCK));
            plane->cleared_rows = y + 1;
        }
        plane->shown[i] = row + left;
    }
    return plane->shown;
}

void blocks_lend(struct block_loan *loan, j_common_ptr codec)
{
    for (int c = 0; c < MAX_CHANNELS; c++) {
        loan->planes[c] = (struct lent_plane){.loan = loan, .component = c};
        loan->arrays[c] = (jvirt_barray_ptr)&loan->planes[c];
    }
    loan->arrays_taken = 0;
    codec->client_data = loan;
    codec->mem->request_virt_barray = take_array;
    codec->mem->access_virt_barray = show_rows;
}
