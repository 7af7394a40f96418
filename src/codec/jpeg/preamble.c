/* Writes metadata as JPEG segments. */
#include "codec/jpeg/guard.h"
#include "codec/jpeg/jpeg.h"
#include "codec/jpeg/segments.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Segments are gathered, so that the sink gets them at once. After a failure none is added. */
struct segments {
    struct byte_list bytes;
    bool ok;
    const struct warnings *warnings;
    struct gpufilter_error *error;
};

static void append(struct segments *out, struct bytes bytes)
{
    out->ok = out->ok && byte_list_append(&out->bytes, bytes, out->error);
}

static void add_segment(struct segments *out, int marker, struct bytes prefix, struct bytes content)
{
    uint8_t header[4] = {0xff, marker};
    big_endian_set(header + 2, 2, 2 + prefix.size + content.size);
    append(out, (struct bytes){header, sizeof header});
    append(out, prefix);
    append(out, content);
}

static bool fits(const struct segments *out, const char *what, size_t size, size_t limit)
{
    if (size > limit)
        warnings_add(out->warnings, "%s is dropped: it has %zu bytes, and JPEG has room for %zu",
                     what, size, limit);
    return size <= limit;
}

static bool add_if_it_fits(struct segments *out, const char *what, int marker, struct bytes prefix,
                           struct bytes content)
{
    if (!fits(out, what, content.size, MAX_SEGMENT_BYTES - prefix.size))
        return false;
    add_segment(out, marker, prefix, content);
    return true;
}

/* How far rounding moves a density, as a share of it; infinite if JFIF cannot hold it. */
static double rounding_error(double x, double y)
{
    if (!(fmin(x, y) >= 0.5 && fmax(x, y) <= UINT16_MAX))
        return INFINITY;
    return fabs(round(x) / x - 1) + fabs(round(y) / y - 1);
}

/* Returns JFIF's unit, and the densities in it. */
static int choose_density(const struct metadata *metadata, double *x, double *y)
{
    metadata_roundable_resolution(metadata, x, y);
    int unit = JFIF_ASPECT;
    double scale = fmin(1, (UINT16_MAX - 1) / fmax(1, fmax(*x, *y)));
    if (metadata->resolution_unit == RESOLUTION_PER_METRE) {
        /* Inches, unless centimetres are clearly what was meant: PNG has 72 dpi as 72.009. */
        double inch_error = rounding_error(*x * METRES_PER_INCH, *y * METRES_PER_INCH);
        bool metric = inch_error > 1e-9 && rounding_error(*x / 100, *y / 100) < inch_error / 16;
        unit = metric ? JFIF_PER_CENTIMETRE : JFIF_PER_INCH;
        scale = metric ? 0.01 : METRES_PER_INCH;
    }
    *x *= scale, *y *= scale;
    if (metadata->resolution_unit != RESOLUTION_NONE && isfinite(rounding_error(*x, *y)))
        return unit;
    *x = *y = 1;
    return JFIF_ASPECT;
}

static void add_jfif(struct segments *out, const struct metadata *metadata)
{
    double x, y;
    /* Version 1.01, the unit, two densities, and a thumbnail of no size. */
    uint8_t fields[9] = {1, 1, choose_density(metadata, &x, &y)};
    big_endian_set(fields + 3, 2, lround(x));
    big_endian_set(fields + 5, 2, lround(y));
    add_segment(out, MARKER_APP0, LITERAL_BYTES("JFIF\0"), (struct bytes){fields, sizeof fields});
}

static void add_adobe(struct segments *out, int colour_space)
{
    /* Version 100, no flags, and the colour transform. */
    uint8_t fields[7] = {0, 100, [6] = colour_space == JCS_YCCK ? 2 : 0};
    add_segment(out, MARKER_APP14, LITERAL_BYTES("Adobe"), (struct bytes){fields, sizeof fields});
}

static void add_exif(struct segments *out, struct bytes exif)
{
    struct bytes prefix = LITERAL_BYTES(EXIF_PREFIX);
    if (add_if_it_fits(out, "EXIF, but for the orientation and colour,", MARKER_APP1, prefix, exif))
        return;
    struct byte_list reduced = {0};
    out->ok = out->ok && exif_reduce(exif, false, &reduced, out->error);
    if (reduced.size > 0)
        add_if_it_fits(out, "EXIF", MARKER_APP1, prefix, byte_list_view(&reduced));
    free(reduced.data);
}

static void add_xmp(struct segments *out, struct bytes xmp)
{
    add_if_it_fits(out, "XMP", MARKER_APP1, LITERAL_BYTES(XMP_PREFIX), xmp);
}

static void add_icc(struct segments *out, struct bytes profile)
{
    uint8_t prefix[sizeof ICC_PREFIX - 1 + 2] = ICC_PREFIX;
    size_t room = MAX_SEGMENT_BYTES - sizeof prefix;
    if (!fits(out, "the colour profile", profile.size, MAX_ICC_PARTS * room))
        return;
    prefix[sizeof prefix - 1] = DIVIDE_UP(profile.size, room);
    for (; profile.size > 0; profile = bytes_after(profile, room)) {
        prefix[sizeof prefix - 2]++;
        add_segment(out, MARKER_APP2, (struct bytes){prefix, sizeof prefix},
                    (struct bytes){profile.data, MIN(profile.size, room)});
    }
}

/* Long resources run on through several segments. */
static void add_photoshop(struct segments *out, const struct metadata *metadata)
{
    const struct metadata_item *iptc = metadata_find(metadata, METADATA_IPTC);
    const struct metadata_item *paths = metadata_find(metadata, METADATA_PATHS);
    struct segments resources = {.ok = out->ok, .error = out->error};
    if (iptc) {
        uint8_t header[IPTC_RESOURCE_HEADER_BYTES];
        iptc_make_resource_header(iptc->size, header);
        append(&resources, (struct bytes){header, sizeof header});
        append(&resources, metadata_item_bytes(iptc));
        append(&resources, (struct bytes){&(uint8_t){0}, iptc->size % 2});
    }
    if (paths)
        append(&resources, metadata_item_bytes(paths));
    out->ok = resources.ok;
    size_t room = MAX_SEGMENT_BYTES - LITERAL_BYTES(PHOTOSHOP_PREFIX).size;
    for (size_t at = 0; at < resources.bytes.size; at += room)
        add_segment(
            out, MARKER_APP13, LITERAL_BYTES(PHOTOSHOP_PREFIX),
            (struct bytes){resources.bytes.data + at, MIN(resources.bytes.size - at, room)});
    free(resources.bytes.data);
}

/* Text under any keyword but "Comment" becomes the comment "Keyword: text". */
static void add_comments(struct segments *out, const struct metadata *metadata)
{
    for (int i = 0; i < metadata->count; i++) {
        const struct metadata_item *item = &metadata->items[i];
        if (item->kind != METADATA_TEXT || metadata_is_bookkeeping(metadata, item))
            continue;
        char label[sizeof item->name + 2] = "";
        if (strcasecmp(item->name, "Comment") != 0)
            snprintf(label, sizeof label, "%s: ", item->name);
        add_if_it_fits(out, "a text", MARKER_COM, text_bytes(label), metadata_item_bytes(item));
    }
}

/* In the order in which readers expect them. */
static const struct {
    enum metadata_kind kind;
    const char *name;
    void (*add)(struct segments *out, struct bytes content); /* NULL for Photoshop's */
} header_kinds[] = {
    {METADATA_EXIF, "EXIF", add_exif},           {METADATA_XMP, "XMP", add_xmp},
    {METADATA_ICC, "a colour profile", add_icc}, {METADATA_IPTC, "IPTC", NULL},
    {METADATA_PATHS, "a clipping path", NULL},
};

static bool hand_over(struct segments *out, struct sink sink)
{
    bool ok = out->ok && (out->bytes.size == 0 ||
                          sink_write(sink, out->bytes.data, out->bytes.size, out->error));
    free(out->bytes.data);
    return ok;
}

bool jpeg_write_preamble(struct sink sink, const struct metadata *metadata,
                         const struct jpeg_coding *coding, const struct warnings *warnings,
                         struct gpufilter_error *error)
{
    struct segments out = {.ok = true, .warnings = warnings, .error = error};
    append(&out, (struct bytes){(uint8_t[]){0xff, MARKER_SOI}, 2});
    /* JFIF says that three components are YCbCr. With four it only holds the resolution. */
    bool jfif_colours = coding->colour_space == JCS_GRAYSCALE || coding->colour_space == JCS_YCbCr;
    if (jfif_colours ||
        (coding->component_count == 4 && metadata->resolution_unit != RESOLUTION_NONE))
        add_jfif(&out, metadata);
    for (int i = 0; i < COUNT_OF(header_kinds); i++) {
        const struct metadata_item *item = metadata_find(metadata, header_kinds[i].kind);
        if (item && header_kinds[i].add)
            header_kinds[i].add(&out, metadata_item_bytes(item));
    }
    add_photoshop(&out, metadata);
    add_comments(&out, metadata);
    if (!jfif_colours)
        add_adobe(&out, coding->colour_space);
    return hand_over(&out, sink);
}

bool write_late_segments(struct sink sink, const struct metadata *late,
                         const struct warnings *warnings, struct gpufilter_error *error)
{
    struct segments out = {.ok = true, .warnings = warnings, .error = error};
    for (int i = 0; i < COUNT_OF(header_kinds); i++)
        if (metadata_find(late, header_kinds[i].kind))
            warnings_add(warnings,
                         "%s is dropped: it follows the input's pixels, too late for JPEG",
                         header_kinds[i].name);
    add_comments(&out, late);
    return hand_over(&out, sink);
}

struct bytes jpeg_after_preamble(struct bytes file)
{
    file = bytes_after(file, 2);
    for (size_t size; (size = segment_size(file)) > 0 && marker_holds_metadata(file.data[1]);)
        file = bytes_after(file, size);
    return file;
}
