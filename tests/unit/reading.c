/* The library's reading of files, against decoding each and then filtering it. */
#include "array_cases.h"
#include "cases.h"
#include "memory_file.h"

#include <stdlib.h>

/* More than two of a GPU's groups. */
enum { FILES = 140 };

struct shelf {
    struct byte_list contents[FILES];
    struct gpufilter_file files[FILES];
};

static void fill_shelf(struct shelf *shelf)
{
    for (int i = 0; i < FILES; i++) {
        enum format format = i % 5 ? FORMAT_JPEG : FORMAT_PNG;
        struct loaded loaded = {.picture = {format, random_between(1, 90), random_between(1, 60),
                                            i % 3 ? GPUFILTER_RGB : GPUFILTER_GRAY,
                                            .subsampling = random_between(0, SUBSAMPLING_420)}};
        if (format == FORMAT_PNG)
            loaded.picture.layout = random_between(GPUFILTER_GRAY, GPUFILTER_RGBA);
        struct write_options options = {format, random_between(30, 95), -1,
                                        .is_progressive = i % 7 == 0};
        struct gpufilter_error error;
        if (!loaded_place(&loaded, &error))
            abort();
        fill_randomly(&loaded.image);
        EXPECT(save_file(&loaded, options, 1, &shelf->contents[i], &error), "%s", error.message);
        shelf->files[i] =
            (struct gpufilter_file){NULL, shelf->contents[i].data, shelf->contents[i].size};
        loaded_free(&loaded);
    }
}

static void put_expected(struct gpufilter_context *cpu, const struct gpufilter_filter *filter,
                         struct gpufilter_file file, struct gpufilter_array item)
{
    struct loaded loaded = {0};
    struct gpufilter_error error;
    if (!load_file((struct bytes){file.data, file.size}, &loaded, &error))
        abort();
    /* Grey gives each of the three channels, and alpha is stepped over. */
    const struct image *image = &loaded.image;
    int channels = layout_channels(image->layout);
    struct gpufilter_array rgb = {image->pixels, 1, image->width,  image->height,
                                  GPUFILTER_RGB, 0, image->stride, channels,
                                  channels >= 3};
    EXPECT(!gpufilter_apply_arrays(cpu, filter, &rgb, &item, 1, &error), "%s", error.message);
    loaded_free(&loaded);
}

static enum gpufilter_status read_at(const struct site *site, const struct gpufilter_filter *filter,
                                     const struct shelf *shelf,
                                     const struct gpufilter_array *arrays, int count,
                                     struct gpufilter_error *error)
{
    return (site->gpu ? gpufilter_read_on_device : gpufilter_read)(
        site->context, filter, shelf->files, FILES, arrays, count, error);
}

/* Into an array each, or all into one. */
static void compare(const struct site *site, const struct shelf *shelf, const char *step, int count,
                    enum storage storage)
{
    struct gpufilter_context *cpu = gpufilter_context_new("cpu", NULL, NULL);
    struct gpufilter_filter *filter = gpufilter_filter_new(step, NULL);
    struct gpufilter_array arrays[FILES] = {0};
    struct stored_array out[FILES], expected[FILES];
    struct gpufilter_error error;
    if (gpufilter_measure(site->context, filter, shelf->files, FILES, arrays, &error))
        abort();
    for (int i = 0, file = 0; i < count; i++) {
        struct gpufilter_image shape = {NULL, 0, arrays[i].width, arrays[i].height,
                                        arrays[i].layout};
        out[i] = new_array(FILES / count, shape, storage);
        expected[i] = array_clone(&out[i]);
        for (int n = 0; n < FILES / count; n++) {
            struct gpufilter_array item = expected[i].array;
            item.pixels = sample_at(&item, n, 0, 0, 0);
            item.items = 1;
            put_expected(cpu, filter, shelf->files[file++], item);
        }
        arrays[i] = array_at(site, &out[i]);
    }
    EXPECT(!read_at(site, filter, shelf, arrays, count, &error), "%s: %s", step, error.message);
    for (int i = 0; i < count; i++) {
        expect_block(site, &out[i], &expected[i], step);
        array_free(&out[i]);
        array_free(&expected[i]);
    }
    gpufilter_filter_free(filter);
    gpufilter_context_free(cpu);
}

static void expect_culprit(const struct site *site, struct shelf *shelf, int index,
                           struct gpufilter_file bad, const char *cause)
{
    struct gpufilter_filter *filter = gpufilter_filter_new("resize:8x8", NULL);
    struct stored_array out =
        new_array(FILES, (struct gpufilter_image){NULL, 0, 8, 8, GPUFILTER_RGB}, PACKED);
    struct gpufilter_array array = array_at(site, &out);
    struct gpufilter_file good = shelf->files[index];
    struct gpufilter_error error = {0};
    shelf->files[index] = bad;
    read_at(site, filter, shelf, &array, 1, &error);
    EXPECT(error.status == GPUFILTER_FAILED && strstr(error.message, cause), "%s", error.message);
    EXPECT(gpufilter_context_culprit(site->context) == index, "%s: the wrong culprit", cause);
    shelf->files[index] = good;
    array.width--;
    EXPECT(read_at(site, filter, shelf, &array, 1, &error) == GPUFILTER_INVALID &&
               strstr(error.message, "destination is 7x8"),
           "%s", error.message);
    array.items--;
    EXPECT(read_at(site, filter, shelf, &array, 1, &error) == GPUFILTER_INVALID &&
               strstr(error.message, "room for 139"),
           "%s", error.message);
    array_free(&out);
    gpufilter_filter_free(filter);
}

/* Ends a baseline JPEG's last interval with bits that are no code, which only decoding shows. */
static struct gpufilter_file spoil_scan(struct byte_list *file)
{
    static const uint8_t ending[] = {0xff, 0, 0xff, 0, 0xff, 0, 0xff, 0, 0xff, 0xd9};
    size_t start = file->size - 2;
    while (file->data[start - 2] != 0xff || file->data[start - 1] == 0)
        start--;
    /* The scan's header is not in the way of a restart marker. */
    file->size = start + (file->data[start - 1] == 0xda ? file->data[start + 1] : 0);
    if (!sink_write(byte_list_sink(file), ending, sizeof ending, &(struct gpufilter_error){0}))
        abort();
    return (struct gpufilter_file){NULL, file->data, file->size};
}

void test_reading(const struct site *site)
{
    struct shelf shelf = {0};
    fill_shelf(&shelf);
    compare(site, &shelf, "identity", FILES, PACKED);
    compare(site, &shelf, "median:3", FILES, ANY_STRIDES);
    for (enum storage storage = 0; storage < STORAGES; storage++)
        compare(site, &shelf, "resize:32x20,bilinear", 1, storage);
    tap_end_case("%s reads files into arrays of any strides", site->name);

    struct gpufilter_file cut = shelf.files[101];
    cut.size = 100;
    expect_culprit(site, &shelf, 101, cut, "truncated");
    expect_culprit(site, &shelf, 3, (struct gpufilter_file){.path = "absent/file.jpg"},
                   "No such file");
    expect_culprit(site, &shelf, 139, (struct gpufilter_file){0}, "empty");
    expect_culprit(site, &shelf, 71, spoil_scan(&shelf.contents[71]), "JPEG");
    tap_end_case("%s says which file is bad", site->name);
    for (int i = 0; i < FILES; i++)
        free(shelf.contents[i].data);
}
