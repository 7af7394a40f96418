#include "codec/loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* About what one maps, with those that it needs. */
enum { LIBRARY_BYTES = 8 << 20 };

bool shared_library_lacked_memory(size_t size)
{
    if (errno != ENOMEM)
        return false;
    errno = 0;
    void *volatile trial = malloc(size);
    bool is_false_alarm = trial && *(volatile int *)&errno == ENOMEM;
    free(trial);
    return !is_false_alarm;
}

static bool find_functions(const struct shared_library *library, struct gpufilter_error *error)
{
    errno = 0;
    void *handle = dlopen(library->soname, RTLD_LAZY), *function = handle;
    for (int i = 0; function && library->names[i]; i++) {
        function = dlsym(handle, library->names[i]);
        memcpy((void **)library->pointers + i, &function, sizeof function);
    }
    if (!function && shared_library_lacked_memory(LIBRARY_BYTES))
        return FAIL_NO_MEMORY(error);
    return function ||
           FAIL(error, GPUFILTER_FAILED, "cannot load %s: %s", library->soname, dlerror());
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* The thread that held it is not in the child. Waiting for it before the fork could deadlock, since
 * a library may register such handlers as it loads. */
static void unlock_in_child(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(NULL, NULL, unlock_in_child);
}

bool shared_library_load(struct shared_library *library, struct gpufilter_error *error)
{
    pthread_mutex_lock(&lock);
    bool is_loaded = library->is_loaded || find_functions(library, error);
    library->is_loaded = is_loaded;
    pthread_mutex_unlock(&lock);
    return is_loaded;
}
