/* The body of a fuzz target for a format that can be written without loss. */
#ifndef TESTS_FUZZ_LOSSLESS_H
#define TESTS_FUZZ_LOSSLESS_H

#include "tests/unit/memory_file.h"

#include <stdlib.h>

/* WebP has no alpha for a picture that is opaque. */
static inline bool has_same_pixels(const struct image *before, const struct image *after)
{
    int step = image_pixel_bytes(before), kept = image_pixel_bytes(after);
    if (after->width != before->width || after->height != before->height || kept > step)
        return false;
    for (size_t i = 0; i < (size_t)before->width * before->height; i++)
        if (memcmp(before->pixels + i * step, after->pixels + i * kept, kept) != 0 ||
            (kept < step && before->pixels[i * step + kept] != UINT8_MAX))
            return false;
    return true;
}

static inline void check_round_trip(const struct loaded *loaded, struct write_options options)
{
    struct gpufilter_error error;
    struct byte_list file = {0};
    struct loaded again = {0};
    if (!save_file(loaded, options, 64, &file, &error) ||
        !load_file(byte_list_view(&file), &again, &error) ||
        !has_same_pixels(&loaded->image, &again.image) ||
        MAX(again.picture.metadata.orientation, 1) != MAX(loaded->picture.metadata.orientation, 1))
        abort();
    loaded_free(&again);
    free(file.data);
}

/* Each picture that is read must keep its pixels and orientation through being written. */
static inline void read_and_write_as(struct bytes bytes, enum format input,
                                     struct write_options options)
{
    struct gpufilter_error error;
    struct loaded loaded = {0};
    struct source *source = source_from_memory(bytes, &error);
    struct file_reader *file = open_frames(source, &error);
    bool more = file && file->format == input;
    while (more && load_frame(file, &loaded, &error)) {
        check_round_trip(&loaded, options);
        if (!file_reader_seek(file, &more, &error))
            break;
    }
    loaded_free(&loaded);
    file_reader_free(file);
    source_free(source);
}

static inline void read_and_write(struct bytes bytes, struct write_options options)
{
    read_and_write_as(bytes, options.format, options);
}

#endif
