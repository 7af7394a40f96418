/* Cuts XML into tokens, as far as editing an XMP packet needs. */
#ifndef CODEC_METADATA_XML_H
#define CODEC_METADATA_XML_H

#include "codec/bytes.h"

enum xml_kind { XML_TEXT, XML_COMMENT, XML_INSTRUCTION, XML_START_TAG, XML_EMPTY_TAG, XML_END_TAG };

struct xml_token {
    enum xml_kind kind;
    struct bytes whole;
    struct bytes name;    /* of a tag */
    struct bytes content; /* a tag's attributes, or text without CDATA's brackets */
};

struct xml_attribute {
    struct bytes whole; /* with the white space before it */
    struct bytes name, value;
};

/* Each takes one from the front of `rest`. If it cannot, it leaves `rest` alone and is false. */
bool xml_take_token(struct bytes *rest, struct xml_token *token);
bool xml_take_attribute(struct bytes *rest, struct xml_attribute *attribute);

/* From behind a start tag to behind its end tag, which is `end`. False if there is none. */
bool xml_skip_element(struct bytes *rest, struct xml_token *end);

struct bytes xml_skip_space(struct bytes text);

/* `prefix` is empty for the default namespace, and for a name that has none. */
bool xml_declares_namespace(const struct xml_attribute *attribute, struct bytes *prefix);
struct bytes xml_local_name(struct bytes qualified_name, struct bytes *prefix);

#endif
