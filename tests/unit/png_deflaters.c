#include "tests/unit/png_deflaters.h"

#include "tests/unit/png_wrapping.h"
#include "tests/unit/tap.h"

#ifdef HAVE_ISAL
#include <isa-l/igzip_lib.h>
#endif

void deflate_by_zlib(struct byte_list *stream, struct bytes data, struct zlib_manner manner)
{
    z_stream zlib = {0};
    must(deflateInit2(&zlib, manner.level, Z_DEFLATED, -manner.window_bits, manner.memory_level,
                      manner.strategy) == Z_OK);
    if (manner.dictionary.size > 0)
        must(deflateSetDictionary(&zlib, manner.dictionary.data, manner.dictionary.size) == Z_OK);
    do {
        zlib.next_in = (uint8_t *)data.data;
        zlib.avail_in = manner.flush_bytes ? MIN(manner.flush_bytes, data.size) : data.size;
        data = bytes_after(data, zlib.avail_in);
        do {
            static uint8_t output[1 << 17];
            zlib.next_out = output;
            zlib.avail_out = sizeof output;
            must(deflate(&zlib, data.size > 0 ? manner.flush : Z_FINISH) != Z_STREAM_ERROR);
            append(stream, output, zlib.next_out - output);
        } while (zlib.avail_out == 0);
    } while (data.size > 0);
    deflateEnd(&zlib);
}

void deflate_by_isal(struct byte_list *stream, struct bytes data)
{
#ifdef HAVE_ISAL
    static struct isal_zstream isal;
    static _Alignas(64) uint8_t scratch[ISAL_DEF_LVL3_DEFAULT], output[1 << 16];
    isal_deflate_init(&isal);
    isal.level = random_between(0, ISAL_DEF_MAX_LEVEL);
    isal.level_buf = scratch;
    isal.level_buf_size = sizeof scratch;
    isal.next_in = (uint8_t *)data.data;
    isal.avail_in = data.size;
    isal.end_of_stream = true;
    while (isal.internal_state.state != ZSTATE_END) {
        isal.next_out = output;
        isal.avail_out = sizeof output;
        must(isal_deflate(&isal) == COMP_OK);
        append(stream, output, isal.next_out - output);
    }
#else
    deflate_by_zlib(stream, data, (struct zlib_manner){1, MAX_WBITS, .memory_level = 8});
#endif
}
