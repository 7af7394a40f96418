/* The extended attribute by which a later run knows a file that we wrote. It vouches for the
 * contents, since an attribute outlasts an edit, and dates are both kept and lost by copying. */
#ifndef IO_MARK_H
#define IO_MARK_H

#include "codec/bytes.h"

#define MARK_ATTRIBUTE "user.gpufilter"

/* Of a file's bytes. Starts zeroed. */
struct digest {
    uint64_t size;
    uint8_t start[16]; /* apart, since a writer may go back to these */
    uint32_t rest_crc;
};

void digest_add(struct digest *digest, struct bytes bytes);

/* False if the file cannot be read. */
bool digest_of_file(struct digest *digest, const char *path);

enum { MAX_RECIPES = 8 };

struct mark {
    uint64_t size;
    uint32_t checksum;
    /* What has replaced the file in place, the latest first. With none it is a copy of another. */
    int recipe_count;
    uint64_t recipes[MAX_RECIPES];
};

/* With no recipes. */
struct mark mark_for(const struct digest *digest);
bool mark_fits(const struct mark *mark, const struct digest *digest);

/* False if there is none, or the file has changed since. Reads all of a file that has one. */
bool mark_find(struct mark *mark, const char *path);

/* Forgets the oldest if there is no room. */
void mark_add_recipe(struct mark *mark, uint64_t recipe);
bool mark_has_recipe(const struct mark *mark, uint64_t recipe);

/* Sets errno when it fails. */
bool mark_write(const struct mark *mark, int descriptor);

/* False only if the file's file system is known to have no place for one. */
bool mark_is_possible(const char *path);

#endif
