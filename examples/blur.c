/* Filters a white dot in memory, and prints what it becomes.
 *
 *     cc blur.c $(pkg-config --cflags --libs gpufilter) -o blur && ./blur gauss5
 */
#include <gpufilter.h>
#include <stdio.h>

enum { SIDE = 7 };

static unsigned char input[SIDE][SIDE], output[SIDE][SIDE];

static void print_output(void)
{
    int x, y;
    for (y = 0; y < SIDE; y++)
        for (x = 0; x < SIDE; x++)
            printf("%3d%c", output[y][x], x + 1 < SIDE ? ' ' : '\n');
}

int main(int argc, char **argv)
{
    struct gpufilter_image source = {input, SIDE, SIDE, SIDE, GPUFILTER_GRAY};
    struct gpufilter_image destination = {output, SIDE, SIDE, SIDE, GPUFILTER_GRAY};
    struct gpufilter_error error = {GPUFILTER_OK, ""};
    struct gpufilter_filter *filter = gpufilter_filter_new(argc > 1 ? argv[1] : "gauss5", &error);
    struct gpufilter_context *context = filter ? gpufilter_context_new("auto", NULL, &error) : NULL;

    input[SIDE / 2][SIDE / 2] = 255;
    fputs(gpufilter_filter_warnings(filter), stderr);
    if (context && gpufilter_apply(context, filter, &source, &destination, &error) == GPUFILTER_OK)
        print_output();
    else
        fprintf(stderr, "blur: %s\n", error.message);

    gpufilter_context_free(context);
    gpufilter_filter_free(filter);
    return error.status;
}
