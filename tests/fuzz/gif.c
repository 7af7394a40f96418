/* Any bytes as a stream of GIFs. */
#include "lossless.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_and_write_as((struct bytes){data, size}, FORMAT_GIF,
                      (struct write_options){FORMAT_PNG, .compression = -1});
    return 0;
}
