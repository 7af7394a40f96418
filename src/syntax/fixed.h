/* The kernel files in filters/, compiled in by tools/embed-kernels.awk. */
#ifndef SYNTAX_FIXED_H
#define SYNTAX_FIXED_H

struct fixed_filter {
    const char *name, *summary;
    const char *kernel_file;
};

extern const struct fixed_filter fixed_filters[];
extern const int fixed_filter_count;

#endif
