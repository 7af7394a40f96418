/* Loaded with LD_PRELOAD to make calls fail, those of libpng, libjpeg and libwebp included.
 *
 *   FAULT_KIND      which calls count: "allocation", "thread", "write", "sync" or "file"
 *   FAULT_FIRST     the first of them to fail, counting from 1
 *   FAULT_LAST      the last
 *   FAULT_LOG       a file that is given "CALLS BLOCKS" at exit: the calls counted, and the blocks
 *                   of memory still allocated
 *   FAULT_NO_TMPFILE  if set, O_TMPFILE is refused, as on NFS
 *   FAULT_NO_RENAME_FLAGS  likewise RENAME_NOREPLACE and RENAME_EXCHANGE
 *   FAULT_NO_LINKS  likewise hard links, as on FAT
 *   FAULT_NO_ATTRIBUTES  likewise extended attributes; or only the setting of them, if it is "full"
 *   FAULT_FOLD_CASE  if set, relative names are put in lower case
 *   FAULT_INODE_BY_NAME  if set, stat() gives each spelling its own inode number, as FUSE may
 *   FAULT_STALE_ERRNO  if set, malloc() leaves ENOMEM where it succeeds, as after a second attempt
 *   FAULT_LIBJPEG   how libjpeg differs: "mozjpeg" in its defaults, "dct" or "chroma" in its
 *                   pixels, "scans" in its progressive files
 *   FAULT_SIGNAL_ONCE_NAMED  a signal to raise as soon as an output has its name
 *   FAULT_STOP_BEFORE  stops the process before its first "sync" or "exchange" of names
 */
#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <jpeglib.h>

/* The definition that this one hides. It is looked up once, since dlsym() is slow. */
#define NEXT(function)                                                                             \
    ({                                                                                             \
        static void *_Atomic next;                                                                 \
        if (!next)                                                                                 \
            next = dlsym(RTLD_NEXT, #function);                                                    \
        (__typeof__(&(function)))next;                                                             \
    })

static const char *fault_kind; /* NULL until main() */
static long first_fault, last_fault;
static atomic_long calls, blocks;
static _Thread_local bool spared;

static long number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : 0;
}

typedef int main_function(int count, char **arguments, char **environment);
static main_function *program_main;

static int arm_and_run(int count, char **arguments, char **environment)
{
    first_fault = number_in("FAULT_FIRST");
    last_fault = number_in("FAULT_LAST");
    fault_kind = getenv("FAULT_KIND");
    return program_main(count, arguments, environment);
}

/* Faults begin with main(), since the CUDA runtime's constructors do not check their allocations.
 * NOLINTBEGIN(bugprone-reserved-identifier) */
int __libc_start_main(main_function *run, int count, char **arguments, void (*init)(void),
                      void (*fini)(void), void (*loader_fini)(void), void *stack_end);

int __libc_start_main(main_function *run, int count, char **arguments, void (*init)(void),
                      void (*fini)(void), void (*loader_fini)(void), void *stack_end)
{
    program_main = run;
    return NEXT(__libc_start_main)(arm_and_run, count, arguments, init, fini, loader_fini,
                                   stack_end);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* glibc first lets go of its caches. A sanitizer hides some blocks, and finds leaks itself. */
static long count_unfreed_blocks(void)
{
    void (*free_caches)(void) = dlsym(RTLD_DEFAULT, "__libc_freeres");
    if (!free_caches || dlsym(RTLD_DEFAULT, "__sanitizer_set_report_path"))
        return 0;
    free_caches();
    return blocks;
}

__attribute__((destructor)) static void write_log(void)
{
    fault_kind = NULL;
    const char *path = getenv("FAULT_LOG");
    int log = path ? creat(path, 0666) : -1;
    if (log >= 0)
        dprintf(log, "%ld %ld\n", (long)calls, count_unfreed_blocks());
}

static bool fails(const char *kind, int cause)
{
    if (!fault_kind || spared || strcmp(kind, fault_kind) != 0)
        return false;
    long call = ++calls;
    if (call < first_fault || call > last_fault)
        return false;
    errno = cause;
    return true;
}

static bool lacks(const char *variable, int cause)
{
    if (!getenv(variable))
        return false;
    errno = cause;
    return true;
}

static bool is_set_to(const char *variable, const char *value)
{
    const char *setting = getenv(variable);
    return setting && strcmp(setting, value) == 0;
}

static void stop_before(const char *call)
{
    static atomic_bool has_stopped;
    if (is_set_to("FAULT_STOP_BEFORE", call) && !atomic_exchange(&has_stopped, true))
        raise(SIGSTOP);
}

static const char *fold(const char *path, char copy[PATH_MAX])
{
    if (!getenv("FAULT_FOLD_CASE") || *path == '/' || !memccpy(copy, path, '\0', PATH_MAX))
        return path;
    for (char *letter = copy; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return copy;
}

#define FOLDED(path) fold(path, (char[PATH_MAX]){0})

/* Passes on the result of a call that gives a file this name. */
static int named(const char *name, int result)
{
    int number = (int)number_in("FAULT_SIGNAL_ONCE_NAMED");
    if (number && result == 0 && *name != '.')
        raise(number);
    return result;
}

static void release(void *block)
{
    NEXT(free)(block);
}

static void *counted(void *block)
{
    release(NULL); /* looks free() up now, since dlsym() may be the first to need it */
    blocks += block != NULL;
    return block;
}

/* libtiff 4.5 crashes or leaks if its notes of a directory cannot be allocated. Its buffers for
 * pixels are larger, and do fail. The dynamic linker ends the process for want of a library's
 * thread-local data. */
static bool allocation_fails(size_t size, const void *caller)
{
    enum { LEAST_LIBTIFF_BUFFER = 4096 };
    Dl_info place;
    bool must_succeed =
        fault_kind && !spared && size < LEAST_LIBTIFF_BUFFER && dladdr(caller, &place) &&
        (strstr(place.dli_fname, "libtiff") || strstr(place.dli_fname, "/ld-linux"));
    return !must_succeed && fails("allocation", ENOMEM);
}

static void *allocate(size_t size, const void *caller)
{
    void *block = allocation_fails(size, caller) ? NULL : counted(NEXT(malloc)(size));
    if (program_main && getenv("FAULT_STALE_ERRNO"))
        errno = ENOMEM;
    return block;
}

#define CALLER __builtin_return_address(0)

/* The C library's headers name these parameters with underscores. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

void *malloc(size_t size)
{
    return allocate(size, CALLER);
}

/* Through malloc(), since an older dlsym() calls this. */
void *calloc(size_t count, size_t size)
{
    size_t total;
    void *block = __builtin_mul_overflow(count, size, &total) ? NULL : allocate(total, CALLER);
    return block ? memset(block, 0, total) : NULL;
}

void *realloc(void *block, size_t size)
{
    if (!block)
        return allocate(size, CALLER);
    return allocation_fails(size, CALLER) ? NULL : NEXT(realloc)(block, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return allocation_fails(size, CALLER) ? NULL : counted(NEXT(aligned_alloc)(alignment, size));
}

void free(void *block)
{
    if (!block)
        return;
    blocks--;
    release(block);
}

/* If an allocation fails in the first two, glibc loses track of its own blocks; in the third, a
 * sanitizer gives up. */
char *setlocale(int category, const char *name)
{
    spared = true;
    char *result = NEXT(setlocale)(category, name);
    spared = false;
    return result;
}

int setenv(const char *name, const char *value, int replace)
{
    spared = true;
    int result = NEXT(setenv)(name, value, replace);
    spared = false;
    return result;
}

int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes)
{
    spared = true;
    int result = NEXT(pthread_getattr_np)(thread, attributes);
    spared = false;
    return result;
}

/* It counts as one allocation, since glibc ends the process if some of its own fail. */
void *dlopen(const char *name, int flags)
{
    if (fails("allocation", ENOMEM))
        return NULL;
    spared = true;
    void *library = NEXT(dlopen)(name, flags);
    spared = false;
    return library;
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
                   void *argument)
{
    return fails("thread", EAGAIN) ? EAGAIN
                                   : NEXT(pthread_create)(thread, attributes, start, argument);
}

/* Takes half of a large block, as a write may. */
ssize_t write(int descriptor, const void *data, size_t size)
{
    size_t taken = size > 1 << 16 ? size / 2 : size;
    return fails("write", ENOSPC) ? -1 : NEXT(write)(descriptor, data, taken);
}

ssize_t getxattr(const char *path, const char *name, void *value, size_t size)
{
    if (!is_set_to("FAULT_NO_ATTRIBUTES", "full") && lacks("FAULT_NO_ATTRIBUTES", ENOTSUP))
        return -1;
    return NEXT(getxattr)(FOLDED(path), name, value, size);
}

int fsetxattr(int descriptor, const char *name, const void *value, size_t size, int flags)
{
    if (lacks("FAULT_NO_ATTRIBUTES", is_set_to("FAULT_NO_ATTRIBUTES", "full") ? ENOSPC : ENOTSUP))
        return -1;
    return NEXT(fsetxattr)(descriptor, name, value, size, flags);
}

int fsync(int descriptor)
{
    stop_before("sync");
    return fails("sync", EIO) ? -1 : NEXT(fsync)(descriptor);
}

static mode_t mode_for(int flags, va_list arguments)
{
    return (flags & O_TMPFILE) == O_TMPFILE || flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
}

int openat(int folder, const char *path, int flags, ...)
{
    bool unnamed = (flags & O_TMPFILE) == O_TMPFILE;
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = mode_for(flags, arguments);
    va_end(arguments);
    if (unnamed && lacks("FAULT_NO_TMPFILE", EOPNOTSUPP))
        return -1;
    return fails("file", EIO) ? -1 : NEXT(openat)(folder, FOLDED(path), flags, mode);
}

int open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = mode_for(flags, arguments);
    va_end(arguments);
    return NEXT(open)(FOLDED(path), flags, mode);
}

ssize_t read(int descriptor, void *data, size_t size)
{
    return fails("file", EIO) ? -1 : NEXT(read)(descriptor, data, size);
}

int close(int descriptor)
{
    int result = NEXT(close)(descriptor);
    return fails("file", EIO) ? -1 : result;
}

int mkdir(const char *path, mode_t mode)
{
    return fails("file", EIO) ? -1 : NEXT(mkdir)(FOLDED(path), mode);
}

int fchmod(int descriptor, mode_t mode)
{
    return fails("file", EIO) ? -1 : NEXT(fchmod)(descriptor, mode);
}

int linkat(int folder, const char *path, int new_folder, const char *new_path, int flags)
{
    if (lacks("FAULT_NO_LINKS", EPERM) || fails("file", EIO))
        return -1;
    return named(new_path, NEXT(linkat)(folder, path, new_folder, FOLDED(new_path), flags));
}

int renameat(int folder, const char *path, int new_folder, const char *new_path)
{
    if (fails("file", EIO))
        return -1;
    return named(new_path, NEXT(renameat)(folder, path, new_folder, FOLDED(new_path)));
}

int renameat2(int folder, const char *path, int new_folder, const char *new_path, unsigned flags)
{
    if (lacks("FAULT_NO_RENAME_FLAGS", EINVAL))
        return -1;
    if (flags & RENAME_EXCHANGE)
        stop_before("exchange");
    return named(new_path, NEXT(renameat2)(folder, path, new_folder, FOLDED(new_path), flags));
}

int faccessat(int folder, const char *path, int mode, int flags)
{
    return NEXT(faccessat)(folder, FOLDED(path), mode, flags);
}

int fstatat(int folder, const char *path, struct stat *file, int flags)
{
    return NEXT(fstatat)(folder, FOLDED(path), file, flags);
}

static int look_up(const char *path, struct stat *file, int flags)
{
    int result = fstatat(AT_FDCWD, path, file, flags);
    if (result == 0 && getenv("FAULT_INODE_BY_NAME"))
        for (const char *letter = path; *letter; letter++)
            file->st_ino = 31 * file->st_ino + *letter;
    return result;
}

int stat(const char *path, struct stat *file)
{
    return look_up(path, file, 0);
}

int lstat(const char *path, struct stat *file)
{
    return look_up(path, file, AT_SYMLINK_NOFOLLOW);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

void jpeg_set_defaults(j_compress_ptr cinfo)
{
    NEXT(jpeg_set_defaults)(cinfo);
    cinfo->optimize_coding = is_set_to("FAULT_LIBJPEG", "mozjpeg");
    if (is_set_to("FAULT_LIBJPEG", "dct"))
        cinfo->dct_method = JDCT_IFAST;
}

void jpeg_simple_progression(j_compress_ptr cinfo)
{
    NEXT(jpeg_simple_progression)(cinfo);
    cinfo->num_scans -= is_set_to("FAULT_LIBJPEG", "scans");
}

boolean jpeg_start_decompress(j_decompress_ptr cinfo)
{
    if (is_set_to("FAULT_LIBJPEG", "chroma"))
        cinfo->do_fancy_upsampling = FALSE;
    return NEXT(jpeg_start_decompress)(cinfo);
}
