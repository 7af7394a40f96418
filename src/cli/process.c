#include "cli/process.h"

#include "batch/pipeline.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* An output file must not take the number of a closed standard error, and so receive messages. The
 * stand-ins face the wrong way, so that using one still fails. */
static bool fill_standard_descriptors(void)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 &&
            open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            return false;
    return true;
}

static void end_by_signal(int number)
{
    pipeline_abandon_outputs();
    signal(number, SIG_DFL);
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, number);
    pthread_sigmask(SIG_UNBLOCK, &blocked, NULL);
    raise(number);
    _exit(128 + number); /* the first process of a container is immune to that */
}

static bool handle_signals(void)
{
    static const int endings[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,   SIGALRM, SIGUSR1,
                                  SIGUSR2, SIGXCPU, SIGPROF, SIGVTALRM, SIGIO,   SIGABRT};
    struct sigaction action = {.sa_handler = end_by_signal};
    sigfillset(&action.sa_mask);
    for (int i = 0; i < COUNT_OF(endings); i++) {
        struct sigaction inherited;
        /* One that is ignored, as under nohup, stays so. */
        if (sigaction(endings[i], NULL, &inherited) != 0 ||
            (inherited.sa_handler == SIG_DFL && sigaction(endings[i], &action, NULL) != 0))
            return false;
    }
    /* A closed pipe ends the program quietly even where the parent ignores SIGPIPE, as Python and
     * systemd do. A file that grows past its limit is a write error, so other images go on. */
    return sigaction(SIGPIPE, &action, NULL) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR;
}

/* Left to adjust these itself, glibc hands a codec's scratch memory back after every strip, to
 * fault it in again, and scatters whole pictures over heaps that then grow with the batch. */
static void tune_allocator(void)
{
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, 2 << 20);
    mallopt(M_TRIM_THRESHOLD, 8 << 20);
#endif
}

bool process_set_up(struct gpufilter_error *error)
{
    tune_allocator();
    if (fill_standard_descriptors() && handle_signals())
        return true;
    return FAIL(error, GPUFILTER_FAILED, "cannot start: %s", strerror(errno));
}

void process_hasten_cuda_start(void)
{
    /* If this fails, CUDA only starts later. */
    (void)setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);
}
