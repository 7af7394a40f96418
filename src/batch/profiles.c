#include "batch/profiles.h"

#include "base/hash.h"
#include "codec/icc/icc.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static bool allocate(struct profile_tables *tables, enum profile_form form,
                     struct gpufilter_error *error)
{
    free(tables->data);
    *tables = (struct profile_tables){form, .data = calloc(1, profile_form_bytes(form))};
    return tables->data || FAIL_NO_MEMORY(error);
}

static uint32_t look_up(const struct profile_tables *tables, uint32_t pixel)
{
    return profile_pixel(tables->data, tables->form, pixel);
}

/* Every grey, and then a lattice of colours. */
enum { PROBE_SIDE = 6, PROBES = LEVELS + PROBE_SIDE * PROBE_SIDE * PROBE_SIDE };

static uint32_t probe(int index)
{
    int rest = index - LEVELS, step = UINT8_MAX / (PROBE_SIDE - 1);
    return rest < 0 ? index * 0x010101
                    : step * (rest % PROBE_SIDE | rest / PROBE_SIDE % PROBE_SIDE << 8 |
                              rest / PROBE_SIDE / PROBE_SIDE << 16);
}

/* Whether the tables are within a level of `transform` at the probes, or of no change if that is
 * NULL. */
static bool agrees(const struct profile_tables *tables, int colours,
                   struct icc_transform *transform)
{
    for (int i = 0; i < (colours == 1 ? LEVELS : PROBES); i++) {
        uint32_t pixel = probe(i), found = look_up(tables, pixel);
        uint8_t given[] = {pixel & 255, pixel >> 8 & 255, pixel >> 16}, wanted[3];
        memcpy(wanted, given, sizeof wanted);
        if (transform)
            icc_transform_run(transform, wanted, given, 1);
        for (int c = 0; c < 3; c++)
            if (abs((int)pixel_channel(found, c) - wanted[c]) > 1)
                return false;
    }
    return true;
}

static bool fill_curve(struct profile_tables *tables, struct icc_transform *transform,
                       struct gpufilter_error *error)
{
    if (!allocate(tables, PROFILE_CURVE, error))
        return false;
    for (int level = 0; level < LEVELS; level++) {
        uint8_t rgb[3];
        icc_transform_run(transform, rgb, &(uint8_t){level}, 1);
        ((uint8_t *)tables->data)[level] = rgb[1];
    }
    return true;
}

/* Also of a NaN. */
static int32_t to_fixed(double value, double limit, int bits)
{
    return (int32_t)lround(ldexp(fmin(fmax(value, -limit), limit), bits));
}

/* Takes each channel's light to be a multiple of its primary's, above that of black. The limits
 * keep the sums within an int32; a profile that passes them will not agree with the result. */
static void fill_shaper(struct shaper *shaper, struct icc_transform *to_light)
{
    const double greatest_weight = 2.5, greatest_offset = 0.25;
    for (int c = 0; c < 3; c++) {
        float ramp[LEVELS][3] = {{0}}, light[LEVELS][3];
        for (int level = 0; level < LEVELS; level++)
            ramp[level][c] = (float)level / UINT8_MAX;
        icc_transform_run(to_light, light, ramp, LEVELS);
        const float *black = light[0], *primary = light[UINT8_MAX];
        int strongest = 0;
        for (int out = 0; out < 3; out++) {
            shaper->matrix[out][c] =
                to_fixed(primary[out] - black[out], greatest_weight, SHAPER_BITS);
            if (abs(shaper->matrix[out][c]) > abs(shaper->matrix[strongest][c]))
                strongest = out;
        }
        shaper->matrix[c][3] =
            to_fixed(black[c], greatest_offset, 2 * SHAPER_BITS) + (1 << (SHAPER_SHIFT - 1));
        double span = primary[strongest] - black[strongest];
        for (int level = 0; level < LEVELS && span != 0; level++)
            shaper->curves[c][level] =
                to_fixed((light[level][strongest] - black[strongest]) / span, 1, SHAPER_BITS);
    }
    const uint8_t *from_linear = srgb_tables()->from_linear;
    for (int light = 0; light <= SHAPED_WHITE; light++)
        shaper->levels[light] = from_linear[round_shift(light * WIDE_MAX, SHAPED_LIGHT_BITS)];
}

static bool fill_cube(struct profile_tables *tables, struct icc_transform *transform,
                      struct gpufilter_error *error)
{
    if (!allocate(tables, PROFILE_CUBE, error))
        return false;
    uint8_t given[LEVELS][3], *results = tables->data;
    for (int line = 0; line < LEVELS * LEVELS; line++, results += sizeof given) {
        for (int red = 0; red < LEVELS; red++)
            given[red][0] = red, given[red][1] = line % LEVELS, given[red][2] = line / LEVELS;
        icc_transform_run(transform, results, given, LEVELS);
    }
    return true;
}

static bool fill_inks(struct profile_tables *tables, struct icc_transform *transform,
                      struct gpufilter_error *error)
{
    if (!allocate(tables, PROFILE_INKS, error))
        return false;
    uint32_t *results = tables->data;
    for (size_t i = 0; i < profile_form_bytes(PROFILE_INKS) / sizeof *results; i++) {
        uint8_t inks[4], rgb[3];
        for (size_t c = 0, rest = i; c < sizeof inks; c++, rest /= INK_SIDE)
            inks[c] = rest % INK_SIDE * INK_STEP;
        icc_transform_run(transform, rgb, inks, 1);
        results[i] = packed_colour(rgb);
    }
    return true;
}

static bool fill_for_rgb(struct profile_tables *tables, struct bytes profile,
                         struct icc_transform *transform, struct gpufilter_error *error)
{
    struct icc_transform *to_light;
    bool ok = icc_transform_open(&to_light, profile, GPUFILTER_RGB, ICC_LIGHT, error) &&
              allocate(tables, PROFILE_SHAPER, error);
    if (ok && to_light)
        fill_shaper(tables->data, to_light);
    icc_transform_free(to_light);
    return ok && (agrees(tables, 3, transform) || fill_cube(tables, transform, error));
}

/* lcms2 takes damaged numbers as they come. Every real device has a light white, if only that of
 * newsprint, and a black that is darker. */
static bool is_plausible(const struct profile_tables *tables, int colours)
{
    enum { LEAST_WHITE = 128 };
    uint32_t white = look_up(tables, colours == 4 ? 0 : 0xffffff);
    uint32_t black = look_up(tables, colours == 4 ? UINT32_MAX : 0);
    for (int c = 0; c < 3; c++)
        if (pixel_channel(white, c) < LEAST_WHITE || pixel_channel(black, c) >= LEAST_WHITE)
            return false;
    return true;
}

static bool build(struct known_profile *known, struct bytes profile, enum gpufilter_layout layout,
                  struct gpufilter_error *error)
{
    struct profile_tables *tables = &known->tables;
    struct icc_transform *transform;
    int colours = layout_colours(layout);
    bool ok = icc_transform_open(&transform, profile, layout, ICC_LEVELS, error);
    if (ok && transform)
        ok = colours == 1   ? fill_curve(tables, transform, error)
             : colours == 3 ? fill_for_rgb(tables, profile, transform, error)
                            : fill_inks(tables, transform, error);
    icc_transform_free(transform);
    known->is_usable = ok && transform && is_plausible(tables, colours);
    known->is_srgb = known->is_usable && colours < 4 && agrees(tables, colours, NULL);
    tables->key = hash_mix(0, colours);
    for (size_t i = 0; i < profile.size; i++)
        tables->key = hash_mix(tables->key, profile.data[i]);
    return ok;
}

struct entry {
    struct known_profile known;
    struct entry *older;
    int users, colours;
    size_t profile_size;
    uint8_t profile[];
};

/* Tables are built under the lock, so that threads with the same profile wait for one another. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry *latest;

/* The thread that held the lock is not in the child, and may have left the list half changed. */
static void recover_in_child(void)
{
    if (pthread_mutex_trylock(&lock) != 0)
        latest = NULL;
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(NULL, NULL, recover_in_child);
}

static void free_entry(struct entry *entry)
{
    free(entry->known.tables.data);
    free(entry);
}

static struct entry *new_entry(struct bytes profile, enum gpufilter_layout layout,
                               struct gpufilter_error *error)
{
    struct entry *entry = calloc(1, sizeof *entry + profile.size);
    if (!entry) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    entry->colours = layout_colours(layout);
    entry->profile_size = profile.size;
    memcpy(entry->profile, profile.data, profile.size);
    if (build(&entry->known, profile, layout, error))
        return entry;
    free_entry(entry);
    return NULL;
}

/* Takes it off the list. */
static struct entry *take_entry(struct bytes profile, int colours)
{
    for (struct entry **link = &latest, *entry; (entry = *link); link = &entry->older)
        if (entry->colours == colours &&
            bytes_equal(profile, (struct bytes){entry->profile, entry->profile_size})) {
            *link = entry->older;
            return entry;
        }
    return NULL;
}

/* The count bounds the search. */
static void forget_oldest(void)
{
    enum { KEPT_BYTES = 256 << 20, KEPT_ENTRIES = 1024 };
    size_t bytes = 0, count = 0;
    for (struct entry **link = &latest, *entry; (entry = *link);) {
        bytes += entry->profile_size + profile_bytes(&entry->known);
        if ((++count > KEPT_ENTRIES || bytes > KEPT_BYTES) && entry->users == 0) {
            *link = entry->older;
            free_entry(entry);
        } else {
            link = &entry->older;
        }
    }
}

const struct known_profile *profile_acquire(struct bytes profile, enum gpufilter_layout layout,
                                            struct gpufilter_error *error)
{
    pthread_mutex_lock(&lock);
    struct entry *entry = take_entry(profile, layout_colours(layout));
    if (!entry) {
        forget_oldest();
        entry = new_entry(profile, layout, error);
    }
    if (entry) {
        entry->users++;
        entry->older = latest;
        latest = entry;
    }
    pthread_mutex_unlock(&lock);
    return entry ? &entry->known : NULL;
}

size_t profile_bytes(const struct known_profile *known)
{
    return known ? profile_form_bytes(known->tables.form) : 0;
}

void profile_release(const struct known_profile *known)
{
    if (!known)
        return;
    pthread_mutex_lock(&lock);
    ((struct entry *)known)->users--;
    pthread_mutex_unlock(&lock);
}
