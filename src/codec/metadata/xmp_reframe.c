/* Copies an XMP packet as it was written, but for the properties that need correcting. */
#include "codec/metadata/reframing.h"
#include "codec/metadata/xml.h"

#include <stdio.h>

static const struct {
    const char *uri, *usual_prefix;
} schemas[SCHEMA_COUNT] = {
    [SCHEMA_TIFF] = {"http://ns.adobe.com/tiff/1.0/", "tiff"},
    [SCHEMA_EXIF] = {"http://ns.adobe.com/exif/1.0/", "exif"},
    [SCHEMA_PANORAMA] = {"http://ns.google.com/photos/1.0/panorama/", "GPano"},
    [SCHEMA_MWG_REGIONS] = {"http://www.metadataworkinggroup.com/schemas/regions/", "mwg-rs"},
    [SCHEMA_DIMENSIONS] = {"http://ns.adobe.com/xap/1.0/sType/Dimensions#", "stDim"},
    [SCHEMA_MICROSOFT_PHOTO] = {"http://ns.microsoft.com/photo/1.2/", "MP"},
    [SCHEMA_IPTC_EXTENSION] = {"http://iptc.org/std/Iptc4xmpExt/2008-02-29/", "Iptc4xmpExt"},
    [SCHEMA_PHOTOSHOP] = {"http://ns.adobe.com/photoshop/1.0/", "photoshop"},
};

struct xmp_editor {
    const struct reframing *reframing;
    struct bytes prefixes[SCHEMA_COUNT]; /* the latest that was declared for each */
    const uint8_t *copied;               /* the end of what has been dealt with */
    const uint8_t *areas_end;            /* of the latest tagged areas */
    bool drops_areas;
    struct byte_list *result;
    struct gpufilter_error *error;
};

static void bind_namespaces(struct xmp_editor *editor, struct bytes attributes)
{
    struct bytes prefix;
    for (struct xml_attribute attribute; xml_take_attribute(&attributes, &attribute);)
        for (int i = 0; i < SCHEMA_COUNT && xml_declares_namespace(&attribute, &prefix); i++)
            if (bytes_equal(attribute.value, text_bytes(schemas[i].uri)))
                editor->prefixes[i] = prefix;
}

/* Dimensions are the picture's only within tagged areas; elsewhere they may be a page's. */
static const struct geometric_property *find_property(const struct xmp_editor *editor,
                                                      struct bytes qualified_name)
{
    struct bytes prefix, name = xml_local_name(qualified_name, &prefix);
    for (enum xmp_schema schema = 0; schema < SCHEMA_COUNT; schema++)
        if ((bytes_equal(prefix, editor->prefixes[schema]) ||
             bytes_equal(prefix, text_bytes(schemas[schema].usual_prefix))) &&
            (schema != SCHEMA_DIMENSIONS || name.data < editor->areas_end))
            return property_named(schema, name);
    return NULL;
}

static bool replace(struct xmp_editor *editor, struct bytes old, struct bytes text)
{
    struct bytes before = {editor->copied, old.data - editor->copied};
    editor->copied = old.data + old.size;
    return byte_list_append(editor->result, before, editor->error) &&
           byte_list_append(editor->result, text, editor->error);
}

static bool swap_axis(struct xmp_editor *editor, struct bytes name)
{
    if (!replace(editor, name, name))
        return false;
    swap_axis_in_name(editor->result->data + editor->result->size - name.size, name.size);
    return true;
}

/* An element is given as an attribute is, with all that lies between its tags as its value. */
static bool correct(struct xmp_editor *editor, enum fact fact, const struct xml_attribute *property)
{
    struct correction correction = correction_of(fact, property->value, editor->reframing);
    char number[16];
    switch (correction.kind) {
    case CORRECTION_SET:
        snprintf(number, sizeof number, "%d", correction.value);
        return replace(editor, property->value, text_bytes(number));
    case CORRECTION_DROP:
        editor->drops_areas |= fact == FACT_TAGGED_AREAS || fact == FACT_MIXED_AREAS;
        return replace(editor, property->whole, LITERAL_BYTES(""));
    case CORRECTION_SWAP_AXES:
        return swap_axis(editor, property->name);
    default:
        return true;
    }
}

static bool correct_attributes(struct xmp_editor *editor, struct bytes attributes)
{
    for (struct xml_attribute attribute; xml_take_attribute(&attributes, &attribute);) {
        const struct geometric_property *property = find_property(editor, attribute.name);
        if (property && !correct(editor, property->fact, &attribute))
            return false;
    }
    return true;
}

/* Takes the element off `rest`, unless it holds areas that stay, whose dimensions are yet to come.
 * One that has no end takes all that is left, as it is. */
static bool correct_element(struct xmp_editor *editor, enum fact fact,
                            const struct xml_token *start, struct bytes *rest)
{
    struct bytes inside = *rest;
    struct xml_token end;
    if (!xml_skip_element(rest, &end))
        return true;
    struct xml_attribute element = {.whole = {start->whole.data, rest->data - start->whole.data},
                                    .name = start->name,
                                    .value = {inside.data, end.whole.data - inside.data}};
    if (!bytes_equal(start->name, end.name))
        return true;
    if (!correct(editor, fact, &element))
        return false;
    if (editor->copied == start->name.data + start->name.size)
        return swap_axis(editor, end.name);
    if (fact == FACT_TAGGED_AREAS && editor->copied <= start->whole.data &&
        editor->areas_end <= start->whole.data) {
        editor->areas_end = rest->data;
        *rest = inside;
    }
    return true;
}

bool xmp_reframe(struct bytes xmp, const struct reframing *reframing, struct byte_list *result,
                 const struct warnings *warnings, struct gpufilter_error *error)
{
    struct xmp_editor editor = {reframing, .copied = xmp.data, .areas_end = xmp.data,
                                .result = result, .error = error};
    for (int i = 0; i < SCHEMA_COUNT; i++)
        editor.prefixes[i] = text_bytes(schemas[i].usual_prefix);
    for (struct xml_token token; xml_take_token(&xmp, &token);) {
        if (token.kind != XML_START_TAG && token.kind != XML_EMPTY_TAG)
            continue;
        bind_namespaces(&editor, token.content);
        const struct geometric_property *property =
            token.kind == XML_START_TAG ? find_property(&editor, token.name) : NULL;
        if (property ? !correct_element(&editor, property->fact, &token, &xmp)
                     : !correct_attributes(&editor, token.content))
            return false;
    }
    if (editor.drops_areas)
        warnings_add(warnings, "the tagged areas in the XMP, such as faces, are dropped, since "
                               "they would no longer lie where they belong");
    return replace(&editor, bytes_after(xmp, xmp.size), LITERAL_BYTES(""));
}
