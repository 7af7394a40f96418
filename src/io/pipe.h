/* What input and output do alike to a pipe. */
#ifndef IO_PIPE_H
#define IO_PIPE_H

#include <fcntl.h>

/* The default of 64 KiB costs a context switch for every few rows of video; 1 MiB is the most that
 * Linux grants without privilege. Does nothing to other kinds of file, or to a larger pipe. */
static inline void enlarge_pipe(int descriptor)
{
    enum { PIPE_BYTES = 1 << 20 };
    int size = fcntl(descriptor, F_GETPIPE_SZ);
    if (size >= 0 && size < PIPE_BYTES)
        fcntl(descriptor, F_SETPIPE_SZ, PIPE_BYTES);
}

#endif
