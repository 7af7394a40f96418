/* Whole pictures from and to files in memory, for the tests and fuzz targets of the codecs. */
#ifndef TESTS_MEMORY_FILE_H
#define TESTS_MEMORY_FILE_H

#include "codec/codec.h"

#include <string.h>

/* Starts zeroed. */
struct loaded {
    struct picture picture;
    struct image image;
    struct buffer pixels;
};

static inline void loaded_free(struct loaded *loaded)
{
    metadata_free(&loaded->picture.metadata);
    buffer_free(&loaded->pixels);
}

/* Sets the image from the picture. */
static inline bool loaded_place(struct loaded *loaded, struct gpufilter_error *error)
{
    const struct picture *picture = &loaded->picture;
    loaded->image = (struct image){
        .width = picture->width, .height = picture->height, .layout = picture->layout};
    return image_place(&loaded->image, &loaded->pixels, error);
}

enum { FEW_PIXELS = 1 << 18 };

/* `source` may be NULL, after an error. */
static inline struct file_reader *open_frames_up_to(int max_pixels, struct source *source,
                                                    struct gpufilter_error *error)
{
    return source
               ? file_reader_open(source, &(struct read_options){.max_pixels = max_pixels}, error)
               : NULL;
}

static inline struct file_reader *open_frames(struct source *source, struct gpufilter_error *error)
{
    return open_frames_up_to(FEW_PIXELS, source, error);
}

/* Replaces what was loaded with the next frame. */
static inline bool load_frame(struct file_reader *file, struct loaded *loaded,
                              struct gpufilter_error *error)
{
    loaded_free(loaded);
    struct reader *reader = file_reader_next(file, error);
    if (!reader)
        return false;
    struct picture *picture = reader_picture(reader);
    loaded->picture = *picture;
    bool ok = loaded_place(loaded, error) && reader_read(reader, &loaded->image, error) &&
              reader_finish(reader, error);
    loaded->picture = *picture;
    picture->metadata = (struct metadata){0};
    reader_free(reader);
    return ok;
}

static inline bool load_file(struct bytes file, struct loaded *loaded,
                             struct gpufilter_error *error)
{
    struct source *source = source_from_memory(file, error);
    struct file_reader *frames = open_frames(source, error);
    bool ok = frames && load_frame(frames, loaded, error);
    file_reader_free(frames);
    source_free(source);
    return ok;
}

/* Replaces the content of `file`. Strips are `multiple` times the writer's least height. */
static inline bool save_file(const struct loaded *loaded, struct write_options options,
                             int multiple, struct byte_list *file, struct gpufilter_error *error)
{
    file->size = 0;
    struct sink sink = byte_list_sink(file);
    if (!file_writer_open(&options.file, options.format, error))
        return false;
    struct writer *writer = writer_open(sink, &loaded->picture, &options, error);
    struct encoded_strip strip = {0};
    struct buffer scratch = {0};
    bool ok = writer != NULL;
    for (; ok && strip.top < loaded->image.height; strip.top += strip.rows.height) {
        int height = MIN(multiple * writer_strip_rows(writer), loaded->image.height - strip.top);
        strip.rows = image_rows(&loaded->image, strip.top, height);
        ok = writer_encode(writer, &strip, &scratch, error) && writer_put(writer, &strip, error);
    }
    ok = ok && writer_finish(writer, &(struct metadata){0}, error);
    struct bytes start;
    ok = ok && (!options.file || file_writer_finish(options.file, sink, &start, error));
    if (ok && options.file)
        memcpy(file->data, start.data, start.size);
    file_writer_free(options.file);
    writer_free(writer);
    buffer_free(&strip.encoded);
    buffer_free(&scratch);
    return ok;
}

#endif
