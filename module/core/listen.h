/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_CORE_LISTEN_H
#define DMEMORY_CORE_LISTEN_H

/* A watch from its reader's side. */

#include "core/watch.h"

/* A watch of the caller's, by DHEAP_WATCH_* flags; or an ERR_PTR. */
struct dm_watch *dm_listen_start(const char *text, u32 flags);
void dm_listen_stop(struct dm_watch *watch);

bool dm_listen_has_event(struct dm_watch *watch);

/* Takes the next event, in the caller's terms. Returns -EBUSY if there is none. */
int dm_listen_read(struct dm_watch *watch, struct dh_heap_event *record);

#endif
