#include "cli/usage.h"

#include "io/path.h"

struct usage_rule {
    bool broken;
    const char *message;
};

static bool check_rules(const struct usage_rule *rules, int count, struct gpufilter_error *error)
{
    for (int i = 0; i < count; i++)
        if (rules[i].broken)
            return FAIL(error, GPUFILTER_INVALID, "%s", rules[i].message);
    return true;
}

static bool names_standard_stream(const struct texts *names)
{
    for (int i = 0; i < names->count; i++)
        if (path_is_standard_stream(names->items[i]))
            return true;
    return false;
}

static bool may_name_archive(const struct command *given)
{
    bool may = given->lists.count > 0 || (given->output && path_archive_extension(given->output));
    for (int i = 0; i < given->operands.count; i++)
        may |= path_archive_extension(given->operands.items[i]) ||
               (i == 0 && path_is_standard_stream(given->operands.items[i]));
    return may;
}

static bool check_query(const struct command *given, struct gpufilter_error *error)
{
    const struct usage_rule rules[] = {
        {given->list + given->list_variants + (given->show != NULL) > 1,
         "give only one of --list, --list-variants and --show"},
        {given->operands.count || given->kernels.count || given->output || usage_is_batch(given),
         "--list, --list-variants and --show only print: give them without -k or files"},
    };
    return check_rules(rules, COUNT_OF(rules), error);
}

static bool check_any_job(const struct command *given, struct gpufilter_error *error)
{
    const struct usage_rule rules[] = {
        {!given->kernels.count && !given->operands.count && !given->lists.count,
         "no input given: try 'gpufilter -k gauss5 in.png out.png', or see --help"},
        {!given->kernels.count && (given->regions.count || given->boxes.count),
         "regions without a step would hide nothing: add one, such as -k fill"},
        {given->unmatched && !given->boxes.count, "--unmatched needs --regions"},
        {given->grow && !given->regions.count && !given->boxes.count,
         "--grow needs --region or --regions"},
        {given->boxes.count > 1, "--regions takes one table or folder: join tables with cat"},
        {names_standard_stream(&given->boxes) &&
             (names_standard_stream(&given->lists) ||
              (given->operands.count && path_is_standard_stream(given->operands.items[0]))),
         "--regions cannot share standard input with an image or a list: name a file"},
        {given->parents && !given->output_dir, "--parents needs -d DIR"},
        {given->types && !given->recursive && !may_name_archive(given),
         "--types needs -r or an archive: files that are named are always taken"},
        {given->null && !given->lists.count, "-0 needs --files-from=FILE, or --files-from=-"},
        {given->report && path_format(given->report) != FORMAT_NONE,
         "--report writes JSON, and would overwrite an image: give it a name like report.jsonl"},
    };
    return check_rules(rules, COUNT_OF(rules), error);
}

static bool check_batch(const struct command *given, struct gpufilter_error *error)
{
    const struct usage_rule rules[] = {
        {given->output && given->output_dir, "-o conflicts with -d: give one of them"},
        {given->output && given->suffix, "-o conflicts with --suffix: give one of them"},
        {given->in_place && given->output, "--in-place conflicts with -o: give one of them"},
        {given->in_place && given->output_dir, "--in-place conflicts with -d: give one of them"},
        {given->in_place && given->suffix, "--in-place conflicts with --suffix: give one of them"},
        {given->in_place && given->format,
         "--in-place conflicts with -f (--format): to convert, use -d DIR or --suffix=TEXT"},
        {given->suffix && path_base(given->suffix) != given->suffix,
         "--suffix cannot hold a '/': to choose the folder, use -d DIR"},
        {given->output_dir && path_is_standard_stream(given->output_dir),
         "-d needs a folder: for standard output, give one INPUT and '-'"},
        {given->recursive && given->raw,
         "-r conflicts with --raw, since it looks for image files: name the raw files"},
        {!given->operands.count && !given->lists.count,
         "no input given: name files, a folder with -r, or a list with --files-from"},
        {names_standard_stream(&given->operands),
         "standard input has no name for -d, --suffix or --in-place to use: give '-' and OUTPUT, "
         "or --files-from=- for a list of names"},
    };
    return check_rules(rules, COUNT_OF(rules), error);
}

static bool check_single(const struct command *given, struct gpufilter_error *error)
{
    int count = given->operands.count;
    const struct usage_rule rules[] = {
        {given->recursive, "-r needs -d DIR, --suffix=TEXT or --in-place"},
        {given->lists.count > 0, "--files-from needs -d DIR, --suffix=TEXT or --in-place"},
        {given->shard != NULL, "--shard needs -d DIR, --suffix=TEXT or --in-place"},
        {count == 0, "no input given: name INPUT and OUTPUT; '-' is standard input or output"},
        {count == 1 && !given->output,
         "no output given: name one after the input, or use -d DIR, --suffix=TEXT or --in-place"},
        {count > 1 && given->output, "-o takes one input: for several, use -d DIR"},
        {count > 2, "more files than INPUT and OUTPUT: for several inputs, use -d DIR, "
                    "--suffix=TEXT or --in-place"},
    };
    return check_rules(rules, COUNT_OF(rules), error);
}

bool usage_is_batch(const struct command *command)
{
    return command->output_dir || command->suffix || command->in_place;
}

bool usage_is_query(const struct command *command)
{
    return command->list || command->list_variants || command->show;
}

bool usage_check(const struct command *command, struct gpufilter_error *error)
{
    if (usage_is_query(command))
        return check_query(command, error);
    if (!check_any_job(command, error))
        return false;
    return usage_is_batch(command) ? check_batch(command, error) : check_single(command, error);
}
