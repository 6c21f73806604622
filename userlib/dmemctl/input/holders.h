/* SPDX-License-Identifier: MIT */
/* Who has a heap. /proc is read once, when the first exported heap or open file needs it. */
#ifndef DMEMCTL_HOLDERS_H
#define DMEMCTL_HOLDERS_H

#include <dmemory.h>
#include <stdbool.h>
#include <sys/types.h>

/**
 * struct holders - the processes with a hold, a descriptor or a mapping
 * @pids: each once, those with a hold first
 * @count: entries in @pids
 * @more: there may be others, for which @pids has no room
 * @inherited: none of them created, opened or exported the heap itself
 */
struct holders {
	pid_t pids[DMEMORY_INFO_PIDS];
	u32 count;
	bool more;
	bool inherited;
};

/**
 * holders_of() - find a heap's holders
 * @heap: the heap
 *
 * Return: those that the caller can see.
 */
struct holders holders_of(const struct dmemory_heap_info *heap);

/**
 * why_kept() - tell why a heap is there although nobody asked for it to be
 * @heap: the heap
 *
 * Return: DMEMORY_KEPT_* or KEPT_INHERITED.
 */
u32 why_kept(const struct dmemory_heap_info *heap);

/**
 * forget_holders() - read /proc afresh when it is next needed
 */
void forget_holders(void);

#endif
