#include "base/diagnostics.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(struct gpufilter_error *error, enum gpufilter_status status, const char *format, ...)
{
    /* Formatted aside, because an argument may be the message that is being replaced. */
    struct gpufilter_error fresh = {.status = status};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    *error = fresh;
}

/* CUDA has the same words for it. */
bool error_is_shortage(const struct gpufilter_error *error)
{
    return strstr(error->message, "out of memory");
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
