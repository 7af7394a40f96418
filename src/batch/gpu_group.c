#include "batch/gpu_group.h"

#include <stdlib.h>
#include <string.h>

static struct gpu_coding *new_coding(struct buffer *memory, const struct gpu_coder *coder)
{
    struct gpufilter_error error;
    return buffer_reserve(memory, coder->size, &error) ? memset(memory->data, 0, coder->size)
                                                       : NULL;
}

bool gpu_picture_pack(struct gpu_picture *picture, const struct gpu_decoder *decoder,
                      struct reader *reader)
{
    picture->coders.decoder = decoder;
    struct gpu_coding *coding = new_coding(&picture->decoding, &decoder->coder);
    return coding && decoder->pack(reader, coding, &picture->memory);
}

bool gpu_picture_prepare(struct gpu_picture *picture, const struct gpu_encoder *encoder,
                         const struct picture *output, const struct write_options *options)
{
    picture->coders.encoder = encoder;
    picture->keeps_coefficients = options->keeps_coefficients;
    picture->changed = options->changed;
    struct gpu_coding *coding = new_coding(&picture->encoding, &encoder->coder);
    return coding && encoder->prepare(coding, output, options);
}

void gpu_picture_clear(struct gpu_picture *picture)
{
    *picture = (struct gpu_picture){
        .decoding = picture->decoding, .encoding = picture->encoding, .memory = picture->memory};
}

void gpu_picture_free(struct gpu_picture *picture)
{
    buffer_free(&picture->decoding);
    buffer_free(&picture->encoding);
    buffer_free(&picture->memory);
}

struct image gpu_picture_rows(struct shape shape, void *memory)
{
    struct image rows = shape_rows(shape, shape.height);
    rows.pixels = memory;
    rows.stride =
        ROUND_UP(ROUND_UP(rows.width, GPU_ROW_PIXELS) * image_pixel_bytes(&rows), GPU_CACHE_LINE);
    return rows;
}

static size_t pixel_bytes(struct shape shape)
{
    return (size_t)gpu_picture_rows(shape, NULL).stride * shape.height;
}

size_t gpu_picture_input_size(const struct gpu_picture *picture)
{
    if (picture->coders.decoder)
        return ((const struct gpu_coding *)picture->decoding.data)->packed_size;
    return picture->source ? 0 : pixel_bytes(picture->chain->input);
}

size_t gpu_picture_result_size(const struct gpu_picture *picture)
{
    if (picture->coders.encoder)
        return picture->encoded_size;
    return picture->destination ? 0 : pixel_bytes(picture->chain->output);
}

/* Where all of a group lies on the device. */
struct placement {
    struct gpu_memory memory;
    struct gpu_codings decodings, encodings;
    struct gpu_verdict *verdicts;
    uint8_t *returned;
};

static bool has_pixels(const struct gpu_picture *picture)
{
    const struct gpu_coding *encoding = picture->encoding.data;
    return !picture->keeps_coefficients || encoding->keeping.window.width > 0;
}

/* Sets the `keeping` of both codings, for the encoder's window. */
static void place_coefficients(const struct gpu_picture *picture, struct gpu_memory *memory)
{
    const struct chain *chain = picture->chain;
    struct gpu_coding *decoding = picture->decoding.data, *encoding = picture->encoding.data;
    struct areas changed = picture->changed;
    struct rectangle window = encoding->keeping.window;
    decoding->keeping = encoding->keeping = (struct gpu_keeping){
        true, gpu_take(memory, ZONE_KEPT, picture->coders.decoder->coefficient_bytes(decoding)),
        .window = window};
    if (window.width == 0)
        return;
    struct rectangle needed = chain_needs(chain, chain->node_count, window);
    decoding->keeping.window = rectangle_union(area_inside(needed, chain->input), window);
    encoding->keeping.changed =
        gpu_send(memory, changed.rectangles, changed.count * sizeof *changed.rectangles);
    encoding->keeping.changed_count = changed.count;
}

/* Places the source and the destination of `request`. */
static void place_pixels(const struct gpu_picture *picture, struct gpu_verdict *verdict,
                         struct request *request, struct gpu_memory *memory)
{
    struct shape input = picture->chain->input, output = picture->chain->output;
    struct gpu_coding *decoding = picture->decoding.data, *encoding = picture->encoding.data;
    size_t size = gpu_picture_input_size(picture);
    void *sent = picture->sent_to ? picture->sent_to : gpu_send(memory, picture->memory.data, size);
    void *from = sent, *to = NULL;
    if (picture->coders.decoder && has_pixels(picture))
        from = gpu_take(memory, ZONE_DECODING, pixel_bytes(input));
    if (!picture->destination && has_pixels(picture))
        to = gpu_take(memory, picture->coders.encoder ? ZONE_FILTERED : ZONE_RETURNED,
                      pixel_bytes(output));
    *request = (struct request){picture->chain,
                                {gpu_picture_rows(input, from), .on_gpu = true},
                                {gpu_picture_rows(output, to), .on_gpu = true},
                                0};
    if (picture->source)
        request->source = *picture->source;
    if (picture->destination)
        request->destination = *picture->destination;
    if (picture->coders.decoder)
        *decoding = (struct gpu_coding){request->source.image, verdict, sent, .packed_size = size};
    if (picture->coders.encoder)
        *encoding = (struct gpu_coding){request->destination.image, .verdict = verdict,
                                        .keeping = encoding->keeping};
    if (picture->keeps_coefficients)
        place_coefficients(picture, memory);
}

static void place_codings(const struct gpu_coder *coder, struct gpu_codings *codings,
                          struct gpu_memory *memory)
{
    codings->on_device = gpu_take(memory, ZONE_SENT, 0);
    for (int i = 0; i < codings->count; i++)
        gpu_send(memory, codings->on_host[i], coder->size);
    coder->place(codings, memory);
}

static void place(struct placement *placement, struct gpu_picture *const *pictures, int count,
                  struct request *requests)
{
    static const struct gpu_verdict blank[MAX_GROUP_PICTURES];
    struct gpu_memory *memory = &placement->memory;
    placement->returned = gpu_take(memory, ZONE_RETURNED, 0);
    placement->verdicts = gpu_send(memory, blank, ROUND_UP(count * sizeof *blank, 16));
    placement->decodings.count = placement->encodings.count = count;
    for (int i = 0; i < count; i++) {
        place_pixels(pictures[i], placement->verdicts + i, &requests[i], memory);
        placement->decodings.on_host[i] = pictures[i]->decoding.data;
        placement->encodings.on_host[i] = pictures[i]->encoding.data;
    }
    struct gpu_coders coders = pictures[0]->coders;
    if (coders.decoder)
        place_codings(&coders.decoder->coder, &placement->decodings, memory);
    if (coders.encoder)
        place_codings(&coders.encoder->coder, &placement->encodings, memory);
}

/* Turns the zones' sizes into their starts, and returns their end. */
static uintptr_t start_zones(struct gpu_memory *memory, uintptr_t start)
{
    uintptr_t *next = memory->next;
    next[ZONE_DECODING] = MAX(next[ZONE_DECODING], next[ZONE_ENCODING]);
    next[ZONE_FILTERED] =
        MAX(next[ZONE_FILTERED], MAX(next[ZONE_ENCODING_LATE], next[ZONE_DECODING_SPARE]));
    for (enum gpu_zone zone = 0; zone < ZONE_ENCODING; zone++) {
        size_t size = ROUND_UP(next[zone], GPU_CACHE_LINE);
        next[zone] = start;
        start += size;
    }
    next[ZONE_ENCODING] = next[ZONE_DECODING];
    next[ZONE_ENCODING_LATE] = next[ZONE_DECODING_SPARE] = next[ZONE_FILTERED];
    return start;
}

/* Measures from here, since nothing may be added to a null pointer. */
static const struct gpu_memory UNPLACED = {.next[ZONE_SENT] = GPU_CACHE_LINE};

size_t gpu_picture_bytes(struct gpu_picture *picture)
{
    struct placement placement;
    placement.memory = UNPLACED;
    place(&placement, &picture, 1, &(struct request){0});
    return start_zones(&placement.memory, 0) +
           (picture->sent_to ? gpu_picture_input_size(picture) : 0);
}

struct group_run {
    struct gpu_group *group;
    const struct device_methods *gpu;
    struct gpufilter_error *error;
    struct placement placement;
    struct request requests[MAX_GROUP_PICTURES];
    struct gpu_verdict verdicts[MAX_GROUP_PICTURES];
    /* The verdicts, and for each picture its input, two structs and its changed areas. */
    struct host_span spans[1 + 4 * MAX_GROUP_PICTURES + 2 * GPU_CODER_SPANS];
};

static bool send_inputs(struct group_run *run)
{
    const struct gpu_group *group = run->group;
    struct buffer *room = &group->queue->slots[1]; /* run_requests() has the first */
    struct gpu_memory *memory = &run->placement.memory;
    *memory = UNPLACED;
    place(&run->placement, group->pictures, group->count, run->requests);
    struct gpu_memory measured = *memory;
    size_t size = start_zones(&measured, 0);
    if (size > room->capacity &&
        !run->gpu->reserve(room, MAX(size, MIN(4 * size, group->usual_bytes)), run->error))
        return false;
    start_zones(memory, (uintptr_t)room->data);
    memory->spans = run->spans;
    place(&run->placement, group->pictures, group->count, run->requests);
    return run->gpu->send(group->queue, room->data, run->spans, memory->span_count, run->error);
}

/* Where coefficients are kept, a chain makes only the encoder's window, which may be nothing. */
static bool run_chains(struct group_run *run)
{
    const struct gpu_group *group = run->group;
    int count = 0;
    for (int i = 0; i < group->count; i++) {
        const struct gpu_coding *encoding = group->pictures[i]->encoding.data;
        if (!has_pixels(group->pictures[i]))
            continue;
        struct request *request = &run->requests[count++];
        *request = run->requests[i];
        if (group->pictures[i]->keeps_coefficients)
            request->destination = view_part(&request->destination, encoding->keeping.window);
    }
    if (count > 0 && !run_requests(group->queue, group->forced, run->requests, count, run->error))
        return false;
    for (int i = 0, request = 0; i < group->count; i++)
        group->pictures[i]->ran = has_pixels(group->pictures[i]) ? run->requests[request++].ran : 0;
    return true;
}

/* The pixels of an irregular picture are whatever was there, and go on all the same. */
static bool launch_all(struct group_run *run)
{
    const struct gpu_group *group = run->group;
    struct gpu_coders coders = group->pictures[0]->coders;
    return (!coders.decoder ||
            coders.decoder->coder.launch(group->queue, &run->placement.decodings, run->error)) &&
           run_chains(run) &&
           (!coders.encoder ||
            coders.encoder->coder.launch(group->queue, &run->placement.encodings, run->error));
}

static bool fetch_results(struct group_run *run)
{
    struct gpu_group *group = run->group;
    struct host_span verdicts = {run->verdicts, group->count * sizeof *run->verdicts};
    if (!run->gpu->finish(group->queue, run->error) ||
        !run->gpu->fetch(group->queue, &verdicts, 1, run->placement.verdicts, run->error))
        return false;
    uint8_t *results = group->pictures[0]->coders.encoder ? run->placement.memory.encoded
                                                          : run->placement.returned;
    size_t total = 0;
    for (int i = 0; i < group->count; i++) {
        group->pictures[i]->encoded_size = run->verdicts[i].encoded_size;
        total += gpu_picture_result_size(group->pictures[i]);
    }
    bool leaves = group->leaves_large_results && total / group->count >= LARGE_TRANSFER_BYTES;
    int count = 0;
    for (size_t i = 0, at = 0; i < (size_t)group->count; i++) {
        struct gpu_picture *picture = group->pictures[i];
        size_t size = gpu_picture_result_size(picture);
        picture->left_at = leaves && size > 0 ? results + at : NULL;
        at += size;
        if (!leaves && size > 0) {
            group->has_spent_inputs = true;
            if (!buffer_reserve_amply(&picture->memory, size, run->error))
                return false;
            run->spans[count++] = (struct host_span){picture->memory.data, size};
        }
    }
    return run->gpu->fetch(group->queue, run->spans, count, results, run->error);
}

bool gpu_group_run(struct gpu_group *group, struct gpufilter_error *error)
{
    struct group_run *run = malloc(sizeof *run);
    if (!run)
        return FAIL_NO_MEMORY(error);
    run->group = group;
    run->gpu = group->queue->device->methods;
    run->error = error;
    bool done = send_inputs(run) && launch_all(run) && fetch_results(run);
    for (int i = 0; done && i < group->count; i++)
        group->pictures[i]->is_done = !run->verdicts[i].is_irregular;
    free(run);
    return done;
}
