/* What cleaning leaves of EXIF, XMP and IPTC, and what a new size makes of them. */
#include "codec/metadata.h"
#include "codec/metadata/ifd.h"
#include "codec/metadata/kinds.h"
#include "codec/metadata/reframing.h"
#include "tap.h"

#include <string.h>

static void expect_cleaned(enum metadata_kind kind, struct bytes input, struct bytes expected)
{
    struct gpufilter_error error;
    struct metadata metadata = {0};
    EXPECT(metadata_add(&metadata, kind, NULL, input.data, input.size, &error), "%s",
           error.message);
    const struct metadata_item *item = metadata_find(&metadata, kind);
    struct bytes found = item ? metadata_item_bytes(item) : LITERAL_BYTES("");
    EXPECT(bytes_equal(found, expected), "%zu bytes, not %zu: %.*s", found.size, expected.size,
           (int)found.size, found.data);
    metadata_free(&metadata);
}

#define CLEANS(kind, input, expected)                                                              \
    expect_cleaned(METADATA_##kind, LITERAL_BYTES(input), LITERAL_BYTES(expected))

/* Big-endian EXIF, with counts and offsets of one byte. */
#define TIFF "MM\0*\0\0\0\10"
#define ENTRY(tag, type, count, offset) tag "\0" type "\0\0\0" count "\0\0\0" offset
#define TURNED "\1\22\0\3\0\0\0\1\0\6\0\0"
#define LAST "\0\0\0\0"
#define ONLY_TURNED TIFF "\0\1" TURNED LAST

static void exif_loses_the_thumbnail_directory_and_unclaimed_bytes(void)
{
    CLEANS(EXIF, TIFF "\0\1" TURNED "\0\0\0\32\0\1" ENTRY("\2\1", "\4", "\1", "\54") LAST "JPEG",
           ONLY_TURNED);
    CLEANS(EXIF, TIFF "\0\1" ENTRY("\1\17", "\2", "\6", "\36") LAST "JPEGMaker\0",
           TIFF "\0\1" ENTRY("\1\17", "\2", "\6", "\36") LAST "\0\0\0\0Maker\0");
}

static void exif_loses_maker_notes_and_sub_images(void)
{
    CLEANS(EXIF, TIFF "\0\2" ENTRY("\x92\x7c", "\7", "\6", "\46") TURNED LAST "secret",
           ONLY_TURNED);
    CLEANS(EXIF, TIFF "\0\2" ENTRY("\1\x4a", "\4", "\1", "\46") TURNED LAST "\0\1" TURNED LAST,
           ONLY_TURNED);
}

static void exif_with_loops_and_bad_offsets_keeps_the_rest(void)
{
    CLEANS(EXIF, TIFF "\0\1" TURNED "\0\0\0\10", ONLY_TURNED);
    CLEANS(EXIF, TIFF "\0\2" TURNED ENTRY("\x87\x69", "\4", "\1", "\10") LAST, ONLY_TURNED);
    CLEANS(EXIF, TIFF "\0\2" TURNED ENTRY("\x87\x69", "\4", "\1", "\xf0") LAST, ONLY_TURNED);
    CLEANS(EXIF, TIFF "\0\2" TURNED ENTRY("\1\17", "\2", "\xf0", "\10") LAST, ONLY_TURNED);
    CLEANS(EXIF, TIFF "\xff\xff" TURNED, ONLY_TURNED);
    CLEANS(EXIF, "MM\0*\xff\xff\xff\xff", "");
    CLEANS(EXIF, "not EXIF at all", "");
}

enum { EXIF_BYTES = 200, EXIF_POINTER = 0x8769, MAKER_NOTE = 0x927c };

static void set_entry(const struct ifd_file *tiff, uint8_t *entry, int tag, int type, int count,
                      int value)
{
    ifd_set(tiff, entry, 2, tag);
    ifd_set(tiff, entry + 2, 2, type);
    ifd_set(tiff, entry + 4, 4, count);
    ifd_set(tiff, entry + 8, 4, value);
}

/* Two directories of three entries, the second often right where the first one's link belongs.
 * Their values lie anywhere: on links, entries, a maker note and one another. */
static struct ifd_file make_tangled_exif(uint8_t exif[EXIF_BYTES])
{
    struct ifd_file tiff = {store_of_bytes((struct bytes){exif, EXIF_BYTES}), random_between(0, 1),
                            .first_directory = TIFF_HEADER_BYTES};
    random_bytes(exif, EXIF_BYTES);
    memcpy(exif, tiff.big_endian ? TIFF : "II*\0\10\0\0\0", TIFF_HEADER_BYTES);
    int second = 46 + random_between(0, 6), starts[] = {TIFF_HEADER_BYTES, second};
    for (int d = 0; d < 2; d++) {
        ifd_set(&tiff, exif + starts[d], 2, 3);
        for (int i = 0; i < 3; i++)
            set_entry(&tiff, exif + starts[d] + 2 + i * TIFF_ENTRY_BYTES,
                      random_between(0, 3) ? 0xc000 + i : MAKER_NOTE, IFD_BYTE,
                      random_between(5, 20), random_between(TIFF_HEADER_BYTES, EXIF_BYTES - 20));
    }
    set_entry(&tiff, exif + TIFF_HEADER_BYTES + 2 + 2 * TIFF_ENTRY_BYTES, EXIF_POINTER, IFD_LONG, 1,
              second);
    return tiff;
}

/* Moves both on to their Exif directories, if they have them. */
static void expect_same_values(struct ifd_file *before, struct ifd_file *after)
{
    struct ifd_entry old, kept;
    for (int tag = 0xc000; tag < 0xc003; tag++)
        if (ifd_block_find(before, tag, &old))
            EXPECT(ifd_block_find(after, tag, &kept) &&
                       bytes_equal(ifd_block_values(before, &old), ifd_block_values(after, &kept)),
                   "tag %x", tag);
    EXPECT(!ifd_block_find(after, MAKER_NOTE, &kept), "a maker note is left");
    size_t link = after->first_directory + 2 +
                  ifd_block_count(after, after->first_directory) * TIFF_ENTRY_BYTES;
    EXPECT(
        bytes_begin_with(bytes_after((struct bytes){after->store.memory, after->store.size}, link),
                         LITERAL_BYTES(LAST)),
        "a link is left");
    if (ifd_block_find(before, EXIF_POINTER, &old) &&
        EXPECT(ifd_block_find(after, EXIF_POINTER, &kept), "no pointer")) {
        before->first_directory = ifd_get(before, ifd_block_values(before, &old).data, 4);
        after->first_directory = ifd_get(after, ifd_block_values(after, &kept).data, 4);
    }
}

static void exif_values_survive_whatever_they_overlap(void)
{
    for (int round = 0; round < 2000; round++) {
        uint8_t exif[EXIF_BYTES], clean[EXIF_BYTES + EXIF_SLACK] = {0};
        struct ifd_file before = make_tangled_exif(exif), after;
        size_t size = exif_clean((struct bytes){exif, sizeof exif}, clean, &(bool){false});
        if (!EXPECT(ifd_block_open(&after, (struct bytes){clean, size}), "round %d", round))
            return;
        expect_same_values(&before, &after);
        expect_same_values(&before, &after);
    }
}

static void orientation_is_read_in_both_byte_orders(void)
{
    EXPECT(exif_orientation(LITERAL_BYTES(ONLY_TURNED)) == 6, "big-endian");
    EXPECT(exif_orientation(LITERAL_BYTES("II*\0\10\0\0\0\1\0\22\1\3\0\1\0\0\0\7\0\0\0")) == 7,
           "little-endian");
    EXPECT(exif_orientation(LITERAL_BYTES(TIFF "\0\1" ENTRY("\1\22", "\4", "\1", "\5"))) == 5,
           "as a long");
    EXPECT(exif_orientation(LITERAL_BYTES(TIFF "\0\1" ENTRY("\1\22", "\4", "\1", "\11"))) == 0,
           "out of range");
}

static void xmp_loses_previews_under_any_prefix(void)
{
    CLEANS(XMP, "<d><xmp:Thumbnails><a><a/>x</a></xmp:Thumbnails><b>y</b></d>", "<d><b>y</b></d>");
    CLEANS(XMP, "<d g:Data='x' a='>' xmlns:g='http://ns.google.com/photos/1.0/image/'/>",
           "<d a='>'/>");
    CLEANS(XMP, "<d><Thumbnails xmlns='http://ns.adobe.com/xap/1.0/'>x</Thumbnails></d>",
           "<d></d>");
    CLEANS(XMP, "<d p=\"/9j/4A\"><q>\n iVBORw0KGg</q><r> <![CDATA[/9j/4A]]></r><!--x--></d>",
           "<d></d>");
    CLEANS(XMP, "<d/><?xpacket end='w'?>trailer", "<d/><?xpacket end='w'?>");
}

static void xmp_that_cannot_be_parsed_is_dropped(void)
{
    CLEANS(XMP, "<d><xmp:Thumbnails>x", "");
    CLEANS(XMP, "<d a=b>x</d>", "");
    CLEANS(XMP, "<!DOCTYPE d [<!ENTITY e 'x'>]><d/>", "");
    CLEANS(XMP, "<\0d\0/\0>\0", "");
    CLEANS(XMP, "\xff\xfe<\0d\0/\0>\0", "");
}

static void xmp_claims_are_reported_and_removed(void)
{
    const struct {
        struct bytes packet;
        enum attachment attachment;
    } cases[] = {
        {LITERAL_BYTES("<d hdrgm:Version='1.0'></d>"), ATTACHMENT_GAIN_MAP},
        {LITERAL_BYTES("<d GDepth:Near='1'></d>"), ATTACHMENT_DEPTH_MAP},
        {LITERAL_BYTES("<d><GCamera:MicroVideo>1</GCamera:MicroVideo></d>"), ATTACHMENT_VIDEO},
        {LITERAL_BYTES("<d GCamera:MotionPhoto='0' GCamera:MotionPhotoVersion='1'></d>"),
         ATTACHMENT_NONE},
        {LITERAL_BYTES("<d xmpNote:HasExtendedXMP='18AC'></d>"), ATTACHMENT_NONE},
        {LITERAL_BYTES(
             "<d><Container:Directory><i Item:Semantic='Primary'/></Container:Directory></d>"),
         ATTACHMENT_NONE},
        {LITERAL_BYTES(
             "<d><Container:Directory><i Item:Semantic='Depth'/></Container:Directory></d>"),
         ATTACHMENT_DEPTH_MAP},
        {LITERAL_BYTES("<d><Container:Directory><Item:Semantic>GainMap</Item:Semantic></"
                       "Container:Directory></d>"),
         ATTACHMENT_GAIN_MAP},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        EXPECT(xmp_attachment(cases[i].packet) == cases[i].attachment, "case %d", i);
        expect_cleaned(METADATA_XMP, cases[i].packet, LITERAL_BYTES("<d></d>"));
    }
}

/* From 40 x 30, turned a quarter, to 70000 x 8. */
static const struct reframing TURN_AND_SCALE = {
    {.transposed = true, .mirror_y = true}, true, .x = {30, 70000, 0, 1}, .y = {40, 8, 0, 1}};
static const struct reframing HALVE = {.x = {40, 20, 0, 1}, .y = {30, 15, 0, 1}};

static void expect_reframed(enum metadata_kind kind, const struct reframing *reframing,
                            struct bytes input, struct bytes expected)
{
    struct gpufilter_error error;
    struct metadata metadata = {0};
    EXPECT(metadata_add(&metadata, kind, NULL, input.data, input.size, &error) &&
               metadata_reframe(&metadata, reframing, &(struct warnings){0}, &error),
           "%s", error.message);
    const struct metadata_item *item = metadata_find(&metadata, kind);
    struct bytes found = item ? metadata_item_bytes(item) : LITERAL_BYTES("");
    EXPECT(bytes_equal(found, expected), "%.*s", (int)found.size, found.data);
    metadata_free(&metadata);
}

#define REFRAMES(kind, reframing, input, expected)                                                 \
    expect_reframed(METADATA_##kind, &(reframing), LITERAL_BYTES(input), LITERAL_BYTES(expected))

static void exif_is_reframed_in_its_directories(void)
{
    REFRAMES(EXIF, TURN_AND_SCALE, TIFF "\0\2\1\0\0\3\0\0\0\1\0\50\0\0" TURNED LAST,
             TIFF "\0\2\1\0\0\4\0\0\0\1\0\1\x11\x70\1\22\0\3\0\0\0\1\0\1\0\0" LAST);
    /* The resolution shares its bytes with the maker's name. */
    REFRAMES(EXIF, TURN_AND_SCALE,
             TIFF "\0\3" ENTRY("\1\17", "\2", "\10", "\62") ENTRY("\1\32", "\5", "\1", "\62")
                 ENTRY("\1\33", "\5", "\1", "\72") LAST "A maker\0abcdefgh",
             TIFF "\0\3" ENTRY("\1\17", "\2", "\10", "\62") ENTRY("\1\32", "\5", "\1", "\72")
                 ENTRY("\1\33", "\5", "\1", "\62") LAST "A maker\0abcdefgh");
    REFRAMES(EXIF, HALVE, TIFF "\0\2" ENTRY("\xa2\x14", "\3", "\2", "\7") TURNED LAST,
             ONLY_TURNED LAST LAST LAST);
}

static void reframing_spares_the_values_of_other_entries(void)
{
    for (int round = 0; round < 2000; round++) {
        uint8_t exif[EXIF_BYTES], clean[EXIF_BYTES + EXIF_SLACK] = {0};
        struct ifd_file before = make_tangled_exif(exif), after;
        static const int tags[] = {0x100, 0x112, 0x11a, 0x11b, 0x9214};
        ifd_set(&before, exif + TIFF_HEADER_BYTES + 2, 2, tags[round % COUNT_OF(tags)]);
        size_t size = exif_clean((struct bytes){exif, sizeof exif}, clean, &(bool){false});
        exif_reframe(clean, size, &TURN_AND_SCALE);
        if (!EXPECT(ifd_block_open(&after, (struct bytes){clean, size}), "round %d", round))
            return;
        expect_same_values(&before, &after);
        expect_same_values(&before, &after);
    }
}

static void xmp_is_reframed_in_any_form(void)
{
    REFRAMES(
        XMP, TURN_AND_SCALE,
        "<d t:ImageWidth = '40' xmlns:t='http://ns.adobe.com/tiff/1.0/' t:XResolution='1/1'>"
        "<t:YResolution>2/1</t:YResolution><exif:PixelYDimension> <![CDATA[30]]> "
        "</exif:PixelYDimension><exif:SubjectArea><i>1</i></exif:SubjectArea></d>",
        "<d t:ImageWidth = '70000' xmlns:t='http://ns.adobe.com/tiff/1.0/' t:YResolution='1/1'>"
        "<t:XResolution>2/1</t:XResolution><exif:PixelYDimension>8</exif:PixelYDimension></d>");
    REFRAMES(
        XMP, HALVE,
        "<d><p stDim:w='9'/><mwg-rs:Regions><a stDim:w='40'/></mwg-rs:Regions><p stDim:w='9'/></d>",
        "<d><p stDim:w='9'/><mwg-rs:Regions><a stDim:w='20'/></mwg-rs:Regions><p "
        "stDim:w='9'/></d>");
    REFRAMES(XMP, HALVE, "<d other:ImageWidth='40' tiff:Orientation='6'><tiff:ImageWidth>40",
             "<d other:ImageWidth='40' tiff:Orientation='6'><tiff:ImageWidth>40");
}

#define CAPTION "\34\2x\0\2hi"

static void iptc_loses_previews_and_other_resources(void)
{
    CLEANS(IPTC, "\34\2\312\x80\1\4JPEG" CAPTION "\34\10\12\0\1x\0", CAPTION);
    CLEANS(IPTC,
           "8BIM\4\14\2ab\0\0\0\0\3JPG\0"
           "8BIM\4\4\0\0\0\0\0\7" CAPTION,
           CAPTION);
    CLEANS(IPTC, CAPTION "\34\2x\x7f\xff cut", CAPTION);
}

static void a_flood_of_empty_items_meets_the_limit(void)
{
    struct gpufilter_error error = {0};
    struct metadata metadata = {0};
    while (metadata.count < 1000000 && metadata_add(&metadata, METADATA_TEXT, "k", "", 0, &error))
        continue;
    EXPECT(strstr(error.message, "64 MiB"), "%d items were stored", metadata.count);
    metadata_free(&metadata);
}

int main(void)
{
    RUN(exif_loses_the_thumbnail_directory_and_unclaimed_bytes);
    RUN(exif_loses_maker_notes_and_sub_images);
    RUN(exif_with_loops_and_bad_offsets_keeps_the_rest);
    RUN(exif_values_survive_whatever_they_overlap);
    RUN(orientation_is_read_in_both_byte_orders);
    RUN(xmp_loses_previews_under_any_prefix);
    RUN(xmp_that_cannot_be_parsed_is_dropped);
    RUN(xmp_claims_are_reported_and_removed);
    RUN(exif_is_reframed_in_its_directories);
    RUN(reframing_spares_the_values_of_other_entries);
    RUN(xmp_is_reframed_in_any_form);
    RUN(iptc_loses_previews_and_other_resources);
    RUN(a_flood_of_empty_items_meets_the_limit);
    return tap_finish();
}
