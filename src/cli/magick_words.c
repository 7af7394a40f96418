#include "cli/magick_words.h"

#include "base/common.h"

#include <string.h>

/* The common words, and all that begin with d or o, since those would name an output. */
static const struct {
    const char *names; /* each with a space behind it */
    const char *advice;
} words[] = {
    {"resize adaptive-resize geometry ",
     "write -k fit:800x600 to shrink in proportion, -k resize:800x600 or -k resize:50%"},
    {"thumbnail ", "write -k fit:200 --strip"},
    {"scale ", "write -k resize:50%,box"},
    {"sample ", "write -k resize:50%,nearest"},
    {"filter interpolate ", "put the method after the size, as in -k fit:800,bicubic"},
    {"crop extract shave chop ", "write -k crop:WxH+X+Y, or -k crop:WxH for the centre"},
    {"gravity extent ",
     "write -k crop:WxH to cut from the centre, perhaps after -k cover:WxH, or -k pad:WxH"},
    {"rotate ", "write -k rotate:90, -k rotate:180 or -k rotate:270"},
    {"flip ", "write -k flip:v"},
    {"flop ", "write -k flip:h"},
    {"transpose ", "write -k rotate:90 -k flip:h"},
    {"transverse ", "write -k rotate:90 -k flip:v"},
    {"composite ", "write -k overlay:FILE,PLACE,MARGIN"},
    {"bordercolor ", "write -k pad:WxH,COLOUR"},
    {"blur gaussian-blur gaussian ", "write -k gauss:SIGMA"},
    {"adaptive-blur bilateral-blur selective-blur ", "write -k bilateral:SIGMA,RANGE"},
    {"sharpen unsharp adaptive-sharpen ", "write -k unsharp:SIGMA,AMOUNT"},
    {"despeckle enhance noise ", "write -k median:3"},
    {"statistic ", "write -k median:W, -k box:W, -k erode:W or -k dilate:W"},
    {"morphology ",
     "write -k erode:W, -k dilate:W, -k open:W, -k close:W, -k tophat:W or -k blackhat:W"},
    {"convolve ", "write -k matrix:WEIGHTS or -k @FILE"},
    {"edge canny ", "write -k sobel or -k laplacian"},
    {"emboss ", "write -k emboss"},
    {"negate ", "write -k invert"},
    {"brightness-contrast contrast ", "write -k contrast:F, or -k identity:scale=S,bias=B"},
    {"level ", "write -k levels:LOW,HIGH,GAMMA"},
    {"gamma ", "write -k gamma:G"},
    {"normalize auto-level contrast-stretch ", "write -k autocontrast:CUT"},
    {"equalize ", "write -k equalize"},
    {"clahe ", "write -k clahe:CLIP,TILES"},
    {"auto-threshold ", "write -k threshold:otsu"},
    {"lat ", "write -k adaptive:W"},
    {"monochrome ", "write --gray --bilevel"},
    {"colorspace grayscale type ",
     "write --gray for grey, or --linear to work in linear light; other colour stays as it is"},
    {"draw ", "to paint a rectangle, write -k fill --region=WxH+X+Y"},
    {"virtual-pixel ", "write --border=MODE"},
    {"flatten ", "write -k flatten, perhaps with --background=COLOUR"},
    {"quality ", "write -q N or --quality=N"},
    {"compress ", "write -z N for the effort, or --lossless for WebP"},
    {"interlace ", "write --progressive"},
    {"sampling-factor ", "write --subsample=420"},
    {"depth ", "leave it out for 8 bits a sample, or write --bilevel for 1"},
    {"density units resample ",
     "leave it out, since the input's resolution is kept; -k resize:P% changes the pixels"},
    {"auto-orient ", "leave it out, since steps work on the picture as it is displayed"},
    {"repage ", "leave it out, since a crop keeps no offset"},
    {"path ", "write -d DIR"},
    {"write ", "write -o FILE"},
    {"size ", "for headerless frames, write --raw=WxH:LAYOUT"},
    {"monitor ", "write --progress=always"},
    {"debug ", "write -v"},
    {"orient trim append annotate font pointsize "
     "fuzz frame channel colors modulate profile quantize transparent coalesce layers loop limit "
     "set fx "
     "black-threshold kuwahara decipher deconstruct define delay delete descend deskew direction "
     "displace display dispose dissimilarity-threshold dissolve distort distribute-cache dither "
     "duplicate opaque ordered-dither ",
     "gpufilter has nothing like it: --help and --list show what it has"},
};

const char *magick_word_advice(const char *name)
{
    size_t length = strlen(name);
    for (int i = 0; i < COUNT_OF(words); i++)
        for (const char *each = words[i].names; *each; each = strchr(each, ' ') + 1)
            if (strcspn(each, " ") == length && strncmp(each, name, length) == 0)
                return words[i].advice;
    return NULL;
}
