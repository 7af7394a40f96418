#include "cli/types.h"

#include "cli/text.h"
#include "io/path.h"

#include <string.h>
#include <strings.h>

/* 0 if it is unknown. `pnm` leaves out .pbm, whose single bits most steps would not keep. */
static unsigned formats_of_type(const char *name)
{
    enum format format = format_from_extension(name);
    if (format == FORMAT_PNM)
        return 1U << FORMAT_PNM | 1U << FORMAT_PGM | 1U << FORMAT_PPM | 1U << FORMAT_PAM;
    if (format == FORMAT_NONE)
        return strcasecmp(name, "all") == 0 ? ~(1U << FORMAT_NONE) : 0;
    return 1U << format;
}

bool types_read(unsigned *formats, const struct command *command, struct gpufilter_error *error)
{
    /* Files of other formats are often masters, which are not to be replaced unasked. */
    const char *usual = command->in_place ? "png,jpeg,pnm" : "all";
    const char *list = command->types ? command->types : usual, *rest = list;
    *formats = 0;
    do {
        char name[8];
        int length = (int)strcspn(rest, ",");
        snprintf(name, sizeof name, "%.*s", length, rest);
        if (!formats_of_type(name))
            return FAIL(error, GPUFILTER_INVALID,
                        "--types takes all, or some of png, jpeg, tiff, webp, avif, heic, gif, "
                        "bmp, pnm and pbm, with commas, not '%s'",
                        text_brief(list, 1).text);
        *formats |= formats_of_type(name);
        rest += length;
    } while (*rest++ == ',');
    return true;
}

bool names_a_picture(const char *path)
{
    /* Each has a space behind it. */
    static const char others[] =
        /* of phones and the web */
        "apng avifs bpg cur dib heics heifs ico icns jfi jif jps jxl jxr "
        "mng mpo pjp pjpeg svg svgz wbmp wdp "
        /* cameras' raw files */
        "3fr ari arw bay cr2 cr3 crw dcr dng erf fff gpr iiq k25 kdc mef mos mrw nef nrw orf ori "
        "pef raf raw rw2 rwl sr2 srf srw x3f "
        /* of editors and renderers */
        "afphoto cin dds dpx emf eps exr hdp hdr kra ora pcd pct pcx pfm pict psb psd qoi ras sgi "
        "tga wmf xbm xcf xpm xwd "
        /* of scanners and instruments */
        "btf czi dcm djv djvu fit fits j2c j2k jb2 jbig2 jls jp2 jpc jpf jph jpm jpx lsm nd2 ndpi "
        "svs tf8 ";
    if (path_format(path) != FORMAT_NONE)
        return true;
    const char *extension = path_extension(path);
    if (!*extension++)
        return false;
    size_t length = strlen(extension);
    for (const char *each = others; *each; each = strchr(each, ' ') + 1)
        if (strcspn(each, " ") == length && strncasecmp(each, extension, length) == 0)
            return true;
    return false;
}
