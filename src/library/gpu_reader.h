/* Reads a list of files on a context's GPU. Threads prepare the pictures, and whichever fills a
 * group takes it through the device while the others go on. */
#ifndef LIBRARY_GPU_READER_H
#define LIBRARY_GPU_READER_H

#include "library/file.h"

/* Sets the context's culprit and variants. */
bool gpu_read(const struct file_list *list, struct gpufilter_error *error);

/* What it keeps in a context. Takes NULL too. */
void gpu_reader_free(struct gpu_reader *reader);

#endif
