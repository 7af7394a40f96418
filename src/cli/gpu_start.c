/* Streams that share a hardware queue wait for one another. With one queue, baseline JPEG loses a
 * third of its rate, and two are enough. The long launches of wide coders want one for each. */
#include "cli/gpu_start.h"

#include "batch/gpu_job.h"
#include "io/path.h"

#include <stdlib.h>

enum { LONG_BATCH = 1000, MANY_PNGS = 200, GREAT_BYTES = 1 << 30 };

static bool has_wide_decoder(const struct job *job)
{
    enum { MOST_BYTES = 16 << 20 };
    struct gpufilter_error error;
    struct input input;
    if (job->input.size > MOST_BYTES || !gpu_job_may_suit(job) ||
        !input_open(&input, job->input.path, &error))
        return false;
    struct bytes start;
    struct file_reader *file = NULL;
    if (source_peek(input.source, GPU_SIGNATURE_BYTES, &start, &error) &&
        gpu_decoder_for_file(start))
        file = file_reader_open(input.source, &job->options->read, &error);
    struct reader *reader = file ? file_reader_next(file, &error) : NULL;
    const struct gpu_decoder *decoder = reader ? reader_gpu_decoder(reader) : NULL;
    reader_free(reader);
    file_reader_free(file);
    input_close(&input);
    return decoder && decoder->coder.width > 1;
}

/* By a few files, at an odd stride lest it follow a pattern in the list. */
static bool has_wide_decoders(const struct job *jobs, size_t count)
{
    enum { SAMPLES = 12 };
    for (size_t i = 0; i < count; i += count / SAMPLES | 1)
        if (has_wide_decoder(&jobs[i]))
            return true;
    return false;
}

void hasten_gpu_start(const struct job *jobs, size_t count, bool has_archives)
{
    size_t pngs = 0;
    int64_t bytes = 0;
    for (const struct job *job = jobs; job < jobs + count; job++) {
        pngs += job->output.format == FORMAT_PNG || path_format(job->input.path) == FORMAT_PNG;
        bytes += job->input.size;
    }
    const char *queues = pngs >= MANY_PNGS ? "4" : count >= LONG_BATCH ? "2" : "1";
    if (bytes >= GREAT_BYTES && count >= LONG_BATCH &&
        (pngs >= MANY_PNGS || has_wide_decoders(jobs, count)))
        queues = "8";
    if (has_archives) /* which may hold anything */
        queues = "8";
    /* If this fails, CUDA only starts later. */
    (void)setenv("CUDA_DEVICE_MAX_CONNECTIONS", queues, 0);
}
