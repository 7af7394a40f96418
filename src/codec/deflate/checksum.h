/* CRC-32 and Adler-32, by the fastest library at hand. */
#ifndef CODEC_DEFLATE_CHECKSUM_H
#define CODEC_DEFLATE_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

#ifdef HAVE_ISAL
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#else
#include <zlib.h>
#endif

enum { CRC_START = 0, ADLER_START = 1 };

static inline uint32_t crc_update(uint32_t crc, const void *data, size_t size)
{
#ifdef HAVE_ISAL
    return crc32_gzip_refl(crc, data, size);
#else
    return crc32_z(crc, data, size);
#endif
}

static inline uint32_t adler_update(uint32_t adler, const void *data, size_t size)
{
#ifdef HAVE_ISAL
    return isal_adler32(adler, data, size);
#else
    return adler32_z(adler, data, size);
#endif
}

#endif
