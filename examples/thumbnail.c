/* Makes a thumbnail from a file's bytes, as a web service would of an upload.
 *
 *     cc thumbnail.c $(pkg-config --cflags --libs gpufilter) -o thumbnail
 *     ./thumbnail fit:200 <photo.png >small.jpg
 */
#include <gpufilter.h>
#include <stdio.h>

enum { LARGEST_UPLOAD = 64 << 20 };

static char upload[LARGEST_UPLOAD];

/* Without the option "allow-files", the step may come from a stranger too. */
static struct gpufilter_filter *new_filter(const char *step, struct gpufilter_error *error)
{
    struct gpufilter_filter *filter = gpufilter_filter_new(step, error);
    if (filter && !gpufilter_filter_add_option(filter, "format", "jpeg", error) &&
        !gpufilter_filter_add_option(filter, "quality", "80", error) &&
        !gpufilter_filter_add_option(filter, "strip", NULL, error) &&
        !gpufilter_filter_add_option(filter, "max-pixels", "50000000", error))
        return filter;
    gpufilter_filter_free(filter);
    return NULL;
}

static void explain(const struct gpufilter_error *error)
{
    if (gpufilter_error_cause(error) == GPUFILTER_CAUSE_UNKNOWN_FORMAT)
        fputs("thumbnail: please upload a picture\n", stderr);
    else
        fprintf(stderr, "thumbnail: %s\n", error->message);
}

static int deliver(const struct gpufilter_job *job)
{
    if (job->warnings)
        fputs(job->warnings, stderr);
    if (fwrite(job->output_data, job->output_size, 1, stdout) == 1 && fflush(stdout) == 0)
        return 0;
    perror("thumbnail");
    return 1;
}

int main(int argc, char **argv)
{
    size_t size = fread(upload, 1, sizeof upload, stdin);
    if (!feof(stdin)) {
        fputs("thumbnail: the upload is too large, or unreadable\n", stderr);
        return 1;
    }

    struct gpufilter_error error;
    struct gpufilter_filter *filter = new_filter(argc > 1 ? argv[1] : "fit:200", &error);
    struct gpufilter_context *context = filter ? gpufilter_context_new("cpu", NULL, &error) : NULL;
    struct gpufilter_job job = {.size = sizeof job,
                                .filter = filter,
                                .from = GPUFILTER_IN_BYTES,
                                .to = GPUFILTER_IN_BYTES,
                                .input = {.data = upload, .size = size}};
    int status;
    if (context && gpufilter_run(context, &job, 1, &error) == GPUFILTER_OK) {
        status = deliver(&job);
    } else {
        explain(&error);
        status = (int)error.status;
    }

    gpufilter_jobs_clear(&job, 1);
    gpufilter_context_free(context);
    gpufilter_filter_free(filter);
    return status;
}
