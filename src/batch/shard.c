#include "batch/shard.h"

#include "base/hash.h"
#include "io/path.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Beyond this a sample is written before its end, and cannot be left out any more. */
enum { MAX_HELD_BYTES = 32 << 20 };

/* Names */

static uint64_t hash_name(const char *name)
{
    uint64_t hash = 0;
    while (*name)
        hash = hash_mix(hash, (uint8_t)*name++);
    return hash;
}

enum { OWN_BITS = 0xfff };

/* The entry for that hash, or the empty one where it belongs. */
static uint64_t *find_entry(const struct name_set *set, uint64_t hash)
{
    size_t at = hash / (OWN_BITS + 1) % set->capacity;
    while (set->entries[at] && (set->entries[at] ^ hash) > OWN_BITS)
        at = (at + 1) % set->capacity;
    return &set->entries[at];
}

/* Gives the entry that the name has had, if any, and else makes it `entry`. 0 without memory. */
static uint64_t add_entry(struct name_set *set, uint64_t entry)
{
    if (4 * set->count >= 3 * set->capacity) {
        struct name_set larger = {NULL, set->count, MAX(2 * set->capacity, 64)};
        larger.entries = calloc(larger.capacity, sizeof *larger.entries);
        if (!larger.entries)
            return 0;
        for (size_t i = 0; i < set->capacity; i++)
            if (set->entries[i])
                *find_entry(&larger, set->entries[i]) = set->entries[i];
        free(set->entries);
        *set = larger;
    }
    uint64_t *place = find_entry(set, entry);
    set->count += !*place;
    return *place ? *place : (*place = entry);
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

static bool is_sidecar(const struct tar_member *member)
{
    return bytes_begin_with(byte_list_view(&member->data), LITERAL_BYTES("\0\5\x16\7")) &&
           strncmp(path_base(member->name), SIDECAR_PREFIX, strlen(SIDECAR_PREFIX)) == 0;
}

/* A link between two images' names follows their new extensions. */
static bool rename_link(struct member *member, struct member_planner planner)
{
    struct member_plan target = {0};
    bool is_outside = member->tar.kind == MEMBER_SYMBOLIC_LINK && *member->tar.target == '/';
    if (!is_outside && !planner.plan(planner.context, member->tar.target, &target))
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
                     .owner = member};
    member->given_name_hash = hash_name(tar->name);
    if (tar->kind == MEMBER_OTHER || is_sidecar(tar))
        return true;
    if (!planner.plan(planner.context, tar->name, &member->plan))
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

/* The shard */

static bool write_bytes(void *output, const void *data, size_t size, struct gpufilter_error *error)
{
    return output_write(output, data, size, error);
}

bool shard_open(struct shard *shard, struct job_state *job, bool gzips,
                struct gpufilter_error *error)
{
    *shard = (struct shard){job, .end = &shard->held};
    if (!job_open_output(job, FORMAT_NONE, error))
        return false;
    if (output_is_file(job->output, &job->input.file))
        return FAIL(
            error, GPUFILTER_FAILED,
            "an archive is never replaced, since members may be left out; write to another file");
    shard->writer = tar_writer_open((struct sink){write_bytes, job->output}, gzips, error);
    return shard->writer;
}

static bool write_member(struct shard *shard, struct member *member, struct gpufilter_error *error)
{
    struct job_result *result = &shard->job->result;
    if (member->job.filter) {
        result->members.filtered++;
        result->variants |= member->result.variants;
    } else {
        result->members.copied++;
        shard->pictures_copied += member->plan.action == COPY_PICTURE;
    }
    return tar_write(shard->writer, &member->tar, error);
}

static bool leave_out(struct shard *shard, const struct member *member,
                      struct gpufilter_error *error)
{
    shard->job->result.members.left_out++;
    return add_entry(&shard->left_out, hash_name(member->tar.name) | 1) || FAIL_NO_MEMORY(error);
}

static struct member *take_held(struct shard *shard)
{
    struct member *member = shard->held;
    shard->held = member->next;
    return member;
}

static bool settle_held(struct shard *shard, struct gpufilter_error *error)
{
    bool is_settled = true;
    while (shard->held) {
        struct member *member = take_held(shard);
        is_settled = is_settled && (shard->is_spoilt ? leave_out(shard, member, error)
                                                     : write_member(shard, member, error));
        member_free(member);
    }
    shard->end = &shard->held;
    shard->held_bytes = 0;
    return is_settled;
}

/* Takes the key. */
static bool enter_sample(struct shard *shard, char *key, struct gpufilter_error *error)
{
    bool is_same = shard->key && strcmp(key, shard->key) == 0;
    free(shard->key);
    shard->key = key;
    if (is_same)
        return true;
    bool is_settled = settle_held(shard, error);
    shard->is_spoilt = shard->is_begun = false;
    return is_settled;
}

/* A name may come twice, as `tar -r` leaves it, but not from two that differed. */
static bool check_name(struct shard *shard, const struct member *member,
                       struct gpufilter_error *error)
{
    uint64_t entry = (hash_name(member->tar.name) & ~(uint64_t)OWN_BITS) |
                     (member->given_name_hash & OWN_BITS) | 1;
    uint64_t first = member->plan.name ? add_entry(&shard->images, entry) : entry;
    return first == entry || (first ? FAIL(error, GPUFILTER_FAILED,
                                           "two members would both become %s", member->tar.name)
                                    : FAIL_NO_MEMORY(error));
}

static bool heed_failure(struct shard *shard, struct member *member, struct gpufilter_error *error)
{
    struct job_result *result = &member->result;
    if (member->tar.kind == MEMBER_HARD_LINK && shard->left_out.count > 0 &&
        *find_entry(&shard->left_out, hash_name(member->tar.target))) {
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
    report_result(shard->job->reporter, &member->job, result);
    shard->is_spoilt = true;
    return !shard->is_begun || FAIL(error, GPUFILTER_FAILED,
                                    "over %d MiB of members have the key of an image that failed, "
                                    "too much to leave out with it: %s",
                                    MAX_HELD_BYTES >> 20, shard->key);
}

enum job_side shard_add(struct shard *shard, struct member *member, struct gpufilter_error *error)
{
    char *key = key_of(member->tar.name);
    enum job_side failed = SIDE_NONE;
    if (!(key || FAIL_NO_MEMORY(error)) || !enter_sample(shard, key, error))
        failed = SIDE_OUTPUT;
    else if (!check_name(shard, member, error) || !heed_failure(shard, member, error))
        failed = SIDE_INPUT;
    if (!failed && shard->held_bytes > MAX_HELD_BYTES) {
        shard->is_begun = !shard->is_spoilt;
        failed = settle_held(shard, error) ? SIDE_NONE : SIDE_OUTPUT;
    }
    member->next = NULL;
    *shard->end = member;
    shard->end = &member->next;
    shard->held_bytes += sizeof *member + member->tar.data.size;
    return failed;
}

enum job_side shard_finish(struct shard *shard, struct gpufilter_error *error)
{
    if (!settle_held(shard, error) || !tar_writer_finish(shard->writer, error))
        return SIDE_OUTPUT;
    struct warnings warnings = job_warnings(shard->job);
    struct member_counts members = shard->job->result.members;
    if (members.left_out > 0)
        warnings_add(&warnings,
                     "left out %" PRId64
                     " of its members: what failed, and the neighbours with the same keys",
                     members.left_out);
    if (shard->pictures_copied > 0)
        warnings_add(&warnings, "copied %" PRId64 " of its images unfiltered, for their format",
                     shard->pictures_copied);
    return SIDE_NONE;
}

void shard_free(struct shard *shard)
{
    while (shard->held)
        member_free(take_held(shard));
    tar_writer_free(shard->writer);
    free(shard->key);
    free(shard->images.entries);
    free(shard->left_out.entries);
}
