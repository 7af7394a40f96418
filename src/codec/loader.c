#include "codec/loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>

static bool find_functions(const struct shared_library *library, struct gpufilter_error *error)
{
    errno = 0;
    void *handle = dlopen(library->soname, RTLD_LAZY), *function = handle;
    for (int i = 0; function && library->names[i]; i++) {
        function = dlsym(handle, library->names[i]);
        memcpy((void **)library->pointers + i, &function, sizeof function);
    }
    if (!function && errno == ENOMEM)
        return FAIL_NO_MEMORY(error);
    return function ||
           FAIL(error, GPUFILTER_FAILED, "cannot load %s: %s", library->soname, dlerror());
}

bool shared_library_load(struct shared_library *library, struct gpufilter_error *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    bool is_loaded = library->is_loaded || find_functions(library, error);
    library->is_loaded = is_loaded;
    pthread_mutex_unlock(&lock);
    return is_loaded;
}
