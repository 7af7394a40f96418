#include "codec/metadata/xml.h"

#include <ctype.h>
#include <string.h>

static struct bytes between(struct bytes start, struct bytes rest)
{
    return (struct bytes){start.data, start.size - rest.size};
}

struct bytes xml_skip_space(struct bytes text)
{
    size_t count = 0;
    while (count < text.size && isspace(text.data[count]))
        count++;
    return bytes_after(text, count);
}

static bool take_name(struct bytes *rest, struct bytes *name)
{
    size_t size = 0;
    while (size < rest->size && !isspace(rest->data[size]) && !strchr("<>/=!\"'", rest->data[size]))
        size++;
    *name = (struct bytes){rest->data, size};
    *rest = bytes_after(*rest, size);
    return size > 0;
}

/* Takes `content` and the `end` behind it. */
static bool take_until(struct bytes *rest, struct bytes end, struct bytes *content)
{
    const uint8_t *found = memmem(rest->data, rest->size, end.data, end.size);
    if (!found)
        return false;
    *content = (struct bytes){rest->data, found - rest->data};
    *rest = bytes_after(*rest, content->size + end.size);
    return true;
}

bool xml_take_attribute(struct bytes *rest, struct xml_attribute *attribute)
{
    struct bytes text = xml_skip_space(*rest);
    if (!take_name(&text, &attribute->name))
        return false;
    text = xml_skip_space(text);
    if (!bytes_take_prefix(&text, LITERAL_BYTES("=")))
        return false;
    text = xml_skip_space(text);
    struct bytes quote = {text.data, 1};
    if (!(bytes_take_prefix(&text, LITERAL_BYTES("\"")) ||
          bytes_take_prefix(&text, LITERAL_BYTES("'"))) ||
        !take_until(&text, quote, &attribute->value))
        return false;
    attribute->whole = between(*rest, text);
    *rest = text;
    return true;
}

/* From behind the '<'. */
static bool take_tag(struct bytes *rest, struct xml_token *token)
{
    token->kind = bytes_take_prefix(rest, LITERAL_BYTES("/")) ? XML_END_TAG : XML_START_TAG;
    if (!take_name(rest, &token->name))
        return false;
    struct bytes attributes = *rest;
    struct xml_attribute attribute;
    while (token->kind == XML_START_TAG && xml_take_attribute(rest, &attribute))
        continue;
    token->content = between(attributes, *rest);
    *rest = xml_skip_space(*rest);
    if (token->kind == XML_START_TAG && bytes_take_prefix(rest, LITERAL_BYTES("/")))
        token->kind = XML_EMPTY_TAG;
    return bytes_take_prefix(rest, LITERAL_BYTES(">"));
}

static bool take_any(struct bytes *rest, struct xml_token *token)
{
    if (bytes_take_prefix(rest, LITERAL_BYTES("<![CDATA[")))
        return take_until(rest, LITERAL_BYTES("]]>"), &token->content);
    if (bytes_take_prefix(rest, LITERAL_BYTES("<!--"))) {
        token->kind = XML_COMMENT;
        return take_until(rest, LITERAL_BYTES("-->"), &token->content);
    }
    if (bytes_take_prefix(rest, LITERAL_BYTES("<?"))) {
        token->kind = XML_INSTRUCTION;
        return take_until(rest, LITERAL_BYTES("?>"), &token->content);
    }
    if (bytes_take_prefix(rest, LITERAL_BYTES("<")))
        return take_tag(rest, token);
    const uint8_t *end = memchr(rest->data, '<', rest->size);
    token->content = (struct bytes){rest->data, end ? (size_t)(end - rest->data) : rest->size};
    *rest = bytes_after(*rest, token->content.size);
    return token->content.size > 0;
}

bool xml_take_token(struct bytes *rest, struct xml_token *token)
{
    struct bytes text = *rest;
    *token = (struct xml_token){.kind = XML_TEXT, .content = {text.data, 0}};
    if (!take_any(&text, token))
        return false;
    token->whole = between(*rest, text);
    *rest = text;
    return true;
}

bool xml_skip_element(struct bytes *rest, struct xml_token *end)
{
    for (size_t depth = 1; depth > 0;) {
        if (!xml_take_token(rest, end))
            return false;
        depth += (end->kind == XML_START_TAG) - (end->kind == XML_END_TAG);
    }
    return true;
}

bool xml_declares_namespace(const struct xml_attribute *attribute, struct bytes *prefix)
{
    *prefix = attribute->name;
    return bytes_take_prefix(prefix, LITERAL_BYTES("xmlns")) &&
           (prefix->size == 0 || bytes_take_prefix(prefix, LITERAL_BYTES(":")));
}

struct bytes xml_local_name(struct bytes qualified_name, struct bytes *prefix)
{
    const uint8_t *colon = memchr(qualified_name.data, ':', qualified_name.size);
    *prefix = (struct bytes){qualified_name.data, colon ? colon - qualified_name.data : 0};
    return bytes_after(qualified_name, colon ? prefix->size + 1 : 0);
}
