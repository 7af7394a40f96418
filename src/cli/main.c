/* gpufilter(1) */
#include "cli/gpu_start.h"
#include "cli/messages.h"
#include "cli/process.h"
#include "cli/run.h"
#include "cli/usage.h"
#include "syntax/syntax.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static enum gpufilter_status fail(const struct gpufilter_error *error)
{
    message(NULL, "%s", explain(error).text);
    return error->status;
}

/* Ends a run whose product is text on standard output. */
static enum gpufilter_status finish_text(enum gpufilter_status status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    message("standard output", "%s", strerror(errno));
    return MAX(status, GPUFILTER_FAILED);
}

static enum gpufilter_status answer_query(const struct settings *settings)
{
    const struct command *command = settings->command;
    char *text = command->list   ? filter_catalogue()
                 : command->show ? step_describe(&settings->filter.steps[0])
                                 : variants_describe(settings->engine.gpu_index);
    if (!text) {
        message(NULL, "out of memory");
        return GPUFILTER_FAILED;
    }
    fputs(text, stdout);
    enum gpufilter_status status = finish_text(GPUFILTER_OK);
    free(text);
    return status;
}

static enum gpufilter_status filter_files(const struct settings *settings,
                                          const struct warnings *warnings)
{
    struct job_list list = {0};
    struct gpufilter_error error;
    bool is_listed = job_list_init(&list, settings, warnings, &error);
    if (is_listed && !settings->command->dry_run && settings->engine.device != DEVICE_CPU)
        hasten_gpu_start(list.jobs, list.count, list.archive_count > 0);
    enum gpufilter_status status = is_listed ? run_jobs(&list, settings) : fail(&error);
    if (settings->command->dry_run)
        status = finish_text(status);
    job_list_free(&list);
    return status;
}

static enum gpufilter_status obey(const struct command *command)
{
    if (command->help) {
        command_print_help(stdout);
        return finish_text(GPUFILTER_OK);
    }
    if (command->version) {
        puts(PACKAGE_STRING);
        return finish_text(GPUFILTER_OK);
    }

    struct warnings warnings = message_warnings(command->quiet);
    struct settings settings;
    struct gpufilter_error error;
    enum gpufilter_status status;
    /* Values come first: one that swallowed a file name explains why that name is missing. */
    if (!settings_init(&settings, command, &warnings, &error) || !usage_check(command, &error))
        status = fail(&error);
    else if (usage_is_query(command))
        status = answer_query(&settings);
    else
        status = filter_files(&settings, &warnings);
    settings_free(&settings);
    return status;
}

int main(int argc, char **argv)
{
    messages_set_up();
    struct command command = {0};
    struct gpufilter_error error;
    bool ready = process_set_up(&error) && command_parse(&command, argc, argv, &error);
    enum gpufilter_status status = ready ? obey(&command) : fail(&error);
    command_free(&command);
    return (int)status;
}
