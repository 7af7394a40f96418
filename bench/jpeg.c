/* Decodes and encodes copies of one JPEG on the GPU, from and to host memory, on one stream. */
#include "base/clock.h"
#include "batch/gpu_group.h"
#include "bench.h"
#include "io/input.h"
#include "nvjpeg_rival.h"
#include "tests/unit/memory_file.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

enum { GROUP_BYTES = 256 << 20 };

static const struct write_options AS_INPUT = {.format = FORMAT_JPEG};

struct codec_bench {
    struct bytes file;
    struct loaded decoded; /* by libjpeg-turbo */
    struct chain chain;
    struct gpu_group group;
    struct gpu_picture pictures[MAX_GROUP_PICTURES];
    struct byte_list outputs[MAX_GROUP_PICTURES];
    struct gpufilter_error error;
};

static struct file_reader *open_file(struct codec_bench *bench)
{
    struct gpufilter_error *error = &bench->error;
    struct read_options options = {.max_pixels = 1 << 27};
    struct source *source = source_from_memory(bench->file, error);
    struct file_reader *file = source ? file_reader_open(source, &options, error) : NULL;
    require(file, error);
    return file;
}

static void close_file(struct file_reader *file)
{
    struct source *source = file->source;
    file_reader_free(file);
    source_free(source);
}

static void require_taken(struct codec_bench *bench, bool is_taken)
{
    require(is_taken || FAIL(&bench->error, GPUFILTER_FAILED, "the file is left to the CPU"),
            &bench->error);
}

static void pack(struct codec_bench *bench, struct gpu_picture *picture)
{
    struct file_reader *file = open_file(bench);
    struct reader *reader = file_reader_next(file, &bench->error);
    require(reader, &bench->error);
    const struct gpu_decoder *decoder = reader_gpu_decoder(reader);
    const struct gpu_encoder *encoder = picture_gpu_encoder(&bench->decoded.picture, &AS_INPUT);
    picture->chain = &bench->chain;
    require_taken(bench,
                  decoder && encoder && gpu_picture_pack(picture, decoder, reader) &&
                      gpu_picture_prepare(picture, encoder, &bench->decoded.picture, &AS_INPUT));
    reader_free(reader);
    close_file(file);
}

static void unpack(struct codec_bench *bench, const struct gpu_picture *picture,
                   struct byte_list *output)
{
    struct gpufilter_error *error = &bench->error;
    require_taken(bench, picture->is_done);
    output->size = 0;
    struct writer *writer =
        writer_open(byte_list_sink(output), &bench->decoded.picture, &AS_INPUT, error);
    require(writer &&
                picture->coders.encoder->put(writer, picture->memory.data, picture->encoded_size,
                                             error) &&
                writer_finish(writer, &(struct metadata){0}, error),
            error);
    writer_free(writer);
}

static void run_group(struct codec_bench *bench, int count)
{
    bench->group.count = count;
    for (int i = 0; i < count; i++) {
        bench->group.pictures[i] = &bench->pictures[i];
        pack(bench, &bench->pictures[i]);
    }
    require(gpu_group_run(&bench->group, &bench->error), &bench->error);
    for (int i = 0; i < count; i++)
        unpack(bench, &bench->pictures[i], &bench->outputs[i]);
}

static void check_outputs(struct codec_bench *bench, int count)
{
    struct gpufilter_error *error = &bench->error;
    struct byte_list expected = {0};
    require(save_file(&bench->decoded, AS_INPUT, 1000, &expected, error), error);
    for (int i = 0; i < count; i++)
        require(bytes_equal(byte_list_view(&bench->outputs[i]), byte_list_view(&expected)) ||
                    FAIL(error, GPUFILTER_FAILED, "the output is not libjpeg-turbo's"),
                error);
    free(expected.data);
}

static double pictures_per_second(struct codec_bench *bench, int count)
{
    pack(bench, bench->pictures);
    size_t fitting = GROUP_BYTES / gpu_picture_bytes(bench->pictures);
    int most = (int)MAX(MIN(fitting, (size_t)MAX_GROUP_PICTURES), 1);
    run_group(bench, most); /* to take the memory */
    double start = monotonic_ms();
    for (int done = 0; done < count; done += most)
        run_group(bench, MIN(most, count - done));
    double ms = monotonic_ms() - start;
    check_outputs(bench, most);
    return count / ms * 1e3;
}

static int parse_count(int argc, char **argv)
{
    static const struct option options[] = {{"count", required_argument, NULL, 'c'}, {0}};
    long count = 1000;
    for (int option; count > 0 && (option = getopt_long(argc, argv, "", options, NULL)) != -1;)
        count = option == 'c' ? strtol(optarg, NULL, 10) : 0;
    struct gpufilter_error error;
    require((count > 0 && count <= 1000000 && optind == argc - 1) ||
                FAIL(&error, GPUFILTER_INVALID, "bad option; run it with no arguments for usage"),
            &error);
    return (int)count;
}

int bench_jpeg(int argc, char **argv)
{
    static const struct filter no_steps;
    static struct codec_bench bench;
    static struct device gpu;
    struct gpufilter_error *error = &bench.error;
    int count = parse_count(argc, argv);
    struct input input;
    require(input_open(&input, argv[optind], error) &&
                source_peek(input.source, input.file.st_size, &bench.file, error),
            error);
    struct file_reader *file = open_file(&bench);
    require(load_frame(file, &bench.decoded, error), error);
    close_file(file);
    const struct image *image = &bench.decoded.image;
    struct shape shape = {.width = image->width, .height = image->height, .layout = image->layout};
    require(chain_init(&bench.chain, &no_steps, shape, &(struct format_needs){0}, error) &&
                gpu_open(&gpu, 0, error),
            error);
    struct queue *queue = bench.group.queue = gpu.methods->new_queue(&gpu, error);
    require(queue && gpu.methods->enter(queue, NULL, error), error);

    printf("%s, %d copies of %d x %d, decoded and encoded\n", gpu.name, count, image->width,
           image->height);
    printf("%-10s %8.0f pictures/s\n", "gpufilter", pictures_per_second(&bench, count));
#ifdef HAVE_NVJPEG
    const char *decoder;
    double rate = nvjpeg_pictures_per_second(bench.file, image, count, &decoder);
    printf("%-10s %8.0f pictures/s, with its %s decoder\n", "nvJPEG", rate, decoder);
#endif
    gpu.methods->leave(queue);
    queue_free(queue);
    input_close(&input);
    return EXIT_SUCCESS;
}
