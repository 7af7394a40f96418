/* Surveys a TIFF's chain of directories for its pages, and reads each with a handle of its own. */
#include "codec/tiff/numbers.h"
#include "codec/tiff/samples.h"
#include "codec/tiff/striles.h"
#include "codec/tiff/tags.h"

#include <math.h>
#include <stdlib.h>

/* Pages may each have a pyramid of reduced copies, but no more than this in all. */
enum { MAX_DIRECTORIES = 16 * MAX_PAGES };

enum link { LINK_SOUND, LINK_ABSENT, LINK_PAST_END };

struct tiff_file {
    struct file_reader base;
    struct store store;
    struct ifd_file directories;
    struct byte_list page_offsets; /* of uint64_t */
    struct ifd ifd;
    bool has_masks;
    enum link last_link;
    uint64_t end; /* of the directories and the data that have been met */
};

struct tiff_reader {
    struct reader base;
    struct tiff_page page;
    struct strile_reader striles;
    struct sample_converter converter;
    int next_row;
    bool lacks_link;
};

static int page_count(const struct tiff_file *file)
{
    return (int)(file->page_offsets.size / sizeof(uint64_t));
}

static bool is_reduced(const struct ifd *ifd)
{
    return (ifd_number(ifd, TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) ||
           ifd_number(ifd, TIFFTAG_OSUBFILETYPE) == OFILETYPE_REDUCEDIMAGE;
}

static int64_t side_of(const struct ifd *ifd, int tag)
{
    return (int64_t)MIN(ifd_number(ifd, tag), INT32_MAX);
}

/* libtiff would pass over a tag that is cut off, and so might take a default for it. */
static bool check_directory(const struct ifd *ifd, struct gpufilter_error *error)
{
    enum { FIRST_PRIVATE_TAG = 32768 };
    for (const struct ifd_entry *entry = ifd->entries; entry < ifd->entries + ifd->count; entry++)
        if (entry->tag < FIRST_PRIVATE_TAG && !ifd_holds_values(ifd->file, entry))
            return FAIL_TRUNCATED_TIFF(error);
    /* A raw file begins with a preview, and has the sensor's data below that. */
    if (ifd_find(ifd, TIFFTAG_DNGVERSION) ||
        (is_reduced(ifd) && ifd_find(ifd, TIFFTAG_SUBIFD) && ifd_find(ifd, TIFFTAG_MAKE)))
        return FAIL(error, GPUFILTER_FAILED,
                    "is a camera's raw file, which cannot be read: develop it first");
    return true;
}

static bool add_page(struct tiff_file *file, uint64_t offset, struct gpufilter_error *error)
{
    const struct read_options *options = &file->base.options;
    int64_t width = side_of(&file->ifd, TIFFTAG_IMAGEWIDTH);
    int64_t height = side_of(&file->ifd, TIFFTAG_IMAGELENGTH);
    bool is_read = options->page == 0 || options->page == page_count(file) + 1;
    if (page_count(file) == MAX_PAGES)
        return FAIL(error, GPUFILTER_FAILED, "the TIFF is past the limit of %d pages", MAX_PAGES);
    /* A size of an unusual type is checked when libtiff has read it. */
    return (!is_read || !width || !height || check_picture_size(width, height, options, error)) &&
           byte_list_append(&file->page_offsets, (struct bytes){(uint8_t *)&offset, sizeof offset},
                            error);
}

static enum link judge_link(const struct ifd *ifd)
{
    if (ifd->lacks_link)
        return ifd->next == 0 ? LINK_ABSENT : LINK_PAST_END;
    return ifd->next < ifd->file->store.size ? LINK_SOUND : LINK_PAST_END;
}

static bool find_pages(struct tiff_file *file, struct gpufilter_error *error)
{
    const struct ifd *ifd = &file->ifd;
    uint64_t offset = file->directories.first_directory, landmark = 0, widest = 0;
    int64_t widest_width = -1;
    for (int count = 1; offset != 0 && file->last_link == LINK_SOUND; count++, offset = ifd->next) {
        if (offset == landmark)
            return FAIL(error, GPUFILTER_FAILED, "corrupt TIFF: its pages form a loop");
        if (count > MAX_DIRECTORIES)
            return FAIL(error, GPUFILTER_FAILED, "the TIFF is past the limit of %d directories",
                        MAX_DIRECTORIES);
        if ((count & (count - 1)) == 0) /* Brent's way to find a cycle */
            landmark = offset;
        if (!ifd_read(&file->ifd, &file->directories, offset, error) ||
            !check_directory(ifd, error))
            return false;
        file->last_link = judge_link(ifd);
        file->end = MAX(file->end, ifd->end);
        if (ifd_number(ifd, TIFFTAG_SUBFILETYPE) & FILETYPE_MASK) {
            file->has_masks = true;
        } else if (!is_reduced(ifd)) {
            if (!add_page(file, offset, error))
                return false;
        } else if (side_of(ifd, TIFFTAG_IMAGEWIDTH) > widest_width) {
            widest_width = side_of(ifd, TIFFTAG_IMAGEWIDTH);
            widest = offset;
        }
    }
    if (page_count(file) > 0)
        return true;
    /* ImageMagick marks every level of a pyramid as reduced. */
    if (file->last_link != LINK_SOUND) /* the picture of which they are copies may be lost */
        return FAIL_TRUNCATED_TIFF(error);
    if (widest == 0)
        return FAIL(error, GPUFILTER_FAILED, "corrupt TIFF: it has no pages");
    return ifd_read(&file->ifd, &file->directories, widest, error) && add_page(file, widest, error);
}

static bool open_file(struct file_reader *base, struct gpufilter_error *error)
{
    struct tiff_file *file = (struct tiff_file *)base;
    if (!source_take_rest(base->source, &file->store, error) ||
        !ifd_file_open(&file->directories, &file->store, error) || !find_pages(file, error))
        return false;
    int count = page_count(file);
    base->listed_pages = count;
    base->pages = base->options.page > 0 ? 1 : count;
    base->leaves_pictures = base->pages < count;
    return base->options.page <= count || fail_missing_page(base, count, error);
}

static void close_file(struct file_reader *base)
{
    struct tiff_file *file = (struct tiff_file *)base;
    ifd_free(&file->ifd);
    free(file->page_offsets.data);
    store_free(&file->store);
}

/* A TIFF does not state its length, so those that follow it, as from ffmpeg's image2pipe, cannot be
 * read as a stream. Some writers pad the end. */
static bool look_for_another_file(struct tiff_file *file, struct gpufilter_error *error)
{
    uint8_t behind[64];
    struct bytes rest = {behind, MIN(sizeof behind, file->store.size - file->end)};
    if (!store_read(&file->store, file->end, behind, rest.size, error))
        return false;
    for (; rest.size > 0; rest = bytes_after(rest, 1))
        if (tiff_recognise(rest))
            file->base.loss =
                "the further TIFFs behind the first are dropped (PNM can be a stream)";
    return true;
}

static bool seek_picture(struct file_reader *file, bool *found, struct gpufilter_error *error)
{
    *found = file->pictures < file->pages;
    return *found || look_for_another_file((struct tiff_file *)file, error);
}

/* Converts the next row into `pixels`, or if that is NULL, widens `extent` to its samples. */
static bool take_row(struct tiff_reader *reader, uint8_t *pixels, struct sample_range *extent,
                     struct gpufilter_error *error)
{
    const struct tiff_page *page = &reader->page;
    struct strile_reader *striles = &reader->striles;
    if (reader->next_row == striles->top + striles->rows && !striles_next_slab(striles, error))
        return false;
    int row = reader->next_row++ - striles->top;
    for (int column = 0; column < striles->across; column++) {
        const uint8_t *planes[MAX_USED_SAMPLES];
        for (int plane = 0; plane < striles->plane_count; plane++)
            planes[plane] = striles_row(striles, plane, column, row);
        int x = column * page->strile_width, count = MIN(page->strile_width, page->width - x);
        if (pixels)
            samples_convert(&reader->converter, planes, row % page->block_height,
                            pixels + x * layout_channels(page->layout), count);
        else
            numbers_measure(page, planes, count, extent);
    }
    return true;
}

/* Decodes the page once more than it otherwise would, and so need not hold it. */
static bool find_range(struct tiff_reader *reader, struct gpufilter_error *error)
{
    struct sample_range extent = {.low = INFINITY, .high = -INFINITY};
    while (reader->next_row < reader->page.height)
        if (!take_row(reader, NULL, &extent, error))
            return false;
    reader->next_row = 0;
    striles_rewind(&reader->striles);
    return samples_start(&reader->converter, &reader->page, reader->striles.planes->handle.tiff,
                         range_between(extent.low, extent.high), &reader->base.map, error);
}

static bool read_rows(struct reader *base, const struct image *rows, struct gpufilter_error *error)
{
    struct tiff_reader *reader = (struct tiff_reader *)base;
    if (base->finds_range && reader->converter.range.kind == RANGE_AUTO &&
        !find_range(reader, error))
        return false;
    for (int y = 0; y < rows->height; y++)
        if (!take_row(reader, image_row(rows, y), NULL, error))
            return false;
    return true;
}

static bool finish(struct reader *base, struct gpufilter_error *error)
{
    (void)error;
    const struct tiff_reader *reader = (struct tiff_reader *)base;
    striles_finish(&reader->striles, &base->picture);
    if (reader->lacks_link)
        warnings_add(reader->striles.warnings, MISSING_END_WARNING);
    return true;
}

static void free_reader(struct reader *base)
{
    struct tiff_reader *reader = (struct tiff_reader *)base;
    striles_free(&reader->striles);
    samples_free(&reader->converter);
    free(reader);
}

/* Of a directory that a page points to. One that is damaged is left without entries. */
static bool read_below(struct tiff_file *file, struct ifd *below, uint64_t offset,
                       struct gpufilter_error *error)
{
    if (!ifd_read(below, &file->directories, offset, error))
        return below->is_damaged;
    file->end = MAX(file->end, below->end);
    return true;
}

/* Below a page lie EXIF and reduced copies, but some programs keep layers or further pages there.
 */
static bool survey_below(struct tiff_file *file, bool *has_pictures, struct gpufilter_error *error)
{
    enum { MAX_LEVELS = 64 };
    static const int metadata_tags[] = {TIFFTAG_EXIFIFD, TIFFTAG_GPSIFD};
    const struct ifd *page = &file->ifd;
    const struct ifd_entry *entry = ifd_find(page, TIFFTAG_SUBIFD);
    *has_pictures = entry && entry->count > MAX_LEVELS;
    size_t count = !entry || *has_pictures || ifd_type_size(entry->type) < 4 ? 0 : entry->count;
    struct buffer offsets = {0};
    struct ifd below = {0};
    bool ok = count == 0 || ifd_load_values(page, entry, &offsets, error);
    for (size_t i = 0; ok && i < count; i++) {
        uint64_t offset = ifd_type_size(entry->type) == 8 ? ((uint64_t *)offsets.data)[i]
                                                          : ((uint32_t *)offsets.data)[i];
        ok = read_below(file, &below, offset, error);
        *has_pictures |= !below.is_damaged && !is_reduced(&below);
    }
    for (int i = 0; ok && i < COUNT_OF(metadata_tags); i++)
        if (ifd_find(page, metadata_tags[i]))
            ok = read_below(file, &below, ifd_number(page, metadata_tags[i]), error);
    ifd_free(&below);
    buffer_free(&offsets);
    return ok;
}

/* For a last page that links past the end. Programs that split a file leave such links. But if more
 * than padding follows the page, that is the start of another, and the file was cut. */
static bool check_nothing_follows(const struct tiff_file *file, struct gpufilter_error *error)
{
    uint8_t behind[512];
    struct bytes rest = {behind, file->store.size - file->end};
    if (rest.size > sizeof behind)
        return FAIL_TRUNCATED_TIFF(error);
    return store_read(&file->store, file->end, behind, rest.size, error) &&
           (padding_size(rest) == rest.size || FAIL_TRUNCATED_TIFF(error));
}

static bool start_samples(struct tiff_reader *reader, TIFF *tiff,
                          const struct read_options *options, struct gpufilter_error *error)
{
    struct picture *picture = &reader->base.picture;
    if (!samples_start(&reader->converter, &reader->page, tiff, options->range, &reader->base.map,
                       error))
        return false;
    reader->base.finds_range = tiff_page_has_levels(&reader->page);
    picture->is_ranged = !reader->converter.map->is_full || options->range.kind == RANGE_AUTO;
    if (picture->is_ranged && options->range.kind == RANGE_STATED && reader->page.bits <= 8)
        add_loss(&picture->loss, "the samples are stretched from the range that the TIFF states",
                 &options->warnings);
    return true;
}

static bool start(struct tiff_reader *reader, struct tiff_file *file, struct gpufilter_error *error)
{
    const struct read_options *options = &file->base.options;
    struct picture *picture = &reader->base.picture;
    int64_t number = options->page > 0 ? options->page : file->base.pictures;
    uint64_t offset = ((const uint64_t *)file->page_offsets.data)[number - 1];
    TIFF *tiff = striles_open(&reader->striles, &file->store, offset, error);
    bool has_pictures_below;
    if (!tiff || !ifd_read(&file->ifd, &file->directories, offset, error) ||
        !tiff_page_describe(&reader->page, tiff, &file->ifd, options, picture, error) ||
        !striles_start(&reader->striles, &reader->page, &options->warnings, error) ||
        !start_samples(reader, tiff, options, error) ||
        !tiff_tags_read(&file->ifd, &reader->page, page_count(file), picture, &options->warnings,
                        error) ||
        (tiff_page_is_lab(&reader->page) && !metadata_mark_srgb(&picture->metadata, error)) ||
        !survey_below(file, &has_pictures_below, error))
        return false;
    if (has_pictures_below)
        add_loss(&picture->loss, "further pictures below a page (SubIFDs) are dropped",
                 &options->warnings);
    if (file->has_masks)
        add_loss(&picture->loss, "the TIFF's transparency masks are dropped", &options->warnings);
    file->end = MAX(file->end, reader->striles.end);
    enum link link = number == page_count(file) ? file->last_link : LINK_SOUND;
    reader->lacks_link = link == LINK_ABSENT;
    if (link == LINK_PAST_END) {
        if (!check_nothing_follows(file, error))
            return false;
        add_loss(&picture->loss, "the link to a further page leads past the end, and is dropped",
                 &options->warnings);
    }
    picture->format = FORMAT_TIFF;
    picture->reader_bytes = reader->striles.held_bytes;
    return true;
}

static struct reader *open_picture(struct file_reader *file, struct gpufilter_error *error)
{
    static const struct reader_methods methods = {read_rows, finish, free_reader};
    struct tiff_reader *reader = reader_new(sizeof *reader, &methods, error);
    if (!reader)
        return NULL;
    if (start(reader, (struct tiff_file *)file, error))
        return &reader->base;
    reader_free(&reader->base);
    return NULL;
}

const struct format_reading tiff_reading = {
    tiff_recognise,         sizeof(struct tiff_file), open_picture, seek_picture, .cost = 2.5,
    .open_file = open_file, .close_file = close_file};
