#include "batch/members.h"

#include "base/hash.h"
#include "io/path.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Beyond this a sample is written before its end, and cannot be left out any more. */
enum { MAX_HELD_BYTES = 32 << 20 };

/* Pictures' names are compared in stretches of so many, to keep the memory flat. */
enum { MAX_COMPARED_NAMES = 150000 };

/* Names */

static uint64_t hash_name(const char *name)
{
    uint64_t hash = 0;
    while (*name)
        hash = hash_mix(hash, (uint8_t)*name++);
    return hash | 1;
}

/* The entry for that hash, or the empty one where it belongs. */
static struct name_entry *find_entry(const struct name_set *set, uint64_t name)
{
    size_t at = name / 2 % set->capacity;
    while (set->entries[at].name && set->entries[at].name != name)
        at = (at + 1) % set->capacity;
    return &set->entries[at];
}

/* Gives the name's first entry, which may be this one; or NULL without memory. */
static const struct name_entry *add_entry(struct name_set *set, const struct member *member)
{
    if (4 * set->count >= 3 * set->capacity) {
        struct name_set larger = {NULL, set->count, MAX(2 * set->capacity, 64)};
        larger.entries = calloc(larger.capacity, sizeof *larger.entries);
        if (!larger.entries)
            return NULL;
        for (size_t i = 0; i < set->capacity; i++)
            if (set->entries[i].name)
                *find_entry(&larger, set->entries[i].name) = set->entries[i];
        free(set->entries);
        *set = larger;
    }
    struct name_entry entry = {hash_name(member->tar.name), member->given_name_hash};
    struct name_entry *place = find_entry(set, entry.name);
    if (!place->name) {
        *place = entry;
        set->count++;
    }
    return place;
}

static void forget_names(struct name_set *set)
{
    free(set->entries);
    *set = (struct name_set){0};
}

/* macOS puts a file's attributes before it, under its name with this in front. */
#define SIDECAR_PREFIX "._"

/* The name up to the first dot of its last component. NULL without memory. */
static char *key_of(const char *name)
{
    const char *base = path_base(name), *stem = base;
    if (strncmp(stem, SIDECAR_PREFIX, strlen(SIDECAR_PREFIX)) == 0)
        stem += strlen(SIDECAR_PREFIX);
    char *key;
    return asprintf(&key, "%.*s%.*s", (int)(base - name), name, (int)strcspn(stem, "."), stem) < 0
               ? NULL
               : key;
}

/* Members */

/* A link between two images' names follows their new extensions. */
static bool rename_link(struct member *member, struct member_planner planner)
{
    struct member_plan target = {0};
    bool is_outside = member->tar.kind == MEMBER_SYMBOLIC_LINK && *member->tar.target == '/';
    if (!is_outside &&
        !planner.plan(planner.context, member->tar.target, LITERAL_BYTES(""), &target))
        return false;
    char *name =
        target.name ? strdup(member->plan.name ? member->plan.name : member->tar.name) : NULL;
    if (name)
        tar_member_rename(&member->tar, name, target.name);
    free(name);
    free(target.name);
    return name || !target.name;
}

static bool plan_member(struct member *member, const struct job *archive,
                        struct member_planner planner)
{
    struct tar_member *tar = &member->tar;
    const char *path =
        path_is_standard_stream(archive->input.path) ? "standard input" : archive->input.path;
    char *label;
    if (asprintf(&label, "%s:%s", path, tar->name) < 0)
        return false;
    member->job =
        (struct job){{MEDIUM_BYTES, label, tar->data.data, .size = (int64_t)tar->data.size},
                     .options = archive->options,
                     .output = {MEDIUM_BYTES, .path = archive->output.path},
                     .is_member = true,
                     .owner = member};
    member->given_name_hash = hash_name(tar->name);
    if (tar->kind == MEMBER_OTHER)
        return true;
    if (!planner.plan(planner.context, tar->name, byte_list_view(&tar->data), &member->plan))
        return false;
    if (tar->kind != MEMBER_FILE)
        return rename_link(member, planner);
    if (member->plan.action == FILTER_MEMBER) {
        member->job.filter = archive->filter;
        member->job.output.format = member->plan.format;
        tar_member_rename(tar, member->plan.name, NULL);
    }
    return true;
}

bool member_read(struct member **member, struct tar_reader *reader, const struct job *archive,
                 struct member_planner planner, struct gpufilter_error *error)
{
    struct member *next = calloc(1, sizeof *next);
    bool is_read =
        (next || FAIL_NO_MEMORY(error)) && tar_read(reader, &next->tar, error) &&
        (!next->tar.header || plan_member(next, archive, planner) || FAIL_NO_MEMORY(error));
    *member = is_read && next->tar.header ? next : NULL;
    if (next && !*member)
        member_free(next);
    return is_read;
}

void member_take_filtered(struct member *member)
{
    free(member->tar.data.data);
    member->tar.data = member->filtered;
    member->filtered = (struct byte_list){0};
}

void member_free(struct member *member)
{
    tar_member_free(&member->tar);
    free(member->plan.name);
    free(member->job.input.path);
    free(member);
}

/* The repacker */

static bool write_bytes(void *output, const void *data, size_t size, struct gpufilter_error *error)
{
    return output_write(output, data, size, error);
}

bool repacker_open(struct repacker *repacker, struct job_state *job, bool gzips,
                   struct gpufilter_error *error)
{
    *repacker = (struct repacker){job, .end = &repacker->held};
    if (!job_open_output(job, FORMAT_NONE, error))
        return false;
    if (output_is_file(job->output, &job->input.file))
        return FAIL(
            error, GPUFILTER_FAILED,
            "an archive is never replaced, since members may be left out; write to another file");
    repacker->writer = tar_writer_open((struct sink){write_bytes, job->output}, gzips, error);
    return repacker->writer;
}

static bool leave_out(struct repacker *repacker, const struct member *member,
                      struct gpufilter_error *error)
{
    repacker->job->result.members.left_out++;
    return add_entry(&repacker->left_out, member) || FAIL_NO_MEMORY(error);
}

static bool write_member(struct repacker *repacker, struct member *member,
                         struct gpufilter_error *error)
{
    struct job_result *result = &repacker->job->result;
    if (member->plan.action == DROP_SIDECAR) {
        repacker->sidecars_dropped++;
        return leave_out(repacker, member, error);
    }
    if (member->job.filter) {
        result->members.filtered++;
        result->variants |= member->result.variants;
    } else {
        result->members.copied++;
        repacker->pictures_copied += member->plan.action == COPY_PICTURE;
    }
    return tar_write(repacker->writer, &member->tar, error);
}

static struct member *take_held(struct repacker *repacker)
{
    struct member *member = repacker->held;
    repacker->held = member->next;
    return member;
}

static bool settle_held(struct repacker *repacker, struct gpufilter_error *error)
{
    bool is_settled = true;
    while (repacker->held) {
        struct member *member = take_held(repacker);
        is_settled = is_settled && (repacker->is_spoilt ? leave_out(repacker, member, error)
                                                        : write_member(repacker, member, error));
        member_free(member);
    }
    repacker->end = &repacker->held;
    repacker->held_bytes = 0;
    return is_settled;
}

/* Takes the key. */
static bool enter_sample(struct repacker *repacker, char *key, struct gpufilter_error *error)
{
    bool is_same = repacker->key && strcmp(key, repacker->key) == 0;
    free(repacker->key);
    repacker->key = key;
    if (is_same)
        return true;
    if (repacker->pictures.count >= MAX_COMPARED_NAMES)
        forget_names(&repacker->pictures);
    bool is_settled = settle_held(repacker, error);
    repacker->is_spoilt = repacker->is_begun = false;
    return is_settled;
}

/* A name may come twice, as `tar -r` leaves it, but not from two that differed. */
static bool check_name(struct repacker *repacker, const struct member *member,
                       struct gpufilter_error *error)
{
    if (member->plan.action == COPY_MEMBER)
        return true;
    const struct name_entry *first = add_entry(&repacker->pictures, member);
    return first ? first->given_as == member->given_name_hash ||
                       FAIL(error, GPUFILTER_FAILED, "two members would both become %s",
                            member->tar.name)
                 : FAIL_NO_MEMORY(error);
}

static bool heed_failure(struct repacker *repacker, struct member *member,
                         struct gpufilter_error *error)
{
    struct job_result *result = &member->result;
    if (member->tar.kind == MEMBER_HARD_LINK && repacker->left_out.count > 0 &&
        find_entry(&repacker->left_out, hash_name(member->tar.target))->name) {
        result->status = JOB_FAILED;
        (void)FAIL(&result->error, GPUFILTER_FAILED, "is a link to a member that was left out");
    }
    if (result->status != JOB_FAILED)
        return true;
    /* Another try might succeed, and would skip an archive that had been written. */
    if (result->error.status == GPUFILTER_UNAVAILABLE ||
        gpufilter_error_cause(&result->error) == GPUFILTER_CAUSE_NO_MEMORY) {
        *error = result->error;
        return FAIL_WITHIN(error, "%.400s: ", member->tar.name);
    }
    result->error_side = SIDE_INPUT;
    report_result(repacker->job->reporter, &member->job, result);
    repacker->is_spoilt = true;
    return !repacker->is_begun ||
           FAIL(error, GPUFILTER_FAILED,
                "over %d MiB of members have the key of an image that failed, "
                "too much to leave out with it: %s",
                MAX_HELD_BYTES >> 20, repacker->key);
}

enum job_side repacker_add(struct repacker *repacker, struct member *member,
                           struct gpufilter_error *error)
{
    char *key = key_of(member->tar.name);
    enum job_side failed = SIDE_NONE;
    if (!(key || FAIL_NO_MEMORY(error)) || !enter_sample(repacker, key, error))
        failed = SIDE_OUTPUT;
    else if (!check_name(repacker, member, error) || !heed_failure(repacker, member, error))
        failed = SIDE_INPUT;
    if (!failed && repacker->held_bytes > MAX_HELD_BYTES) {
        repacker->is_begun = !repacker->is_spoilt;
        failed = settle_held(repacker, error) ? SIDE_NONE : SIDE_OUTPUT;
    }
    member->next = NULL;
    *repacker->end = member;
    repacker->end = &member->next;
    repacker->held_bytes += sizeof *member + member->tar.data.size;
    return failed;
}

enum job_side repacker_finish(struct repacker *repacker, struct gpufilter_error *error)
{
    if (!settle_held(repacker, error) || !tar_writer_finish(repacker->writer, error))
        return SIDE_OUTPUT;
    struct warnings warnings = job_warnings(repacker->job);
    struct member_counts members = repacker->job->result.members;
    if (repacker->sidecars_dropped > 0)
        warnings_add(&warnings, "left out %" PRId64 " of its members that hold only metadata",
                     repacker->sidecars_dropped);
    if (members.left_out > repacker->sidecars_dropped)
        warnings_add(&warnings,
                     "left out %" PRId64
                     " of its members: what failed, and the neighbours with the same keys",
                     members.left_out - repacker->sidecars_dropped);
    if (repacker->pictures_copied > 0)
        warnings_add(&warnings, "copied %" PRId64 " of its images unfiltered, for their format",
                     repacker->pictures_copied);
    return SIDE_NONE;
}

void repacker_free(struct repacker *repacker)
{
    while (repacker->held)
        member_free(take_held(repacker));
    tar_writer_free(repacker->writer);
    free(repacker->key);
    forget_names(&repacker->pictures);
    forget_names(&repacker->left_out);
}
