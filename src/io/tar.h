/* Tar archives as streams of members, through libarchive. A name is only ever text: nothing here
 * touches the file system. */
#ifndef IO_TAR_H
#define IO_TAR_H

#include "codec/stream.h"

enum { MAX_MEMBER_BYTES = 512 << 20 };

/* Starts zeroed. */
struct tar_member {
    struct archive_entry *header;
    enum { MEMBER_FILE, MEMBER_HARD_LINK, MEMBER_SYMBOLIC_LINK, MEMBER_OTHER } kind;
    const char *name, *target; /* the second is a link's; both belong to the header */
    struct byte_list data;
};

/* `target` is for a link. */
void tar_member_rename(struct tar_member *member, const char *name, const char *target);
void tar_member_free(struct tar_member *member);

/* Plain or gzipped; several that follow one another count as one. */
struct tar_reader *tar_reader_open(struct source *source, struct gpufilter_error *error);
bool tar_reader_is_gzipped(const struct tar_reader *reader);
int64_t tar_reader_position(const struct tar_reader *reader); /* in the source */

/* Leaves the header NULL at the archive's proper end. The member needs freeing even after a
 * failure. */
bool tar_read(struct tar_reader *reader, struct tar_member *member, struct gpufilter_error *error);
void tar_reader_free(struct tar_reader *reader);

struct tar_writer *tar_writer_open(struct sink sink, bool gzips, struct gpufilter_error *error);
bool tar_write(struct tar_writer *writer, struct tar_member *member, struct gpufilter_error *error);
bool tar_writer_finish(struct tar_writer *writer, struct gpufilter_error *error);

/* An archive that was not finished gets no end, so whoever reads it from a pipe can tell. */
void tar_writer_free(struct tar_writer *writer);

#endif
