/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_DEV_QUERY_H
#define DMEMORY_DEV_QUERY_H

/* The ioctls that describe all heaps together. */

#include <linux/compiler.h>

int dm_query_counters(unsigned int cmd, void __user *argp);
int dm_query_stats(unsigned int cmd, void __user *argp);
int dm_query_slot_map(unsigned int cmd, void __user *argp);
int dm_query_dump(unsigned int cmd, void __user *argp);
int dm_query_list(unsigned int cmd, void __user *argp);
int dm_query_history(unsigned int cmd, void __user *argp);

#endif
