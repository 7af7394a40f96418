/* The parts of a file's name. */
#ifndef IO_PATH_H
#define IO_PATH_H

#include "codec/codec.h"

bool path_is_standard_stream(const char *path);

/* What follows the last slash. */
const char *path_base(const char *path);

/* The dot that begins the extension, else the end of `path`. A hidden file's dot does not count. */
const char *path_extension(const char *path);

/* Where .tar, .tar.gz or .tgz begins, in any case, if it ends in one; else NULL. */
const char *path_archive_extension(const char *path);

/* What the extension stands for, or FORMAT_NONE. */
enum format path_format(const char *path);

/* Rewrites `path` without "." and "..", as if from a root that it cannot leave, and with no leading
 * slash: "../a/./b/../c" becomes "a/c". */
void path_confine(char *path);

/* 0 unless it is, or links to, a regular file. */
int64_t path_file_size(const char *path);

/* Whether it exists and is, or links to, a folder. */
bool path_is_folder(const char *path);

#endif
