/* The file that a loaded object came from, which alone has its section headers and symbols. */
#ifndef XP_PATCHER_ORIGIN_H
#define XP_PATCHER_ORIGIN_H

#include "patcher/object.h"

/*
 * Open the file, if it is still to be had and is the loaded one. @object->path is the first guess,
 * and is corrected if need be. Return: a descriptor, or a negative errno.
 */
int xp_origin_open(struct xp_object *object, const struct xp_elf *image);
/* The same once the path is settled. */
int xp_origin_reopen(const struct xp_object *object, const struct xp_elf *image);

/* Make @object->path absolute, which costs a few system calls. */
void xp_origin_settle_path(struct xp_object *object, const struct xp_elf *image);

/* Two small reads: false if the file has section headers, and no map among them. */
bool xp_origin_may_have_map(int fd, const struct xp_elf *image);

/* Map the file and close @fd. Return: false unless @file is then the object's ELF file. */
bool xp_origin_map(int fd, const struct xp_object *object, struct xp_elf *file);
void xp_origin_unmap(struct xp_elf *file);

#endif
