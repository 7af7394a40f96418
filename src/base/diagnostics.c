#include "base/diagnostics.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* The public struct cannot grow, so these lie in the last bytes of its message, behind the text. */
struct details {
    enum gpufilter_cause cause;
    int number;
};

enum { TEXT_SIZE = sizeof((struct gpufilter_error *)0)->message - sizeof(struct details) };

static struct details details_of(const struct gpufilter_error *error)
{
    struct details details;
    memcpy(&details, error->message + TEXT_SIZE, sizeof details);
    return details;
}

static void set_details(struct gpufilter_error *error, struct details details)
{
    memcpy(error->message + TEXT_SIZE, &details, sizeof details);
}

enum gpufilter_cause gpufilter_error_cause(const struct gpufilter_error *error)
{
    return details_of(error).cause;
}

int gpufilter_error_errno(const struct gpufilter_error *error)
{
    return details_of(error).number;
}

/* Formatted aside, because an argument may be the message that is being replaced. */
__attribute__((format(printf, 2, 0))) static void
set_text(struct gpufilter_error *error, const char *format, va_list arguments, const char *ending)
{
    char text[TEXT_SIZE] = "";
    vsnprintf(text, sizeof text, format, arguments);
    size_t length = strlen(text);
    memcpy(text + length, ending, strnlen(ending, sizeof text - length - 1));
    memcpy(error->message, text, sizeof text);
}

void error_set(struct gpufilter_error *error, enum gpufilter_status status,
               enum gpufilter_cause cause, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_text(error, format, arguments, "");
    va_end(arguments);
    error->status = status;
    set_details(error, (struct details){cause, 0});
}

void error_set_system(struct gpufilter_error *error, int number, bool adds_text, const char *format,
                      ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_text(error, format, arguments, adds_text ? strerror(number) : "");
    va_end(arguments);
    error->status = GPUFILTER_FAILED;
    set_details(error, number == ENOMEM ? (struct details){GPUFILTER_CAUSE_NO_MEMORY, 0}
                                        : (struct details){GPUFILTER_CAUSE_SYSTEM, number});
}

void error_prefix(struct gpufilter_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_text(error, format, arguments, error->message);
    va_end(arguments);
}

void warnings_add(const struct warnings *warnings, const char *format, ...)
{
    if (!warnings->receive)
        return;
    struct gpufilter_error warning;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warning.message, sizeof warning.message, format, arguments);
    va_end(arguments);
    warnings->receive(warnings->context, warning.message);
}
