#ifndef BENCH_CPU_H
#define BENCH_CPU_H

/* `cpu [--size=WxH] [FILTER]...`, with the mode's name in argv[0]. Returns the exit status. */
int bench_cpu(int argc, char **argv);

#endif
