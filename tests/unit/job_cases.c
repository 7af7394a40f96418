#include "job_cases.h"

#include "cases.h"

#include <stdarg.h>
#include <stdlib.h>

struct gpufilter_filter *new_filter(const char *step, ...)
{
    struct gpufilter_filter *filter = gpufilter_filter_new(step, NULL);
    va_list options;
    va_start(options, step);
    for (const char *name; (name = va_arg(options, const char *));)
        if (gpufilter_filter_add_option(filter, name, va_arg(options, const char *), NULL))
            abort();
    va_end(options);
    return filter;
}

struct loaded new_picture(enum format format, int width, int height, enum gpufilter_layout layout)
{
    struct loaded loaded = {
        .picture = {.format = format, .width = width, .height = height, .layout = layout}};
    if (!loaded_place(&loaded, &(struct gpufilter_error){0}))
        abort();
    fill_randomly(&loaded.image);
    return loaded;
}

struct byte_list encoded(const struct loaded *loaded)
{
    struct byte_list file = {0};
    struct write_options options = {loaded->picture.format, .quality = 85, .compression = -1};
    if (!save_file(loaded, options, 1, &file, &(struct gpufilter_error){0}))
        abort();
    return file;
}
