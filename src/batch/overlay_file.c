#include "batch/overlay_file.h"

#include "batch/colours.h"
#include "graph/runner.h"
#include "io/input.h"
#include "ops/overlay/overlay.h"

/* It is held whole, on the host and for each of a GPU's streams. */
enum { MAX_OVERLAY_PIXELS = 1 << 26 };

static bool make_upright_rgba(struct overlay_picture *picture, struct image stored,
                              struct orientation orientation,
                              const struct known_profile *conversion, struct gpufilter_error *error)
{
    static const struct filter no_steps;
    struct shape shape = {stored.width, stored.height, stored.layout, orientation, false};
    struct chain chain;
    struct format_needs needs = {
        .profile = conversion ? &conversion->tables : NULL, .plain = true, .plain_alpha = true};
    if (!chain_init(&chain, &no_steps, shape, &needs, error))
        return false;
    struct request whole = {
        &chain, {.image = stored}, {.image = shape_rows(chain.output, chain.output.height)}, 0};
    struct buffer memory = {0};
    struct queue *queue = host_device.methods->new_queue(&host_device, error);
    bool is_made = queue && image_place(&whole.destination.image, &memory, error) &&
                   run_request(queue, NULL, &whole, error);
    if (is_made)
        overlay_picture_init(picture, whole.destination.image);
    else
        buffer_free(&memory);
    queue_free(queue);
    chain_free(&chain);
    return is_made;
}

/* Only ink is converted, since RGB may well be in the colours of what it is laid on. */
static bool read_picture(struct reader *reader, struct overlay_picture *picture,
                         const struct warnings *warnings, struct gpufilter_error *error)
{
    struct picture *about = reader_picture(reader);
    struct colour_request request = {about->layout == GPUFILTER_CMYK, FORMAT_NONE, GPUFILTER_RGBA,
                                     *warnings};
    const struct known_profile *conversion = NULL;
    struct image stored = {.width = about->width, .height = about->height, .layout = about->layout};
    struct buffer memory = {0};
    bool is_read =
        image_place(&stored, &memory, error) && reader_read(reader, &stored, error) &&
        reader_finish(reader, error) && colours_plan(&conversion, about, &request, error) &&
        make_upright_rgba(picture, stored, orientation_from_exif(about->metadata.orientation),
                          conversion, error);
    profile_release(conversion);
    buffer_free(&memory);
    return is_read;
}

bool overlay_file_read(const char *path, struct overlay_picture *picture,
                       const struct warnings *warnings, struct gpufilter_error *error)
{
    struct input input;
    if (!input_open(&input, path, error))
        return false;
    struct read_options options = {.max_pixels = MAX_OVERLAY_PIXELS, .warnings = *warnings};
    struct file_reader *file = file_reader_open(input.source, &options, error);
    struct reader *reader = file ? file_reader_next(file, error) : NULL;
    bool is_read = reader && read_picture(reader, picture, warnings, error);
    reader_free(reader);
    file_reader_free(file);
    input_close(&input);
    return is_read;
}
