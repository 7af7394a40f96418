/* Any bytes as a TIFF. */
#include "lossless.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_and_write((struct bytes){data, size},
                   (struct write_options){FORMAT_TIFF, .compression = -1});
    return 0;
}
