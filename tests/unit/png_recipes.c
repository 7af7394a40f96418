#include "tests/unit/png_recipes.h"

#include "codec/png/predict.h"
#include "tests/unit/memory_file.h"
#include "tests/unit/png_wrapping.h"
#include "tests/unit/tap.h"

static bool has_palette(const struct recipe *recipe)
{
    return recipe->colour_type & COLOUR_TYPE_PALETTE;
}

static int channels_of(const struct recipe *recipe)
{
    return has_palette(recipe) ? 1 : layout_channels(colour_type_layout(recipe->colour_type));
}

size_t recipe_row_bytes(const struct recipe *recipe)
{
    return (size_t)recipe->width * channels_of(recipe);
}

struct recipe random_recipe(int width, int height)
{
    static const int colour_types[] = {0, 2, 3, 4, 6};
    static const int flushes[] = {Z_PARTIAL_FLUSH, Z_SYNC_FLUSH, Z_FULL_FLUSH, Z_BLOCK};
    struct recipe recipe = {.width = width, .height = height};
    recipe.colour_type = colour_types[random_between(0, COUNT_OF(colour_types) - 1)];
    recipe.has_transparency = random_between(0, 1);
    recipe.content = random_between(0, CONTENTS - 1);
    recipe.predictor = random_between(0, 1) ? PREDICTOR_COUNT : random_between(0, PREDICT_PAETH);
    recipe.deflater = random_between(0, 3) ? random_between(0, DEFLATERS - 1) : BY_ZLIB;
    recipe.chunk_bytes = random_between(0, 1) ? 1 << random_between(0, 14) : 0;

    int row = 1 + (int)recipe_row_bytes(&recipe), size = row * height;
    recipe.zlib.level = random_between(0, 9);
    recipe.zlib.window_bits = random_between(0, 1) ? MAX_WBITS : random_between(9, MAX_WBITS);
    recipe.zlib.memory_level = random_between(0, 1) ? 8 : random_between(1, MAX_MEM_LEVEL);
    recipe.zlib.strategy = random_between(Z_DEFAULT_STRATEGY, Z_FIXED);
    recipe.zlib.flush = flushes[random_between(0, COUNT_OF(flushes) - 1)];
    if (random_between(0, 3) == 0)
        recipe.zlib.flush_bytes = random_between(0, 1) ? row : random_between(1 + size / 50, size);

    recipe.odd.codes = random_between(0, CODES_MIXED);
    recipe.odd.distances = random_between(0, 1) ? DISTANCES_ANY : random_between(0, DISTANCES_NONE);
    recipe.odd.block_bytes = random_between(0, 1) ? size : random_between(1 + size / 20, size);
    recipe.odd.has_empty_blocks = random_between(0, 2) == 0;
    return recipe;
}

/* Samples */

enum { PATTERN_BYTES = 1 << 12, GLYPH_BYTES = 24, GLYPH_ROWS = 9 };

struct painter {
    int period;
    uint8_t pattern[PATTERN_BYTES];
};

static uint8_t sample_of(const struct painter *painter, enum content content, int x, int y,
                         int row_bytes)
{
    const uint8_t *pattern = painter->pattern;
    switch (content) {
    case CONTENT_SMOOTH:
        return abs((x * (1 + x % 3) / 4 + y + pattern[0]) % 480 - 240) + random_between(0, 7);
    case CONTENT_NOISE:
        return random_between(0, 255);
    case CONTENT_TEXT: {
        int glyph = pattern[(x / GLYPH_BYTES + y / GLYPH_ROWS * 61) % PATTERN_BYTES] % 24;
        int ink = pattern[(glyph * GLYPH_ROWS + y % GLYPH_ROWS) * 8 + x % GLYPH_BYTES / 3];
        return glyph < 12 && ink < 80 ? ink : 255;
    }
    case CONTENT_DITHER:
        return random_between(0, 1) * 255;
    case CONTENT_PERIODIC:
        return pattern[(y * row_bytes + x) % painter->period] + (random_between(0, 2000) == 0);
    default:
        return pattern[0];
    }
}

static void paint_deflated(uint8_t *samples, size_t size)
{
    struct byte_list stream = {0};
    while (stream.size < size) {
        uint8_t text[20000];
        for (size_t i = 0; i < sizeof text; i++)
            text[i] = random_between(0, random_between(0, 60));
        deflate_by_zlib(&stream, (struct bytes){text, sizeof text},
                        (struct zlib_manner){1, MAX_WBITS, .memory_level = random_between(4, 7)});
    }
    if (size > 0)
        memcpy(samples, stream.data, size);
    free(stream.data);
}

static void paint(const struct image *image, enum content content)
{
    int row_bytes = image_row_bytes(image), band = 1 + image->height / 8;
    if (content == CONTENT_DEFLATED) {
        paint_deflated(image->pixels, (size_t)row_bytes * image->height);
        return;
    }
    struct painter painter = {.period = random_between(1, 1 << random_between(1, 12))};
    random_bytes(painter.pattern, sizeof painter.pattern);
    enum content own = content;
    for (int y = 0; y < image->height; y++) {
        if (content == CONTENT_BANDS && y % band == 0)
            own = random_between(0, CONTENT_BANDS - 1);
        for (int x = 0; x < row_bytes; x++)
            image_row(image, y)[x] = sample_of(&painter, own, x, y, row_bytes);
    }
}

static struct byte_list filter_rows(const struct image *image, int wanted)
{
    struct byte_list filtered = {0};
    int size = image_row_bytes(image), channels = layout_channels(image->layout);
    uint8_t *zeros = calloc(2, 1 + size), *row = zeros + size;
    must(zeros);
    for (int y = 0; y < image->height; y++) {
        const struct row_and_above pair = {image_row(image, y), y ? image_row(image, y - 1) : zeros,
                                           size, channels};
        row[0] = wanted < PREDICTOR_COUNT ? wanted : random_between(0, PREDICT_PAETH);
        plain_predictors.filter(row + 1, &pair, row[0]);
        append(&filtered, row, 1 + size);
    }
    free(zeros);
    must(filtered.data);
    return filtered;
}

/* Damage */

/* Often near the start, where a header is. */
static void spoil(struct byte_list *list)
{
    int size = (int)list->size, last = random_between(0, 2) ? size - 1 : MIN(size - 1, 80);
    int at = random_between(0, last), most = 1 << random_between(0, 6);
    int count = random_between(1, MIN(size - at, most));
    switch (random_between(0, 5)) {
    case 0:
        random_bytes(list->data + at, count);
        break;
    case 1:
        memset(list->data + at, random_between(0, 1) * 0xff, count);
        break;
    case 2:
        memmove(list->data + at, list->data + at + count, size - at - count);
        list->size -= count;
        break;
    default:
        list->data[at] ^= 1 << random_between(0, 7);
    }
}

static void lengthen(struct byte_list *list)
{
    for (int most = 1 << random_between(0, 12), count = random_between(1, most); count > 0; count--)
        append(list, "", 1);
}

static void shorten(struct byte_list *list)
{
    int most = 1 << random_between(0, 16);
    list->size -= random_between(1, MIN((int)list->size - 1, most));
}

static void damage_rows(struct byte_list *filtered, const struct recipe *recipe)
{
    if (recipe->damage == DAMAGE_MORE_DATA)
        lengthen(filtered);
    if (recipe->damage == DAMAGE_LESS_DATA)
        shorten(filtered);
    if (recipe->damage == DAMAGE_PREDICTOR) {
        size_t y = random_between(0, recipe->height - 1);
        filtered->data[y * (1 + recipe_row_bytes(recipe))] =
            random_between(0, 1) ? PREDICTOR_COUNT : random_between(PREDICTOR_COUNT, 255);
    }
}

static void damage_codes(struct byte_list *deflated, struct byte_list *filtered, enum damage damage)
{
    if (damage == DAMAGE_CODES || damage == DAMAGE_CODES_UNSEEN)
        spoil(deflated);
    if (damage == DAMAGE_STREAM_END)
        (random_between(0, 1) ? lengthen : shorten)(deflated);
    if (damage == DAMAGE_CODES_UNSEEN) {
        size_t size = filtered->size;
        filtered->size = 0;
        append_inflated(filtered, byte_list_view(deflated), size);
    }
}

/* Files */

static struct byte_list make_stream(const struct image *image, const struct recipe *recipe)
{
    struct byte_list filtered = filter_rows(image, recipe->predictor), deflated = {0};
    damage_rows(&filtered, recipe);
    struct bytes data = byte_list_view(&filtered);
    if (recipe->damage == DAMAGE_EARLY_DISTANCE)
        deflate_by_zlib(
            &deflated, data,
            (struct zlib_manner){6, MAX_WBITS, 8, .dictionary = {data.data, MIN(data.size, 999)}});
    else if (recipe->deflater == BY_ZLIB)
        deflate_by_zlib(&deflated, data, recipe->zlib);
    else if (recipe->deflater == BY_ISAL)
        deflate_by_isal(&deflated, data);
    else
        deflate_oddly(&deflated, data, recipe->odd);
    damage_codes(&deflated, &filtered, recipe->damage);
    int window_bits = recipe->deflater == BY_ZLIB ? recipe->zlib.window_bits : MAX_WBITS;
    struct byte_list stream =
        zlib_wrapped(byte_list_view(&deflated), window_bits, byte_list_view(&filtered));
    if (recipe->damage == DAMAGE_ZLIB_FRAME) {
        size_t at = (stream.size + random_between(0, 5) - 4) % stream.size;
        stream.data[at] ^= 1 << random_between(0, 7);
    }
    free(filtered.data);
    free(deflated.data);
    return stream;
}

/* Also brings the samples within the palette. A key is the colour of one of the pixels. */
static void append_start(struct byte_list *file, const struct image *image,
                         const struct recipe *recipe)
{
    uint8_t palette[3 * 256], transparency[256] = {0};
    int entries = 0, transparency_size = 0, channels = channels_of(recipe);
    if (has_palette(recipe)) {
        entries = random_between(0, 1) ? 256 : random_between(1, 256);
        for (size_t i = 0; i < (size_t)image->width * image->height; i++)
            image->pixels[i] %= entries;
        if (recipe->damage == DAMAGE_SHORT_PALETTE)
            entries = random_between(1, entries);
        random_bytes(palette, 3 * entries);
        transparency_size = random_between(1, MIN(entries + 2, 256));
        random_bytes(transparency, transparency_size);
    } else if (!(recipe->colour_type & COLOUR_TYPE_ALPHA)) {
        const uint8_t *pixel = image_row(image, random_between(0, image->height - 1));
        transparency_size = 2 * channels;
        for (int c = 0; c < channels; c++)
            transparency[2 * c + 1] = pixel[c];
    }
    append_png_start(
        file, &(struct header){image->width, image->height, 8, recipe->colour_type, false},
        (struct bytes){palette, 3 * entries},
        (struct bytes){transparency, recipe->has_transparency ? transparency_size : 0});
}

static void append_stream(struct byte_list *file, struct bytes stream, int chunk_bytes)
{
    while (stream.size > 0 || (chunk_bytes && random_between(0, 1))) {
        size_t size = chunk_bytes ? (size_t)random_between(0, chunk_bytes) : stream.size;
        size = MIN(size, stream.size);
        append_chunk(file, "IDAT", (struct bytes){stream.data, size});
        stream = bytes_after(stream, size);
    }
    append_chunk(file, "IEND", (struct bytes){0});
}

struct byte_list make_png(const struct recipe *recipe)
{
    struct byte_list file = {0};
    size_t row_bytes = recipe_row_bytes(recipe);
    struct image image = {.width = recipe->width,
                          .height = recipe->height,
                          .stride = (ptrdiff_t)row_bytes,
                          .layout = has_palette(recipe) ? GPUFILTER_GRAY
                                                        : colour_type_layout(recipe->colour_type),
                          .pixels = malloc(row_bytes * recipe->height)};
    must(image.pixels);
    paint(&image, recipe->content);
    if (recipe->deflater == BY_OWN_WRITER && !recipe->damage) {
        struct loaded loaded = {
            {.width = image.width, .height = image.height, .layout = image.layout}, .image = image};
        must(save_file(&loaded, (struct write_options){.format = FORMAT_PNG, .compression = -1}, 1,
                       &file, &(struct gpufilter_error){0}));
    } else {
        append_start(&file, &image, recipe);
        struct byte_list stream = make_stream(&image, recipe);
        append_stream(&file, byte_list_view(&stream), recipe->chunk_bytes);
        free(stream.data);
    }
    if (recipe->damage == DAMAGE_FILE)
        (random_between(0, 1) ? spoil : shorten)(&file);
    free(image.pixels);
    return file;
}
