/* How many threads this process can keep busy. */
#ifndef BASE_CPU_COUNT_H
#define BASE_CPU_COUNT_H

/* The CPUs of its affinity mask, or fewer under a cgroup's quota. At least 1. */
int processors_usable(void);

/* The tightest CPU quota, rounded up, of the cgroups in the file `membership` and their ancestors,
 * whose files lie below `mount`; INT_MAX if there is none. Knows versions 1 and 2. */
int processors_quota(const char *membership, const char *mount);

#endif
