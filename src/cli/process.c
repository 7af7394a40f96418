#include "cli/process.h"

#include "base/common.h"
#include "io/ending.h"
#include "io/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* How long a signal waits for finished images to be reported, which a full pipe can hold up. */
enum { GRACE_SECONDS = 3 };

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
    temporary_abandon_all();
    signal(number, SIG_DFL);
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, number);
    pthread_sigmask(SIG_UNBLOCK, &blocked, NULL);
    raise(number);
    _exit(128 + number); /* the first process of a container is immune to that */
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    int earlier = ending_begin(number);
    bool grace_is_over = earlier && number == SIGALRM && info->si_code == SI_KERNEL;
    if (grace_is_over || number == SIGABRT || !ending_is_held())
        end_by_signal(earlier ? earlier : number);
    if (earlier)
        return;
    struct sigaction action;
    sigaction(number, NULL, &action);
    sigaction(SIGALRM, &action, NULL);
    alarm(GRACE_SECONDS);
}

static bool handle_signals(void)
{
    static const int endings[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,   SIGALRM, SIGUSR1,
                                  SIGUSR2, SIGXCPU, SIGPROF, SIGVTALRM, SIGIO,   SIGABRT};
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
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

/* A thread reserves far more than it uses: 64 MiB for an arena of malloc's, and `ulimit -s` for its
 * stack. Under `ulimit -v` or `-d` that counts, so each gets only a small share of the limit. */
static void fit_memory_limit(void)
{
    enum { LIMIT_PER_ARENA = 1 << 30, STACKS_IN_LIMIT = 4096 };
    enum { LEAST_STACK = 512 << 10, MOST_STACK = 8 << 20, MOST_ARENAS = 1024 };
    struct rlimit space, data;
    if (getrlimit(RLIMIT_AS, &space) != 0 || getrlimit(RLIMIT_DATA, &data) != 0)
        return;
    rlim_t limit = MIN(space.rlim_cur, data.rlim_cur);
    if (limit == RLIM_INFINITY)
        return;
#ifdef __GLIBC__
    if (space.rlim_cur / LIMIT_PER_ARENA < MOST_ARENAS)
        mallopt(M_ARENA_MAX, 1 + (int)(space.rlim_cur / LIMIT_PER_ARENA));
#endif
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes,
                              MAX(LEAST_STACK, MIN(limit / STACKS_IN_LIMIT, MOST_STACK)));
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}

bool process_set_up(struct gpufilter_error *error)
{
    tune_allocator();
    fit_memory_limit();
    if (fill_standard_descriptors() && handle_signals())
        return true;
    return FAIL(error, GPUFILTER_FAILED, "cannot start: %s", strerror(errno));
}
