/* The PNG codec's SIMD code against its plain C. */
#include "codec/deflate/literals.h"
#include "codec/png/predict.h"
#include "tap.h"

enum { MAX_WIDTH = 90, MAX_ROW = MAX_WIDTH * MAX_CHANNELS };

static void paeth_agrees_on_every_three_neighbours(void)
{
    /* Odd bytes have the even ones to their left, and every pair of values above them. */
    static uint8_t row[2 << 16], above[2 << 16], expected[2 << 16], found[2 << 16];
    const struct row_and_above pair = {row, above, sizeof row, 1};
    for (int i = 0; i < 1 << 16; i++) {
        above[2 * i] = i >> 8;
        above[2 * i + 1] = i;
    }
    for (int left = 0; left < 256; left++) {
        memset(row, left, sizeof row);
        plain_predictors.filter(expected, &pair, PREDICT_PAETH);
        fastest_predictors()->filter(found, &pair, PREDICT_PAETH);
        EXPECT(memcmp(expected, found, sizeof found) == 0, "with %d to the left", left);
    }
}

static void filters_and_costs_agree_at_every_width(void)
{
    for (int i = 0; i < MAX_ROW; i++) {
        uint8_t rows[2][MAX_ROW], expected[MAX_ROW] = {0}, found[MAX_ROW] = {0};
        random_bytes(rows, sizeof rows);
        int channels = 1 + i % MAX_CHANNELS, width = 1 + i / MAX_CHANNELS;
        const struct row_and_above pair = {rows[0], rows[1], width * channels, channels};
        for (int predictor = 0; predictor < PREDICTOR_COUNT; predictor++) {
            plain_predictors.filter(expected, &pair, predictor);
            fastest_predictors()->filter(found, &pair, predictor);
            EXPECT(memcmp(expected, found, MAX_ROW) == 0, "%d at width %d", predictor, width);
        }
        uint32_t costs[2][PREDICTOR_COUNT];
        int step = COST_BLOCK * random_between(1, 3);
        plain_predictors.cost(costs[0], &pair, step);
        fastest_predictors()->cost(costs[1], &pair, step);
        EXPECT(memcmp(costs[0], costs[1], sizeof costs[0]) == 0, "costs at width %d", width);
    }
}

static void unfiltering_agrees_whatever_lies_in_the_margins(void)
{
    enum { STRIDE = MAX_ROW + 2 * UNFILTER_MARGIN };
    static uint8_t filtered[UNFILTER_ROWS * STRIDE], pixels[2][1 + UNFILTER_ROWS][STRIDE];
    for (int i = 0; i < MAX_ROW; i++) {
        struct image rows = {
            &pixels[0][1][UNFILTER_MARGIN],   STRIDE,           1 + i / MAX_CHANNELS,
            random_between(1, UNFILTER_ROWS), i % MAX_CHANNELS, false};
        int size = image_row_bytes(&rows);
        random_bytes(filtered, sizeof filtered);
        random_bytes(pixels, sizeof pixels);
        memcpy(&pixels[1][0][UNFILTER_MARGIN], &pixels[0][0][UNFILTER_MARGIN], size);
        for (int y = 0; y < rows.height; y++)
            filtered[UNFILTER_MARGIN + y * (1 + size)] %= PREDICTOR_COUNT;
        plain_predictors.unfilter(&rows, filtered + UNFILTER_MARGIN);
        struct image found = rows;
        found.pixels = &pixels[1][1][UNFILTER_MARGIN];
        fastest_predictors()->unfilter(&found, filtered + UNFILTER_MARGIN);
        for (int y = 0; y < rows.height; y++)
            EXPECT(memcmp(image_row(&rows, y), image_row(&found, y), size) == 0,
                   "row %d of %dx%d %s", y, rows.width, rows.height, layout_name(rows.layout));
    }
}

#ifdef HAVE_X86_SIMD
static void wide_literals_give_the_same_bits(void)
{
    enum { SIZE = 8 * WIDE_LITERALS };
    for (int common = 1; common <= 256; common++) {
        uint32_t counts[256];
        for (int byte = 0; byte < 256; byte++)
            counts[byte] = byte < common ? random_between(1, 30000) : 1;
        struct code code;
        code_build(&code, counts, 256, MAX_CODE_LENGTH, &(struct code_scratch){0});
        uint8_t data[SIZE], expected[2 * SIZE] = {0}, found[2 * SIZE] = {0};
        for (int i = 0; i < SIZE; i++) /* short codes, and then long ones too */
            data[i] = random_between(0, i < SIZE / 2 ? common - 1 : 255);
        struct deflate_bits plain = {expected, 0, common % 8}, wide = {found, 0, common % 8};
        literals_write(&plain, &code, data, SIZE);
        wide = literals_write_avx512(wide, &code, data, SIZE);
        EXPECT(plain.next - expected == wide.next - found && plain.count == wide.count &&
                   memcmp(expected, found, sizeof found) == 0,
               "with %d common bytes", common);
    }
}
#endif

int main(void)
{
    if (fastest_predictors() == &plain_predictors) {
        tap_skip_case("neither AVX2 nor NEON", "predictors");
    } else {
        RUN(paeth_agrees_on_every_three_neighbours);
        RUN(filters_and_costs_agree_at_every_width);
        RUN(unfiltering_agrees_whatever_lies_in_the_margins);
    }
#ifdef HAVE_X86_SIMD
    if (literals_avx512_usable())
        RUN(wide_literals_give_the_same_bits);
    else
        tap_skip_case("no AVX-512 VBMI", "literals");
#endif
    return tap_finish();
}
