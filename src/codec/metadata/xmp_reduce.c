/* Makes a new XMP packet of the values of a few chosen properties. Only those of the picture itself
 * count: the same names occur within others, such as the list of a montage's sources. */
#include "base/common.h"
#include "codec/metadata/kinds.h"
#include "codec/metadata/xml.h"

#include <stdlib.h>

static const struct schema {
    const char *prefix, *uri, *rights[4];
} schemas[] = {
    {"dc", "http://purl.org/dc/elements/1.1/", {"creator", "rights"}},
    {"tiff", "http://ns.adobe.com/tiff/1.0/", {"Artist", "Copyright"}},
    {"xmpRights",
     "http://ns.adobe.com/xap/1.0/rights/",
     {"Marked", "Owner", "UsageTerms", "WebStatement"}},
};

/* After a failure nothing more is written. */
struct xmp_reducer {
    struct bytes prefixes[COUNT_OF(schemas)]; /* the latest that was declared for each */
    struct byte_list *text;
    bool ok;
    struct gpufilter_error *error;
};

struct property {
    const struct schema *schema; /* NULL for one that is not kept */
    const char *name;
};

static void put(struct xmp_reducer *reducer, struct bytes bytes)
{
    reducer->ok = reducer->ok && byte_list_append(reducer->text, bytes, reducer->error);
}

/* `texts` ends with NULL. */
static void put_all(struct xmp_reducer *reducer, const char *const *texts)
{
    for (; *texts; texts++)
        put(reducer, text_bytes(*texts));
}

#define PUT(reducer, ...) put_all(reducer, (const char *const[]){__VA_ARGS__, NULL})

static bool is_named(struct bytes qualified_name, const char *name)
{
    struct bytes prefix;
    return bytes_equal(xml_local_name(qualified_name, &prefix), text_bytes(name));
}

static void bind_namespaces(struct xmp_reducer *reducer, struct bytes attributes)
{
    struct bytes prefix;
    for (struct xml_attribute attribute; xml_take_attribute(&attributes, &attribute);)
        for (int i = 0; i < COUNT_OF(schemas) && xml_declares_namespace(&attribute, &prefix); i++)
            if (bytes_equal(attribute.value, text_bytes(schemas[i].uri)))
                reducer->prefixes[i] = prefix;
            else if (bytes_equal(prefix, reducer->prefixes[i]))
                reducer->prefixes[i] = LITERAL_BYTES(":"); /* which no prefix can be */
}

static struct property find_property(const struct xmp_reducer *reducer, struct bytes qualified_name)
{
    struct bytes prefix, name = xml_local_name(qualified_name, &prefix);
    for (int i = 0; i < COUNT_OF(schemas); i++)
        for (int k = 0; k < COUNT_OF(schemas[i].rights) && schemas[i].rights[k]; k++)
            if (bytes_equal(prefix, reducer->prefixes[i]) &&
                bytes_equal(name, text_bytes(schemas[i].rights[k])))
                return (struct property){&schemas[i], schemas[i].rights[k]};
    return (struct property){0};
}

static void put_tag(struct xmp_reducer *reducer, const char *opening, struct property property)
{
    PUT(reducer, opening, property.schema->prefix, ":", property.name, ">");
}

/* The attribute's whole text or its value, if the tag has one of that name. */
static void put_attribute(struct xmp_reducer *reducer, const struct xml_token *tag,
                          const char *name, bool is_whole)
{
    struct bytes attributes = tag->content;
    for (struct xml_attribute attribute; xml_take_attribute(&attributes, &attribute);)
        if (bytes_equal(attribute.name, text_bytes(name)))
            put(reducer, is_whole ? attribute.whole : attribute.value);
}

/* NULL unless it is one of RDF's tags for arrays. */
static const char *array_tag(struct bytes qualified_name)
{
    static const char *const names[] = {"Seq", "Bag", "Alt", "li"};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (is_named(qualified_name, names[i]))
            return names[i];
    return NULL;
}

/* Copies texts, arrays and languages, and leaves out any qualifiers. */
static void put_value(struct xmp_reducer *reducer, struct bytes content)
{
    for (struct xml_token token, end; xml_take_token(&content, &token);) {
        bool is_tag = token.kind == XML_START_TAG || token.kind == XML_END_TAG;
        const char *array = is_tag ? array_tag(token.name) : NULL;
        if (token.kind == XML_TEXT) {
            put(reducer, token.whole);
        } else if (array) {
            PUT(reducer, token.kind == XML_END_TAG ? "</rdf:" : "<rdf:", array);
            put_attribute(reducer, &token, "xml:lang", true);
            PUT(reducer, ">");
        } else if (token.kind == XML_START_TAG && !is_named(token.name, "Description") &&
                   !is_named(token.name, "value")) {
            xml_skip_element(&content, &end);
        }
    }
}

static void take_attributes(struct xmp_reducer *reducer, struct bytes attributes)
{
    for (struct xml_attribute attribute; xml_take_attribute(&attributes, &attribute);) {
        struct property property = find_property(reducer, attribute.name);
        if (!property.schema)
            continue;
        put_tag(reducer, "<", property);
        put(reducer, attribute.value);
        put_tag(reducer, "</", property);
    }
}

/* Moves `rest` past the element, or to the end if that has none. */
static void take_element(struct xmp_reducer *reducer, const struct xml_token *tag,
                         struct bytes *rest)
{
    struct bytes content = {rest->data, 0};
    struct xml_token end;
    if (tag->kind == XML_START_TAG) {
        if (!xml_skip_element(rest, &end))
            return;
        content.size = end.whole.data - content.data;
    }
    struct xmp_reducer within = *reducer;
    bind_namespaces(&within, tag->content);
    struct property property = find_property(&within, tag->name);
    if (!property.schema)
        return;
    put_tag(reducer, "<", property);
    put_attribute(reducer, tag, "rdf:resource", false);
    put_value(reducer, content);
    put_tag(reducer, "</", property);
}

static void take_rights(struct xmp_reducer *reducer, struct bytes rest)
{
    for (int i = 0; i < COUNT_OF(schemas); i++)
        reducer->prefixes[i] = text_bytes(schemas[i].prefix);
    bool is_in_description = false;
    for (struct xml_token token; xml_take_token(&rest, &token);) {
        if (token.kind == XML_END_TAG)
            is_in_description = false;
        if (token.kind != XML_START_TAG && token.kind != XML_EMPTY_TAG)
            continue;
        if (is_in_description) {
            take_element(reducer, &token, &rest);
            continue;
        }
        bind_namespaces(reducer, token.content);
        if (is_named(token.name, "Description")) {
            take_attributes(reducer, token.content);
            is_in_description = token.kind == XML_START_TAG;
        }
    }
}

static void put_packet(struct xmp_reducer *reducer, struct bytes properties)
{
    PUT(reducer, "<?xpacket begin='\xef\xbb\xbf' id='W5M0MpCehiHzreSzNTczkc9d'?>"
                 "<x:xmpmeta xmlns:x='adobe:ns:meta/'>"
                 "<rdf:RDF xmlns:rdf='http://www.w3.org/1999/02/22-rdf-syntax-ns#'>"
                 "<rdf:Description rdf:about=''");
    for (int i = 0; i < COUNT_OF(schemas); i++)
        PUT(reducer, " xmlns:", schemas[i].prefix, "='", schemas[i].uri, "'");
    PUT(reducer, ">");
    put(reducer, properties);
    PUT(reducer, "</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end='w'?>");
}

bool xmp_reduce(struct bytes xmp, bool keeps_rights, int orientation, struct byte_list *reduced,
                struct gpufilter_error *error)
{
    struct byte_list properties = {0};
    struct xmp_reducer reducer = {.text = &properties, .ok = true, .error = error};
    const char digit[] = {(char)('0' + orientation), '\0'};
    if (orientation > 1)
        PUT(&reducer, "<tiff:Orientation>", digit, "</tiff:Orientation>");
    if (keeps_rights)
        take_rights(&reducer, xmp);
    reducer.text = reduced;
    if (properties.size > 0)
        put_packet(&reducer, byte_list_view(&properties));
    free(properties.data);
    return reducer.ok;
}
