/* The passes for several scans as a GPU decoder: their memory, and their launches. */
#include "codec/backend.h"
#include "codec/jpeg/gpu/pack.h"

/* The walks take as long for one picture as for hundreds. This makes a group of some 60 photos of 3
 * megapixels. */
enum { GROUP_WIDTH = 6 };

static bool takes(const struct reader *reader)
{
    return jpeg_reader_can_pack_scans(reader) && libjpeg_agrees_with_passes();
}

static bool pack(struct reader *reader, struct gpu_coding *coding, struct buffer *memory)
{
    return jpeg_reader_pack_scans(reader, (struct scans_decoding *)coding, memory);
}

static void place(const struct gpu_codings *codings, struct gpu_memory *memory)
{
    const enum gpu_zone zone = ZONE_DECODING_SPARE;
    for (int i = 0; i < codings->count; i++) {
        struct scans_decoding *decoding = (struct scans_decoding *)codings->on_host[i];
        const uint8_t *packed = decoding->base.packed;
        size_t blocks = frame_blocks(&decoding->frame);
        decoding->scans = (const void *)packed;
        decoding->lists = (const void *)(packed + decoding->packed.lists_at);
        decoding->words = (const void *)(packed + decoding->packed.words_at);
        decoding->bounds = (const void *)(packed + decoding->packed.bounds_at);
        decoding->tables = gpu_take(memory, zone, decoding->table_count * sizeof *decoding->tables);
        decoding->progress =
            gpu_take(memory, zone, (decoding->scan_count + 1) * sizeof *decoding->progress);
        decoding->nonzeros = gpu_take(memory, zone, blocks * sizeof *decoding->nonzeros);
        decoding->notes = gpu_take(memory, zone, decoding->note_count * sizeof *decoding->notes);
        decoding->planes = gpu_take(memory, zone, plane_bytes(&decoding->base, &decoding->frame));
    }
}

static int count_blocks(enum scans_pass pass, const struct scans_decoding *decoding)
{
    const struct jpeg_frame *frame = &decoding->frame;
    switch (pass) {
    case SCANS_PREPARE:
        return decoding->table_count + DIVIDE_UP(frame_blocks(frame), CLEARED_BLOCKS);
    case SCANS_WALK:
        return decoding->scan_count;
    case SCANS_BLOCKS:
        return DIVIDE_UP(frame_blocks(frame), PASS_THREADS);
    default:
        return count_patch_blocks(&decoding->base, frame);
    }
}

static bool launch(struct queue *queue, const struct gpu_codings *codings,
                   struct gpufilter_error *error)
{
    struct jpeg_launch job = {codings->on_device, .shares.count = codings->count};
    for (enum scans_pass pass = 0; pass < SCANS_PASSES; pass++) {
        int blocks = 0;
        for (int i = 0; i < codings->count; i++)
            job.shares.ends[i] = blocks +=
                count_blocks(pass, (const struct scans_decoding *)codings->on_host[i]);
        if (blocks > 0 && !gpu_run_scans_pass(queue, pass, &job, blocks, error))
            return false;
    }
    return true;
}

static size_t kept_bytes(const struct gpu_coding *coding)
{
    return level_bytes(&((const struct scans_decoding *)coding)->frame);
}

const struct gpu_decoder jpeg_scans_gpu_decoder = {
    {"JPEG", sizeof(struct scans_decoding), GROUP_WIDTH, place, launch},
    takes,
    pack,
    .needs_file_in_memory = true,
    .coefficient_bytes = kept_bytes};
