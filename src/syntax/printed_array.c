#include "syntax/printed_array.h"

#include "syntax/cells.h"

#include <string.h>

#define OPENING "[{"
#define CLOSING "]}"

bool printed_array_takes(const struct printed_array *array, const char *line)
{
    return array->depth > 0 || array->in_call || strpbrk(line, OPENING CLOSING);
}

static bool ends_a_call(const char *text)
{
    return strcmp(text + strcspn(text, ")*/+-"), ")") == 0;
}

/* Allows "kernel = np.array(" and ", dtype=float32)", but nothing that changes the weights. */
static bool skip_surroundings(struct printed_array *array, char *text, bool before_bracket,
                              struct gpufilter_error *error)
{
    static const char *const calls[] = {"array(", "np.array(", "numpy.array(", "tensor(",
                                        "torch.tensor("};
    text = trim(text, BLANKS ",");
    if (before_bracket) {
        const char *equals = strrchr(text, '=');
        const char *call = equals ? equals + 1 + strspn(equals + 1, BLANKS) : text;
        for (int i = 0; i < COUNT_OF(calls); i++)
            if (strcmp(call, calls[i]) == 0)
                return array->in_call = true;
        if (!*call)
            return true;
    } else if (array->in_call && ends_a_call(text)) {
        array->in_call = false;
        return true;
    }
    if (!*text)
        return true;
    return REFUSE(error,
                  "'%s' stands outside the brackets; a divisor or scale goes on a line of "
                  "its own",
                  excerpt(text).text);
}

static bool add_numbers(const struct printed_array *array, struct grid *grid, char *text,
                        struct gpufilter_error *error)
{
    if (strstr(text, "..."))
        return REFUSE(error, "the array was printed with '...' for some of its weights; save it "
                             "with numpy.savetxt");
    if (array->depth == 1 && grid_open_count(grid) > 0 && text[strspn(text, BLANKS ",")])
        return REFUSE(error, "this could be a new row, or more of the last; put each row in "
                             "brackets of its own, as in [[1 2] [3 4]]");
    return cells_add_list(grid, text, error);
}

static bool pass_mark(struct printed_array *array, struct grid *grid, char mark,
                      struct gpufilter_error *error)
{
    if (strchr(OPENING, mark) && ++array->depth > 2)
        return REFUSE(error, "the array has more than 2 dimensions");
    if (strchr(CLOSING, mark) && --array->depth < 0)
        return REFUSE(error, "'%c' closes no bracket", mark);
    return grid_end_row(grid, error);
}

bool printed_array_add_line(struct printed_array *array, struct grid *grid, char *line,
                            struct gpufilter_error *error)
{
    for (;;) {
        char *end = line + strcspn(line, OPENING CLOSING ";");
        char mark = *end;
        *end = '\0';
        if (array->depth > 0
                ? !add_numbers(array, grid, line, error)
                : !skip_surroundings(array, line, mark && strchr(OPENING, mark), error))
            return false;
        if (!mark)
            return true;
        if (!pass_mark(array, grid, mark, error))
            return false;
        line = end + 1;
    }
}
