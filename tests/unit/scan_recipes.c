#include "tests/unit/scan_recipes.h"

#include "base/common.h"
#include "codec/jpeg/guard.h"
#include "tests/unit/tap.h"

#include <stdlib.h>
#include <string.h>

static const char samplings[SCAN_SAMPLINGS][7] = {"11",     "22",     "111111", "211111",
                                                  "221111", "121111", "221212", "222121",
                                                  "222112", "112222", "212121", "122112"};

enum { PLANES = 3, LUMA = 1, BLUE = 2, RED = 4, ALL = 7, LAST = DCTSIZE2 - 1, NOT_SENT = -1 };

struct script {
    int planes, count;
    jpeg_scan_info scans[500];
};

/* `planes` has a bit for each. Those that the picture lacks are left out. */
static void add_scan(struct script *script, int planes, int first, int last, int before, int shift)
{
    jpeg_scan_info scan = {.Ss = first, .Se = last, .Ah = before, .Al = shift};
    for (int c = 0; c < script->planes; c++)
        if (planes >> c & 1)
            scan.component_index[scan.comps_in_scan++] = c;
    if (scan.comps_in_scan > 0)
        script->scans[script->count++] = scan;
}

/* Each scan is the planes, the band, the shift before and the shift. */
static const uint8_t mozjpegs[][5] = {
    {LUMA, 0, 0, 0, 0},    {BLUE | RED, 0, 0, 0, 0}, {LUMA, 1, 8, 0, 2}, {LUMA, 9, LAST, 0, 2},
    {LUMA, 1, LAST, 2, 1}, {LUMA, 1, LAST, 1, 0},    {BLUE, 1, 8, 0, 0}, {BLUE, 9, LAST, 0, 0},
    {RED, 1, 2, 0, 0},     {RED, 3, LAST, 0, 0}};
static const uint8_t photoshops[][5] = {
    {ALL, 0, 0, 0, 1},     {LUMA, 1, 5, 0, 1},   {BLUE, 1, 5, 0, 1},    {RED, 1, 5, 0, 1},
    {BLUE, 6, LAST, 0, 1}, {RED, 6, LAST, 0, 1}, {LUMA, 6, LAST, 0, 1}, {ALL, 0, 0, 1, 0},
    {BLUE, 1, LAST, 1, 0}, {RED, 1, LAST, 1, 0}, {LUMA, 1, LAST, 1, 0}};

static void add_listed(struct script *script, const uint8_t (*scans)[5], int count)
{
    for (; count > 0; count--, scans++)
        add_scan(script, (*scans)[0], (*scans)[1], (*scans)[2], (*scans)[3], (*scans)[4]);
}

static void add_sequential(struct script *script)
{
    for (int left = ALL, planes; left; left &= ~planes) {
        planes = left & random_between(1, ALL - 1);
        add_scan(script, planes, 0, LAST, 0, 0);
    }
}

static void add_coarse_dc(struct script *script)
{
    enum { MOST_SHIFT = 10 };
    add_scan(script, ALL, 0, 0, 0, MOST_SHIFT);
    for (int planes = LUMA; planes <= RED; planes *= 2) {
        for (int shift = MOST_SHIFT; shift > 0; shift--)
            add_scan(script, planes, 0, 0, shift, shift - 1);
        add_scan(script, planes, 1, LAST, 0, 0);
    }
}

/* Sends more of a coefficient, and of some others that have come as far. */
static void add_due_scan(struct script *script, int shifts[PLANES][DCTSIZE2], int plane, int z)
{
    int before = shifts[plane][z], planes = 1 << plane, first = z, last = z;
    int shift = before > 0 ? before - 1 : random_between(0, random_between(0, 9) ? 2 : 10);
    int reach = script->count < 20 && random_between(0, 1) ? random_between(0, 20) : LAST;
    while (first > 1 && z - first < reach && shifts[plane][first - 1] == before)
        first--;
    while (z > 0 && last < LAST && last - z < reach && shifts[plane][last + 1] == before)
        last++;
    for (int c = 0; c < PLANES; c++) {
        if (z == 0 && shifts[c][0] == before && random_between(0, 1))
            planes |= 1 << c;
        for (int i = first; planes >> c & 1 && i <= last; i++)
            shifts[c][i] = shift;
    }
    add_scan(script, planes, first, last, MAX(before, 0), shift);
}

static void add_random(struct script *script)
{
    int shifts[PLANES][DCTSIZE2];
    memset(shifts, NOT_SENT, sizeof shifts);
    for (int count = script->planes * DCTSIZE2, tried = 0, at = 0; tried < count; tried++) {
        int plane = (at + tried) % count / DCTSIZE2, z = (at + tried) % DCTSIZE2;
        if (shifts[plane][z] == 0)
            continue;
        add_due_scan(script, shifts, plane, shifts[plane][0] == NOT_SENT ? 0 : z);
        at = random_between(0, count - 1);
        tried = -1;
    }
}

static void add_longest(struct script *script)
{
    for (int shift = 1; shift >= 0; shift--)
        for (int i = 0; i < PLANES * DCTSIZE2; i++)
            add_scan(script, 1 << i % PLANES, i / PLANES, i / PLANES, !shift, shift);
}

static void choose_script(j_compress_ptr codec, enum scan_script kind, struct script *script)
{
    script->planes = codec->num_components;
    script->count = 0;
    if (kind == SCRIPT_LIBJPEG) {
        jpeg_simple_progression(codec);
        return;
    }
    if (kind == SCRIPT_MOZJPEG)
        add_listed(script, mozjpegs, COUNT_OF(mozjpegs));
    else if (kind == SCRIPT_PHOTOSHOP)
        add_listed(script, photoshops, COUNT_OF(photoshops));
    else if (kind == SCRIPT_SEQUENTIAL)
        add_sequential(script);
    else if (kind == SCRIPT_COARSE_DC)
        add_coarse_dc(script);
    else if (kind == SCRIPT_RANDOM)
        add_random(script);
    else
        add_longest(script);
    codec->scan_info = script->scans;
    codec->num_scans = script->count;
}

struct scan_recipe random_scan_recipe(void)
{
    static const int sides[] = {4, 20, 70, 300};
    return (struct scan_recipe){
        .width = random_between(1, sides[random_between(0, 3)]),
        .height = random_between(1, sides[random_between(0, 3)]),
        .quality = random_between(0, 5) ? random_between(1, 100) : 100,
        .sampling = random_between(0, random_between(0, 2) ? 5 : SCAN_SAMPLINGS - 1),
        .script = random_between(0, 1) ? SCRIPT_RANDOM : random_between(0, SCAN_SCRIPTS - 1),
        .content = random_between(0, SCAN_PAINTS - 1),
        .restarts = random_between(0, 1) * random_between(1, RESTART_KINDS - 1),
    };
}

static void paint_row(uint8_t *row, int size, int y, enum scan_paint paint, int phase)
{
    if (paint == PAINT_FLAT) {
        memset(row, phase, size);
        return;
    }
    random_bytes(row, size);
    for (int i = 0; i < size && paint != PAINT_NOISE; i++)
        row[i] = paint == PAINT_SMOOTH
                     ? abs((i * (1 + i % 3) / 4 + y + phase) % 480 - 240) + row[i] % 16
                 : paint == PAINT_TILED       ? (i % 8 + 3) * (y % 8 + phase) * 37 % 256
                 : (i / 39 + y / 11) % 5 == 0 ? row[i]
                                              : phase;
}

static void configure(j_compress_ptr codec, const struct scan_recipe *recipe)
{
    const char *factors = samplings[recipe->sampling];
    codec->image_width = recipe->width;
    codec->image_height = recipe->height;
    codec->input_components = (int)strlen(factors) / 2;
    codec->in_color_space = codec->input_components == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(codec);
    jpeg_set_quality(codec, recipe->quality, TRUE);
    codec->optimize_coding = random_between(0, 1);
    if (recipe->restarts == RESTARTS_FIXED)
        codec->restart_interval = random_between(1, 1 << random_between(0, 8));
    if (recipe->restarts == RESTARTS_CHANGING) /* since scans differ in their rows' MCUs */
        codec->restart_in_rows = random_between(1, 3);
    for (int c = 0; c < MIN(codec->input_components, PLANES); c++) {
        codec->comp_info[c].h_samp_factor = factors[2 * c] - '0';
        codec->comp_info[c].v_samp_factor = factors[2 * c + 1] - '0';
    }
}

struct byte_list make_scans(const struct scan_recipe *recipe)
{
    static struct script script;
    struct jpeg_error_mgr manager;
    struct jpeg_compress_struct codec = {.err = jpeg_std_error(&manager)};
    uint8_t *data = NULL, *row = malloc(PLANES * recipe->width);
    unsigned long size = 0;
    jpeg_create_compress(&codec);
    jpeg_mem_dest(&codec, &data, &size);
    configure(&codec, recipe);
    choose_script(&codec, recipe->script, &script);
    jpeg_start_compress(&codec, TRUE);
    for (int y = 0, phase = random_between(0, 255); y < recipe->height; y++) {
        paint_row(row, recipe->width * codec.input_components, y, recipe->content, phase);
        jpeg_write_scanlines(&codec, &row, 1);
    }
    jpeg_finish_compress(&codec);
    jpeg_destroy_compress(&codec);
    free(row);
    return (struct byte_list){data, size, size};
}
