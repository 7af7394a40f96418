/* Calling libjpeg, which reports errors by a jump and most damage only as a warning. */
#ifndef CODEC_JPEG_GUARD_H
#define CODEC_JPEG_GUARD_H

#include "base/diagnostics.h"

#include <setjmp.h>
#include <stdio.h> /* jpeglib.h needs FILE */

#include <jpeglib.h>

#include <jerror.h> /* its numbering depends on jpeglib.h */

struct guard {
    struct jpeg_error_mgr manager;
    jmp_buf escape;
    struct gpufilter_error *error; /* during guard_run() */
    /* Whether a warning may pass. If NULL, none does. */
    bool (*is_harmless)(j_common_ptr codec);
};

/* Returns the value for a libjpeg object's `err`. */
struct jpeg_error_mgr *guard_init(struct guard *guard, bool (*is_harmless)(j_common_ptr codec));

/* Calls `work`, which may call libjpeg and may be left by a jump, so it must not own anything that
 * `context` does not lead to. After a failure the libjpeg object can only be destroyed. */
bool guard_run(struct guard *guard, bool (*work)(void *context, struct gpufilter_error *error),
               void *context, struct gpufilter_error *error);

/* For libjpeg's callbacks: where their error goes, and the way out once it is set. */
struct gpufilter_error *guard_error(j_common_ptr codec);
_Noreturn void guard_escape(j_common_ptr codec);

#endif
