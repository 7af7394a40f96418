/* Between ancillary chunks and struct metadata. */
#ifndef CODEC_PNG_ANCILLARY_H
#define CODEC_PNG_ANCILLARY_H

#include "codec/metadata.h"
#include "codec/png/chunk.h"

#define XMP_KEYWORD "XML:com.adobe.xmp"

enum { MAX_KEYWORD = 79, RESOLUTION_CHUNK_SIZE = 9 };

struct ancillary_reader {
    struct metadata *metadata;
    struct warnings warnings;
    bool after_pixels; /* where colour and resolution no longer count */
    bool warned;
    bool lost_transparency, lost_exif; /* to damage */
    size_t spent;                      /* of MAX_METADATA_BYTES, on what was kept or not */
    unsigned kinds_seen;   /* as kinds_held, but it outlasts the metadata's being taken away */
    unsigned colours_seen; /* a bit for each colour chunk */
};

static inline struct ancillary_reader ancillary_reader_for(struct metadata *metadata,
                                                           struct warnings warnings)
{
    return (struct ancillary_reader){.metadata = metadata, .warnings = warnings};
}

bool ancillary_is_carried(const struct ancillary_reader *reader, const struct chunk *chunk);

/* Reads any chunk to its end, and stores it if it is carried and not damaged. */
bool ancillary_read(struct ancillary_reader *reader, struct chunk *chunk,
                    struct gpufilter_error *error);

/* Reads any chunk to its end, only to learn whether it is damaged. */
bool ancillary_pass_over(struct ancillary_reader *reader, struct chunk *chunk,
                         struct gpufilter_error *error);

/* Colour information and resolution count only before the pixels, where every reader finds them. */
bool ancillary_write(struct sink sink, const struct metadata *metadata,
                     struct gpufilter_error *error);

/* The same behind the pixels, where an eXIf chunk may not stand. */
bool ancillary_write_late(struct sink sink, const struct metadata *metadata,
                          const struct warnings *warnings, struct gpufilter_error *error);

#endif
