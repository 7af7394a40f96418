/* Shared libraries that are loaded on first use. libtiff, libheif and the like bring dozens of
 * others, and linking them would slow the start of every job. */
#ifndef CODEC_LOADER_H
#define CODEC_LOADER_H

#include "base/diagnostics.h"

#include <stddef.h>

/* Each takes a list of functions, written as a macro that applies its argument to every name. */
#define FUNCTION_POINTERS(list) list(FUNCTION_POINTER)
#define FUNCTION_NAMES(list) ((const char *const[]){list(FUNCTION_NAME) NULL})

#define FUNCTION_POINTER(name) __typeof__(name) *(name);
#define FUNCTION_NAME(name) #name,

struct shared_library {
    const char *soname;
    const char *const *names; /* FUNCTION_NAMES(), of its own or of those that it needs */
    void *pointers;           /* a struct of FUNCTION_POINTERS() for the same list */
    bool is_loaded;
};

/* Fills the pointers, for the life of the process. Any thread may call it, and at any time. */
bool shared_library_load(struct shared_library *library, struct gpufilter_error *error);

/* After a call into one that has failed, and before which errno was cleared: whether memory was
 * short, for work that takes about `size` bytes. malloc() also leaves ENOMEM where it succeeds at a
 * second attempt, and under a limit on address space a thread may need one every time. */
bool shared_library_lacked_memory(size_t size);

#endif
