/* Medians from a histogram of each column of the window, which moves down a row at a time. The
 * window's own gains one column and loses another for each result, so its size does not count
 * (Perreault and Hebert). */
#ifndef OPS_RANK_HISTOGRAMS_H
#define OPS_RANK_HISTOGRAMS_H

#include "ops/rank/rank.h"

/* One channel of a strip. A column's counts fit bytes, and a window's 16 bits. */
struct histogram_strip {
    void *columns; /* one for each result, and `side` - 1 more; zeros count nothing */
    int results;
    int side; /* the window's width */
    int rank; /* how many of a window's samples come before its median */
    int step; /* the bytes from one sample to the next, in lines and in the result */
};

struct histogram_method {
    size_t column_bytes;
    void (*add_line)(const struct histogram_strip *strip, const uint8_t *line);
    /* Exchanges a line for another, and writes a row of medians. */
    void (*advance)(const struct histogram_strip *strip, const uint8_t *leaving,
                    const uint8_t *entering, uint8_t *out);
};

bool median_by_histograms(const struct histogram_method *method, struct queue *queue,
                          const struct task *task, struct gpufilter_error *error);

/* At least 1: a strip also counts the columns under its windows' ends. */
double histogram_columns_per_result(const struct node *node);

#endif
