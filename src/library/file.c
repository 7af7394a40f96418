#include "library/file.h"

#include "library/arguments.h"

#include <string.h>

enum { MAX_PIXELS = 1 << 30, MAX_PACKED_FILE_BYTES = 64 << 20 };

/* Leaves `bytes` empty unless it is a JPEG that the GPU might take. */
static bool load_jpeg(const struct input *input, struct buffer *room, struct bytes *bytes,
                      struct gpufilter_error *error)
{
    struct bytes start;
    size_t size = input->file.st_size;
    if (input_may_block(input) || size > MAX_PACKED_FILE_BYTES)
        return true;
    if (!source_peek(input->source, 2, &start, error))
        return false;
    if (!bytes_begin_with(start, LITERAL_BYTES("\xff\xd8")) || size < start.size)
        return true;
    if (!buffer_reserve(room, size, error) || !source_read(input->source, room->data, size, error))
        return false;
    *bytes = (struct bytes){room->data, size};
    return true;
}

static struct source *open_source(struct open_file *file, const struct gpufilter_file *given,
                                  struct buffer *room, struct gpufilter_error *error)
{
    struct bytes bytes = {0};
    if (given->path) {
        /* To a library, "-" is a name like any other. */
        if (!input_open(&file->input, strcmp(given->path, "-") == 0 ? "./-" : given->path, error) ||
            (room && !load_jpeg(&file->input, room, &bytes, error)))
            return NULL;
        if (!bytes.data)
            return file->input.source;
    } else if (given->data || given->size == 0) {
        bytes = given->size ? (struct bytes){given->data, given->size} : LITERAL_BYTES("");
    } else {
        (void)FAIL(error, GPUFILTER_INVALID, "the file's path and data are both NULL");
        return NULL;
    }
    return file->in_memory = source_from_memory(bytes, error);
}

/* As Pillow finds it: EXIF's, or else one that XMP states as an attribute or an element. */
static int stated_orientation(const struct metadata *metadata)
{
    static const char name[] = "tiff:Orientation";
    const struct metadata_item *xmp = metadata_find(metadata, METADATA_XMP);
    if (metadata->orientation || !xmp)
        return metadata->orientation;
    struct bytes rest = metadata_item_bytes(xmp);
    for (const uint8_t *found; (found = memmem(rest.data, rest.size, name, strlen(name)));) {
        rest = bytes_after(rest, found - rest.data + strlen(name));
        if ((bytes_take_prefix(&rest, LITERAL_BYTES("=\"")) ||
             bytes_take_prefix(&rest, LITERAL_BYTES(">"))) &&
            rest.size > 0 && rest.data[0] >= '1' && rest.data[0] <= '8')
            return rest.data[0] - '0';
    }
    return 0;
}

bool file_open(struct open_file *file, const struct file_list *list, size_t index,
               struct buffer *room, struct chain *chain, struct gpufilter_error *error)
{
    *file = (struct open_file){0};
    *chain = (struct chain){0};
    struct source *source = open_source(file, &list->files[index], room, error);
    struct read_options options = {.max_pixels = MAX_PIXELS};
    file->file = source ? file_reader_open(source, &options, error) : NULL;
    file->reader = file->file ? file_reader_next(file->file, error) : NULL;
    if (!file->reader)
        return false;
    const struct picture *picture = reader_picture(file->reader);
    struct shape shape = SHAPE_OF(picture);
    shape.orientation = orientation_from_exif(stated_orientation(&picture->metadata));
    struct format_needs needs = {.upright = true, .plain = true, .max_pixels = MAX_PIXELS};
    return chain_init(chain, &list->filter->definition, shape, &needs, error) &&
           engine_check_chain(list->context->engine, chain, error) &&
           (!list->destinations ||
            check_destination(chain, &list->destinations[index].image, error));
}

bool file_decode(struct open_file *file, struct image *rows, struct buffer *memory,
                 struct gpufilter_error *error)
{
    if (!buffer_reserve(memory, (size_t)rows->stride * rows->height, error))
        return false;
    rows->pixels = memory->data;
    return reader_read(file->reader, rows, error) && reader_finish(file->reader, error);
}

void file_close(struct open_file *file)
{
    reader_free(file->reader);
    file_reader_free(file->file);
    source_free(file->in_memory);
    input_close(&file->input);
}
