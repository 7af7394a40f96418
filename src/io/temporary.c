#include "io/temporary.h"

#include "io/identity.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* A name and its entry here change together, between begin_change() and end_change(). A handler
 * cannot take the lock, so it sets `abandoned`, which bars new changes, and waits for the rest. */
static struct {
    pthread_mutex_t lock;
    struct temporary *first;
    atomic_int changes_under_way;
    atomic_bool abandoned;
    atomic_uint serial;
} registry = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Signals are held back, since a handler on this thread would wait for it for ever. */
static sigset_t begin_change(void)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &previous);
    registry.changes_under_way++;
    if (registry.abandoned) {
        registry.changes_under_way--;
        for (;;)
            pause();
    }
    return previous;
}

static void end_change(struct temporary *temporary, bool named, const sigset_t *signals)
{
    int cause = errno;
    pthread_mutex_lock(&registry.lock);
    struct temporary **link = &registry.first;
    while (*link && *link != temporary)
        link = &(*link)->next;
    if (named != temporary->named) {
        *link = named ? temporary : temporary->next;
        temporary->next = NULL;
        temporary->named = named;
    }
    pthread_mutex_unlock(&registry.lock);
    registry.changes_under_way--;
    pthread_sigmask(SIG_SETMASK, signals, NULL);
    errno = cause;
}

/* Links `path`, or without one creates a file. The name owes nothing to the output's, so it fits
 * however long that is, and it has no extension for a later batch to pick up. */
static int take_free_name(struct temporary *temporary, int folder, const char *path, mode_t mode)
{
    const char *name = temporary->name;
    temporary->folder = folder;
    int result;
    do {
        snprintf(temporary->name, sizeof temporary->name, ".gpufilter-%d-%u", (int)getpid(),
                 registry.serial++);
        sigset_t signals = begin_change();
        result = path ? linkat(AT_FDCWD, path, folder, name, AT_SYMLINK_FOLLOW)
                      : openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        end_change(temporary, result >= 0, &signals);
    } while (result < 0 && errno == EEXIST);
    return result;
}

int temporary_create(struct temporary *temporary, int folder, mode_t mode)
{
    return take_free_name(temporary, folder, NULL, mode);
}

int temporary_link(struct temporary *temporary, int folder, const char *path)
{
    return take_free_name(temporary, folder, path, 0);
}

/* The last resort, which only another process can outrun. */
static int look_then_rename(int folder, const char *from, const char *to)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    struct stat file;
    pthread_mutex_lock(&turn);
    bool taken = fstatat(folder, to, &file, AT_SYMLINK_NOFOLLOW) == 0;
    int result = taken ? -1 : renameat(folder, from, folder, to);
    int cause = taken ? EEXIST : errno;
    pthread_mutex_unlock(&turn);
    errno = cause;
    return result;
}

/* NFS lacks the flag, FAT lacks links, and some FUSE drivers lack both. */
int rename_if_free(int folder, const char *from, const char *to)
{
    int result = renameat2(folder, from, folder, to, RENAME_NOREPLACE);
    if (result == 0 || errno == EEXIST)
        return result;
    if (linkat(folder, from, folder, to, 0) < 0)
        return errno == EEXIST ? -1 : look_then_rename(folder, from, to);
    unlinkat(folder, from, 0);
    return 0;
}

int temporary_rename(struct temporary *temporary, const char *name, bool replace)
{
    int folder = temporary->folder;
    sigset_t signals = begin_change();
    int result = replace ? renameat(folder, temporary->name, folder, name)
                         : rename_if_free(folder, temporary->name, name);
    end_change(temporary, result < 0, &signals);
    return result;
}

static bool holds(const struct temporary *temporary, const struct stat *expected)
{
    struct stat file;
    return fstatat(temporary->folder, temporary->name, &file, AT_SYMLINK_NOFOLLOW) == 0 &&
           file_is_same_version(expected, &file);
}

static int exchange(const struct temporary *temporary, const char *name)
{
    return renameat2(temporary->folder, temporary->name, temporary->folder, name, RENAME_EXCHANGE);
}

/* After an exchange that took the wrong file. Says whether what the temporary name then holds may
 * go: our own file, or one that yet another has been saved over meanwhile. */
static bool put_back(const struct temporary *temporary, const char *name, const struct stat *own)
{
    return exchange(temporary, name) == 0 &&
           (holds(temporary, own) || exchange(temporary, name) == 0);
}

/* No call renames on a condition, so the two are exchanged, and the old one is then looked at. */
int temporary_supplant(struct temporary *temporary, const char *name, const struct stat *expected)
{
    struct stat own;
    if (fstatat(temporary->folder, temporary->name, &own, 0) < 0)
        return -1;
    sigset_t signals = begin_change();
    int result = exchange(temporary, name);
    bool is_wrong = result == 0 && !holds(temporary, expected);
    bool is_gone = result < 0 && errno == ENOENT;
    end_change(temporary, !is_wrong || put_back(temporary, name, &own), &signals);
    if (is_wrong || is_gone) {
        errno = ESTALE;
        return -1;
    }
    if (result < 0)
        return temporary_rename(temporary, name, true);
    temporary_remove(temporary);
    return 0;
}

void temporary_remove(struct temporary *temporary)
{
    if (!temporary->named)
        return;
    sigset_t signals = begin_change();
    unlinkat(temporary->folder, temporary->name, 0);
    end_change(temporary, false, &signals);
}

void temporary_abandon_all(void)
{
    registry.abandoned = true;
    while (registry.changes_under_way > 0)
        poll(NULL, 0, 1);
    for (const struct temporary *each = registry.first; each; each = each->next)
        unlinkat(each->folder, each->name, 0);
}
