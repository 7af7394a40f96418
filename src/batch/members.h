/* What becomes of an archive's members: which are filtered, under what names, and which are left
 * out with an image that has failed. One thread reads, and one has the repacker, which writes. */
#ifndef BATCH_MEMBERS_H
#define BATCH_MEMBERS_H

#include "batch/archives.h"
#include "batch/job_state.h"
#include "io/tar.h"

struct member {
    struct tar_member tar;
    struct member_plan plan;
    uint64_t given_name_hash;
    struct job job; /* without a filter, unless it is an image; it owns the input's name */
    struct byte_list filtered;
    struct job_result result;

    /* The rest is its holder's. */
    struct archive_job *archive;
    size_t counted_bytes;
    bool is_done;
    struct member *next;
};

/* Gives NULL after the last, and after a failure. An image's job has the member as its owner. */
bool member_read(struct member **member, struct tar_reader *reader, const struct job *archive,
                 struct member_planner planner, struct gpufilter_error *error);

/* Once its job has finished, well or not: what was `filtered` takes the place of its data. */
void member_take_filtered(struct member *member);

void member_free(struct member *member);

/* Hashes of names. Starts zeroed. */
struct name_set {
    struct name_entry {
        uint64_t name, given_as; /* the first is never 0 */
    } * entries;
    size_t count, capacity;
};

/* Starts zeroed. A *sample* is a run of members with one WebDataset key. */
struct repacker {
    struct job_state *job;
    struct tar_writer *writer;
    char *key;                  /* of the latest sample */
    struct member *held, **end; /* of that, until it has ended */
    size_t held_bytes;
    bool is_spoilt, is_begun; /* one of its images has failed; some of it has been written */
    struct name_set pictures, left_out;
    int64_t pictures_copied, sidecars_dropped;
};

/* Opens the job's output. The repacker needs repacker_free() even after a failure. */
bool repacker_open(struct repacker *repacker, struct job_state *job, bool gzips,
                   struct gpufilter_error *error);

/* These return the side that they failed on. The first takes the next member, once that is done. */
enum job_side repacker_add(struct repacker *repacker, struct member *member,
                           struct gpufilter_error *error);
enum job_side repacker_finish(struct repacker *repacker, struct gpufilter_error *error);

void repacker_free(struct repacker *repacker);

#endif
