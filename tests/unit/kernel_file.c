/* Kernel files, and recognising a separable matrix. */
#include "syntax/kernel_file.h"
#include "ops/convolve/kernel.h"
#include "steps.h"
#include "tap.h"

#include <math.h>
#include <string.h>

static struct convolution step;
static const struct kernel *const kernel = step.kernels;
static struct gpufilter_error error;
static int line;

static bool parse(const char *text)
{
    convolution_free(&step);
    return step_from_kernel_file(&step, text, strlen(text), &line, &error);
}

static bool expect_kernel(const char *text, int width, int height)
{
    if (!EXPECT(parse(text), "line %d: %s, in: %.200s", line, error.message, text))
        return false;
    const char *broken = convolution_broken_promise(&step);
    return EXPECT(!broken, "not true: %s, of: %.200s", broken, text) &&
           EXPECT(kernel->width == width && kernel->height == height, "%d x %d from: %.200s",
                  kernel->width, kernel->height, text);
}

static double largest_difference(const double *weights)
{
    double largest = 0;
    for (int y = 0; y < kernel->height; y++)
        for (int x = 0; x < kernel->width; x++)
            largest = fmax(largest, fabs(kernel_weight(kernel, x, y) - *weights++));
    return largest;
}

static void every_dialect_gives_one_matrix(void)
{
    static const double weights[] = {-0.5, 0, 2, 1, 0.25, -3};
    static const char *const files[] = {
        "-0.5 0 2\r1 .25 -3",
        "\ufeffsep=;\r\n-0,5;0;2;\r\n;;;\r\n1;0,25;-3;\r\n",
        "-0,5\t0\t2\n1\t2,5E-01\t-3\t\t\n",
        "\"# edges, soft\",,\n\"-0,5\",0,2\n\"1\",\"0,25\",\"-3\"\n",
        ",,,\n,-0.5,0,2\n,1,0.25,-3\n",
        "\t-1/2,\t0,\t2,\t# top\n  1,\t1/4,\t-3\n",
        "#EDGES\n-0.5,0,2;#!\n1,0.25,-3;\n",
        "\u22120.5\u00a00 2\n+1 0.25\t\u22123\n",
        "[[-0.5   0.    2.  ]\n [ 1.    0.25 -3.  ]]\n",
        "[[-0.5 0.\n  2.]\n [1. 0.25\n  -3.]]\n",
        "array([[-0.5, 0., 2.],\n       [1., 0.25, -3.]],\n      dtype=float32)\n",
        "k = np.array([\n  [-0.5, 0, 2],\n  [1, 0.25, -3],\n])",
        "[-0.5 0 2; 1 0.25 -3];",
        "[-0.5, 0, 2;\n 1, 0.25, -3]",
        "{{-0.5,0,2},{1,0.25,-3}}",
        "-2;0;8\n4;1;-12\nDivisor;4;\n",
        "divisor = 0,5\n-0,25;0;1\n0,5;0,125;-1,5\n",
    };
    for (int i = 0; i < COUNT_OF(files); i++)
        if (expect_kernel(files[i], 3, 2))
            EXPECT(largest_difference(weights) == 0, "misread: %s", files[i]);
}

static void keywords_are_read(void)
{
    if (expect_kernel("COLUMN: 1 3\n\"row\",1,1,2\nabs,,\nscale=1/2\nbias\t-7", 3, 2))
        EXPECT(kernel_weight(kernel, 2, 1) == 0.375 && step.absolute && step.scale == 0.5 &&
                   step.bias == -7,
               "misread");
    expect_kernel("row;0,25;0,75", 2, 1);
    expect_kernel("column [1, 2, 1]", 1, 3);
    expect_kernel("0,1\n-1,0", 2, 2);
    expect_kernel("1,000;2,000\n3;4", 2, 2);
}

static void doubtful_files_are_refused_at_their_line(void)
{
    static const struct {
        const char *text;
        int line;
        const char *cause;
    } cases[] = {
        {"# nothing\n", 0, "no weights"},
        {"1 2\r\n\r\n3\r\n", 3, "has 1 number,"},
        {"1 2\nnan 3", 2, "'nan' is not a number"},
        {"#DIV/0!,1\n2,3", 1, "spreadsheet's error"},
        {"1;#N/A\n2;#N/A", 1, "spreadsheet's error"},
        {"array([[1, -2]] / 16)", 1, "outside the brackets"},
        {"My kernel\n1 2", 1, "put #"},
        {"1,,1\n2,,2", 1, "empty cell"},
        {"-1\t\t1\n-2\t\t2", 1, "empty cell"},
        {"1,,\n,1,\n,,1", 2, "different columns"},
        {"1\t\t\n\t1\t\n\t\t1", 2, "different columns"},
        {",0,1\n0,5,6\n1,7,8", 2, "different columns"},
        {"0,1,2\n1,2,1\n2,4,2\n1,2,1", 1, "heading"},
        {"0,25 0,5 0,25", 1, "semicolons or tabs"},
        {"0,0625,0,125", 1, "decimal points"},
        {"#\n0,25\n0,5\n0,25", 2, "one column"},
        {"1,5;\n2,5;", 1, "one number or two"},
        {"0,5;1\n1.000;2", 2, "decimal comma"},
        {"1\t2\n1,024\t2", 2, "thousands"},
        {"1.000,5;2", 1, "thousands"},
        {"1,2,1;2,4,2", 1, "one matrix row a line"},
        {"1\ndivisor 4,096", 2, "not a number"},
        {"1\nscale 2 3", 2, "not a number"},
        {"1\nbias 1\nbias 2", 3, "twice"},
        {"row 1 2\nrow 3 4", 2, "second row"},
        {"row\n1 2", 1, "same line"},
        {"row 1 2\n1 2", 2, "not both"},
        {"[1 2 3\n 4 5 6]", 2, "new row"},
        {"[[1 2 ... 5 6]]", 1, "savetxt"},
        {"[[[1]]]", 1, "dimensions"},
        {"[[1 2]\n[3 4]", 2, "inside brackets"},
        {"[1]]", 1, "closes no"},
        {"np.array([[1, -2]]) / (16)", 1, "outside the brackets"},
        {"-np.array([[1, -2]])", 1, "outside the brackets"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        if (EXPECT(!parse(cases[i].text), "taken: %s", cases[i].text))
            EXPECT(line == cases[i].line && strstr(error.message, cases[i].cause),
                   "line %d: %s, in: %s", line, error.message, cases[i].text);
}

enum { LARGEST_SIDE = 80 };
static double weights[LARGEST_SIDE * LARGEST_SIDE];

static const char *weights_as_text(int width, int height, int digits, const char *separator,
                                   const char *ending)
{
    static char text[COUNT_OF(weights) * 32];
    char *end = text;
    for (int i = 0; i < width * height; i++) {
        end += snprintf(end, 28, "%.*g", digits, weights[i]);
        end = stpcpy(end, i % width == width - 1 ? "\n" : separator);
    }
    stpcpy(end, ending);
    return text;
}

static void random_matrices_survive_any_separator(void)
{
    static const char *const separators[] = {" ", "   ", "\t", ",", ", ", ";", " ; ", ",\t"};
    for (int round = 0; round < 500; round++) {
        int width = random_between(3, 9), height = random_between(2, 9);
        for (int i = 0; i < width * height; i++)
            weights[i] = random_between(-9999, 9999) / 333.0;
        const char *separator = separators[round % COUNT_OF(separators)];
        if (expect_kernel(weights_as_text(width, height, 17, separator, "divisor 1"), width,
                          height))
            EXPECT(largest_difference(weights) == 0, "misread with '%s'", separator);
    }
}

static void an_integer_product_is_factorised_exactly(void)
{
    for (int round = 0; round < 500; round++) {
        int width = random_between(1, 9), height = random_between(1, 9);
        for (int x = 0; x < width; x++)
            weights[x] = random_between(-7, 7);
        for (int y = height - 1; y >= 0; y--)
            for (int x = 0, tap = random_between(-7, 7); x < width; x++)
                weights[y * width + x] = weights[x] * tap;
        const char *text = weights_as_text(width, height, 17, " ", "divisor 1");
        if (expect_kernel(text, width, height))
            EXPECT(!kernel->matrix && largest_difference(weights) == 0, "not exact: %s", text);
    }
}

static const char *gaussian_as_text(int side, int digits, const char *ending)
{
    for (int y = 0; y < side; y++)
        for (int x = 0; x < side; x++)
            weights[y * side + x] = exp(-pow(hypot(x - side / 2.0, y - side / 2.0) * 4 / side, 2));
    return weights_as_text(side, side, digits, " ", ending);
}

static void a_rounded_blur_stays_a_separable_blur(void)
{
    if (expect_kernel(gaussian_as_text(LARGEST_SIDE, 4, ""), LARGEST_SIDE, LARGEST_SIDE))
        EXPECT(!kernel_has_negative_weight(kernel) && fabs(kernel_sum(kernel) - 1) < 1e-13,
               "the sum is %.17g", kernel_sum(kernel));
}

static void a_residual_that_could_show_is_kept(void)
{
    if (expect_kernel(gaussian_as_text(63, 2, ""), 63, 63))
        EXPECT(kernel->matrix, "two digits passed for separable");
    if (expect_kernel(gaussian_as_text(63, 4, "scale 100"), 63, 63))
        EXPECT(kernel->matrix, "the scale was overlooked");
    EXPECT(!parse(gaussian_as_text(64, 2, "")) && strstr(error.message, "limit is 63 x 63") &&
               strstr(error.message, "more digits"),
           "%s", error.message);
}

int main(void)
{
    RUN(every_dialect_gives_one_matrix);
    RUN(keywords_are_read);
    RUN(doubtful_files_are_refused_at_their_line);
    RUN(random_matrices_survive_any_separator);
    RUN(an_integer_product_is_factorised_exactly);
    RUN(a_rounded_blur_stays_a_separable_blur);
    RUN(a_residual_that_could_show_is_kept);
    convolution_free(&step);
    return tap_finish();
}
