#include "cli/command.h"

#include "base/common.h"
#include "cli/magick_words.h"
#include "syntax/named.h"
#include "syntax/suggest.h"

#include <getopt.h>
#include <limits.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

struct option_row {
    const char *name;
    const char *value; /* what --help calls it; NULL for a flag */
    char letter;
    bool repeats;
    size_t field; /* a bool for a flag, a struct texts if it repeats, else a string */
    const char *help;
    const char *heading; /* in --help, above this row */
};

#define FIELD(name) .field = offsetof(struct command, name)

static const struct option_row rows[] = {
    {"kernel", "FILTER", 'k', FIELD(kernels), "add a step, in order; with none, only convert",
     .repeats = true, .heading = "Filtering"},
    {"border", "MODE", 'b', FIELD(border),
     "replicate (default), reflect, reflect101, wrap,\nconstant[:LEVEL] or transparent"},
    {"alpha", "MODE", 0, FIELD(alpha), "weighted (default), keep or straight"},
    {"linear", NULL, 0, FIELD(linear), "filter colour in linear light"},
    {"srgb", NULL, 0, FIELD(srgb), "first convert colours to sRGB, by their profile"},
    {"gray", NULL, 0, FIELD(gray), "first reduce colour to luma"},
    {"region", "WxH+X+Y", 0, FIELD(regions), "change only this rectangle; may be repeated",
     .repeats = true},
    {"regions", "FILE|DIR", 0, FIELD(boxes),
     "change only each image's boxes, from a CSV table\nor a folder of YOLO labels",
     .repeats = true},
    {"unmatched", "ACTION", 0, FIELD(unmatched), "on boxes for no input: stop (default) or ignore"},
    {"grow", "P%", 0, FIELD(grow), "move each side of every region out by P%"},

    {"output", "FILE", 'o', FIELD(output), "write the one input to FILE", .heading = "Files"},
    {"format", "FORMAT", 'f', FIELD(format), "png, jpeg, tiff, webp, avif or pnm, for any name"},
    {"quality", "N", 'q', FIELD(quality),
     "1 to 100 (default for JPEG: as the input, else 90;\nfor WebP: 80; for AVIF: 60)"},
    {"compression", "N", 'z', FIELD(compression),
     "of PNG, TIFF and lossless WebP, 0 to 9 (default:\nthe fast encoder; for WebP 6)"},
    {"lossless", NULL, 0, FIELD(lossless), "write WebP or AVIF without loss"},
    {"bilevel", NULL, 0, FIELD(bilevel), "write grey as 1 bit a pixel, to PNG, TIFF or PBM"},
    {"progressive", NULL, 0, FIELD(progressive), "write progressive JPEG"},
    {"optimize", NULL, 0, FIELD(optimize), "give each JPEG Huffman tables of its own"},
    {"subsample", "MODE", 0, FIELD(subsample), "chroma of JPEG and AVIF: 444, 422 or 420"},
    {"page", "N", 0, FIELD(page), "read only this page or frame, counting from 1"},
    {"range", "LOW,HIGH", 0, FIELD(range), "the samples that become 0 and 255; or auto, or full"},
    {"background", "COLOUR", 0, FIELD(background),
     "for pad, flatten and formats without alpha: #RRGGBB,\n#RGB, gray, black or white (the "
     "default)"},
    {"metadata", "WHICH", 0, FIELD(metadata),
     "all, rights (author and copyright) or none\n(default: all, but none where steps hide)"},
    {"strip", NULL, 0, FIELD(strip), "--metadata=none: keep only colour and orientation"},
    {"force", NULL, 0, FIELD(force), "replace an input even if depth or frames are lost"},
    {"preserve-date", NULL, 0, FIELD(preserve_date),
     "give each output its input's modification time"},
    {"no-clobber", NULL, 'n', FIELD(no_clobber),
     "skip inputs whose output exists; in place, those\nthat the same steps and options have "
     "replaced"},
    {"raw", "WxH:LAYOUT", 0, FIELD(raw), "read headerless frames of gray, rgb or rgba"},
    {"max-pixels", "N", 0, FIELD(max_pixels), "refuse larger images (default 1073741824)"},

    {"output-dir", "DIR", 'd', FIELD(output_dir), "write each input under its own name in DIR",
     .heading = "Batches"},
    {"parents", NULL, 0, FIELD(parents), "with -d, keep each input's path below DIR"},
    {"suffix", "TEXT", 0, FIELD(suffix), "add TEXT to each name, before the extension"},
    {"in-place", NULL, 0, FIELD(in_place), "replace each input"},
    {"recursive", NULL, 'r', FIELD(recursive), "take the images in and below each folder"},
    {"types", "LIST", 0, FIELD(types),
     "what -r takes: png, jpeg, tiff, webp, avif, heic,\ngif, bmp, pnm, pbm or all (default; with\n"
     "--in-place, png,jpeg,pnm)"},
    {"files-from", "FILE", 0, FIELD(lists), "read input names from FILE, one a line",
     .repeats = true},
    {"null", NULL, '0', FIELD(null), "those names are separated by NUL bytes"},
    {"shard", "K/N", 0, FIELD(shard), "do only the K-th of N shares of the inputs"},
    {"dry-run", NULL, 0, FIELD(dry_run), "print what would be written, and write nothing"},

    {"device", "DEVICE", 0, FIELD(device),
     "auto, cpu, gpu or gpu:N (default: GPUFILTER_DEVICE,\nelse auto, whichever ends sooner)",
     .heading = "Devices"},
    {"variant", "NAME", 0, FIELD(variant), "force a variant, and with it its device"},
    {"looped", NULL, 0, FIELD(looped), "the same as --variant=looped"},
    {"unrolled", NULL, 0, FIELD(unrolled), "the same as --variant=unrolled"},
    {"codec", "CODEC", 0, FIELD(codec), "where PNG and JPEG are coded: auto, cpu or gpu"},
    {"jobs", "N", 'j', FIELD(jobs), "use N threads (default: one for each usable CPU)"},

    {"verbose", NULL, 'v', FIELD(verbose), "tell each image's size, variant and times",
     .heading = "Messages"},
    {"quiet", NULL, 0, FIELD(quiet), "print no warnings"},
    {"progress", "WHEN", 0, FIELD(progress), "auto (default), always or never"},
    {"report", "FILE", 0, FIELD(report), "write a line of JSON for each image"},

    {"list", NULL, 0, FIELD(list), "describe every filter", .heading = "Information"},
    {"list-variants", NULL, 0, FIELD(list_variants), "describe the variants, and which run here"},
    {"show", "FILTER", 0, FIELD(show), "print a filter's weights, or what it does"},
    {"help", NULL, 'h', FIELD(help), "print this text"},
    {"version", NULL, 'V', FIELD(version), "print the version"},
};

enum { ROW_COUNT = COUNT_OF(rows), MAX_NAME = 24 };

static const char help_introduction[] =
    "Usage: gpufilter [-k FILTER]... [OPTION]... INPUT OUTPUT\n"
    "   or: gpufilter [-k FILTER]... [OPTION]... -d DIR [INPUT]...\n"
    "   or: gpufilter [-k FILTER]... [OPTION]... --suffix=TEXT|--in-place [INPUT]...\n"
    "Blur, sharpen, resize or crop images, on a GPU or CPU. Reads and writes PNG,\n"
    "JPEG, TIFF, WebP, AVIF and PNM, and reads HEIC, GIF and BMP; also in tar files.\n"
    "'-' is standard input or output. OUTPUT is replaced; for several inputs use -d.\n"
    "\n"
    "Some filters (--list has them all):\n"
    "  gauss5          a slight blur, 5 taps wide; also gauss3, gauss7 and gauss9\n"
    "  gauss:5         a far stronger blur, of sigma 5 pixels; any sigma will do\n"
    "  box:9           the mean of 9 x 9 pixels\n"
    "  unsharp:2,0.8   sharpen, with sigma 2 and amount 0.8\n"
    "  sobel           the strength of edges\n"
    "  median:3        remove specks; also erode, dilate, open and close\n"
    "  bilateral:2,25  smooth with sigma 2, but keep edges of well over 25 levels\n"
    "  adaptive:51     black and white, against the mean around; also threshold:127\n"
    "  autocontrast:1  stretch the tones; also levels:10,240, clahe and invert\n"
    "  pixelate:16     cells of 16 x 16 pixels; fill paints a region over\n"
    "  fit:1600        shrink to at most 1600 x 1600 pixels, in proportion\n"
    "  resize:800x600  exactly that size; also resize:800x, resize:x600, resize:50%\n"
    "  crop:224        a square from the centre; crop:WxH+X+Y is any rectangle\n"
    "  pad:1000        centre on a canvas; also contain:1000, rotate:90 and flip:h\n"
    "  overlay:a.png   lay that picture over the bottom right corner\n"
    "  @FILE           your own weights, from a text file or a spreadsheet's CSV\n";

static const char help_conclusion[] =
    "\n"
    "Examples:\n"
    "  gpufilter -k gauss:2 in.png out.png\n"
    "  gpufilter in.tif out.jpg\n"
    "  gpufilter -k unsharp -d sharp *.jpg\n"
    "  gpufilter -k fit:1600 -k unsharp -q 85 -r -d web photos\n"
    "  gpufilter -k fill --regions=boxes.csv --grow=15% -r -d safe photos\n"
    "\n"
    "Exit status: 0 all done; 1 an image failed; 2 bad usage, and nothing written;\n"
    "3 the device or variant asked for cannot run the job.\n"
    "See also 'man gpufilter', 'man gpufilter-steps' and 'man gpufilter-formats'.\n";

static void print_row(FILE *stream, const struct option_row *row)
{
    enum { HELP_COLUMN = 28 };
    if (row->heading)
        fprintf(stream, "\n%s:\n", row->heading);
    int column = row->letter ? fprintf(stream, "  -%c, --%s", row->letter, row->name)
                             : fprintf(stream, "      --%s", row->name);
    if (row->value)
        column += fprintf(stream, "=%s", row->value);
    for (const char *line = row->help; *line; column = 0) {
        int length = (int)strcspn(line, "\n");
        fprintf(stream, "%*s%.*s\n", HELP_COLUMN - column, "", length, line);
        line += length + (line[length] != '\0');
    }
}

void command_print_help(FILE *stream)
{
    fputs(help_introduction, stream);
    for (int i = 0; i < ROW_COUNT; i++)
        print_row(stream, &rows[i]);
    fputs(help_conclusion, stream);
}

/* What getopt_long returns for a row. */
static int row_code(int index)
{
    return rows[index].letter ? rows[index].letter : UCHAR_MAX + 1 + index;
}

static const struct option_row *row_with_code(int code)
{
    for (int i = 0; i < ROW_COUNT; i++)
        if (row_code(i) == code)
            return &rows[i];
    return NULL;
}

/* NULL if over a third of the letters would have to change. */
static const char *nearest_option(const char *word, int length)
{
    char typed[32];
    snprintf(typed, sizeof typed, "%.*s", length - 2, word + 2);
    const char *nearest = NULL;
    int least = (int)strlen(typed) / 3 + 1;
    for (int i = 0; i < ROW_COUNT; i++) {
        int distance = edit_distance(typed, rows[i].name);
        if (distance < least) {
            least = distance;
            nearest = rows[i].name;
        }
    }
    return nearest;
}

/* `word` is a long option that is no row's name, and starts either none or several. */
static bool refuse_long_option(const char *word, struct gpufilter_error *error)
{
    int length = (int)strcspn(word, "=");
    char matches[sizeof error->message] = "";
    for (int i = 0; i < ROW_COUNT; i++) {
        size_t used = strlen(matches);
        if (length > 2 && strncmp(rows[i].name, word + 2, length - 2) == 0)
            snprintf(matches + used, sizeof matches - used, "%s--%s", used ? " or " : "",
                     rows[i].name);
    }
    if (*matches)
        return FAIL(error, GPUFILTER_INVALID, "%.*s is ambiguous: write %s", length, word, matches);
    char name[MAX_NAME];
    snprintf(name, sizeof name, "%.*s", length - 2, word + 2);
    const struct plain_step *step = plain_step_named(name);
    if (step)
        return FAIL(error, GPUFILTER_INVALID, "unknown option %.*s; that is a step: -k %s%s",
                    length, word, step->name, step->syntax);
    const char *nearest = nearest_option(word, length);
    if (nearest)
        return FAIL(error, GPUFILTER_INVALID, "unknown option %.*s; did you mean --%s?", length,
                    word, nearest);
    return FAIL(error, GPUFILTER_INVALID, "unknown option %.*s; see --help", length, word);
}

/* Explains why getopt_long has just returned '?' or ':'. */
static bool refuse_option(int code, char **argv, struct gpufilter_error *error)
{
    const struct option_row *row = row_with_code(optopt);
    if (row && code == ':')
        return FAIL(error, GPUFILTER_INVALID, "%s needs a value: write --%s=%s", argv[optind - 1],
                    row->name, row->value);
    if (row)
        return FAIL(error, GPUFILTER_INVALID, "--%s takes no value", row->name);
    if (optopt)
        return FAIL(error, GPUFILTER_INVALID,
                    "unknown option -%c; see --help, or put -- before a file name that begins "
                    "with a dash",
                    optopt);
    return refuse_long_option(argv[optind - 1], error);
}

static bool texts_add(struct texts *texts, const char *text, int most,
                      struct gpufilter_error *error)
{
    if (!texts->items)
        texts->items = calloc(most, sizeof *texts->items);
    if (!texts->items)
        return FAIL_NO_MEMORY(error);
    texts->items[texts->count++] = text;
    return true;
}

static bool store(struct command *command, const struct option_row *row, int argc,
                  struct gpufilter_error *error)
{
    void *field = (char *)command + row->field;
    if (!row->value)
        *(bool *)field = true;
    else if (!*optarg)
        return FAIL(error, GPUFILTER_INVALID, "--%s is empty: write --%s=%s", row->name, row->name,
                    row->value);
    else if (row->repeats)
        return texts_add(field, optarg, argc, error);
    else
        *(const char **)field = optarg;
    return true;
}

/* Fails if `word` is a name behind one dash, which getopt_long would take apart: -density would
 * make a folder called ensity. */
static bool check_not_a_name(const char *word, struct gpufilter_error *error)
{
    int length = (int)strcspn(word, "=");
    if (word[0] != '-' || word[1] == '-' || length <= 2 || length > MAX_NAME)
        return true;
    char name[MAX_NAME];
    snprintf(name, sizeof name, "%.*s", length - 1, word + 1);
    const char *advice = magick_word_advice(name);
    if (advice)
        return FAIL(error, GPUFILTER_INVALID, "-%s is ImageMagick's option; %s", name, advice);
    for (int i = 0; i < ROW_COUNT; i++)
        if (strcmp(name, rows[i].name) == 0)
            return FAIL(error, GPUFILTER_INVALID, "-%s needs two dashes: write --%s%s%s", name,
                        name, rows[i].value ? "=" : "", rows[i].value ? rows[i].value : "");
    const struct plain_step *step = plain_step_named(name);
    return !step || FAIL(error, GPUFILTER_INVALID, "unknown option -%s; that is a step: -k %s%s",
                         name, step->name, step->syntax);
}

static bool add_operand(struct command *command, const char *name, int argc,
                        struct gpufilter_error *error)
{
    return *name ? texts_add(&command->operands, name, argc, error)
                 : FAIL(error, GPUFILTER_INVALID, "a file name is empty");
}

bool command_parse(struct command *command, int argc, char **argv, struct gpufilter_error *error)
{
    enum { OPERAND = 1 };
    struct option long_options[ROW_COUNT + 1] = {0};
    /* These keep getopt_long from reordering, so that argv[optind] is next, and from printing. */
    char letters[2 * ROW_COUNT + 3] = "-:";
    char *end = letters + strlen(letters);
    for (int i = 0; i < ROW_COUNT; i++) {
        long_options[i] = (struct option){
            rows[i].name, rows[i].value ? required_argument : no_argument, NULL, row_code(i)};
        if (rows[i].letter)
            *end++ = rows[i].letter;
        if (rows[i].letter && rows[i].value)
            *end++ = ':';
    }

    while (optind < argc) {
        if (!check_not_a_name(argv[optind], error))
            return false;
        int code = getopt_long(argc, argv, letters, long_options, NULL);
        if (code == -1)
            break;
        const struct option_row *row = row_with_code(code);
        if (!row && code != OPERAND)
            return refuse_option(code, argv, error);
        if (!(row ? store(command, row, argc, error) : add_operand(command, optarg, argc, error)))
            return false;
    }
    for (int i = optind; i < argc; i++)
        if (!add_operand(command, argv[i], argc, error))
            return false;
    return true;
}

const char *command_boxes(const struct command *command)
{
    return command->boxes.count > 0 ? command->boxes.items[0] : NULL;
}

void command_free(struct command *command)
{
    free(command->operands.items);
    free(command->kernels.items);
    free(command->regions.items);
    free(command->boxes.items);
    free(command->lists.items);
}
