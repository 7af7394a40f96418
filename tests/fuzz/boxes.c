/* Each input as a table of boxes, and as YOLO labels. */
#include "syntax/boxes.h"
#include "target.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FARTHEST = 1 << 29 };

static void require(bool is_true, const char *promise)
{
    if (!is_true) {
        fprintf(stderr, "not true: %s\n", promise);
        abort();
    }
}

static bool is_within(int value, int lowest)
{
    return value >= lowest && value <= FARTHEST;
}

static void check_box(struct detection box, bool are_fractions)
{
    require(box.right > box.left && box.bottom > box.top, "a box is not empty");
    struct detections boxes = {&box, 1, are_fractions, "file"};
    struct shape shape = {.width = 640, .height = 480};
    struct rectangle plain, grown;
    struct gpufilter_error error;
    if (!detections_place(&boxes, 0, shape, &plain, &error) ||
        !detections_place(&boxes, 0.15, shape, &grown, &error)) {
        require(!are_fractions, "a label meets every picture");
        return;
    }
    require(is_within(grown.x, -FARTHEST) && is_within(grown.y, -FARTHEST) &&
                is_within(grown.width, 1) && is_within(grown.height, 1),
            "a region is within the limits");
    plain = rectangle_intersection(plain, (struct rectangle){0, 0, shape.width, shape.height});
    require(rectangle_equals(rectangle_intersection(plain, grown), plain),
            "growth uncovers nothing");
}

static void check(const uint8_t *data, size_t size, bool is_table)
{
    char *text = strndup((const char *)data, size);
    struct box_rows rows = {0};
    struct gpufilter_error error = {0};
    int line = 0, last_line = 0;
    if (!(is_table ? box_table_parse : box_labels_parse)(&rows, text, &line, &error))
        require(line > 0 && error.status == GPUFILTER_INVALID && *error.message,
                "a refusal has a line and a cause");
    for (int i = 0; i < rows.count; i++) {
        const struct box_row *row = &rows.items[i];
        require(row->box.line > last_line, "rows keep their order");
        require(!is_table || strlen(row->image) > 0, "a table's row has a name");
        last_line = row->box.line;
        if (row->has_box)
            check_box(row->box, !is_table);
    }
    free(rows.items);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check(data, size, true);
    check(data, size, false);
    return 0;
}
