#include "io/attributes.h"

#include "io/mark.h"

#include <endian.h>
#include <errno.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

static const char access_list_name[] = "system.posix_acl_access";

struct access_list {
    struct posix_acl_xattr_header header;
    struct posix_acl_xattr_entry entries[1024];
};

static bool is_inherited(const char *name, const struct attributes *attributes)
{
    /* These vouch for the old contents. */
    if (strcmp(name, "security.capability") == 0 || strcmp(name, "security.ima") == 0 ||
        strcmp(name, "security.evm") == 0 || strcmp(name, MARK_ATTRIBUTE) == 0)
        return false;
    /* Access lists of other kinds, such as NFSv4's, cannot be narrowed. */
    if (strncmp(name, "system.", strlen("system.")) == 0)
        return !attributes->group_lost && strcmp(name, access_list_name) != 0;
    return true;
}

static bool copy_extended(struct attributes *attributes, int descriptor, const char *path)
{
    if (listxattr(path, NULL, 0) <= 0)
        return true;
    char *names = malloc(XATTR_LIST_MAX + XATTR_SIZE_MAX);
    if (!names)
        return false;
    char *value = names + XATTR_LIST_MAX;
    ssize_t length = listxattr(path, names, XATTR_LIST_MAX);
    for (const char *name = names; name - names < length; name += strlen(name) + 1) {
        if (!is_inherited(name, attributes))
            continue;
        ssize_t size = getxattr(path, name, value, XATTR_SIZE_MAX);
        bool copied = size >= 0 && fsetxattr(descriptor, name, value, size, 0) == 0;
        /* One that cannot be set at all, like the label of a whole mount, is not the file's own. */
        if (!copied && errno != ENOTSUP && !attributes->loss) {
            attributes->loss = errno;
            snprintf(attributes->lost_name, sizeof attributes->lost_name, "%s", name);
        }
    }
    free(names);
    return true;
}

/* Members of the old group become others, and others may be in the new one, so both classes keep
 * only the rights that both had. */
static void narrow_mode(struct attributes *attributes)
{
    mode_t old = attributes->mode, shared = (old >> 3) & old & S_IRWXO;
    attributes->mode = (old & ~(S_IRWXG | S_IRWXO)) | shared << 3 | shared;
    attributes->narrowed = attributes->mode != old;
}

/* Likewise. The mode's group bits are the list's mask, and stay for those whom it names. A group
 * that is named in order to bar it must not get in through the new one. */
static void narrow_list(struct attributes *attributes, struct posix_acl_xattr_entry *entries,
                        size_t count)
{
    mode_t shared = (attributes->mode >> 3) & attributes->mode & S_IRWXO, named = S_IRWXO;
    for (size_t i = 0; i < count; i++) {
        if (le16toh(entries[i].e_tag) == ACL_GROUP_OBJ)
            shared &= le16toh(entries[i].e_perm);
        if (le16toh(entries[i].e_tag) == ACL_GROUP)
            named &= le16toh(entries[i].e_perm);
    }
    for (size_t i = 0; i < count; i++) {
        int tag = le16toh(entries[i].e_tag);
        if (tag != ACL_GROUP_OBJ && tag != ACL_OTHER)
            continue;
        mode_t rights = tag == ACL_OTHER ? shared : shared & named;
        attributes->narrowed |= rights != le16toh(entries[i].e_perm);
        entries[i].e_perm = htole16(rights);
    }
    attributes->mode = (attributes->mode & ~S_IRWXO) | shared;
}

/* With an access list, a mode's group bits are only its mask: the mode alone would open the file to
 * the whole group. */
static bool copy_rights(struct attributes *attributes, int descriptor, const char *path)
{
    struct access_list list;
    ssize_t size = getxattr(path, access_list_name, &list, sizeof list);
    if (size < 0 && errno == ERANGE)
        return false;
    if (size < (ssize_t)sizeof list.header) {
        fremovexattr(descriptor, access_list_name); /* one that the folder handed down */
        if (attributes->group_lost)
            narrow_mode(attributes);
        return true;
    }
    if (attributes->group_lost)
        narrow_list(attributes, list.entries, (size - sizeof list.header) / sizeof *list.entries);
    return fsetxattr(descriptor, access_list_name, &list, size, 0) == 0;
}

/* Judged by the result, since a file system with one group for all may refuse or ignore this. */
static bool give_group(int descriptor, gid_t group)
{
    struct stat file;
    (void)!fchown(descriptor, (uid_t)-1, group);
    return fstat(descriptor, &file) == 0 && file.st_gid == group;
}

bool attributes_copy(struct attributes *attributes, int descriptor, const char *path,
                     const struct stat *old)
{
    *attributes = (struct attributes){.owner = old->st_uid,
                                      .mode = old->st_mode & ALLPERMS,
                                      .group_lost = !give_group(descriptor, old->st_gid)};
    if (attributes->group_lost)
        attributes->mode &= ~S_ISGID;
    /* In this order, since the rights may not let us write attributes. */
    return copy_extended(attributes, descriptor, path) && copy_rights(attributes, descriptor, path);
}

/* Only root may give a file away, and some file systems have one mode for all their files. */
bool attributes_finish(const struct attributes *attributes, int descriptor)
{
    mode_t mode = attributes->mode;
    if (fchown(descriptor, attributes->owner, (gid_t)-1) < 0)
        mode &= ~S_ISUID;
    return fchmod(descriptor, mode) == 0 || errno == EPERM || errno == ENOTSUP || errno == ENOSYS;
}

void attributes_warn(const struct attributes *attributes, const struct warnings *warnings)
{
    if (attributes->group_lost)
        warnings_add(warnings, "cannot keep its group%s",
                     attributes->narrowed
                         ? ", so the new group and others get only the rights that both had"
                         : "");
    if (attributes->loss)
        warnings_add(warnings, "cannot keep its extended attribute %s: %s", attributes->lost_name,
                     strerror(attributes->loss));
}
