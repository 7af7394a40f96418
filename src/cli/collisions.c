#include "cli/collisions.h"

#include "cli/text.h"
#include "cli/usage.h"
#include "io/identity.h"
#include "io/path.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* In the order in which the uses of one file are sorted. */
enum role {
    ROLE_REPORT,
    ROLE_OUTPUT,
    ROLE_INPUT,
    ROLE_LIST,
    ROLE_KERNEL,
    ROLE_OVERLAY,
    ROLE_BOXES,
    ROLE_COUNT
};

/* One of the names that the run would read or write. */
struct use {
    enum role role;
    const char *name;
    struct identity identity;
    const struct use *input; /* of an output */
    bool *needless;          /* of an input or output: its job's flag */
};

struct uses {
    struct use *items;
    struct use **sorted;
    size_t count;
    struct resolver resolvers[ROLE_COUNT];
};

static bool add_use(struct uses *uses, struct use use, struct gpufilter_error *error)
{
    const char *stream = use.role <= ROLE_OUTPUT ? "/dev/stdout" : "/dev/stdin";
    const char *name = path_is_standard_stream(use.name) ? stream : use.name;
    if (!identity_find(&uses->resolvers[use.role], name, &use.identity, error))
        return false;
    uses->items[uses->count] = use;
    uses->sorted[uses->count] = &uses->items[uses->count];
    uses->count++;
    return true;
}

/* NULL for the name of a built-in filter. */
static const char *filter_file_name(const char *filter)
{
    return *filter == '@' ? filter + 1 : strpbrk(filter, "./") ? filter : NULL;
}

static bool gather_uses(struct uses *uses, const struct command *command,
                        const struct filter *filter, struct job *jobs, size_t count, bool *needless,
                        struct gpufilter_error *error)
{
    size_t most = 2 * count + command->lists.count + command->kernels.count + 2;
    uses->items = calloc(most, sizeof *uses->items);
    uses->sorted = calloc(most, sizeof(struct use *));
    if (!uses->items || !uses->sorted)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        struct use input = {ROLE_INPUT, jobs[i].input.path, .needless = &needless[i]};
        struct use output = {ROLE_OUTPUT, jobs[i].output.path, .input = &uses->items[uses->count],
                             .needless = &needless[i]};
        if (!add_use(uses, input, error) || !add_use(uses, output, error))
            return false;
        jobs[i].output.is_new = uses->items[uses->count - 1].identity.is_vacant;
        if (!path_is_standard_stream(jobs[i].input.path))
            jobs[i].input.size = output.input->identity.size;
    }
    for (int i = 0; i < command->lists.count; i++)
        if (!add_use(uses, (struct use){ROLE_LIST, .name = command->lists.items[i]}, error))
            return false;
    for (int i = 0; i < command->kernels.count; i++) {
        const struct step *step = &filter->steps[i];
        struct use use = {ROLE_KERNEL, .name = filter_file_name(command->kernels.items[i])};
        if (step->kind == STEP_OVERLAY)
            use = (struct use){ROLE_OVERLAY, .name = step->overlaying.path};
        if (use.name && !add_use(uses, use, error))
            return false;
    }
    const char *boxes = command_boxes(command);
    if (boxes && !add_use(uses, (struct use){ROLE_BOXES, .name = boxes}, error))
        return false;
    return !command->report ||
           add_use(uses, (struct use){ROLE_REPORT, .name = command->report}, error);
}

/* Equal for outputs whose jobs are the same, however they are spelt. */
static int compare_jobs(const struct use *a, const struct use *b)
{
    int order = strcmp(a->identity.path, b->identity.path);
    return order ? order : strcmp(a->input->identity.path, b->input->identity.path);
}

static int compare_uses(const void *first, const void *second)
{
    const struct use *a = *(struct use *const *)first, *b = *(struct use *const *)second;
    int order = identity_compare(&a->identity, &b->identity);
    if (order || a->role != b->role)
        return order ? order : (int)a->role - (int)b->role;
    if (a->role != ROLE_OUTPUT)
        return strcmp(a->name, b->name);
    order = compare_jobs(a, b);
    return order ? order : strcmp(a->input->name, b->input->name);
}

/* The sorted uses of one file. */
struct file_uses {
    struct use **items;
    size_t count;
};

static struct file_uses group_at(const struct uses *uses, size_t first)
{
    struct file_uses group = {&uses->sorted[first], 1};
    while (first + group.count < uses->count &&
           identity_compare(&group.items[0]->identity, &group.items[group.count]->identity) == 0)
        group.count++;
    return group;
}

/* Also where the file system takes two spellings for one name, as a file's only link shows. */
static bool is_same_job(const struct use *a, const struct use *b)
{
    return compare_jobs(a, b) == 0 ||
           (identity_is_one_link(&a->identity, &b->identity) &&
            identity_is_one_link(&a->input->identity, &b->input->identity));
}

static bool is_link(const char *name)
{
    struct stat status;
    return lstat(name, &status) == 0 && S_ISLNK(status.st_mode);
}

static bool mark_repeats(struct file_uses group, const struct command *command,
                         struct gpufilter_error *error)
{
    for (size_t i = 1; i < group.count; i++) {
        const struct use *previous = group.items[i - 1], *use = group.items[i];
        if (previous->role != ROLE_OUTPUT || use->role != ROLE_OUTPUT ||
            !is_same_job(previous, use))
            continue;
        *use->needless = true;
        const char *kept = previous->input->name, *dropped = use->input->name;
        if (command_boxes(command) && strcmp(kept, dropped) != 0 &&
            (is_link(kept) || is_link(dropped)))
            return FAIL(error, GPUFILTER_INVALID,
                        "%s and %s are one file, and its boxes could be under either name; leave "
                        "out the link, or give each an output of its own",
                        text_brief(kept, 2).text, text_brief(dropped, 2).text);
    }
    return true;
}

static bool replaces_own_input(const struct use *output)
{
    return identity_compare(&output->identity, &output->input->identity) == 0;
}

/* When a batch is resumed, its glob or folder also holds what the first run wrote. */
static void mark_earlier_results(struct file_uses group)
{
    const struct use *output = NULL;
    for (size_t i = 0; i < group.count; i++) {
        const struct use *use = group.items[i];
        if (use->role == ROLE_OUTPUT && use->identity.exists && !replaces_own_input(use))
            output = use;
        if (use->role == ROLE_INPUT && output &&
            strcmp(path_base(use->name), path_base(output->name)) == 0)
            *use->needless = true;
    }
}

static bool refuse(const struct command *command, const struct use *written,
                   const struct use *other, struct gpufilter_error *error)
{
    static const char *const roles[] = {
        [ROLE_OUTPUT] = "output",      [ROLE_INPUT] = "input",     [ROLE_LIST] = "list",
        [ROLE_KERNEL] = "kernel file", [ROLE_OVERLAY] = "overlay", [ROLE_BOXES] = "table"};
    if (written->role == ROLE_REPORT)
        return FAIL(error, GPUFILTER_INVALID,
                    "%s: the report would go to the same place as the %s %s; give --report "
                    "another name",
                    text_brief(written->name, 2).text, roles[other->role],
                    text_brief(other->name, 2).text);
    if (other->role == ROLE_OVERLAY)
        return FAIL(error, GPUFILTER_INVALID,
                    "%s: the output for %s would replace the overlay; keep that apart from the "
                    "pictures",
                    text_brief(written->name, 2).text, text_brief(written->input->name, 2).text);
    if (other->role == ROLE_OUTPUT) {
        const char *first = written->input->name, *second = other->input->name;
        bool parents_helps = !command->parents && strcmp(path_base(first), path_base(second)) == 0;
        return FAIL(error, GPUFILTER_INVALID, "%s: both %s and %s would be written here; %s",
                    text_brief(written->name, 3).text, text_brief(first, 3).text,
                    text_brief(second, 3).text,
                    parents_helps ? "add --parents to keep their folders apart"
                                  : "rename one, or write it elsewhere");
    }
    if (replaces_own_input(written))
        return FAIL(error, GPUFILTER_INVALID,
                    "%s: would replace its own input %s; write elsewhere, or use --in-place",
                    text_brief(written->name, 2).text, text_brief(written->input->name, 2).text);
    return FAIL(error, GPUFILTER_INVALID,
                "%s: the output for %s would replace the %s %s; write elsewhere, or add -n if "
                "that is the result of an earlier run",
                text_brief(written->name, 3).text, text_brief(written->input->name, 3).text,
                roles[other->role], text_brief(other->name, 3).text);
}

static bool check_group(struct file_uses group, const struct command *command,
                        struct gpufilter_error *error)
{
    /* Hard links to one file are each replaced by a new one, so they do not collide in place. */
    bool may_replace_inputs = command->in_place || !usage_is_batch(command);
    const struct use *first = NULL;
    for (size_t i = 0; i < group.count; i++) {
        const struct use *use = group.items[i];
        if (use->identity.is_device || (use->needless && *use->needless))
            continue;
        if (!first) {
            first = use;
            continue;
        }
        /* With another overlay, a resumed batch would mark its pictures again. */
        bool may_replace =
            use->role == ROLE_OVERLAY ? !usage_is_batch(command) : may_replace_inputs;
        bool collides = first->role == ROLE_REPORT || (first->role == ROLE_OUTPUT && !may_replace);
        if (collides && identity_confirm(&first->identity, &use->identity))
            return refuse(command, first, use, error);
    }
    return true;
}

static bool check_uses(const struct uses *uses, const struct command *command,
                       struct gpufilter_error *error)
{
    qsort(uses->sorted, uses->count, sizeof(struct use *), compare_uses);
    struct file_uses group;
    for (size_t first = 0; first < uses->count; first += group.count) {
        group = group_at(uses, first);
        if (!mark_repeats(group, command, error))
            return false;
        if (command->no_clobber)
            mark_earlier_results(group);
    }
    for (size_t first = 0; first < uses->count; first += group.count) {
        group = group_at(uses, first);
        if (!check_group(group, command, error))
            return false;
    }
    return true;
}

bool collisions_check(const struct command *command, const struct filter *filter, struct job *jobs,
                      size_t count, bool *needless, struct gpufilter_error *error)
{
    struct uses uses = {0};
    bool ok = gather_uses(&uses, command, filter, jobs, count, needless, error) &&
              check_uses(&uses, command, error);
    for (size_t i = 0; i < uses.count; i++)
        free(uses.items[i].identity.path);
    free(uses.items);
    free(uses.sorted);
    return ok;
}
