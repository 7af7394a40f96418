#include "batch/carry.h"

#include "ops/geometry/pad.h"
#include "ops/geometry/turn.h"
#include "ops/traits.h"

static void keep_part(struct reframed_axis *axis, int start, int length, int whole)
{
    axis->start += axis->kept * start / whole;
    axis->kept *= (double)length / whole;
}

static void turn_axes(struct reframing *reframing, struct orientation turn)
{
    struct reframed_axis x = reframing->x, y = reframing->y;
    x.start = turn.mirror_x ? 1 - x.start - x.kept : x.start;
    y.start = turn.mirror_y ? 1 - y.start - y.kept : y.start;
    reframing->x = turn.transposed ? y : x;
    reframing->y = turn.transposed ? x : y;
}

static void follow_node(struct reframing *reframing, const struct node *node)
{
    struct rectangle part = {0, 0, node->output.width, node->output.height};
    if (node->operation == &turn_operation) {
        turn_axes(reframing, node->input.orientation);
        return;
    }
    if (node->operation == &pad_operation) {
        const struct pad_plan *plan = node->plan;
        part.x = -plan->left;
        part.y = -plan->top;
        reframing->is_rearranged = true;
    } else if (node->operation->only_selects) {
        part = node_needs(node, &part);
    } else {
        return;
    }
    keep_part(&reframing->x, part.x, part.width, node->input.width);
    keep_part(&reframing->y, part.y, part.height, node->input.height);
}

static struct reframing find_reframing(const struct target *target)
{
    const struct chain *chain = &target->chain;
    struct orientation turn = chain->turn, stated = chain->input.orientation;
    bool is_crossed = turn.transposed != stated.transposed;
    struct reframing reframing = {.turn = turn,
                                  .is_upright = target->knows_orientation,
                                  .is_rearranged = is_crossed || turn.mirror_x != stated.mirror_x ||
                                                   turn.mirror_y != stated.mirror_y,
                                  .x = {chain->input.width, .kept = 1},
                                  .y = {chain->input.height, .kept = 1}};
    double aspect = target->input_aspect;
    if (chain->pixel_aspect != (is_crossed && aspect > 0 ? 1 / aspect : aspect))
        reframing.pixel_aspect = chain->pixel_aspect;
    for (int i = 0; i < chain->node_count; i++)
        follow_node(&reframing, &chain->nodes[i]);
    reframing.x.size = chain->output.width;
    reframing.y.size = chain->output.height;
    return reframing;
}

static bool reframe(const struct target *target, struct job_state *job, struct metadata *metadata,
                    struct gpufilter_error *error)
{
    bool is_written = job_carries_all(job->job) && format_holds_metadata(target->picture.format);
    struct warnings warnings = is_written ? job_warnings(job) : (struct warnings){0};
    struct reframing reframing = find_reframing(target);
    return metadata_reframe(metadata, &reframing, &warnings, error);
}

/* Programs differ on an orientation that was not heeded, so boxes may be for either picture. */
static bool check_regions(const struct target *target, const struct job *job,
                          const struct metadata *metadata, struct gpufilter_error *error)
{
    if (target->knows_orientation || target->chain.region_count == 0 || !filter_hides(job->filter))
        return true;
    if (metadata->orientation > 1)
        return FAIL(error, GPUFILTER_FAILED,
                    "the orientation follows the pixels, too late in a pipe to place the regions; "
                    "give the file by name");
    return metadata->orientation == 1 || metadata_xmp_orientation(metadata) <= 1 ||
           FAIL(error, GPUFILTER_FAILED,
                "only XMP states that it is turned, so the place of its regions is in doubt; state "
                "in EXIF the orientation in which they were found");
}

/* Moves what the reader has found since the last call to `metadata`, corrected for the output.
 * Leaves the size behind, so that the limit on metadata still counts all of it, and the flag. */
static bool take_metadata(const struct target *target, struct job_state *job, struct picture *input,
                          struct metadata *metadata, struct gpufilter_error *error)
{
    *metadata = input->metadata;
    input->metadata = (struct metadata){.total_size = metadata->total_size,
                                        .drops_private_data = metadata->drops_private_data};
    if (!job_encodes(job->job))
        return true;
    enum metadata_choice choice = job_options_metadata(job->options, job->job->filter);
    metadata_change_layout(metadata, target->chain.input.layout, target->picture.layout);
    bool moves = target->chain.changes_size || !orientation_is_upright(target->chain.turn);
    return check_regions(target, job->job, metadata, error) &&
           (!moves || reframe(target, job, metadata, error)) &&
           (choice == CARRY_ALL || metadata_reduce(metadata, choice == CARRY_RIGHTS, error));
}

bool carry_metadata(struct target *target, struct job_state *job, struct picture *input,
                    struct gpufilter_error *error)
{
    unsigned input_kinds = input->metadata.kinds_held;
    if (!take_metadata(target, job, input, &target->picture.metadata, error))
        return false;
    if (job_encodes(job->job) && job_carries_all(job->job)) {
        struct warnings warnings = job_warnings(job);
        add_loss(&input->loss, input->metadata_loss, &warnings);
        add_loss(&input->loss, picture_lost_metadata(&target->picture, input_kinds), &warnings);
    }
    return true;
}

bool carry_late_metadata(struct target *target, struct job_state *job, struct picture *input,
                         struct gpufilter_error *error)
{
    job->drops_private_data |= input->metadata.drops_private_data;
    return take_metadata(target, job, input, &target->late, error);
}
