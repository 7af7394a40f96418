/* Seeded 8-bit PNG files, sound or damaged. */
#ifndef TESTS_PNG_RECIPES_H
#define TESTS_PNG_RECIPES_H

#include "codec/png/header.h"
#include "tests/unit/png_deflaters.h"

enum content {
    CONTENT_SMOOTH,
    CONTENT_NOISE,
    CONTENT_FLAT,
    CONTENT_TEXT,
    CONTENT_DITHER,
    CONTENT_PERIODIC,
    CONTENT_BANDS, /* of all those, so that a matcher must change its pace */
    CONTENTS,
    /* Unfiltered rows that are themselves deflate blocks. */
    CONTENT_DEFLATED,
};

enum deflater { BY_ZLIB, BY_ISAL, BY_ODD_DEFLATER, BY_OWN_WRITER, DEFLATERS };

enum damage {
    DAMAGE_NONE,
    DAMAGE_CODES,          /* with the Adler-32 of the sound data */
    DAMAGE_CODES_UNSEEN,   /* with that of what the damaged stream gives */
    DAMAGE_EARLY_DISTANCE, /* to before the first byte */
    DAMAGE_MORE_DATA,
    DAMAGE_LESS_DATA,
    DAMAGE_PREDICTOR,
    DAMAGE_SHORT_PALETTE,
    DAMAGE_STREAM_END, /* cut, or followed by more */
    DAMAGE_ZLIB_FRAME,
    DAMAGE_FILE,
    DAMAGES,
};

struct recipe {
    int width, height, colour_type;
    bool has_transparency;
    enum content content;
    int predictor; /* PREDICTOR_COUNT for any, by row */
    enum deflater deflater;
    struct zlib_manner zlib;
    struct odd_manner odd;
    int chunk_bytes; /* the most in an IDAT, which may also be empty; 0 for one with all */
    enum damage damage;
};

/* Of a sound file. */
struct recipe random_recipe(int width, int height);

size_t recipe_row_bytes(const struct recipe *recipe);

/* free() the data. Damage may happen to be harmless. The odd deflater stands in for the program's
 * writer in a damaged file. */
struct byte_list make_png(const struct recipe *recipe);

#endif
