/* Which files -r takes, and which others are pictures all the same. Extensions decide. */
#ifndef CLI_TYPES_H
#define CLI_TYPES_H

#include "cli/command.h"

/* Sets a bit for each format that --types names, or that its default does. */
bool types_read(unsigned *formats, const struct command *command, struct gpufilter_error *error);

/* Whether the name is that of a picture, in a format that can be read or in any other. */
bool names_a_picture(const char *path);

#endif
