#include "codec/heif/streams.h"

#include "base/common.h"
#include "codec/heif/boxes.h"
#include "codec/metadata/colour.h"

/* Each item takes a pass over the `meta`, and references may run in circles. */
enum { MOST_BYTES_PASSED = 64 << 20, MOST_DEPTH = 4, MOST_LINKS = 32 };

struct survey {
    struct heif_items items;
    size_t bytes_passed;
    bool has_colours;
    struct stream_header all;
};

struct part {
    struct survey *survey;
    uint32_t item;
    int depth;
    bool is_auxiliary;
    int link_count;
    uint32_t indices[MOST_LINKS];
};

static void note_link(void *context, struct heif_link link)
{
    struct part *part = context;
    if (link.item == part->item && part->link_count < MOST_LINKS)
        part->indices[part->link_count++] = link.index;
}

static bool is_linked(const struct part *part, uint32_t index)
{
    for (int i = 0; i < part->link_count; i++)
        if (part->indices[i] == index)
            return true;
    return false;
}

static void add_stream(const struct part *part, struct stream_header header)
{
    struct survey *survey = part->survey;
    uint32_t width = MAX(survey->all.width, header.width);
    uint32_t height = MAX(survey->all.height, header.height);
    if (!part->is_auxiliary) {
        if (!survey->has_colours)
            survey->all = header;
        survey->all.is_monochrome &= header.is_monochrome;
        survey->has_colours = true;
    }
    survey->all.width = width;
    survey->all.height = height;
}

static void follow(void *context, struct bytes box, uint32_t from, uint32_t to);

static void visit(struct part *part)
{
    struct survey *survey = part->survey;
    const struct heif_items *items = &survey->items;
    if (part->depth > MOST_DEPTH || survey->bytes_passed > MOST_BYTES_PASSED)
        return;
    survey->bytes_passed += items->meta.size;
    heif_visit_links(items, note_link, part);
    struct bytes boxes = items->properties, box;
    for (uint32_t index = 1; box_take(&boxes, &box); index++)
        if (is_linked(part, index) && box_is(box, "hvcC"))
            add_stream(part, hevc_header(box_contents(box)));
        else if (is_linked(part, index) && box_is(box, "av1C"))
            add_stream(part, av1_header(box_contents(box), heif_item_data(items, part->item)));
    heif_visit_references(items, follow, part);
}

static void follow(void *context, struct bytes box, uint32_t from, uint32_t to)
{
    const struct part *part = context;
    bool is_tile = from == part->item && box_is(box, "dimg");
    if (is_tile || (to == part->item && box_is(box, "auxl")))
        visit(&(struct part){part->survey, is_tile ? to : from, part->depth + 1,
                             .is_auxiliary = part->is_auxiliary || !is_tile});
}

struct stream_header heif_survey_streams(struct bytes file)
{
    struct survey survey = {heif_items_of(file),
                            .all = {.primaries = H273_UNSPECIFIED, .transfer = H273_UNSPECIFIED}};
    visit(&(struct part){&survey, .item = survey.items.primary});
    return survey.all;
}
