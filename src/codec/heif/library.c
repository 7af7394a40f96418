#include "codec/heif/library.h"

#include <pthread.h>
#include <string.h>

struct heif_functions libheif;

/* A plugin that does not load shows as a missing codec. */
static void load_plugins(void)
{
    libheif.heif_init(NULL);
}

bool libheif_load(struct gpufilter_error *error)
{
    static const char *const names[] = {HEIF_FUNCTIONS(FUNCTION_NAME) NULL};
    static struct shared_library library = {HEIF_SONAME, names, &libheif, .is_loaded = false};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!shared_library_load(&library, error))
        return false;
    pthread_once(&once, load_plugins);
    return true;
}

bool libheif_check(struct heif_error result, const char *context, struct gpufilter_error *error)
{
    if (result.code == heif_error_Ok)
        return true;
    if (result.code == heif_error_Memory_allocation_error &&
        result.subcode != heif_suberror_Security_limit_exceeded)
        return FAIL_NO_MEMORY(error);
    return FAIL(error, GPUFILTER_FAILED, "%s: %.*s", context, (int)strcspn(result.message, "\n"),
                result.message);
}
