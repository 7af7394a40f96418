/* The library's jobs, on the CPU and any GPU. It works in a temporary folder. */
#include "cases.h"
#include "job_cases.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static struct gpufilter_context *reference;

static void free_jobs(struct gpufilter_job *jobs, size_t count)
{
    gpufilter_jobs_clear(jobs, count);
    for (size_t i = 0; i < count; i++)
        gpufilter_filter_free((struct gpufilter_filter *)jobs[i].filter);
}

static struct gpufilter_job job_for_bytes(const struct gpufilter_filter *filter, const void *data,
                                          size_t size)
{
    return (struct gpufilter_job){sizeof(struct gpufilter_job), filter, GPUFILTER_IN_BYTES,
                                  GPUFILTER_IN_BYTES, .input = {NULL, data, size}};
}

#define JOB_FOR_TEXT(filter, text) job_for_bytes(filter, text, sizeof(text) - 1)

static struct gpufilter_job with_paths(struct gpufilter_job job, const char *from, const char *to)
{
    job.from = from ? GPUFILTER_IN_FILE : job.from;
    job.to = to ? GPUFILTER_IN_FILE : job.to;
    job.input.path = from;
    job.output_path = to;
    return job;
}

static void write_file(const char *path, const void *data, size_t size)
{
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0)
        abort();
}

/* Removes it too. */
static bool file_holds(const char *path, const void *data, size_t size)
{
    FILE *file = fopen(path, "rb");
    void *content = malloc(size + 1);
    bool is_same = file && content && fread(content, 1, size + 1, file) == size &&
                   memcmp(content, data, size) == 0;
    free(content);
    if (file)
        fclose(file);
    return unlink(path) == 0 && is_same;
}

static struct gpufilter_array as_array(const struct image *image)
{
    return (struct gpufilter_array){image->pixels,
                                    1,
                                    image->width,
                                    image->height,
                                    image->layout,
                                    0,
                                    image->stride,
                                    layout_channels(image->layout),
                                    1};
}

static struct gpufilter_image as_image(const struct image *image)
{
    return (struct gpufilter_image){image->pixels, image->stride, image->width, image->height,
                                    image->layout};
}

/* What one job of a mixed list uses, and what the codecs and gpufilter_apply() make of it. */
struct trial {
    struct byte_list input, expected_file;
    struct stored_array source, destination, expected;
    struct gpufilter_picture result;
    char input_path[16], output_path[16];
    void *allocated;
};

static void *allocate(void *user_data, size_t size)
{
    struct trial *trial = user_data;
    return trial->allocated = malloc(size);
}

static bool is_array(enum gpufilter_place place)
{
    return place == GPUFILTER_IN_ARRAY || place == GPUFILTER_IN_DEVICE_ARRAY;
}

static struct site site_of(const struct site *site, enum gpufilter_place place)
{
    return (struct site){site->name, site->context,
                         place == GPUFILTER_IN_DEVICE_ARRAY ? site->gpu : NULL};
}

static struct gpufilter_job begin_trial(struct trial *trial, int index, const struct site *site,
                                        enum gpufilter_place from, enum gpufilter_place to)
{
    static const char *const steps[] = {"gauss5", "median:3", "fit:30", "resize:41x23", "crop:9"};
    enum format reading = random_between(0, 3) ? FORMAT_JPEG : FORMAT_PNG;
    enum format writing = random_between(0, 3) ? FORMAT_JPEG : FORMAT_PNG;
    struct gpufilter_filter *filter =
        new_filter(RANDOM_CHOICE(steps), "format", format_name(writing), "quality", "85",
                   "subsample", "420", NULL);
    struct loaded picture =
        new_picture(reading, random_between(9, 90), random_between(9, 60), GPUFILTER_RGB);
    *trial = (struct trial){.input = encoded(&picture)};
    struct gpufilter_error error;
    if (!load_file((struct bytes){trial->input.data, trial->input.size}, &picture, &error))
        abort();

    struct gpufilter_image source = as_image(&picture.image), shape = {0};
    gpufilter_filter_result(filter, &source, &shape, NULL);
    struct loaded filtered = new_picture(writing, shape.width, shape.height, shape.layout);
    struct gpufilter_image result = as_image(&filtered.image);
    EXPECT(!gpufilter_apply(reference, filter, &source, &result, &error), "%s", error.message);
    filtered.picture.subsampling = SUBSAMPLING_420;
    trial->expected_file = encoded(&filtered);
    trial->result =
        (struct gpufilter_picture){format_name(writing), shape.width, shape.height, shape.layout};
    trial->source = new_array(1, source, random_between(0, STORAGES - 1));
    scatter_item(&trial->source.array, 0, &source);
    trial->destination = new_array(1, shape, random_between(0, STORAGES - 1));
    trial->expected = array_clone(&trial->destination);
    if (is_array(to))
        scatter_item(&trial->expected.array, 0, &result);
    loaded_free(&picture);
    loaded_free(&filtered);

    snprintf(trial->input_path, sizeof trial->input_path, "in%d", index);
    snprintf(trial->output_path, sizeof trial->output_path, "out%d", index);
    write_file(trial->input_path, trial->input.data, trial->input.size);
    struct site source_site = site_of(site, from), destination_site = site_of(site, to);
    return (struct gpufilter_job){sizeof(struct gpufilter_job),
                                  filter,
                                  from,
                                  to,
                                  {trial->input_path, trial->input.data, trial->input.size},
                                  array_at(&source_site, &trial->source),
                                  trial->output_path,
                                  array_at(&destination_site, &trial->destination),
                                  .allocate = random_between(0, 1) ? allocate : NULL,
                                  .user_data = trial};
}

static void check_trial(struct trial *trial, const struct gpufilter_job *job,
                        const struct site *site)
{
    char what[32];
    snprintf(what, sizeof what, "from place %d to %d", job->from, job->to);
    if (!EXPECT(job->status == GPUFILTER_OK && !job->warnings, "%s: %s", what, job->error.message))
        return;
    bool encodes = job->to == GPUFILTER_IN_FILE || job->to == GPUFILTER_IN_BYTES;
    struct gpufilter_picture input = job->input_picture, output = job->output_picture;
    EXPECT(input.width == job->input_array.width && input.height == job->input_array.height &&
               !*input.format == is_array(job->from) && output.width == trial->result.width &&
               output.height == trial->result.height && output.layout == GPUFILTER_RGB &&
               strcmp(output.format, encodes ? trial->result.format : "") == 0 && job->pages == 1,
           "%s: wrongly described", what);
    struct byte_list file = trial->expected_file;
    EXPECT(job->output_size == (encodes ? file.size : 0), "%s: %zu bytes", what, job->output_size);
    EXPECT(file_holds(trial->output_path, file.data, file.size) == (job->to == GPUFILTER_IN_FILE),
           "%s: the wrong file", what);
    if (job->to == GPUFILTER_IN_BYTES)
        EXPECT(job->output_size == file.size &&
                   memcmp(job->output_data, file.data, file.size) == 0 &&
                   trial->allocated == (job->allocate ? job->output_data : NULL),
               "%s: the wrong bytes", what);
    struct site destination_site = site_of(site, job->to);
    expect_block(&destination_site, &trial->destination, &trial->expected, what);
    free(trial->allocated);
    trial->allocated = NULL;
}

static void end_trial(struct trial *trial)
{
    EXPECT(file_holds(trial->input_path, trial->input.data, trial->input.size), "input changed");
    free(trial->input.data);
    free(trial->expected_file.data);
    array_free(&trial->source);
    array_free(&trial->destination);
    array_free(&trial->expected);
}

static void every_pair_of_places_in_one_list(const struct site *site)
{
    enum { REPEATS = 8, MOST = REPEATS * 4 * 5 };
    static struct trial trials[MOST];
    static struct gpufilter_job jobs[MOST];
    enum gpufilter_place last = site->gpu ? GPUFILTER_IN_DEVICE_ARRAY : GPUFILTER_IN_ARRAY;
    int count = 0;
    for (int i = 0; i < REPEATS; i++)
        for (enum gpufilter_place from = GPUFILTER_IN_FILE; from <= last; from++)
            for (enum gpufilter_place to = GPUFILTER_NOWHERE; to <= last; to++, count++)
                jobs[count] = begin_trial(&trials[count], count, site, from, to);
    for (int threads = 5; threads > 0; threads -= 4) {
        struct gpufilter_error error;
        gpufilter_context_set_threads(site->context, threads, NULL);
        for (int run = 0; run < 2; run++) {
            EXPECT(!gpufilter_run(site->context, jobs, count, &error), "%s", error.message);
            for (int i = 0; i < count; i++)
                check_trial(&trials[i], &jobs[i], site);
            gpufilter_jobs_clear(jobs, count);
        }
    }
    for (int i = 0; i < count; i++)
        end_trial(&trials[i]);
    free_jobs(jobs, count);
}

#define DOT "P5\n1 1\n255\nx"

static void *allocate_nothing(void *user_data, size_t size)
{
    (void)user_data, (void)size;
    return NULL;
}

static void each_job_has_its_status_and_cause(const struct site *site)
{
    uint8_t pixels[6];
    struct gpufilter_job wrong_size = JOB_FOR_TEXT(new_filter(NULL, NULL), DOT);
    struct gpufilter_job no_room = JOB_FOR_TEXT(new_filter(NULL, NULL), DOT);
    wrong_size.to = GPUFILTER_IN_ARRAY;
    wrong_size.output_array = as_array(&(struct image){pixels, 6, 2, 1, GPUFILTER_RGB, false});
    no_room.allocate = allocate_nothing;
    write_file("kept", DOT, sizeof DOT - 1);
    struct gpufilter_job jobs[] = {
        with_paths(JOB_FOR_TEXT(new_filter("sobel", "no-clobber", NULL, NULL), DOT), NULL, "kept"),
        with_paths(JOB_FOR_TEXT(new_filter(NULL, NULL), ""), "absent", NULL),
        with_paths(JOB_FOR_TEXT(new_filter(NULL, NULL), DOT), NULL, "absent/out"),
        with_paths(JOB_FOR_TEXT(new_filter(NULL, NULL), "P5 9 9 255 cut"), NULL, "cut"),
        JOB_FOR_TEXT(new_filter(NULL, NULL), "These are no pixels."),
        JOB_FOR_TEXT(new_filter(NULL, "max-pixels", "3", NULL), "P5 2 2 255 abcd"),
        JOB_FOR_TEXT(new_filter(NULL, "format", "pgm", NULL), "P6 1 1 255 rgb"),
        wrong_size,
        no_room,
        JOB_FOR_TEXT(new_filter(NULL, NULL), DOT),
    };
    static const struct {
        enum gpufilter_status status;
        enum gpufilter_cause cause;
    } expected[COUNT_OF(jobs)] = {
        [1] = {GPUFILTER_FAILED, GPUFILTER_CAUSE_SYSTEM},
        {GPUFILTER_FAILED, GPUFILTER_CAUSE_SYSTEM},
        {GPUFILTER_FAILED, GPUFILTER_CAUSE_OTHER},
        {GPUFILTER_FAILED, GPUFILTER_CAUSE_UNKNOWN_FORMAT},
        {GPUFILTER_FAILED, GPUFILTER_CAUSE_PIXEL_LIMIT},
        {GPUFILTER_FAILED, GPUFILTER_CAUSE_NEEDS_GRAY},
        {GPUFILTER_INVALID, GPUFILTER_CAUSE_WRONG_ARRAY},
        {GPUFILTER_FAILED, GPUFILTER_CAUSE_NO_MEMORY},
    };
    struct gpufilter_error error;
    EXPECT(gpufilter_run(site->context, jobs, COUNT_OF(jobs), &error) == GPUFILTER_FAILED &&
               gpufilter_context_culprit(site->context) == 1 &&
               gpufilter_error_errno(&error) == ENOENT,
           "the call does not blame the first failure");
    for (int i = 0; i < COUNT_OF(jobs); i++) {
        const struct gpufilter_error *own = &jobs[i].error;
        int number = expected[i].cause == GPUFILTER_CAUSE_SYSTEM ? ENOENT : 0;
        EXPECT(jobs[i].status == expected[i].status && own->status == expected[i].status &&
                   jobs[i].is_skipped == (i == 0) &&
                   (!own->status || (gpufilter_error_cause(own) == expected[i].cause &&
                                     gpufilter_error_errno(own) == number && !jobs[i].output_data)),
               "job %d: status %d: %s", i, jobs[i].status, own->message);
    }
    const struct gpufilter_job *last = &jobs[COUNT_OF(jobs) - 1];
    EXPECT(last->output_size == sizeof DOT - 1 && !memcmp(last->output_data, DOT, sizeof DOT - 1),
           "the last job was not done");
    EXPECT(file_holds("kept", DOT, sizeof DOT - 1) && access("cut", F_OK) != 0, "wrong files");
    free_jobs(jobs, COUNT_OF(jobs));
}

/* The order is the command's. */
static void warnings_come_in_order_and_only_with_success(const struct site *site)
{
#define DEEP_INK "P7\nWIDTH 1\nHEIGHT 1\nDEPTH 4\nMAXVAL 65535\nTUPLTYPE CMYK\nENDHDR\nabcdefgh"
    struct gpufilter_job jobs[] = {
        JOB_FOR_TEXT(new_filter(NULL, "format", "png", NULL), DEEP_INK),
        JOB_FOR_TEXT(new_filter(NULL, "format", "png", NULL), DOT),
        job_for_bytes(new_filter(NULL, "format", "png", NULL), DEEP_INK, sizeof DEEP_INK - 2),
    };
    gpufilter_run(site->context, jobs, COUNT_OF(jobs), NULL);
    const char *text = jobs[0].warnings ? jobs[0].warnings : jobs[0].error.message;
    const char *depth = strstr(text, "8 bits"), *ink = strstr(text, "CMYK becomes RGB");
    EXPECT(depth && ink && ink < depth && text[strlen(text) - 1] == '\n', "the warnings are: %s",
           text);
    EXPECT(!jobs[1].warnings && !jobs[2].warnings && jobs[2].status, "warnings went astray");
    free_jobs(jobs, COUNT_OF(jobs));
    EXPECT(!jobs[0].warnings && !jobs[0].output_data, "clearing leaves pointers");
}

/* Where files' sizes are guessed. The second run has the threads of the first. */
static void a_pipe_deep_in_a_list_is_read_once(const struct site *site)
{
    enum { COUNT = 20 };
    struct loaded picture = new_picture(FORMAT_JPEG, 24, 16, GPUFILTER_RGB);
    struct byte_list file = encoded(&picture);
    write_file("plain.jpg", file.data, file.size);
    for (int run = 0; run < 2; run++) {
        int ends[2];
        char name[32];
        if (pipe(ends) != 0 || write(ends[1], file.data, file.size) < 0 || close(ends[1]) != 0)
            abort();
        snprintf(name, sizeof name, "/dev/fd/%d", ends[0]);
        struct gpufilter_job jobs[COUNT];
        for (int i = 0; i < COUNT; i++)
            jobs[i] = with_paths(job_for_bytes(new_filter("gauss5", NULL), NULL, 0),
                                 i + 1 < COUNT ? "plain.jpg" : name, NULL);
        struct gpufilter_error error;
        const struct gpufilter_job *last = &jobs[COUNT - 1];
        EXPECT(gpufilter_run(site->context, jobs, COUNT, &error) == GPUFILTER_OK, "%s",
               error.message);
        EXPECT(last->output_data && last->output_size == jobs->output_size &&
                   memcmp(last->output_data, jobs->output_data, jobs->output_size) == 0,
               "the pipe gave another file");
        free_jobs(jobs, COUNT);
        close(ends[0]);
    }
    unlink("plain.jpg");
    free(file.data);
    loaded_free(&picture);
}

static void expect_refusal(struct gpufilter_job first, struct gpufilter_job second,
                           const char *words)
{
    struct gpufilter_job jobs[] = {with_paths(JOB_FOR_TEXT(first.filter, DOT), NULL, "early"),
                                   first, second};
    struct gpufilter_error error = {0};
    EXPECT(gpufilter_run(reference, jobs, COUNT_OF(jobs), &error) == GPUFILTER_INVALID &&
               strstr(error.message, words),
           "instead of '%s': %s", words, error.message);
    EXPECT(jobs[0].status == GPUFILTER_FAILED && !jobs[0].error.status && unlink("early") != 0,
           "%s: a job was begun", words);
    gpufilter_jobs_clear(jobs, COUNT_OF(jobs));
}

static void collisions_and_nonsense_fail_before_any_job_begins(void)
{
    uint8_t pixels[3] = {0};
    struct gpufilter_filter *filter = new_filter(NULL, NULL);
    struct gpufilter_filter *idle = new_filter(NULL, "region", "1x1+0+0", NULL);
    struct gpufilter_job good = JOB_FOR_TEXT(filter, DOT), to_array = good, bad = good;
    write_file("a", DOT, sizeof DOT - 1);
    if (symlink("a", "link") != 0)
        abort();
    expect_refusal(with_paths(good, NULL, "b"), with_paths(good, NULL, "./b"), "the output of job");
    expect_refusal(with_paths(good, "link", NULL), with_paths(good, NULL, "a"), "input of job 1");
    expect_refusal(good, with_paths(good, NULL, "a.doc"), "cannot write a .doc");
    expect_refusal(good, JOB_FOR_TEXT(NULL, DOT), "filter");
    expect_refusal(good, JOB_FOR_TEXT(idle, DOT), "hide nothing");
    to_array.to = GPUFILTER_IN_ARRAY;
    to_array.output_array = as_array(&(struct image){pixels, 3, 1, 1, GPUFILTER_RGB, false});
    expect_refusal(to_array, to_array, "overlap");
    to_array.to = GPUFILTER_IN_DEVICE_ARRAY;
    expect_refusal(good, to_array, "a context for 'gpu'");
    bad.from = GPUFILTER_NOWHERE;
    expect_refusal(good, bad, "no place for an input");
    bad.from = GPUFILTER_IN_ARRAY;
    bad.input_array = to_array.output_array;
    expect_refusal(good, bad, "no format to follow");
    bad.size--;
    expect_refusal(good, bad, "a job's size");

    struct gpufilter_job in_place = with_paths(good, "a", "a");
    EXPECT(!gpufilter_run(reference, &in_place, 1, NULL), "%s", in_place.error.message);
    EXPECT(file_holds("a", DOT, sizeof DOT - 1) && unlink("link") == 0, "the file was spoilt");
    free_jobs(&in_place, 1);
    gpufilter_filter_free(idle);
}

static void *interrupt(void *context)
{
    gpufilter_interrupt(context);
    return NULL;
}

static void *allocate_after_interrupt(void *context, size_t size)
{
    pthread_t other;
    if (pthread_create(&other, NULL, interrupt, context) != 0 || pthread_join(other, NULL) != 0)
        abort();
    return malloc(size);
}

static void an_interrupt_ends_one_run(const struct site *site)
{
    enum { COUNT = 50, LAST_DONE = 7 };
    static struct gpufilter_job jobs[COUNT];
    for (int i = 0; i < COUNT; i++)
        jobs[i] = JOB_FOR_TEXT(new_filter("gauss3", NULL), DOT);
    jobs[LAST_DONE].allocate = allocate_after_interrupt;
    jobs[LAST_DONE].user_data = site->context;
    struct gpufilter_error error = {0};
    gpufilter_context_set_threads(site->context, 1, NULL);
    EXPECT(gpufilter_run(site->context, jobs, COUNT, &error) == GPUFILTER_FAILED &&
               gpufilter_context_culprit(site->context) == -1,
           "%s", error.message);
    for (int i = 0; i < COUNT; i++)
        EXPECT(!jobs[i].status == (i <= LAST_DONE) && !jobs[i].error.status &&
                   !jobs[i].output_data == (i > LAST_DONE),
               "job %d has status %d", i, jobs[i].status);
    free(jobs[LAST_DONE].output_data);
    gpufilter_jobs_clear(jobs, COUNT);
    jobs[LAST_DONE].allocate = NULL;
    gpufilter_interrupt(site->context);
    EXPECT(!gpufilter_run(site->context, jobs, COUNT, &error), "%s", error.message);
    free_jobs(jobs, COUNT);
}

static struct image read_into_array(const struct site *site, struct byte_list file,
                                    struct gpufilter_filter *filter, enum gpufilter_layout layout)
{
    struct gpufilter_job job = job_for_bytes(filter, file.data, file.size);
    job.to = GPUFILTER_NOWHERE;
    if (gpufilter_run(site->context, &job, 1, NULL))
        abort();
    gpufilter_jobs_clear(&job, 1);
    struct image image = new_image(job.output_picture.width, job.output_picture.height, layout);
    job.to = GPUFILTER_IN_ARRAY;
    job.output_array = as_array(&image);
    EXPECT(!gpufilter_run(site->context, &job, 1, NULL), "%s", job.error.message);
    free_jobs(&job, 1);
    return image;
}

/* Against the colours without alpha, and the file's own alpha. */
static void compare_alpha(const struct site *site, const struct loaded *picture, bool is_gray)
{
    static const uint8_t background[] = {0x40, 0x40, 0x40};
    struct byte_list file = encoded(picture);
    const char *gray = is_gray ? "gray" : NULL;
    enum gpufilter_layout opaque = is_gray ? GPUFILTER_GRAY : GPUFILTER_RGB;
    struct image plain = read_into_array(site, file, new_filter(NULL, gray, NULL, NULL), opaque);
    struct image flat = read_into_array(
        site, file, new_filter(NULL, "background", "#404040", gray, NULL, NULL), opaque);
    struct image kept =
        read_into_array(site, file, new_filter(NULL, "keep-alpha", NULL, gray, NULL, NULL),
                        is_gray ? GPUFILTER_GRAY_ALPHA : GPUFILTER_RGBA);
    const struct image *given = &picture->image;
    int colours = layout_channels(opaque), channels = layout_channels(given->layout), wrong = 0;
    for (int y = 0; y < given->height; y++) {
        for (int x = 0; x < given->width; x++) {
            int alpha =
                layout_has_alpha(given->layout) ? image_row(given, y)[(x + 1) * channels - 1] : 255;
            const uint8_t *with_alpha = image_row(&kept, y) + x * (colours + 1);
            wrong += with_alpha[colours] != alpha;
            for (int c = 0; c < colours; c++) {
                int level = image_row(&plain, y)[x * colours + c];
                int mixed = (level * alpha + background[c] * (255 - alpha) + 127) / 255;
                wrong += with_alpha[c] != level || image_row(&flat, y)[x * colours + c] != mixed;
            }
        }
    }
    EXPECT(wrong == 0, "%s to %s: %d wrong samples", layout_name(given->layout),
           layout_name(opaque), wrong);
    free(plain.pixels);
    free(flat.pixels);
    free(kept.pixels);
    free(file.data);
}

static void alpha_is_kept_added_or_flattened_from_every_layout(const struct site *site)
{
    for (enum gpufilter_layout layout = GPUFILTER_GRAY; layout <= GPUFILTER_CMYK; layout++) {
        enum format format = layout_has_alpha(layout) ? FORMAT_PNG : FORMAT_JPEG;
        struct loaded picture = new_picture(format, 77, 19, layout);
        random_bytes(picture.image.pixels, picture.image.stride * picture.image.height);
        compare_alpha(site, &picture, false);
        compare_alpha(site, &picture, true);
        loaded_free(&picture);
    }
}

static long peak_kilobytes(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    long peak = 0;
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            peak = strtol(line + 6, NULL, 10);
    if (status)
        fclose(status);
    return peak;
}

/* Comes first, while the peak is low. All of the source's rows are the same memory. */
static bool has_tiff(void)
{
    struct gpufilter_job job =
        JOB_FOR_TEXT(new_filter(NULL, "format", "tiff", NULL), "P5 1 1 255 x");
    bool is_written = gpufilter_run(reference, &job, 1, NULL) == GPUFILTER_OK;
    free_jobs(&job, 1);
    return is_written;
}

static void memory_does_not_follow_a_huge_tiff(void)
{
    enum { SIDE = 8000, SMALL = 50, LEVEL = 77 };
    static uint8_t row[SIDE];
    memset(row, LEVEL, sizeof row);
    long before = peak_kilobytes();
    struct gpufilter_job job = {sizeof job,
                                new_filter(NULL, "format", "tiff", "compression", "1", NULL),
                                GPUFILTER_IN_ARRAY, GPUFILTER_IN_BYTES,
                                .input_array = {row, 1, SIDE, SIDE, GPUFILTER_GRAY, 0, 0, 1, 1}};
    if (gpufilter_run(reference, &job, 1, NULL))
        abort();
    struct byte_list file = {.data = job.output_data, .size = job.output_size};
    struct image small = read_into_array(&(struct site){.context = reference}, file,
                                         new_filter("fit:50,box", NULL), GPUFILTER_RGB);
    long growth = peak_kilobytes() - before;
    EXPECT(small.width == SMALL && image_row(&small, SMALL - 1)[3 * SMALL - 1] == LEVEL,
           "the wrong picture");
    EXPECT(growth * 1024 < (long)SIDE * SIDE, "it took %ld kB", growth);
    free(small.pixels);
    free_jobs(&job, 1);
}

#define RUN_AT(site, test) (test(site), tap_end_case("on the %s, %s", (site)->name, #test))

static void test_site(const char *device)
{
    struct gpufilter_error error;
    struct device gpu;
    struct site site = {device, gpufilter_context_new(device, NULL, &error), NULL};
    if (!site.context) {
        tap_skip_case(error.message, "the %s", device);
        return;
    }
    if (strcmp(device, "gpu") == 0 && gpu_open(&gpu, 0, &error))
        site.gpu = gpu.methods->new_queue(&gpu, &error);
    RUN_AT(&site, every_pair_of_places_in_one_list);
    gpufilter_context_set_threads(site.context, 3, NULL);
    RUN_AT(&site, each_job_has_its_status_and_cause);
    RUN_AT(&site, warnings_come_in_order_and_only_with_success);
    RUN_AT(&site, alpha_is_kept_added_or_flattened_from_every_layout);
    RUN_AT(&site, a_pipe_deep_in_a_list_is_read_once);
    RUN_AT(&site, an_interrupt_ends_one_run);
    RUN_AT(&site, the_observer_may_add_jobs);
    RUN_AT(&site, a_loader_gives_what_jobs_give);
    RUN_AT(&site, a_loader_stops_anywhere_and_its_batches_outlive_it);
    RUN_AT(&site, floats_need_room_and_alignment);
    queue_free(site.gpu);
    gpufilter_context_free(site.context);
}

int main(void)
{
    char folder[] = "jobs-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0)
        abort();
    reference = gpufilter_context_new("cpu", NULL, NULL);
    if (has_tiff())
        RUN(memory_does_not_follow_a_huge_tiff);
    else
        tap_skip_case("it needs libtiff", "memory_does_not_follow_a_huge_tiff");
    RUN(collisions_and_nonsense_fail_before_any_job_begins);
    test_site("cpu");
    test_site("gpu");
    gpufilter_context_free(reference);
    EXPECT(chdir("..") == 0 && rmdir(folder) == 0, "see %s", folder);
    tap_end_case("no file is left behind");
    return tap_finish();
}
