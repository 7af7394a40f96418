#include "cli/messages.h"

#include "base/common.h"
#include "cli/text.h"

#include <limits.h>
#include <stdarg.h>
#include <string.h>

enum { LONGEST_TEXT = 2048 }; /* twice an error's message */

void messages_set_up(void)
{
    /* Holds a line of which every byte is escaped, so that it leaves in one write and does not mix
     * with the lines of other processes. */
    static char buffer[4 * (PATH_MAX + LONGEST_TEXT)];
    setvbuf(stderr, buffer, _IOFBF, sizeof buffer);
    text_set_up();
}

void message(const char *file, const char *format, ...)
{
    char text[LONGEST_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    fputs("gpufilter: ", stderr);
    if (file) {
        text_write_visible(stderr, file);
        fputs(": ", stderr);
    }
    text_write_visible(stderr, text);
    fputc('\n', stderr);
    fflush(stderr);
}

struct explanation explain(const struct gpufilter_error *error)
{
    static const char *const advice[] = {
        [GPUFILTER_CAUSE_UNKNOWN_FORMAT] = " (headerless frames need --raw)",
        [GPUFILTER_CAUSE_UNKNOWN_STEP] = "; --list shows them all",
        [GPUFILTER_CAUSE_SEVERAL_STEPS] = "; give each step a -k of its own",
        [GPUFILTER_CAUSE_PIXEL_LIMIT] = "; --max-pixels changes it",
        [GPUFILTER_CAUSE_NEEDS_GRAY] = ", or add --gray",
        [GPUFILTER_CAUSE_NEEDS_BILEVEL] = ", or add --bilevel",
        [GPUFILTER_CAUSE_NEEDS_PAGE] = ", or choose one with --page=N",
        [GPUFILTER_CAUSE_NEEDS_RANGE] =
            "; state it with --range=LOW,HIGH, --range=auto or --range=full",
        [GPUFILTER_CAUSE_NEEDS_FORCE] = ", or add --force",
        [GPUFILTER_CAUSE_NEEDS_METADATA] = ", or choose with --metadata=all, rights or none",
        [GPUFILTER_CAUSE_RAW_FRAME_CUT] = ", or --raw has the wrong size or layout",
    };
    int cause = gpufilter_error_cause(error);
    bool has_advice = cause < COUNT_OF(advice) && advice[cause];
    struct explanation explanation;
    snprintf(explanation.text, sizeof explanation.text, "%s%s", error->message,
             has_advice ? advice[cause] : "");
    return explanation;
}

static void print_warning(void *context, const char *text)
{
    (void)context;
    const char *colon = strstr(text, ": "), *cause = colon ? colon + 2 : text;
    message(NULL, "%.*swarning: %s", (int)(cause - text), text, cause);
}

struct warnings message_warnings(bool quiet)
{
    return (struct warnings){.receive = quiet ? NULL : print_warning};
}
