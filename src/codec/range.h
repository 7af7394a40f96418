/* How stored samples become 8-bit levels: the one definition of a range, for every reader. */
#ifndef CODEC_RANGE_H
#define CODEC_RANGE_H

#include "codec/codec.h"

#include <math.h>

/* What a file tells of its samples. */
struct stored_range {
    unsigned highest; /* that its type can hold */
    /* Each is 0 unless it is stated. A pair that the type cannot hold counts for nothing. */
    double low, high;
};

/* Halves go up, and NaN is 0. */
static inline uint8_t level_in_range(double value, double low, double high)
{
    const double shrink = 1.0 / 1024; /* exact, and keeps the widest range finite */
    double level = (value * shrink - low * shrink) * UINT8_MAX / (high * shrink - low * shrink);
    return level >= UINT8_MAX ? UINT8_MAX : level > 0 ? (uint8_t)floor(level + 0.5) : 0;
}

/* What RANGE_AUTO comes to. A flat picture has nothing to stretch, and keeps its type's range. */
static inline struct sample_range range_between(double least, double greatest)
{
    return (struct sample_range){least < greatest ? RANGE_GIVEN : RANGE_FULL, least, greatest};
}

/* Starts zeroed. */
struct sample_map {
    const uint8_t *levels, *full_levels; /* of each value; the second is for alpha */
    bool is_full;                        /* so the two are the same */
    bool is_guessed;                     /* the samples are deep, and nothing gave their range */
    unsigned greatest;                   /* of the samples that were noted */
    uint16_t *record;                    /* if set, sample_map_level() appends colours here */
    bool is_interlaced;                  /* they then come in the order of PNG's passes */
    struct buffer memory;
};

/* RANGE_AUTO counts as RANGE_FULL. Its tables reach to `last_value`, if damaged data can go that
 * far beyond the type. */
bool sample_map_init(struct sample_map *map, struct sample_range asked, struct stored_range stored,
                     unsigned last_value, struct gpufilter_error *error);
void sample_map_free(struct sample_map *map);

static inline void sample_map_note(struct sample_map *map, unsigned sample)
{
    if (sample > map->greatest)
        map->greatest = sample;
}

/* Whether samples must still be noted, since those so far would make a nearly black picture. */
bool sample_map_is_in_doubt(const struct sample_map *map);

/* Once all were noted: fails if the picture is nearly black for want of a range. */
bool sample_map_check(const struct sample_map *map, struct gpufilter_error *error);

/* Maps and notes the sample of one channel of a pixel. */
static inline uint8_t sample_map_level(struct sample_map *map, unsigned sample, bool is_alpha)
{
    if (is_alpha)
        return map->full_levels[sample];
    sample_map_note(map, sample);
    if (map->record)
        *map->record++ = (uint16_t)sample;
    return map->levels[sample];
}

/* Maps 8-bit rows where they lie, and leaves their alpha. */
void sample_map_apply(const struct sample_map *map, const struct image *rows);

#endif
