#include "base/cpu_count.h"

#include "base/common.h"

#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The first or second number of a file; 0 if the file is missing or says "max". */
static long long read_field(const char *folder, const char *name, bool second)
{
    char path[PATH_MAX], line[64] = "";
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path)
        return 0;
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    bool has_line = fgets(line, sizeof line, file) != NULL;
    fclose(file);
    return has_line ? strtoll(line + (second ? strcspn(line, " ") : 0), NULL, 10) : 0;
}

static int folder_quota(const char *folder, bool version_2)
{
    long long quota = read_field(folder, version_2 ? "cpu.max" : "cpu.cfs_quota_us", false);
    if (quota <= 0)
        return INT_MAX;
    long long period = read_field(folder, version_2 ? "cpu.max" : "cpu.cfs_period_us", version_2);
    return period > 0 ? (int)MIN(DIVIDE_UP(quota, period), INT_MAX) : INT_MAX;
}

/* Going up to the mount itself also finds a container's quota, which lies there whatever the
 * group is called. */
static int group_quota(const char *mount, const char *controllers, const char *group)
{
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s/%s%s", mount, controllers,
                 strcmp(group, "/") == 0 ? "" : group) >= (int)sizeof folder)
        return INT_MAX;
    char *below_mount = folder + strlen(mount) + 1 + strlen(controllers);
    for (int tightest = INT_MAX;;) {
        int quota = folder_quota(folder, !*controllers);
        tightest = MIN(tightest, quota);
        char *slash = strrchr(below_mount, '/');
        if (!slash)
            return tightest;
        *slash = '\0';
    }
}

int processors_quota(const char *membership, const char *mount)
{
    int tightest = INT_MAX;
    FILE *file = fopen(membership, "re");
    if (!file)
        return tightest;
    /* Each line is ID:CONTROLLERS:GROUP, with no controllers in version 2. */
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (group && (!*controllers || strstr(controllers, "cpu"))) {
            int quota = group_quota(mount, controllers, group);
            tightest = MIN(tightest, quota);
        }
    }
    fclose(file);
    return tightest;
}

int processors_usable(void)
{
    cpu_set_t mask;
    /* The call fails on a machine with more CPUs than the mask has bits. */
    int count = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask)
                                                              : (int)sysconf(_SC_NPROCESSORS_ONLN);
    int quota = processors_quota("/proc/self/cgroup", "/sys/fs/cgroup");
    return MAX(1, MIN(count, quota));
}
