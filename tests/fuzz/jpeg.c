/* Any bytes as a stream of JPEGs. One that is read must give an output that can be read too, and
 * keeping the first one's blocks must change neither the verdict nor the pixels. */
#include "target.h"
#include "tests/unit/kept_trial.h"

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

static void check_keeping(struct bytes file)
{
    int n = (int)(file.size % 1024);
    struct rectangle areas[] = {{n % 19, n % 23, 1 + n % 7, 1 + n % 29}, {n % 5, n % 31, 1 + n, 1}};
    struct kept_trial trial =
        kept_trial_for((struct areas){areas, COUNT_OF(areas)}, 1 + n % 2, n % 11);
    struct gpufilter_error error;
    struct loaded loaded = {0};
    bool is_read = load_file(file, &loaded, &error);
    kept_trial_run(&trial, file, is_read ? &loaded.image : NULL);
    if (!trial.is_declined && (trial.is_read != is_read || trial.has_other_pixels))
        abort();
    if (trial.is_read && !load_file(byte_list_view(&trial.output), &loaded, &error))
        abort();
    loaded_free(&loaded);
    free(trial.output.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct gpufilter_error error;
    struct loaded frame = {0};
    struct source *source = source_from_memory((struct bytes){data, size}, &error);
    struct file_reader *frames = open_frames(source, &error);
    bool more = frames && frames->format == FORMAT_JPEG;
    if (more)
        check_keeping((struct bytes){data, size});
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
