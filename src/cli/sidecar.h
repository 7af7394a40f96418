/* Metadata in files beside the pictures, such as macOS leaves on other systems' disks. */
#ifndef CLI_SIDECAR_H
#define CLI_SIDECAR_H

#include "codec/bytes.h"

/* An image is never one, whatever its name. */
bool is_sidecar_file(const char *path);

/* Of an archive, where XMP counts too. */
bool is_sidecar_member(const char *name, struct bytes data);

/* A folder that holds macOS's. */
bool is_sidecar_folder(const char *path);

#endif
