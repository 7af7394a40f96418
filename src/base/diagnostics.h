/* How code below the command line reports errors and warnings, since it never prints. */
#ifndef BASE_DIAGNOSTICS_H
#define BASE_DIAGNOSTICS_H

#include "gpufilter.h"

#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* A message says what is wrong, and names no option: each client spells those in its own way, and
 * gives its advice by the error's cause. */
PRINTF_LIKE(4)
void error_set(struct gpufilter_error *error, enum gpufilter_status status,
               enum gpufilter_cause cause, const char *format, ...);

/* For a call that failed with `number`, an errno value. Its text may follow that of `format`. */
PRINTF_LIKE(4)
void error_set_system(struct gpufilter_error *error, int number, bool adds_text, const char *format,
                      ...);

/* Puts text before the message, and keeps the rest of the error. */
PRINTF_LIKE(2) void error_prefix(struct gpufilter_error *error, const char *format, ...);

/* These set the error and are false, for `return FAIL(...)`. Macros, so that analysers see that. */
#define FAIL(error, status, ...) FAIL_FOR(error, status, GPUFILTER_CAUSE_OTHER, __VA_ARGS__)
#define FAIL_FOR(error, status, cause, ...) (error_set(error, status, cause, __VA_ARGS__), false)
#define FAIL_SYSTEM(error, number, ...) (error_set_system(error, number, true, __VA_ARGS__), false)
#define FAIL_SYSTEM_AS(error, number, ...)                                                         \
    (error_set_system(error, number, false, __VA_ARGS__), false)
#define FAIL_NO_MEMORY(error)                                                                      \
    FAIL_FOR(error, GPUFILTER_FAILED, GPUFILTER_CAUSE_NO_MEMORY, "out of memory")
#define FAIL_WITHIN(error, ...) (error_prefix(error, __VA_ARGS__), false)

/* Where warnings go. With a null `receive` they are dropped. */
struct warnings {
    void (*receive)(void *context, const char *message);
    void *context;
};

PRINTF_LIKE(2) void warnings_add(const struct warnings *warnings, const char *format, ...);

#endif
