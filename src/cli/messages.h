/* Lines on standard error, each written whole. */
#ifndef CLI_MESSAGES_H
#define CLI_MESSAGES_H

#include "base/diagnostics.h"

/* Call once, before the rest and before any thread starts. */
void messages_set_up(void);

/* Prints "gpufilter: FILE: text"; `file` may be NULL. */
PRINTF_LIKE(2) void message(const char *file, const char *format, ...);

/* Prints warnings, which begin "SUBJECT: " if they have one, or drops them if `quiet`. */
struct warnings message_warnings(bool quiet);

#endif
