/* A PNG file, whose CRCs are mended; or else a kind of pixel, a width and a raw deflate stream,
 * which get the height and the checksums that suit them. What the GPU's kernels finish, run on the
 * host, the CPU must read too, with the same warnings and result. */
#include "target.h"
#include "tests/unit/gpu_trial.h"
#include "tests/unit/png_wrapping.h"

enum { KIND, WIDTH, STREAM };

/* False if zlib rejects the stream, which the CPU's reader, with ISA-L, need not. */
static bool wrap(struct byte_list *file, struct bytes input)
{
    static const int colour_types[] = {0, 2, 3, 4, 6};
    static const uint8_t transparency[] = {0, 85, 0, 0, 0, 255};
    int kind = input.data[KIND], colour_type = colour_types[kind % COUNT_OF(colour_types)];
    bool has_palette = colour_type & COLOUR_TYPE_PALETTE;
    bool has_transparency = kind / COUNT_OF(colour_types) % 2;
    uint8_t palette[3 * 256];
    for (size_t i = 0; i < sizeof palette; i++)
        palette[i] = (uint8_t)(i / 3 + i % 3 * 85);

    struct bytes deflated = bytes_after(input, STREAM);
    struct byte_list rows = {0};
    bool suits_zlib = append_inflated(&rows, deflated, FEW_PIXELS);
    struct header header = {1 + input.data[WIDTH], 1, 8, colour_type, false};
    header.height = MAX((int)(rows.size / header_filtered_size(&header)), 1);
    struct byte_list stream = zlib_wrapped(deflated, MAX_WBITS, byte_list_view(&rows));
    size_t key_size = colour_type & COLOUR_TYPE_COLOUR ? sizeof transparency : 2;
    append_png_start(file, &header,
                     (struct bytes){palette, has_palette ? 3 * (256 - kind / 10) : 0},
                     (struct bytes){transparency, has_transparency ? key_size : 0});
    append_chunk(file, "IDAT", byte_list_view(&stream));
    append_chunk(file, "IEND", (struct bytes){0});
    free(rows.data);
    free(stream.data);
    return suits_zlib;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct bytes input = {data, size};
    struct byte_list file = {0};
    if (size <= STREAM)
        return 0;
    bool suits_zlib = true;
    if (bytes_begin_with(input, LITERAL_BYTES(FILE_SIGNATURE))) {
        append(&file, data, size);
        mend_crcs(file.data, file.size);
    } else {
        suits_zlib = wrap(&file, input);
    }
    struct gpu_trial *trials[] = {
        gpu_trial_new(byte_list_view(&file), (struct trial_plan){.halves = TRIAL_DECODES}),
        gpu_trial_new(byte_list_view(&file), (struct trial_plan){.halves = TRIAL_ENCODES})};
    gpu_trials_run(trials, COUNT_OF(trials));
    must(suits_zlib || !gpu_trial_is_done(trials[0]));
    for (int i = 0; i < COUNT_OF(trials); i++) {
        must(!gpu_trial_fault(trials[i]));
        gpu_trial_free(trials[i]);
    }
    free(file.data);
    return 0;
}
