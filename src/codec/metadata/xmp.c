/* XMP is cleaned by cutting properties out of its text, and leaving the rest as it was written. A
 * property may be an element or an attribute, under any prefix. */
#include "base/common.h"
#include "codec/metadata/kinds.h"
#include "codec/metadata/xml.h"

#include <string.h>

#define ADOBE "http://ns.adobe.com/"
#define GOOGLE "http://ns.google.com/photos/"

/* The properties to remove. `uri` and `name` match by their beginnings. */
static const struct xmp_rule {
    const char *uri, *usual_prefix, *name;
    enum attachment attachment; /* which such a property announces */
} rules[] = {
    {ADOBE "xap/1.0/", "xmp", "Thumbnails", ATTACHMENT_NONE},
    {ADOBE "xap/1.0/", "xmp", "PageInfo", ATTACHMENT_NONE},
    {ADOBE "xap/1.0/g/img/", "xmpGImg", "", ATTACHMENT_NONE},
    {ADOBE "xmp/note/", "xmpNote", "", ATTACHMENT_NONE},
    {ADOBE "exif/1.0/", "exif", "MakerNote", ATTACHMENT_NONE},
    {ADOBE "hdr-gain-map/", "hdrgm", "", ATTACHMENT_GAIN_MAP},
    {"http://ns.apple.com/HDRGainMap/", "HDRGainMap", "", ATTACHMENT_GAIN_MAP},
    {GOOGLE "1.0/container/", "Container", "", ATTACHMENT_NONE},
    {GOOGLE "1.0/image/", "GImage", "", ATTACHMENT_NONE},
    {GOOGLE "1.0/audio/", "GAudio", "", ATTACHMENT_SOUND},
    {GOOGLE "1.0/depthmap/", "GDepth", "", ATTACHMENT_DEPTH_MAP},
    {GOOGLE "dd/1.0/", "Device", "", ATTACHMENT_DEPTH_MAP},
    {GOOGLE "1.0/camera/", "GCamera", "MotionPhoto", ATTACHMENT_VIDEO},
    {GOOGLE "1.0/camera/", "GCamera", "MicroVideo", ATTACHMENT_VIDEO},
    {GOOGLE "1.0/camera/", "GCamera", "RelitInputImage", ATTACHMENT_NONE},
    {GOOGLE "1.0/camera/", "GCamera", "HdrPlusMakernote", ATTACHMENT_NONE},
    {GOOGLE "1.0/camera/", "GCamera", "hdrp_makernote", ATTACHMENT_NONE},
};

/* Real packets bind fewer than 20 prefixes to those namespaces. */
enum { MAX_BINDINGS = 64 };

struct xmp_cleaner {
    uint8_t *clean; /* NULL to look without writing */
    size_t size;
    enum attachment attachment;
    int binding_count;
    /* Scopes are ignored: a prefix stays under the rules of every namespace it has stood for. */
    struct binding {
        struct bytes prefix;
        const struct xmp_rule *rule;
    } bindings[MAX_BINDINGS + COUNT_OF(rules)];
};

static void keep(struct xmp_cleaner *cleaner, const uint8_t *start, const uint8_t *end)
{
    if (cleaner->clean)
        memcpy(cleaner->clean + cleaner->size, start, end - start);
    cleaner->size += end - start;
}

static bool bind_prefix(struct xmp_cleaner *cleaner, struct bytes prefix,
                        const struct xmp_rule *rule)
{
    for (int i = 0; i < cleaner->binding_count; i++)
        if (cleaner->bindings[i].rule == rule && bytes_equal(cleaner->bindings[i].prefix, prefix))
            return true;
    if (cleaner->binding_count == COUNT_OF(cleaner->bindings))
        return false;
    cleaner->bindings[cleaner->binding_count++] = (struct binding){prefix, rule};
    return true;
}

static bool bind_namespaces(struct xmp_cleaner *cleaner, struct bytes attributes)
{
    struct bytes prefix;
    for (struct xml_attribute attribute; xml_take_attribute(&attributes, &attribute);)
        for (int i = 0; i < COUNT_OF(rules) && xml_declares_namespace(&attribute, &prefix); i++)
            if (bytes_begin_with(attribute.value, text_bytes(rules[i].uri)) &&
                !bind_prefix(cleaner, prefix, &rules[i]))
                return false;
    return true;
}

/* Base64 of a JPEG, PNG, GIF, TIFF or WebP file, perhaps as a data URL. */
static bool is_picture(struct bytes value)
{
    static const char *const beginnings[] = {"/9j/",  "iVBORw0K", "R0lGOD",     "SUkqA",
                                             "TU0AK", "UklGR",    "data:image/"};
    value = xml_skip_space(value);
    for (int i = 0; i < COUNT_OF(beginnings); i++)
        if (bytes_begin_with(value, text_bytes(beginnings[i])))
            return true;
    return false;
}

/* A rule with a name is for a flag such as MotionPhoto="1", and the properties that go with it. */
static void note_attachment(struct xmp_cleaner *cleaner, const struct xmp_rule *rule,
                            struct bytes name, struct bytes value)
{
    if (!*rule->name ||
        (bytes_equal(name, text_bytes(rule->name)) && !bytes_equal(value, LITERAL_BYTES("0"))))
        cleaner->attachment = MAX(cleaner->attachment, rule->attachment);
}

static bool must_go(struct xmp_cleaner *cleaner, struct bytes qualified_name, struct bytes value)
{
    struct bytes prefix, name = xml_local_name(qualified_name, &prefix);
    for (int i = 0; i < cleaner->binding_count; i++) {
        const struct xmp_rule *rule = cleaner->bindings[i].rule;
        if (bytes_equal(prefix, cleaner->bindings[i].prefix) &&
            bytes_begin_with(name, text_bytes(rule->name))) {
            note_attachment(cleaner, rule, name, value);
            return true;
        }
    }
    return is_picture(value);
}

/* Some programs take the mere declaration of a namespace as a claim. */
static bool declares_removed_namespace(const struct xml_attribute *attribute)
{
    struct bytes prefix;
    for (int i = 0; i < COUNT_OF(rules) && xml_declares_namespace(attribute, &prefix); i++)
        if (!*rules[i].name && bytes_begin_with(attribute->value, text_bytes(rules[i].uri)))
            return true;
    return false;
}

static void keep_tag(struct xmp_cleaner *cleaner, const struct xml_token *tag)
{
    const uint8_t *start = tag->whole.data;
    struct bytes attributes = tag->content;
    for (struct xml_attribute attribute; xml_take_attribute(&attributes, &attribute);)
        if (declares_removed_namespace(&attribute) ||
            must_go(cleaner, attribute.name, attribute.value)) {
            keep(cleaner, start, attribute.whole.data);
            start = attributes.data;
        }
    keep(cleaner, start, tag->whole.data + tag->whole.size);
}

/* A container's directory gives the purpose of each file that is appended to the picture. */
static void note_container(struct xmp_cleaner *cleaner, struct bytes directory)
{
    static const struct {
        const char *semantic;
        enum attachment attachment;
    } items[] = {{"Original", ATTACHMENT_PICTURE},
                 {"Depth", ATTACHMENT_DEPTH_MAP},
                 {"GainMap", ATTACHMENT_GAIN_MAP},
                 {"MotionPhoto", ATTACHMENT_VIDEO}};
    for (int i = 0; i < COUNT_OF(items); i++)
        if (bytes_contain(directory, text_bytes(items[i].semantic)))
            cleaner->attachment = MAX(cleaner->attachment, items[i].attachment);
}

static bool clean_element(struct xmp_cleaner *cleaner, const struct xml_token *tag,
                          struct bytes *rest)
{
    if (!bind_namespaces(cleaner, tag->content))
        return false;
    struct bytes inside = xml_skip_space(*rest), value = {inside.data, 0};
    struct xml_token first, end;
    if (tag->kind == XML_START_TAG && xml_take_token(&inside, &first) && first.kind == XML_TEXT)
        value = first.content;
    if (!must_go(cleaner, tag->name, value)) {
        keep_tag(cleaner, tag);
        return true;
    }
    if (tag->kind == XML_START_TAG && !xml_skip_element(rest, &end))
        return false;
    if (bytes_contain(tag->name, LITERAL_BYTES("Directory")))
        note_container(cleaner, (struct bytes){tag->whole.data, rest->data - tag->whole.data});
    return true;
}

/* False if the packet is not XML in UTF-8. Whatever follows its end is left out. */
static bool clean_packet(struct xmp_cleaner *cleaner, struct bytes rest)
{
    for (int i = 0; i < COUNT_OF(rules); i++)
        bind_prefix(cleaner, text_bytes(rules[i].usual_prefix), &rules[i]);
    rest.size = strnlen((const char *)rest.data, rest.size);
    for (struct xml_token token; xml_take_token(&rest, &token);) {
        if (token.kind == XML_START_TAG || token.kind == XML_EMPTY_TAG) {
            if (!clean_element(cleaner, &token, &rest))
                return false;
        } else if (token.kind != XML_COMMENT && !is_picture(token.content)) {
            keep(cleaner, token.whole.data, rest.data);
        }
        if (bytes_begin_with(token.whole, LITERAL_BYTES("<?xpacket end")))
            return true;
    }
    return rest.size == 0;
}

size_t xmp_clean(struct bytes xmp, uint8_t *clean)
{
    bytes_take_prefix(&xmp, LITERAL_BYTES(XMP_PREFIX));
    struct xmp_cleaner cleaner = {.clean = clean};
    return clean_packet(&cleaner, xmp) ? cleaner.size : 0;
}

enum attachment xmp_attachment(struct bytes xmp)
{
    struct xmp_cleaner cleaner = {0};
    clean_packet(&cleaner, xmp);
    return cleaner.attachment;
}
