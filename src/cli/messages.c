#include "cli/messages.h"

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
