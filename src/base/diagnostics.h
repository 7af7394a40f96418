/* How code below the command line reports errors and warnings, since it never prints. */
#ifndef BASE_DIAGNOSTICS_H
#define BASE_DIAGNOSTICS_H

#include "gpufilter.h"

#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

PRINTF_LIKE(3)
void error_set(struct gpufilter_error *error, enum gpufilter_status status, const char *format,
               ...);

/* Sets the error and is false, for `return FAIL(...)`. A macro, so that analysers see the false. */
#define FAIL(error, status, ...) (error_set(error, status, __VA_ARGS__), false)
#define FAIL_NO_MEMORY(error) FAIL(error, GPUFILTER_FAILED, "out of memory")

/* Whether memory ran out, on the host or on a GPU. */
bool error_is_shortage(const struct gpufilter_error *error);

/* Where warnings go. With a null `receive` they are dropped. */
struct warnings {
    void (*receive)(void *context, const char *message);
    void *context;
};

PRINTF_LIKE(2) void warnings_add(const struct warnings *warnings, const char *format, ...);

#endif
