#include "batch/colours.h"

#include "codec/icc/icc.h"

#include <stdlib.h>

static bool check_hdr(const struct colour_statement *stated, const struct colour_request *request,
                      struct gpufilter_error *error)
{
    if (request->wants_srgb)
        return FAIL(error, GPUFILTER_FAILED,
                    "is HDR (%s), which takes tone mapping to become sRGB; leave its colours as "
                    "they are, and write PNG or AVIF",
                    stated->hdr_name);
    return format_holds_code_points(request->format) ||
           FAIL(error, GPUFILTER_FAILED,
                "is HDR (%s), which a .%s file cannot state; write PNG or AVIF", stated->hdr_name,
                format_extension(request->format));
}

enum treatment { KEEP, ADD_PROFILE, CONVERT };

static enum treatment choose_treatment(const struct picture *input,
                                       const struct colour_statement *stated,
                                       const struct colour_request *request)
{
    int colours = layout_colours(input->layout), written = layout_colours(request->layout);
    if (request->wants_srgb || (colours == 4 && written != 4))
        return CONVERT;
    if (!format_holds_metadata(request->format))
        return KEEP;
    /* Between grey and colour no profile carries over, and only the curve matters. */
    if (colours != written || (colours == 1 && !format_holds_gray(request->format)))
        return stated->has_usual_curve ? KEEP : CONVERT;
    /* Few programs heed code points, so they stand alone only where they did so before. */
    bool stays_png = input->format == FORMAT_PNG && request->format == FORMAT_PNG;
    bool is_carried = stated->source == COLOUR_BY_PROFILE || stated->source == COLOUR_BY_EXIF;
    return stays_png || is_carried || (stated->has_usual_curve && stated->has_usual_primaries)
               ? KEEP
               : ADD_PROFILE;
}

static void warn_of_unusable(const struct colour_statement *stated, enum gpufilter_layout layout,
                             const struct warnings *warnings)
{
    if (stated->source == COLOUR_BY_PROFILE)
        warnings_add(warnings, "its ICC profile is damaged or not for %s, and is ignored",
                     layout == GPUFILTER_CMYK      ? "CMYK"
                     : layout_colours(layout) == 3 ? "RGB"
                                                   : "grey");
    else
        warnings_add(warnings, "its %s states colours that are not known, and is ignored",
                     stated->name);
}

static bool treat(const struct known_profile **conversion, struct picture *input,
                  const struct colour_statement *stated, enum treatment treatment,
                  struct bytes profile, const struct warnings *warnings,
                  struct gpufilter_error *error)
{
    const struct known_profile *known = NULL;
    if (profile.size > 0 && !(known = profile_acquire(profile, input->layout, error)))
        return false;
    bool is_usable = known && known->is_usable, is_srgb = is_usable && known->is_srgb;
    if (is_usable && !is_srgb && treatment == CONVERT)
        *conversion = known;
    else
        profile_release(known);
    if (!is_usable)
        warn_of_unusable(stated, input->layout, warnings);
    if (treatment == ADD_PROFILE)
        return !is_usable || metadata_set_profile(&input->metadata, profile, error);
    return is_srgb || metadata_mark_srgb(&input->metadata, error);
}

bool colours_plan(const struct known_profile **conversion, struct picture *input,
                  const struct colour_request *request, struct gpufilter_error *error)
{
    *conversion = NULL;
    if (request->format == FORMAT_NONE && !request->wants_srgb)
        return true;
    struct colour_statement stated = metadata_colour(&input->metadata);
    if (stated.hdr_name)
        return check_hdr(&stated, request, error);
    bool has_profile = stated.source == COLOUR_BY_PROFILE;
    if (stated.source == COLOUR_UNSTATED || (input->layout == GPUFILTER_CMYK && !has_profile))
        return true;
    enum treatment treatment = choose_treatment(input, &stated, request);
    if (treatment == KEEP)
        return true;
    struct byte_list made = {0};
    bool ok =
        (has_profile || stated.space.transfer == TRANSFER_UNKNOWN ||
         icc_make_profile(&stated.space, layout_colours(input->layout) == 1, &made, error)) &&
        treat(conversion, input, &stated, treatment,
              has_profile ? stated.profile : byte_list_view(&made), &request->warnings, error);
    free(made.data);
    return ok;
}
