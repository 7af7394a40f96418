/* What macOS leaves beside pictures on other systems' disks and in archives. */
#ifndef CLI_SIDECAR_H
#define CLI_SIDECAR_H

#include <stdbool.h>

/* An image is never one, whatever its name. */
bool is_sidecar_file(const char *path);

/* A folder that holds such files. */
bool is_sidecar_folder(const char *path);

#endif
