/* Kernel files, as gpufilter-kernel(5) describes them. */
#ifndef SYNTAX_KERNEL_FILE_H
#define SYNTAX_KERNEL_FILE_H

#include "syntax/draft.h"

#include <stdio.h>

enum { MAX_KERNEL_FILE_BYTES = 1 << 20 };

/* After a failure `*line` is the one at fault, or 0 for the file as a whole. */
bool kernel_file_parse(struct draft *draft, const char *bytes, size_t size, int *line,
                       struct gpufilter_error *error);

/* Reads to the end of `file`, which may be a pipe. */
bool kernel_file_read(struct draft *draft, FILE *file, int *line, struct gpufilter_error *error);

#endif
