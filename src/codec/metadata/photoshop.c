/* Photoshop's resources, of which the IPTC records and the paths are carried. */
#include "base/common.h"
#include "codec/metadata/kinds.h"
#include "codec/metadata/reframing.h"

#include <math.h>
#include <string.h>

enum {
    OLD_THUMBNAIL = 0x0409,
    THUMBNAIL = 0x040c,
    IPTC_RECORDS = 0x0404,
    IPTC_DIGEST = 0x0425,
    FIRST_PATH = 2000,
    LAST_PATH = 2997,
    CLIPPING_PATH_NAME = 2999,
};

enum { PATH_RECORD_BYTES = 26 };

struct resource {
    int number;
    struct bytes whole, data; /* without the last padding */
    bool is_cut;
};

/* A resource is a signature, a 2-byte number, a name with its length before it, a 4-byte size and
 * the data. Name and data are each padded to be even. */
static bool take_resource(struct bytes *resources, struct resource *resource)
{
    enum { NUMBER_AT = 4, NAME_AT = 6 };
    if (resources->size <= NAME_AT)
        return false;
    size_t data_at = NAME_AT + ROUND_UP(1 + resources->data[NAME_AT], 2) + 4;
    if (resources->size < data_at)
        return false;
    size_t stated = big_endian_get(resources->data + data_at - 4, 4);
    size_t size = MIN(stated, resources->size - data_at);
    *resource = (struct resource){.number = big_endian_get(resources->data + NUMBER_AT, 2),
                                  .whole = {resources->data, data_at + size},
                                  .data = {resources->data + data_at, size},
                                  .is_cut = size < stated};
    *resources = bytes_after(*resources, data_at + ROUND_UP(size, 2));
    return true;
}

bool photoshop_take_resources(struct bytes *bytes)
{
    return bytes_take_prefix(bytes, LITERAL_BYTES(PHOTOSHOP_PREFIX)) ||
           bytes_begin_with(*bytes, LITERAL_BYTES("8BIM"));
}

struct bytes photoshop_find_iptc(struct bytes resources)
{
    for (struct resource resource; take_resource(&resources, &resource);)
        if (resource.number == IPTC_RECORDS)
            return resource.data;
    return (struct bytes){resources.data, 0};
}

/* A path's points can have any bytes, but it begins with a record's small type. */
static bool is_path(const struct resource *resource)
{
    struct bytes data = resource->data;
    bool could_be_preview = bytes_contain(data, LITERAL_BYTES("\xff\xd8\xff")) &&
                            (data.data[0] != 0 || data.size % PATH_RECORD_BYTES != 0);
    return ((resource->number >= FIRST_PATH && resource->number <= LAST_PATH) ||
            resource->number == CLIPPING_PATH_NAME) &&
           bytes_begin_with(resource->whole, LITERAL_BYTES("8BIM")) && !resource->is_cut &&
           !could_be_preview;
}

size_t paths_clean(struct bytes resources, uint8_t *clean, bool *drops_private_data)
{
    size_t kept = 0;
    if (!photoshop_take_resources(&resources))
        return 0;
    for (struct resource resource; take_resource(&resources, &resource);) {
        int number = resource.number;
        if (is_path(&resource)) {
            memcpy(clean + kept, resource.whole.data, resource.whole.size);
            kept += ROUND_UP(resource.whole.size, 2);
        } else if (number != IPTC_RECORDS && number != IPTC_DIGEST && number != THUMBNAIL &&
                   number != OLD_THUMBNAIL) {
            *drops_private_data = true;
        }
    }
    return kept;
}

/* A point is y and then x, as fractions of the stored picture with 24 bits behind the point. */
static bool reframe_point(uint8_t *point, const struct reframing *reframing)
{
    enum { ONE = 1 << 24, LIMIT = 16 };
    struct orientation turn = reframing->turn;
    double y = (int32_t)big_endian_get(point, 4) / (double)ONE;
    double x = (int32_t)big_endian_get(point + 4, 4) / (double)ONE;
    x = turn.mirror_x ? 1 - x : x;
    y = turn.mirror_y ? 1 - y : y;
    double across = ((turn.transposed ? y : x) - reframing->x.start) / reframing->x.kept;
    double down = ((turn.transposed ? x : y) - reframing->y.start) / reframing->y.kept;
    if (fabs(across) >= LIMIT || fabs(down) >= LIMIT)
        return false;
    big_endian_set(point, 4, (uint32_t)lround(down * ONE));
    big_endian_set(point + 4, 4, (uint32_t)lround(across * ONE));
    return true;
}

/* A record is a type and, for a knot of a closed or an open curve, three points. */
static bool reframe_record(uint8_t *record, const struct reframing *reframing)
{
    enum { CLOSED_LINKED = 1, CLOSED_UNLINKED = 2, OPEN_LINKED = 4, OPEN_UNLINKED = 5 };
    uint32_t type = big_endian_get(record, 2);
    bool is_knot = type == CLOSED_LINKED || type == CLOSED_UNLINKED || type == OPEN_LINKED ||
                   type == OPEN_UNLINKED;
    for (int at = 2; is_knot && at < PATH_RECORD_BYTES; at += 8)
        if (!reframe_point(record + at, reframing))
            return false;
    return true;
}

bool paths_reframe(uint8_t *resources, size_t size, const struct reframing *reframing)
{
    struct bytes rest = {resources, reframing_moves(reframing) ? size : 0};
    for (struct resource path; take_resource(&rest, &path);) {
        uint8_t *records = resources + (path.data.data - resources);
        for (size_t at = 0; path.number <= LAST_PATH && at + PATH_RECORD_BYTES <= path.data.size;
             at += PATH_RECORD_BYTES)
            if (!reframe_record(records + at, reframing))
                return false;
    }
    return true;
}

void iptc_make_resource_header(size_t size, uint8_t header[IPTC_RESOURCE_HEADER_BYTES])
{
    static const uint8_t nameless[IPTC_RESOURCE_HEADER_BYTES] = "8BIM";
    memcpy(header, nameless, sizeof nameless);
    big_endian_set(header + 4, 2, IPTC_RECORDS);
    big_endian_set(header + 8, 4, size);
}
