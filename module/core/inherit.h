/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_CORE_INHERIT_H
#define DMEMORY_CORE_INHERIT_H

struct dm_holder;

/* Gives the new holder @copy a copy of each inheritable hold of @holder, at the caller's charge. */
int dm_inherit(struct dm_holder *copy, struct dm_holder *holder);

#endif
