/* One JPEG from a reader that keeps coefficients to such a writer, beside the ordinary reader: for
 * their test and the fuzz target. */
#ifndef TESTS_KEPT_TRIAL_H
#define TESTS_KEPT_TRIAL_H

#include "tests/unit/memory_file.h"

struct kept_trial {
    struct areas areas; /* wanted and changed */
    int multiple;       /* of the writer's least strip */
    int halo;           /* rows that are read beyond each strip */
    bool optimizes, is_progressive;

    bool is_declined, is_read;
    bool has_other_pixels; /* than were expected, in the areas */
    struct byte_list output;
};

/* Free its `output`'s data once it has run. */
static inline struct kept_trial kept_trial_for(struct areas areas, int multiple, int halo)
{
    return (struct kept_trial){.areas = areas, .multiple = multiple, .halo = halo};
}

static inline bool differs_in(struct areas areas, const struct image *a, const struct image *b)
{
    for (int i = 0; i < areas.count; i++) {
        struct rectangle area = rectangle_intersection(
            areas.rectangles[i], (struct rectangle){0, 0, a->width, a->height});
        struct image one = image_crop(a, area), other = image_crop(b, area);
        for (int y = 0; y < area.height; y++)
            if (memcmp(image_row(&one, y), image_row(&other, y), image_row_bytes(&one)) != 0)
                return true;
    }
    return false;
}

static inline bool carry_strips(const struct kept_trial *trial, struct reader *reader,
                                struct writer *writer, const struct image *image,
                                struct gpufilter_error *error)
{
    struct encoded_strip strip = {0};
    struct buffer window = {0}, scratch = {0};
    int rows = trial->multiple * writer_strip_rows(writer), rows_read = 0;
    bool ok = reader_keep_coefficients(reader, trial->areas, rows + trial->halo, &window, error);
    for (; ok && strip.top < image->height; strip.top += rows) {
        int end = MIN(strip.top + rows + trial->halo, image->height);
        struct image fresh = image_rows(image, rows_read, end - rows_read);
        rows_read = end;
        strip.rows = image_rows(image, strip.top, MIN(rows, image->height - strip.top));
        ok = (fresh.height == 0 || reader_read(reader, &fresh, error)) &&
             reader_take_coefficients(reader, (struct interval){strip.top, strip.rows.height},
                                      &strip.coefficients, error) &&
             writer_encode(writer, &strip, &scratch, error) && writer_put(writer, &strip, error);
    }
    ok = ok && reader_finish(reader, error) && writer_finish(writer, NULL, error);
    buffer_free(&strip.coefficients);
    buffer_free(&strip.encoded);
    buffer_free(&window);
    buffer_free(&scratch);
    return ok;
}

/* `expected` is what the ordinary reader gives, or NULL if that fails. */
static inline void kept_trial_run(struct kept_trial *trial, struct bytes bytes,
                                  const struct image *expected)
{
    struct gpufilter_error error;
    struct source *source = source_from_memory(bytes, &error);
    struct file_reader *file = open_frames(source, &error);
    struct reader *reader = file ? file_reader_next(file, &error) : NULL;
    const struct picture *picture = reader ? reader_picture(reader) : NULL;
    struct write_options options = {FORMAT_JPEG, .keeps_coefficients = true,
                                    .changed = trial->areas, .optimizes = trial->optimizes,
                                    .is_progressive = trial->is_progressive};
    trial->is_declined = !picture || picture->format != FORMAT_JPEG ||
                         !reader_can_keep_coefficients(reader, picture, &options);
    if (!trial->is_declined) {
        struct writer *writer =
            writer_open(byte_list_sink(&trial->output), picture, &options, &error);
        struct loaded own = {.picture = {.width = picture->width,
                                         .height = picture->height,
                                         .layout = picture->layout}};
        trial->is_read = writer && loaded_place(&own, &error) &&
                         carry_strips(trial, reader, writer, &own.image, &error);
        trial->has_other_pixels =
            trial->is_read && expected && differs_in(trial->areas, &own.image, expected);
        loaded_free(&own);
        writer_free(writer);
    }
    reader_free(reader);
    file_reader_free(file);
    source_free(source);
}

#endif
