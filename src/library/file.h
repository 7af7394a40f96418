/* The first picture of a caller's file. */
#ifndef LIBRARY_FILE_H
#define LIBRARY_FILE_H

#include "codec/codec.h"
#include "io/input.h"
#include "library/handles.h"

/* One call's files, and a single picture to fill from each. */
struct file_list {
    struct gpufilter_context *context;
    const struct gpufilter_filter *filter;
    const struct gpufilter_file *files;
    size_t count;
    struct view *destinations;
};

struct open_file {
    struct input input;
    struct source *in_memory;
    struct file_reader *file;
    struct reader *reader;
};

/* Reads the header of one of the list, and plans its chain. If `room` is given, a JPEG is brought
 * into it, where it can be packed. The file needs closing and the chain freeing even after a
 * failure. */
bool file_open(struct open_file *file, const struct file_list *list, size_t index,
               struct buffer *room, struct chain *chain, struct gpufilter_error *error);

/* Fills all the picture's `rows`, which are placed in `memory`. */
bool file_decode(struct open_file *file, struct image *rows, struct buffer *memory,
                 struct gpufilter_error *error);

void file_close(struct open_file *file);

#endif
