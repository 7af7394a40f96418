#include "codec/tiff/packbits.h"

#include "base/common.h"

#include <string.h>

/* Gives 1 to `most` bytes. */
static bool take(struct unpacker *unpacker, struct inflater_input input, size_t most,
                 struct bytes *bytes, struct gpufilter_error *error)
{
    struct bytes *unread = &unpacker->unread;
    bool is_cut;
    if (unread->size == 0 && !input.take(input.context, SIZE_MAX, unread, &is_cut, error))
        return false;
    if (unread->size == 0)
        return FAIL(error, GPUFILTER_FAILED, "corrupt TIFF: its image data ends too soon");
    *bytes = (struct bytes){unread->data, MIN(most, unread->size)};
    unread->data += bytes->size;
    unread->size -= bytes->size;
    return true;
}

/* A signed byte n announces n + 1 bytes or, if it is negative, 1 - n copies of one. */
static bool begin_run(struct unpacker *unpacker, struct inflater_input input,
                      struct gpufilter_error *error)
{
    enum { NO_RUN = 128 };
    struct bytes byte;
    do {
        if (!take(unpacker, input, 1, &byte, error))
            return false;
    } while (byte.data[0] == NO_RUN);
    unpacker->repeats = byte.data[0] > NO_RUN;
    unpacker->run = unpacker->repeats ? 257 - byte.data[0] : byte.data[0] + 1;
    if (unpacker->repeats && !take(unpacker, input, 1, &byte, error))
        return false;
    unpacker->repeated = byte.data[0];
    return true;
}

bool packbits_read(struct unpacker *unpacker, struct inflater_input input, uint8_t *data,
                   size_t size, struct gpufilter_error *error)
{
    for (size_t done = 0; done < size;) {
        if (unpacker->run == 0 && !begin_run(unpacker, input, error))
            return false;
        struct bytes part = {.size = MIN(unpacker->run, size - done)};
        if (unpacker->repeats)
            memset(data + done, unpacker->repeated, part.size);
        else if (take(unpacker, input, part.size, &part, error))
            memcpy(data + done, part.data, part.size);
        else
            return false;
        unpacker->run -= part.size;
        done += part.size;
    }
    return true;
}
