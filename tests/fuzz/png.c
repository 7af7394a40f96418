/* A PNG file, whose CRCs are mended first so that mutations get past them; or else a layout, a size
 * and a zlib stream, which the plain decoder must read as libpng does. A picture that is read must
 * survive being written. */
#include "target.h"
#include "tests/unit/png_decoders.h"
#include "tests/unit/png_wrapping.h"

static bool same_pixels(const struct image *a, const struct image *b)
{
    return a->layout == b->layout && memcmp(a->pixels, b->pixels, a->stride * a->height) == 0;
}

static void check_round_trip(const struct loaded *loaded)
{
    struct gpufilter_error error;
    struct byte_list file = {0};
    struct loaded again = {0};
    const struct write_options options = {.format = FORMAT_PNG, .compression = -1};
    if (!save_file(loaded, options, 1, &file, &error) ||
        !load_file(byte_list_view(&file), &again, &error) ||
        !same_pixels(&again.image, &loaded->image))
        abort();
    loaded_free(&again);
    free(file.data);
}

static void read_file(struct bytes input)
{
    struct gpufilter_error error;
    struct byte_list file = {0};
    struct loaded loaded = {0};
    if (!byte_list_append(&file, input, &error))
        abort();
    mend_crcs(file.data, file.size);
    if (load_file(byte_list_view(&file), &loaded, &error))
        check_round_trip(&loaded);
    loaded_free(&loaded);
    free(file.data);
}

enum { LAYOUT, WIDTH, HEIGHT, CHUNK_SIZE, STREAM };

static void compare_decoders(struct bytes input)
{
    decoder_constructor *const constructors[] = {plain_decoder_new, libpng_decoder_new};
    const uint8_t *data = input.data;
    struct gpufilter_error errors[2];
    struct loaded results[2] = {0};
    bool accepted[2];
    for (int i = 0; i < 2; i++) {
        results[i].picture = (struct picture){
            .width = 1 + data[WIDTH], .height = 1 + data[HEIGHT], .layout = data[LAYOUT] % 4};
        accepted[i] = loaded_place(&results[i], &errors[i]) &&
                      decode_stream(constructors[i], plain_header(&results[i].image),
                                    bytes_after(input, STREAM), 1 + data[CHUNK_SIZE], 7,
                                    &results[i].image, &errors[i]);
    }
    /* ISA-L takes a Huffman code with room to spare, which zlib calls an "invalid ... set". */
    bool lenient = accepted[0] && !accepted[1] && strstr(errors[1].message, " set");
    if (accepted[0] != accepted[1] && !lenient)
        abort();
    if (accepted[1] && !same_pixels(&results[0].image, &results[1].image))
        abort();
    if (accepted[0])
        check_round_trip(&results[0]);
    loaded_free(&results[0]);
    loaded_free(&results[1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct bytes input = {data, size};
    if (bytes_begin_with(input, LITERAL_BYTES(FILE_SIGNATURE)))
        read_file(input);
    else if (size > STREAM)
        compare_decoders(input);
    return 0;
}
