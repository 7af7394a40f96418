/* Any bytes as a JPEG. One that is read must give an output that can be read too. */
#include "target.h"
#include "tests/unit/memory_file.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct gpufilter_error error;
    struct loaded loaded = {0};
    struct byte_list output = {0};
    if (load_file((struct bytes){data, size}, &loaded, &error) &&
        loaded.picture.format == FORMAT_JPEG) {
        int orientation = loaded.picture.metadata.orientation;
        if (!save_file(&loaded, (struct write_options){.format = FORMAT_JPEG}, 3, &output,
                       &error) ||
            !load_file(byte_list_view(&output), &loaded, &error) || loaded.picture.loss ||
            MAX(loaded.picture.metadata.orientation, 1) != MAX(orientation, 1))
            abort();
    }
    loaded_free(&loaded);
    free(output.data);
    return 0;
}
