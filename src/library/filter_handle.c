/* The library's filters. */
#include "batch/overlay_file.h"
#include "library/arguments.h"
#include "library/handles.h"
#include "syntax/syntax.h"
#include "syntax/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint64_t new_edition(void)
{
    static _Atomic uint64_t latest;
    return ++latest;
}

static void append_warning(void *end, const char *message)
{
    snprintf(end, WARNING_LINE_SIZE, "%s\n", message);
}

/* A step has one warning at most. Its room is found first, so that nothing fails after the step. */
static bool add_step(struct gpufilter_filter *filter, const char *text,
                     struct gpufilter_error *error)
{
    size_t length = strlen(gpufilter_filter_warnings(filter));
    char *warnings = realloc(filter->warnings, length + WARNING_LINE_SIZE);
    if (!warnings)
        return FAIL_NO_MEMORY(error);
    warnings[length] = '\0';
    filter->warnings = warnings;
    return filter_add_step(&filter->definition, text,
                           &(struct warnings){append_warning, warnings + length}, error);
}

static bool has_value(const char *name, const char *value, struct gpufilter_error *error)
{
    return value || REFUSE(error, "the option '%s' needs a value", name);
}

static bool switch_on(bool *flag, const char *name, const char *value,
                      struct gpufilter_error *error)
{
    if (value)
        return REFUSE(error, "the option '%s' takes no value; pass NULL", name);
    *flag = true;
    return true;
}

static bool add_option(struct gpufilter_filter *filter, const char *name, const char *value,
                       struct gpufilter_error *error)
{
    struct filter *definition = &filter->definition;
    if (strcmp(name, "kernel") == 0)
        return has_value(name, value, error) && add_step(filter, value, error);
    if (strcmp(name, "region") == 0)
        return has_value(name, value, error) &&
               filter_add_region(definition, value, filter->options.growth, error);
    if (strcmp(name, "border") == 0)
        return has_value(name, value, error) && filter_set_border(definition, value, error);
    if (strcmp(name, "alpha") == 0)
        return has_value(name, value, error) && filter_set_alpha(definition, value, error);
    if (strcmp(name, "linear") == 0)
        return switch_on(&definition->linear, name, value, error);
    if (strcmp(name, "gray") == 0)
        return switch_on(&definition->gray, name, value, error);
    if (strcmp(name, "allow-files") == 0)
        return switch_on(&definition->allows_files, name, value, error);
    if (float_option_exists(name))
        return has_value(name, value, error) &&
               float_options_set(&filter->floats, name, value, error);
    bool takes_value, is_on;
    if (job_option_exists(name, &takes_value))
        return (takes_value ? has_value(name, value, error)
                            : switch_on(&is_on, name, value, error)) &&
               job_options_set(&filter->options, name, value, error);
    return REFUSE(error,
                  "unknown option '%s'; choose from kernel, region, border, alpha, linear, gray "
                  "and the others of libgpufilter(3)",
                  excerpt(name).text);
}

enum gpufilter_status gpufilter_filter_add_option(struct gpufilter_filter *filter, const char *name,
                                                  const char *value, struct gpufilter_error *error)
{
    struct gpufilter_error cause;
    bool added = IS_GIVEN(filter, &cause) && IS_GIVEN(name, &cause) &&
                 add_option(filter, name, value, &cause);
    if (added) {
        job_options_share(&filter->options, &filter->definition);
        filter->edition = new_edition();
    }
    return conclude(added, &cause, error);
}

struct gpufilter_filter *gpufilter_filter_new(const char *kernel, struct gpufilter_error *error)
{
    struct gpufilter_error cause;
    struct gpufilter_filter *filter = calloc(1, sizeof *filter);
    if (!filter) {
        conclude(FAIL_NO_MEMORY(&cause), &cause, error);
        return NULL;
    }
    filter->definition.read_overlay = overlay_file_read;
    filter->options = job_options_default();
    filter->edition = new_edition();
    if (!kernel || gpufilter_filter_add_option(filter, "kernel", kernel, error) == GPUFILTER_OK)
        return filter;
    gpufilter_filter_free(filter);
    return NULL;
}

const char *gpufilter_filter_warnings(const struct gpufilter_filter *filter)
{
    return filter && filter->warnings ? filter->warnings : "";
}

enum gpufilter_status gpufilter_filter_result(const struct gpufilter_filter *filter,
                                              const struct gpufilter_image *source,
                                              struct gpufilter_image *result,
                                              struct gpufilter_error *error)
{
    struct gpufilter_error cause;
    struct chain chain;
    bool planned = IS_GIVEN(filter, &cause) && IS_GIVEN(source, &cause) &&
                   IS_GIVEN(result, &cause) && check_shape(SHAPE_OF(source), "source", &cause) &&
                   chain_init(&chain, &filter->definition, SHAPE_OF(source),
                              &(struct format_needs){0}, &cause);
    if (planned) {
        struct image rows = shape_rows(chain.output, chain.output.height);
        *result = (struct gpufilter_image){result->pixels, image_row_bytes(&rows), rows.width,
                                           rows.height, rows.layout};
        chain_free(&chain);
    }
    return conclude(planned, &cause, error);
}

void gpufilter_filter_free(struct gpufilter_filter *filter)
{
    if (!filter)
        return;
    filter_free(&filter->definition);
    free(filter->warnings);
    free(filter);
}
