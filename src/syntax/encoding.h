/* From the bytes of a text file to a string. */
#ifndef SYNTAX_ENCODING_H
#define SYNTAX_ENCODING_H

#include "base/diagnostics.h"

#include <stddef.h>

/* Whether a file that begins with these bytes can be text: it has UTF-16's mark, or no zero. */
bool could_be_text(const void *bytes, size_t size);

/* UTF-16 with its mark becomes UTF-8, and all other text stays as it is. The caller frees it. */
char *decode_text(const void *bytes, size_t size, struct gpufilter_error *error);

#endif
