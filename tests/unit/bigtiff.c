/* A TIFF becomes a BigTIFF once it passes 4 GiB. Its first page is one encoded strip over and over,
 * and a hole in the file. */
#include "codec/metadata/kinds.h"
#include "memory_file.h"
#include "tap.h"

#include <stdio.h>
#include <unistd.h>

enum { WIDE = 1 << 16, SMALL = 9, ORIENTATION = 6 };

struct sparse_file {
    int descriptor;
    off_t size;
};

static bool write_if_short(void *context, const void *data, size_t size,
                           struct gpufilter_error *error)
{
    struct sparse_file *file = context;
    file->size += (off_t)size;
    return size >= 1 << 20 ||
           pwrite(file->descriptor, data, size, file->size - (off_t)size) == (ssize_t)size ||
           FAIL(error, GPUFILTER_FAILED, "cannot write");
}

/* A page of `height` rows, which repeats the first strip of `rows`. */
static bool write_page(struct sink sink, const struct write_options *options, struct image rows,
                       int height, struct gpufilter_error *error)
{
    struct picture picture = {.width = rows.width, .height = height, .layout = rows.layout};
    uint8_t exif[MINIMAL_EXIF_BYTES];
    exif_make_minimal(ORIENTATION, exif);
    struct writer *writer =
        metadata_add(&picture.metadata, METADATA_EXIF, NULL, exif, sizeof exif, error)
            ? writer_open(sink, &picture, options, error)
            : NULL;
    struct encoded_strip strip = {.rows = rows};
    struct buffer scratch = {0};
    bool ok = writer && writer_encode(writer, &strip, &scratch, error);
    for (; ok && strip.top < height; strip.top += rows.height)
        ok = writer_put(writer, &strip, error);
    ok = ok && writer_finish(writer, NULL, error);
    writer_free(writer);
    buffer_free(&scratch);
    buffer_free(&strip.encoded);
    metadata_free(&picture.metadata);
    return ok;
}

static void write_two_pages(int first_height, char version)
{
    static uint8_t pixels[16 * WIDE];
    random_bytes(pixels, SMALL * SMALL);
    struct image strip = {pixels, WIDE, WIDE, 16, .layout = GPUFILTER_GRAY};
    struct image small = {pixels, SMALL, SMALL, SMALL, .layout = GPUFILTER_GRAY};
    FILE *scratch = tmpfile();
    if (!EXPECT(scratch, "no temporary file"))
        return;
    struct sparse_file file = {.descriptor = fileno(scratch)};
    struct sink sink = {write_if_short, &file};
    struct write_options options = {FORMAT_TIFF, .compression = 0};
    struct gpufilter_error error;
    struct bytes start;
    if (EXPECT(file_writer_open(&options.file, FORMAT_TIFF, &error) &&
                   write_page(sink, &options, strip, first_height, &error) &&
                   write_page(sink, &options, small, SMALL, &error) &&
                   file_writer_finish(options.file, sink, &start, &error),
               "%s", error.message)) {
        EXPECT(start.data[2] + start.data[3] == version, "another kind of TIFF");
        EXPECT(pwrite(file.descriptor, start.data, start.size, 0) > 0, "cannot write");
    }
    file_writer_free(options.file);

    struct source *source = source_new(file.descriptor, &error);
    struct read_options second = {.max_pixels = SMALL * SMALL, .page = 2};
    struct file_reader *pages = source ? file_reader_open(source, &second, &error) : NULL;
    struct loaded page = {0};
    if (EXPECT(pages && load_frame(pages, &page, &error), "%s", error.message)) {
        EXPECT(memcmp(page.image.pixels, pixels, SMALL * SMALL) == 0, "other pixels");
        EXPECT(page.picture.metadata.orientation == ORIENTATION, "no orientation");
    }
    loaded_free(&page);
    file_reader_free(pages);
    source_free(source);
    fclose(scratch);
}

static void just_below_4_gib_is_classic(void)
{
    write_two_pages(WIDE - 32, '*');
}

static void just_past_it_is_big(void)
{
    write_two_pages(WIDE, '+');
}

int main(void)
{
    RUN(just_below_4_gib_is_classic);
    RUN(just_past_it_is_big);
    return tap_finish();
}
