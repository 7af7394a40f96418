/* The JPEG passes as a GPU decoder and encoders: their memory, and their launches. */
#include "codec/backend.h"
#include "codec/jpeg/gpu/prepare.h"

static int count_decoding_blocks(enum jpeg_pass pass, const struct jpeg_decoding *decoding)
{
    if (((pass == PASS_COUNT || pass == PASS_REPHASE) && !hides_phase(decoding)) ||
        (pass == PASS_KEEP && !decoding->base.keeping.is_on) ||
        (pass == PASS_BLOCKS && !needs_pixels(&decoding->base)))
        return 0;
    switch (pass) {
    case PASS_COUNT:
    case PASS_TALLY:
        return 1;
    case PASS_KEEP:
    case PASS_BLOCKS:
        return DIVIDE_UP(frame_blocks(&decoding->frame), PASS_THREADS);
    case PASS_COLOUR:
        return count_patch_blocks(&decoding->base, &decoding->frame);
    default:
        return DIVIDE_UP(decoding->piece_count, PASS_THREADS);
    }
}

static int count_encoding_blocks(enum jpeg_pass pass, const struct jpeg_encoding *encoding)
{
    switch (pass) {
    case PASS_SAMPLE:
        return count_patch_blocks(&encoding->base, &encoding->frame);
    case PASS_MARK:
        return encoding->base.keeping.changed_count > 0 ? encoding->frame.mcus_down : 0;
    case PASS_ROWS:
    case PASS_GATHER:
        return encoding->frame.mcus_down;
    case PASS_LEVELS:
        return DIVIDE_UP(frame_blocks(&encoding->frame), PASS_THREADS);
    case PASS_RUNS:
        return encoding->scan_count > 1 ? encoding->stretch_count : 0;
    case PASS_TABLES:
        return encoding->scan_count * SCAN_SEGMENTS;
    case PASS_LINE_UP:
    case PASS_LINE_UP_BITS:
    case PASS_LINE_UP_BYTES:
        return 1;
    default:
        return encoding->stretch_count;
    }
}

/* Each settling pass lets a wrong state be put right across one more thread block. A picture that
 * needs more has a flat or noisy stretch of over 48 KB, and the CPU is quicker with that. */
enum { SETTLING_PASSES = 3 };

static bool launch_passes(struct queue *queue, const struct gpu_codings *codings,
                          enum jpeg_pass first, enum jpeg_pass last, struct gpufilter_error *error)
{
    struct jpeg_launch launch = {codings->on_device, .shares.count = codings->count};
    for (enum jpeg_pass pass = first; pass <= last; pass++) {
        int blocks = 0, most = 0;
        for (int i = 0; i < codings->count; i++) {
            const void *coding = codings->on_host[i];
            int own = pass < PASS_SAMPLE ? count_decoding_blocks(pass, coding)
                                         : count_encoding_blocks(pass, coding);
            most = MAX(most, own);
            launch.shares.ends[i] = blocks += own;
        }
        int times = pass == PASS_SETTLE ? MIN(most - 1, SETTLING_PASSES) : blocks > 0;
        for (int i = 0; i < times; i++)
            if (!gpu_run_jpeg_pass(queue, pass, &launch, pass == PASS_LINE_UP ? 1 : blocks, error))
                return false;
    }
    return true;
}

static bool decoder_takes(const struct reader *reader)
{
    return jpeg_reader_can_pack(reader) && libjpeg_agrees_with_passes();
}

static bool pack(struct reader *reader, struct gpu_coding *coding, struct buffer *memory)
{
    struct jpeg_decoding *decoding = (struct jpeg_decoding *)coding;
    bool is_packed = jpeg_reader_pack(reader, decoding, &decoding->scan, memory);
    coding->packed_size = decoding->scan.size;
    return is_packed;
}

static void place_decodings(const struct gpu_codings *codings, struct gpu_memory *memory)
{
    for (int i = 0; i < codings->count; i++) {
        struct jpeg_decoding *decoding = (struct jpeg_decoding *)codings->on_host[i];
        const uint8_t *packed = decoding->base.packed;
        size_t blocks = frame_blocks(&decoding->frame);
        decoding->tables = (const void *)packed;
        decoding->pieces = (const void *)(packed + decoding->scan.pieces_at);
        decoding->words = (const void *)(packed + decoding->scan.words_at);
        decoding->states =
            gpu_take(memory, ZONE_DECODING, decoding->piece_count * sizeof *decoding->states);
        decoding->blocks = gpu_take(memory, ZONE_DECODING, blocks * sizeof *decoding->blocks);
        decoding->planes =
            gpu_take(memory, ZONE_DECODING, plane_bytes(&decoding->base, &decoding->frame));
    }
}

static bool launch_decoding(struct queue *queue, const struct gpu_codings *codings,
                            struct gpufilter_error *error)
{
    return launch_passes(queue, codings, PASS_GUESS, PASS_COLOUR, error);
}

static size_t kept_bytes(const struct gpu_coding *coding)
{
    return level_bytes(&((const struct jpeg_decoding *)coding)->frame);
}

const struct gpu_decoder jpeg_gpu_decoder = {
    {"JPEG", sizeof(struct jpeg_decoding), 1, place_decodings, launch_decoding},
    decoder_takes,
    pack,
    .needs_file_in_memory = true,
    .coefficient_bytes = kept_bytes};

static bool prepare(struct gpu_coding *coding, const struct picture *picture,
                    const struct write_options *options)
{
    return jpeg_encoding_init((struct jpeg_encoding *)coding, picture, options) &&
           jpeg_standard_codes();
}

static bool can_encode(const struct picture *picture, const struct write_options *options)
{
    return libjpeg_agrees_with_passes() &&
           jpeg_encoding_init(&(struct jpeg_encoding){0}, picture, options);
}

static bool encoder_takes(const struct picture *picture, const struct write_options *options)
{
    return jpeg_is_joined(options) && can_encode(picture, options);
}

static void place_samples(struct jpeg_encoding *encoding, struct gpu_memory *memory)
{
    const struct jpeg_frame *frame = &encoding->frame;
    encoding->planes = gpu_take(memory, ZONE_FILTERED, plane_bytes(&encoding->base, frame));
    if (encoding->base.keeping.changed_count > 0)
        encoding->marks =
            gpu_take(memory, ZONE_ENCODING, (size_t)frame->mcus_across * frame->mcus_down);
}

static void place_encodings(const struct gpu_codings *codings, struct gpu_memory *memory)
{
    int rows = 0;
    for (int i = 0; i < codings->count; i++)
        rows += ((struct jpeg_encoding *)codings->on_host[i])->frame.mcus_down;
    memory->encoded = gpu_take(memory, ZONE_ENCODING_LATE, 0);
    struct jpeg_rows all = {
        gpu_send(memory, jpeg_standard_codes(), sizeof(struct huffman_codes[2])),
        gpu_take(memory, ZONE_ENCODING, (rows + 1) * sizeof *all.starts), memory->encoded, rows};
    for (int i = 0, row = 0; i < codings->count; i++) {
        struct jpeg_encoding *encoding = (struct jpeg_encoding *)codings->on_host[i];
        size_t coded_bytes = (size_t)encoding->room * encoding->frame.mcus_down;
        encoding->group = all;
        encoding->first_row = row;
        row += encoding->frame.mcus_down;
        place_samples(encoding, memory);
        encoding->rows = gpu_take(memory, ZONE_ENCODING, coded_bytes);
        gpu_take(memory, ZONE_ENCODING_LATE, coded_bytes);
    }
}

static bool launch_encoding(struct queue *queue, const struct gpu_codings *codings,
                            struct gpufilter_error *error)
{
    return launch_passes(queue, codings, PASS_SAMPLE, PASS_GATHER, error);
}

static bool put(struct writer *writer, void *encoded, size_t size, struct gpufilter_error *error)
{
    return jpeg_writer_put_scans(writer, (struct bytes){encoded, size}, error);
}

const struct gpu_encoder jpeg_gpu_encoder = {
    {"JPEG", sizeof(struct jpeg_encoding), 1, place_encodings, launch_encoding},
    encoder_takes,
    prepare,
    put};

static bool optimiser_takes(const struct picture *picture, const struct write_options *options)
{
    return !jpeg_is_joined(options) && can_encode(picture, options) && libjpeg_agrees_on_scans();
}

/* PASS_LEVELS still reads the planes, so what it writes is in ZONE_ENCODING. The last pass needs
 * nothing that is there, and puts the results in its place. */
static void place_scans(struct jpeg_encoding *encoding, struct gpu_memory *memory)
{
    struct scan_memory *own = &encoding->memory;
    size_t blocks = frame_blocks(&encoding->frame), scans = encoding->scan_count;
    size_t stretches = encoding->stretch_count, items = stretches * PASS_THREADS;
    const struct gpu_keeping *keeping = &encoding->base.keeping;
    size_t fresh_bytes = keeping->is_on ? 0 : level_bytes(&encoding->frame);
    void *room = gpu_take(memory, ZONE_ENCODING, MAX(fresh_bytes, encoding->room));
    own->levels = keeping->is_on ? keeping->coefficients : room;
    own->masks =
        gpu_take(memory, ZONE_ENCODING, encoding->mask_count * blocks * sizeof *own->masks);
    own->codes = gpu_take(memory, ZONE_ENCODING, scans * sizeof *own->codes);

    const enum gpu_zone late = ZONE_ENCODING_LATE;
    own->segments = gpu_take(memory, late, scans * SCAN_SEGMENTS * sizeof *own->segments);
    own->endings = gpu_take(memory, late, items);
    own->runs = gpu_take(memory, late, items * sizeof *own->runs);
    own->block_bits = gpu_take(memory, late, items * sizeof *own->block_bits);
    own->bit_starts = gpu_take(memory, late, (stretches + 1) * sizeof *own->bit_starts);
    own->byte_starts = gpu_take(memory, late, (stretches + 1) * sizeof *own->byte_starts);
    own->words_taken = gpu_take(memory, late, sizeof *own->words_taken);
    own->words = gpu_take(memory, late, encoding->room);
}

static void place_optimisings(const struct gpu_codings *codings, struct gpu_memory *memory)
{
    memory->encoded = gpu_take(memory, ZONE_ENCODING, 0);
    struct jpeg_rows all = {
        NULL, gpu_take(memory, ZONE_ENCODING_LATE, (codings->count + 1) * sizeof *all.starts),
        memory->encoded, codings->count};
    for (int i = 0; i < codings->count; i++) {
        struct jpeg_encoding *encoding = (struct jpeg_encoding *)codings->on_host[i];
        encoding->group = all;
        encoding->first_row = i;
        place_samples(encoding, memory);
        place_scans(encoding, memory);
    }
}

static bool launch_optimising(struct queue *queue, const struct gpu_codings *codings,
                              struct gpufilter_error *error)
{
    return launch_passes(queue, codings, PASS_SAMPLE, PASS_MARK, error) &&
           launch_passes(queue, codings, PASS_LEVELS, PASS_LINE_UP_BYTES, error) &&
           launch_passes(queue, codings, PASS_LINE_UP, PASS_LINE_UP, error) &&
           launch_passes(queue, codings, PASS_WRITE_BYTES, PASS_WRITE_BYTES, error);
}

const struct gpu_encoder jpeg_gpu_optimising_encoder = {
    {"JPEG", sizeof(struct jpeg_encoding), 1, place_optimisings, launch_optimising},
    optimiser_takes,
    prepare,
    put};
