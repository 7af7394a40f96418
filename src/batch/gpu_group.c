#include "batch/gpu_group.h"

#include <stdlib.h>

/* The parts of the group's memory on the device. The last two are each used twice over. */
enum zone {
    ZONE_SENT,
    ZONE_RETURNED, /* pixels for the CPU to encode */
    ZONE_DECODED,
    ZONE_FILTERED,
    ZONE_ROWS,  /* in the place of ZONE_DECODED */
    ZONE_SCANS, /* in the place of ZONE_FILTERED */
    ZONES,
};

enum { CACHE_LINE = 128 };

/* Memory is dealt out twice: first from address 0, to measure it. */
struct zones {
    uintptr_t next[ZONES];
};

static void *take(struct zones *zones, enum zone zone, size_t size)
{
    uintptr_t address = zones->next[zone];
    zones->next[zone] += ROUND_UP(size, zone == ZONE_SENT ? GPU_ROW_ALIGNMENT : CACHE_LINE);
    return (void *)address; // NOLINT(performance-no-int-to-ptr): the host never follows it
}

/* Turns the zones' sizes into their starts, and returns their end. */
static uintptr_t start_zones(struct zones *zones, uintptr_t start)
{
    uintptr_t *next = zones->next;
    next[ZONE_DECODED] = MAX(next[ZONE_DECODED], next[ZONE_ROWS]);
    next[ZONE_FILTERED] = MAX(next[ZONE_FILTERED], next[ZONE_SCANS]);
    for (enum zone zone = 0; zone < ZONE_ROWS; zone++) {
        size_t size = ROUND_UP(next[zone], CACHE_LINE);
        next[zone] = start;
        start += size;
    }
    next[ZONE_ROWS] = next[ZONE_DECODED];
    next[ZONE_SCANS] = next[ZONE_FILTERED];
    return start;
}

static size_t zones_size(struct zones zones)
{
    return start_zones(&zones, 0);
}

struct image gpu_picture_rows(struct shape shape, void *memory)
{
    struct image rows = shape_rows(shape, shape.height);
    rows.pixels = memory;
    rows.stride =
        ROUND_UP(ROUND_UP(rows.width, PATCH_WIDTH) * image_pixel_bytes(&rows), CACHE_LINE);
    return rows;
}

static size_t pixel_bytes(struct shape shape)
{
    return (size_t)gpu_picture_rows(shape, NULL).stride * shape.height;
}

static struct image take_pixels(struct zones *zones, enum zone zone, struct shape shape)
{
    return gpu_picture_rows(shape, take(zones, zone, pixel_bytes(shape)));
}

static void place_input(const struct gpu_picture *picture, struct jpeg_decoding *decoding,
                        struct zones *zones)
{
    if (!gpu_picture_decodes(picture)) {
        decoding->pixels = take_pixels(zones, ZONE_SENT, picture->chain->input);
        return;
    }
    const struct packed_scan *scan = &picture->scan;
    size_t blocks = frame_blocks(&decoding->frame);
    decoding->tables = take(zones, ZONE_SENT, scan->pieces_at);
    decoding->pieces = take(zones, ZONE_SENT, scan->words_at - scan->pieces_at);
    decoding->words = take(zones, ZONE_SENT, scan->size - scan->words_at);
    decoding->states = take(zones, ZONE_DECODED, decoding->piece_count * sizeof *decoding->states);
    decoding->blocks = take(zones, ZONE_DECODED, blocks * sizeof *decoding->blocks);
    decoding->planes = take(zones, ZONE_DECODED, blocks * BLOCK_SAMPLES);
    decoding->pixels = take_pixels(zones, ZONE_DECODED, picture->chain->input);
}

static void place_output(const struct gpu_picture *picture, struct jpeg_encoding *encoding,
                         struct zones *zones)
{
    if (picture->destination)
        return;
    if (!gpu_picture_encodes(picture)) {
        encoding->pixels = take_pixels(zones, ZONE_RETURNED, picture->chain->output);
        return;
    }
    size_t coded_bytes = (size_t)encoding->row_room * encoding->frame.mcus_down;
    encoding->pixels = take_pixels(zones, ZONE_FILTERED, picture->chain->output);
    encoding->planes =
        take(zones, ZONE_FILTERED, (size_t)frame_blocks(&encoding->frame) * BLOCK_SAMPLES);
    encoding->rows = take(zones, ZONE_ROWS, coded_bytes);
    take(zones, ZONE_SCANS, coded_bytes);
}

size_t gpu_picture_bytes(const struct gpu_picture *picture)
{
    struct jpeg_task task = picture->task;
    struct zones zones = {0};
    place_input(picture, &task.decoding, &zones);
    place_output(picture, &task.encoding, &zones);
    return zones_size(zones);
}

/* One run of a group. */
struct group_run {
    struct gpu_group *group;
    const struct device_methods *gpu;
    struct gpufilter_error *error;
    struct jpeg_launch launch;
    const uint8_t *returned; /* on the device, as is the next */
    struct jpeg_findings *findings;

    /* The host's copy of what begins ZONE_SENT. The first two come back. */
    struct group_header {
        struct jpeg_findings *findings;
        uint32_t *row_starts;
        struct huffman_codes *codes;
        struct jpeg_task *tasks;
    } host;
    size_t header_size;
    struct host_span spans[1 + MAX_GROUP_PICTURES];
    struct band bands[MAX_GROUP_PICTURES];
};

static struct group_header take_header(const struct jpeg_launch *launch, struct zones *zones)
{
    struct group_header header;
    header.findings = take(zones, ZONE_SENT, launch->task_count * sizeof *header.findings);
    header.row_starts = take(zones, ZONE_SENT, (launch->row_count + 1) * sizeof(uint32_t));
    header.codes = take(zones, ZONE_SENT, 2 * sizeof *header.codes);
    header.tasks = take(zones, ZONE_SENT, launch->task_count * sizeof *header.tasks);
    return header;
}

static bool make_header(struct group_run *run)
{
    const struct gpu_group *group = run->group;
    run->launch.task_count = group->count;
    for (int i = 0; i < group->count; i++)
        run->launch.row_count += group->pictures[i]->task.encoding.frame.mcus_down;
    struct zones zones = {0};
    take_header(&run->launch, &zones);
    run->header_size = zones.next[ZONE_SENT];
    run->host.findings = calloc(1, run->header_size);
    if (!run->host.findings)
        return FAIL_NO_MEMORY(run->error);
    zones.next[ZONE_SENT] = (uintptr_t)run->host.findings;
    run->host = take_header(&run->launch, &zones);
    for (int i = 0, row = 0; i < group->count; i++) {
        run->host.tasks[i] = group->pictures[i]->task;
        run->host.tasks[i].encoding.first_row = row;
        row += run->host.tasks[i].encoding.frame.mcus_down;
    }
    return jpeg_standard_codes(run->host.codes, run->error);
}

static void place_all(struct group_run *run, struct zones *zones)
{
    struct group_header header = take_header(&run->launch, zones);
    run->findings = header.findings;
    run->launch.row_starts = header.row_starts;
    run->launch.codes = header.codes;
    run->launch.tasks = header.tasks;
    run->launch.scans = take(zones, ZONE_SCANS, 0);
    run->returned = take(zones, ZONE_RETURNED, 0);
    for (int i = 0; i < run->group->count; i++) {
        place_input(run->group->pictures[i], &run->host.tasks[i].decoding, zones);
        place_output(run->group->pictures[i], &run->host.tasks[i].encoding, zones);
    }
}

static bool send_inputs(struct group_run *run)
{
    const struct gpu_group *group = run->group;
    struct buffer *memory = &group->queue->slots[1]; /* run_bands() has the first */
    struct zones zones = {0};
    place_all(run, &zones);
    size_t size = zones_size(zones);
    if (size > memory->capacity &&
        !run->gpu->reserve(memory, MAX(size, MIN(4 * size, group->usual_bytes)), run->error))
        return false;
    start_zones(&zones, (uintptr_t)memory->data);
    place_all(run, &zones);

    run->spans[0] = (struct host_span){run->host.findings, run->header_size};
    for (int i = 0; i < group->count; i++) {
        const struct gpu_picture *picture = group->pictures[i];
        run->host.tasks[i].findings = &run->findings[i];
        run->spans[1 + i] = (struct host_span){
            picture->memory.data,
            gpu_picture_decodes(picture) ? picture->scan.size : pixel_bytes(picture->chain->input)};
    }
    return run->gpu->send(group->queue, memory->data, run->spans, 1 + group->count, run->error);
}

static int blocks_of_threads(enum jpeg_pass pass, const struct jpeg_task *task)
{
    const struct jpeg_frame *frame =
        pass < PASS_SAMPLE ? &task->decoding.frame : &task->encoding.frame;
    if ((pass == PASS_COUNT || pass == PASS_REPHASE) && !hides_phase(&task->decoding))
        return 0;
    switch (pass) {
    case PASS_GUESS:
    case PASS_SETTLE:
    case PASS_REPHASE:
    case PASS_INDEX:
        return DIVIDE_UP(task->decoding.piece_count, PASS_THREADS);
    case PASS_COUNT:
    case PASS_TALLY:
        return frame->plane_count > 0;
    case PASS_BLOCKS:
        return DIVIDE_UP(frame_blocks(frame), PASS_THREADS);
    case PASS_COLOUR:
    case PASS_SAMPLE:
        return DIVIDE_UP(patches_across(frame) * DIVIDE_UP(frame->height, PATCH_HEIGHT),
                         PASS_THREADS);
    default:
        return frame->mcus_down;
    }
}

/* Each settling pass lets a wrong state be put right across one more thread block. A picture that
 * needs more has a flat or noisy stretch of over 48 KB, and the CPU is quicker with that. */
enum { SETTLING_PASSES = 3 };

static bool run_passes(struct group_run *run, enum jpeg_pass first, enum jpeg_pass last)
{
    struct jpeg_launch *launch = &run->launch;
    for (enum jpeg_pass pass = first; pass <= last; pass++) {
        int blocks = 0, most = 0;
        for (int i = 0; i < launch->task_count; i++) {
            int own = blocks_of_threads(pass, &run->host.tasks[i]);
            most = MAX(most, own);
            launch->ends[i] = blocks += own;
        }
        int times = pass == PASS_SETTLE ? MIN(most - 1, SETTLING_PASSES) : blocks > 0;
        for (int i = 0; i < times; i++)
            if (!gpu_run_jpeg_pass(run->group->queue, pass, launch,
                                   pass == PASS_LINE_UP ? 1 : blocks, run->error))
                return false;
    }
    return true;
}

/* The pixels of an irregular picture are whatever was there, and are filtered all the same. */
static bool run_chains(struct group_run *run)
{
    const struct gpu_group *group = run->group;
    for (int i = 0; i < group->count; i++) {
        run->bands[i] = (struct band){
            .chain = group->pictures[i]->chain,
            .source = {run->host.tasks[i].decoding.pixels, .on_gpu = true},
            .destination = {run->host.tasks[i].encoding.pixels, .on_gpu = true},
        };
        if (group->pictures[i]->destination)
            run->bands[i].destination = *group->pictures[i]->destination;
    }
    return run_bands(group->queue, group->forced, run->bands, group->count, run->error);
}

static bool fetch_findings(struct group_run *run)
{
    struct group_header *host = &run->host;
    struct host_span span = {host->findings, (char *)host->codes - (char *)host->findings};
    return run->gpu->finish(run->group->queue, run->error) &&
           run->gpu->fetch(run->group->queue, &span, 1, run->findings, run->error);
}

/* Those of the pictures that the GPU encodes, or of the others. */
static bool fetch_results(struct group_run *run, bool encoded)
{
    struct gpu_group *group = run->group;
    int count = 0;
    for (int i = 0; i < group->count; i++) {
        struct gpu_picture *picture = group->pictures[i];
        const struct jpeg_encoding *encoding = &run->host.tasks[i].encoding;
        const uint32_t *starts = &run->host.row_starts[encoding->first_row];
        if (picture->destination || gpu_picture_encodes(picture) != encoded)
            continue;
        picture->scan_size = starts[encoding->frame.mcus_down] - starts[0];
        size_t size = encoded ? picture->scan_size : pixel_bytes(picture->chain->output);
        group->has_spent_inputs = true;
        if (!buffer_reserve(&picture->memory, size, run->error))
            return false;
        run->spans[count++] = (struct host_span){picture->memory.data, size};
    }
    return run->gpu->fetch(group->queue, run->spans, count,
                           encoded ? run->launch.scans : run->returned, run->error);
}

bool gpu_group_run(struct gpu_group *group, struct gpufilter_error *error)
{
    struct group_run *run = malloc(sizeof *run);
    if (!run)
        return FAIL_NO_MEMORY(error);
    *run = (struct group_run){.group = group, .gpu = group->queue->device->methods, .error = error};
    bool done = make_header(run) && send_inputs(run) && run_passes(run, PASS_GUESS, PASS_COLOUR) &&
                run_chains(run) && run_passes(run, PASS_SAMPLE, PASS_GATHER) &&
                fetch_findings(run) && fetch_results(run, true) && fetch_results(run, false);
    for (int i = 0; done && i < group->count; i++) {
        const struct jpeg_findings *findings = &run->host.findings[i];
        group->pictures[i]->is_done = !findings->is_irregular && !findings->overflows;
        group->pictures[i]->ran = run->bands[i].ran;
    }
    free(run->host.findings);
    free(run);
    return done;
}
