#include "codec/icc/icc.h"

#include "codec/loader.h"

#include <errno.h>
#include <lcms2.h>
#include <stdlib.h>
#include <string.h>

/* clang-format off */
#define LCMS_FUNCTIONS(F) \
    F(cmsBuildGamma) F(cmsBuildTabulatedToneCurve16) F(cmsCloseProfile) F(cmsCreateGrayProfile) \
    F(cmsCreateLab4Profile) F(cmsCreateRGBProfile) F(cmsCreateTransform) F(cmsCreate_sRGBProfile) \
    F(cmsDeleteTransform) F(cmsDoTransform) F(cmsFreeToneCurve) F(cmsGetDeviceClass) \
    F(cmsOpenProfileFromMem) F(cmsSaveProfileToMem)
/* clang-format on */

static struct {
    FUNCTION_POINTERS(LCMS_FUNCTIONS)
} lcms;

static struct shared_library library = {LCMS_SONAME, FUNCTION_NAMES(LCMS_FUNCTIONS), &lcms,
                                        .is_loaded = false};

/* More than lcms2 takes for any usual profile. It tells no shortage from damage. */
enum { WORKING_BYTES = 4 << 20 };

static bool start(struct gpufilter_error *error)
{
    bool is_loaded = shared_library_load(&library, error);
    errno = 0;
    return is_loaded;
}

static bool check_memory(struct gpufilter_error *error)
{
    return !shared_library_lacked_memory(WORKING_BYTES) || FAIL_NO_MEMORY(error);
}

static void close_profile(cmsHPROFILE profile)
{
    if (profile)
        lcms.cmsCloseProfile(profile);
}

/* With a point for each level, unless it is a plain power. */
static cmsToneCurve *make_curve(const struct colour_space *space)
{
    if (space->transfer == TRANSFER_POWER && !space->is_narrow)
        return lcms.cmsBuildGamma(NULL, space->gamma);
    cmsUInt16Number points[UINT8_MAX + 1];
    for (int level = 0; level <= UINT8_MAX; level++)
        points[level] = (cmsUInt16Number)(colour_space_light(space, level) * UINT16_MAX + 0.5);
    return lcms.cmsBuildTabulatedToneCurve16(NULL, COUNT_OF(points), points);
}

static cmsHPROFILE make_profile(const struct colour_space *space, bool is_gray)
{
    const double *xy = space->chromaticities;
    cmsCIExyY white = {xy[0], xy[1], 1};
    cmsCIExyYTRIPLE primaries = {{xy[2], xy[3], 1}, {xy[4], xy[5], 1}, {xy[6], xy[7], 1}};
    static const cmsCIExyY d50 = {0.3457, 0.3585, 1};
    cmsToneCurve *curve = make_curve(space), *curves[] = {curve, curve, curve};
    if (!curve)
        return NULL;
    cmsHPROFILE profile = is_gray ? lcms.cmsCreateGrayProfile(&d50, curve)
                                  : lcms.cmsCreateRGBProfile(&white, &primaries, curves);
    lcms.cmsFreeToneCurve(curve);
    return profile;
}

bool icc_make_profile(const struct colour_space *space, bool is_gray, struct byte_list *profile,
                      struct gpufilter_error *error)
{
    enum { DATE_AT = 24, MOST_BYTES = 4096 };
    static const uint8_t fixed_date[12] = {2000 >> 8, 2000 & 255, 0, 1, 0, 1};
    if (!start(error))
        return false;
    uint8_t bytes[MOST_BYTES] = {0};
    cmsUInt32Number size = 0; /* which only a call without memory sets */
    cmsHPROFILE made = make_profile(space, is_gray);
    bool is_saved = made && lcms.cmsSaveProfileToMem(made, NULL, &size) && size <= sizeof bytes &&
                    lcms.cmsSaveProfileToMem(made, bytes, &size);
    close_profile(made);
    memcpy(bytes + DATE_AT, fixed_date, sizeof fixed_date);
    return check_memory(error) &&
           (!is_saved || byte_list_append(profile, (struct bytes){bytes, size}, error));
}

/* Takes the profiles, either of which may be NULL. */
static struct icc_transform *join(cmsHPROFILE from, cmsUInt32Number from_type, cmsHPROFILE to,
                                  cmsUInt32Number to_type, cmsUInt32Number flags)
{
    cmsHTRANSFORM transform =
        from && to ? lcms.cmsCreateTransform(from, from_type, to, to_type, INTENT_PERCEPTUAL,
                                             flags | cmsFLAGS_NOCACHE)
                   : NULL;
    close_profile(from);
    close_profile(to);
    return transform;
}

/* The other classes go from one device to another, or name single colours. */
static cmsHPROFILE open_for_pictures(struct bytes bytes)
{
    cmsHPROFILE profile = lcms.cmsOpenProfileFromMem(bytes.data, (cmsUInt32Number)bytes.size);
    cmsProfileClassSignature class = profile ? lcms.cmsGetDeviceClass(profile) : cmsSigInputClass;
    if (class != cmsSigLinkClass && class != cmsSigAbstractClass && class != cmsSigNamedColorClass)
        return profile;
    close_profile(profile);
    return NULL;
}

bool icc_transform_open(struct icc_transform **transform, struct bytes profile,
                        enum gpufilter_layout layout, enum icc_result result,
                        struct gpufilter_error *error)
{
    *transform = NULL;
    if (!start(error))
        return false;
    struct colour_space linear = srgb_colour_space;
    linear.transfer = TRANSFER_POWER;
    linear.gamma = 1;
    bool is_gray = layout_channels(layout) < 3;
    /* lcms2's shortcut for grey is a grid of 33 points, which is coarse in the shadows. */
    *transform =
        result == ICC_LIGHT
            ? join(open_for_pictures(profile), TYPE_RGB_FLT, make_profile(&linear, false),
                   TYPE_RGB_FLT, cmsFLAGS_NOOPTIMIZE)
            : join(open_for_pictures(profile),
                   is_gray                    ? TYPE_GRAY_8
                   : layout == GPUFILTER_CMYK ? TYPE_CMYK_8
                                              : TYPE_RGB_8,
                   lcms.cmsCreate_sRGBProfile(), TYPE_RGB_8, is_gray ? cmsFLAGS_NOOPTIMIZE : 0);
    return check_memory(error);
}

bool icc_transform_open_lab(struct icc_transform **transform, enum gpufilter_layout layout,
                            struct gpufilter_error *error)
{
    if (!start(error))
        return false;
    /* The shortcut, a grid, is many levels off near the edge of sRGB's gamut. */
    *transform = join(lcms.cmsCreateLab4Profile(NULL), TYPE_Lab_16, lcms.cmsCreate_sRGBProfile(),
                      layout == GPUFILTER_RGBA ? TYPE_RGBA_8 : TYPE_RGB_8, cmsFLAGS_NOOPTIMIZE);
    return check_memory(error) && (*transform || FAIL_NO_MEMORY(error));
}

void icc_transform_run(struct icc_transform *transform, void *to, const void *from, int pixels)
{
    lcms.cmsDoTransform(transform, from, to, pixels);
}

void icc_transform_free(struct icc_transform *transform)
{
    if (transform)
        lcms.cmsDeleteTransform(transform);
}
