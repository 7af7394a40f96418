/* Any bytes as a stream of JPEGs. One that is read must give an output that can be read too. */
#include "target.h"
#include "tests/unit/memory_file.h"

#include <stdlib.h>

static void check_round_trip(struct loaded *loaded)
{
    struct gpufilter_error error;
    struct byte_list output = {0};
    int orientation = loaded->picture.metadata.orientation;
    if (!save_file(loaded, (struct write_options){.format = FORMAT_JPEG}, 3, &output, &error) ||
        !load_file(byte_list_view(&output), loaded, &error) || loaded->picture.loss ||
        MAX(loaded->picture.metadata.orientation, 1) != MAX(orientation, 1))
        abort();
    free(output.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct gpufilter_error error;
    struct loaded frame = {0};
    struct source *source = source_from_memory((struct bytes){data, size}, &error);
    struct file_reader *frames = open_frames(source, &error);
    bool more = frames && frames->format == FORMAT_JPEG;
    while (more && load_frame(frames, &frame, &error)) {
        check_round_trip(&frame);
        if (!file_reader_seek(frames, &more, &error))
            break;
    }
    loaded_free(&frame);
    file_reader_free(frames);
    source_free(source);
    return 0;
}
