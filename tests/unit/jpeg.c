/* Joining strips, and the parts of JPEG that are used without libjpeg's pixels. */
#include "codec/jpeg/jpeg.h"
#include "codec/jpeg/gpu/prepare.h"
#include "codec/jpeg/guard.h"
#include "kept_trial.h"
#include "tap.h"

#include <stdlib.h>
#include <string.h>

static struct gpufilter_error error;

static struct loaded random_picture(int width, int height, enum gpufilter_layout layout)
{
    struct loaded loaded = {.picture = {.width = width, .height = height, .layout = layout}};
    if (!loaded_place(&loaded, &error))
        abort();
    random_bytes(loaded.image.pixels, loaded.image.stride * height);
    return loaded;
}

static void save(const struct loaded *loaded, int quality, int multiple, struct byte_list *file)
{
    struct write_options options = {.format = FORMAT_JPEG, .quality = quality};
    if (!save_file(loaded, options, multiple, file, &error))
        abort();
}

/* The same job in one pass through libjpeg; free() the data. */
static struct byte_list compress_plainly(const struct image *image, int quality, bool progressive)
{
    struct jpeg_error_mgr manager;
    struct jpeg_compress_struct codec = {.err = jpeg_std_error(&manager)};
    uint8_t *data = NULL;
    unsigned long size = 0;
    jpeg_create_compress(&codec);
    jpeg_mem_dest(&codec, &data, &size);
    codec.image_width = image->width;
    codec.image_height = image->height;
    codec.input_components = 3;
    codec.in_color_space = JCS_RGB;
    jpeg_set_defaults(&codec);
    jpeg_set_quality(&codec, quality, TRUE);
    codec.restart_in_rows = 1;
    if (progressive)
        jpeg_simple_progression(&codec);
    jpeg_start_compress(&codec, TRUE);
    for (int y = 0; y < image->height; y++)
        jpeg_write_scanlines(&codec, &(JSAMPROW){image_row(image, y)}, 1);
    jpeg_finish_compress(&codec);
    jpeg_destroy_compress(&codec);
    return (struct byte_list){data, size, size};
}

static void joined_strips_are_the_bytes_of_one_pass(void)
{
    for (int round = 0; round < 40; round++) {
        struct loaded loaded =
            random_picture(random_between(1, 70), random_between(1, 400), GPUFILTER_RGB);
        int quality = random_between(1, 89), multiple = random_between(1, 11);
        struct byte_list joined = {0}, plain = compress_plainly(&loaded.image, quality, false);
        save(&loaded, quality, multiple, &joined);
        EXPECT(bytes_equal(byte_list_view(&joined), byte_list_view(&plain)),
               "%dx%d in strips of %d", loaded.image.width, loaded.image.height, multiple);
        free(joined.data);
        free(plain.data);
        loaded_free(&loaded);
    }
}

static void strip_height_does_not_matter_with_any_sampling(void)
{
    static const enum gpufilter_layout layouts[] = {GPUFILTER_GRAY, GPUFILTER_RGB, GPUFILTER_CMYK};
    for (int round = 0; round < 90; round++) {
        struct loaded loaded =
            random_picture(random_between(1, 70), random_between(1, 300), layouts[round % 3]);
        struct jpeg_coding coding;
        EXPECT(jpeg_choose_coding(&loaded.picture, 100, &coding, &error), "%s", error.message);
        struct jpeg_component_coding *one = &coding.components[round / 3 % coding.component_count];
        one->horizontal_sampling = random_between(1, 4);
        one->vertical_sampling = random_between(1, 4);
        loaded.picture.jpeg = coding;
        struct byte_list thin = {0}, whole = {0};
        save(&loaded, 0, random_between(1, 3), &thin);
        save(&loaded, 0, 1000, &whole);
        EXPECT(bytes_equal(byte_list_view(&thin), byte_list_view(&whole)), "round %d", round);
        EXPECT(load_file(byte_list_view(&thin), &loaded, &error), "%s", error.message);
        free(thin.data);
        free(whole.data);
        loaded_free(&loaded);
    }
}

/* Each factor of its sampling is 1 or the largest, so that libjpeg can read it. */
static struct byte_list file_of_random_coding(enum gpufilter_layout layout, int round)
{
    struct loaded loaded =
        random_picture(random_between(1, round % 4 ? 90 : 6), random_between(1, 200), layout);
    struct jpeg_coding *coding = &loaded.picture.jpeg, chosen;
    loaded.picture.subsampling = round % 2 ? SUBSAMPLING_422 : SUBSAMPLING_DEFAULT;
    EXPECT(jpeg_choose_coding(&loaded.picture, random_between(90, 100), &chosen, &error), "%s",
           error.message);
    loaded.picture.subsampling = SUBSAMPLING_DEFAULT;
    *coding = chosen;
    int across = random_between(1, 4), down = random_between(1, across > 2 ? 2 : 4);
    int full = random_between(0, coding->component_count - 1);
    for (int c = 0; c < coding->component_count; c++) {
        coding->components[c].horizontal_sampling = c == full || !random_between(0, 3) ? across : 1;
        coding->components[c].vertical_sampling = c == full || !random_between(0, 3) ? down : 1;
    }
    struct write_options options = {.format = FORMAT_JPEG, .is_progressive = round % 5 == 0};
    struct byte_list file = {0};
    EXPECT(save_file(&loaded, options, 1000, &file, &error), "%s", error.message);
    loaded_free(&loaded);
    return file;
}

static struct kept_trial try_keeping(struct bytes file, const struct image *expected,
                                     struct areas areas)
{
    struct kept_trial trial = kept_trial_for(areas, random_between(1, 3), random_between(0, 40));
    kept_trial_run(&trial, file, expected);
    EXPECT(trial.is_read && !trial.has_other_pixels, "%dx%d with %d areas", expected->width,
           expected->height, areas.count);
    return trial;
}

static void patches_are_coded_as_the_whole_picture_is(void)
{
    static const enum gpufilter_layout layouts[] = {GPUFILTER_GRAY, GPUFILTER_RGB, GPUFILTER_CMYK};
    for (int round = 0; round < 180; round++) {
        struct byte_list file = file_of_random_coding(layouts[round % 3], round), anew = {0};
        struct bytes bytes = byte_list_view(&file);
        struct loaded loaded = {0}, again = {0};
        if (!load_file(bytes, &loaded, &error))
            abort();
        const struct image *image = &loaded.image;
        struct rectangle all = {0, 0, image->width, image->height}, some[5];
        for (int i = 0; i < COUNT_OF(some); i++)
            some[i] = (struct rectangle){random_between(0, all.width - 1),
                                         random_between(0, all.height - 1), random_between(1, 40),
                                         random_between(1, 40)};
        struct kept_trial none = try_keeping(bytes, image, (struct areas){0}),
                          part = try_keeping(bytes, image, (struct areas){some, COUNT_OF(some)}),
                          whole = try_keeping(bytes, image, (struct areas){&all, 1});
        save(&loaded, 0, 1, &anew);
        EXPECT(bytes_equal(byte_list_view(&whole.output), byte_list_view(&anew)), "round %d",
               round);
        EXPECT(load_file(byte_list_view(&none.output), &again, &error) &&
                   !differs_in((struct areas){&all, 1}, image, &again.image),
               "round %d", round);
        free(none.output.data);
        free(part.output.data);
        free(whole.output.data);
        free(anew.data);
        free(file.data);
        loaded_free(&loaded);
        loaded_free(&again);
    }
}

/* By packing it for a GPU, or else by decoding it. */
static bool is_complete(struct bytes file, bool packs, const char **loss)
{
    struct source *source = source_from_memory(file, &error);
    struct file_reader *frames = open_frames(source, &error);
    struct reader *reader = frames && packs ? file_reader_next(frames, &error) : NULL;
    struct loaded loaded = {0};
    struct jpeg_decoding decoding;
    struct packed_scan scan;
    bool ok = packs ? reader && jpeg_reader_pack(reader, &decoding, &scan, &loaded.pixels)
                    : frames && load_frame(frames, &loaded, &error);
    bool more;
    ok = ok && file_reader_seek(frames, &more, &error);
    *loss = ok ? frames->loss : NULL;
    loaded_free(&loaded);
    reader_free(reader);
    file_reader_free(frames);
    source_free(source);
    return ok;
}

static void every_cut_is_noticed_with_or_without_decoding(void)
{
    for (int progressive = 0; progressive < 2; progressive++) {
        struct loaded loaded = random_picture(24, 20, GPUFILTER_RGB);
        struct byte_list file = compress_plainly(&loaded.image, 50, progressive);
        const char *loss;
        for (size_t size = 1; size <= file.size; size++) {
            struct bytes part = {file.data, size};
            bool whole = size == file.size;
            bool has_pixels = size >= file.size - 2;
            EXPECT(load_file(part, &loaded, &error) == has_pixels, "decoding %zu bytes", size);
            EXPECT(has_pixels || strstr(error.message, "truncated"), "%s", error.message);
            EXPECT(progressive || (is_complete(part, true, &loss) == whole && !loss),
                   "packing %zu bytes", size);
        }
        EXPECT(byte_list_append(&file, LITERAL_BYTES("\0\0\0\030ftypmp42"), &error) &&
                   is_complete(byte_list_view(&file), !progressive, &loss) && loss &&
                   strstr(loss, "video"),
               "the video is missed");
        free(file.data);
        loaded_free(&loaded);
    }
}

static void a_preamble_splices_onto_another_encoders_file(void)
{
    struct loaded loaded = random_picture(33, 17, GPUFILTER_RGB);
    struct byte_list own = {0}, spliced = {0}, other = compress_plainly(&loaded.image, 70, false);
    struct jpeg_coding coding;
    EXPECT(metadata_add(&loaded.picture.metadata, METADATA_TEXT, "Title", "T", 1, &error) &&
               jpeg_choose_coding(&loaded.picture, 70, &coding, &error) &&
               jpeg_write_preamble(byte_list_sink(&spliced), &loaded.picture.metadata, &coding,
                                   &(struct warnings){0}, &error) &&
               byte_list_append(&spliced, jpeg_after_preamble(byte_list_view(&other)), &error),
           "%s", error.message);
    save(&loaded, 70, 1, &own);
    EXPECT(bytes_equal(byte_list_view(&spliced), byte_list_view(&own)), "the files differ");
    EXPECT(bytes_contain(byte_list_view(&spliced), LITERAL_BYTES("Title: T")), "no comment");
    free(own.data);
    free(spliced.data);
    free(other.data);
    loaded_free(&loaded);
}

int main(void)
{
    RUN(joined_strips_are_the_bytes_of_one_pass);
    RUN(strip_height_does_not_matter_with_any_sampling);
    RUN(patches_are_coded_as_the_whole_picture_is);
    RUN(every_cut_is_noticed_with_or_without_decoding);
    RUN(a_preamble_splices_onto_another_encoders_file);
    return tap_finish();
}
