/* Any bytes as a stream of PNM frames. A frame that is read must survive being written. */
#include "target.h"
#include "tests/unit/memory_file.h"

#include <stdlib.h>
#include <string.h>

static void check_round_trip(const struct loaded *frame)
{
    struct gpufilter_error error;
    struct byte_list file = {0};
    struct loaded again = {0};
    if (!save_file(frame, (struct write_options){.format = FORMAT_PAM}, 64, &file, &error) ||
        !load_file(byte_list_view(&file), &again, &error) ||
        again.image.layout != frame->image.layout ||
        memcmp(again.image.pixels, frame->image.pixels,
               frame->image.stride * frame->image.height) != 0)
        abort();
    loaded_free(&again);
    free(file.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct gpufilter_error error;
    struct loaded frame = {0};
    struct source *source = source_from_memory((struct bytes){data, size}, &error);
    struct file_reader *frames = open_frames(source, &error);
    for (bool more = frames != NULL; more && load_frame(frames, &frame, &error);) {
        check_round_trip(&frame);
        if (!file_reader_seek(frames, &more, &error))
            break;
    }
    loaded_free(&frame);
    file_reader_free(frames);
    source_free(source);
    return 0;
}
