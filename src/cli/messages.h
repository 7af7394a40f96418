/* Lines on standard error, each written whole. */
#ifndef CLI_MESSAGES_H
#define CLI_MESSAGES_H

#include "base/diagnostics.h"

/* Call once, before the rest and before any thread starts. */
void messages_set_up(void);

/* Prints "gpufilter: FILE: text"; `file` may be NULL. */
PRINTF_LIKE(2) void message(const char *file, const char *format, ...);

/* The error's message, and what the command's options can do about its cause. */
struct explanation {
    char text[sizeof((struct gpufilter_error *)0)->message + 64];
};
struct explanation explain(const struct gpufilter_error *error);

/* Prints warnings, which begin "SUBJECT: " if they have one, or drops them if `quiet`. */
struct warnings message_warnings(bool quiet);

#endif
