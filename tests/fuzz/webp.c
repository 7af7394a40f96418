/* Any bytes as a stream of WebPs. */
#include "lossless.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_and_write((struct bytes){data, size},
                   (struct write_options){FORMAT_WEBP, .compression = 0, .is_lossless = true});
    return 0;
}
