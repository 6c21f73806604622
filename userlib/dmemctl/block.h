/* SPDX-License-Identifier: MIT */
/* What the module says about the block and its heaps. Each call fails by itself. */
#ifndef DMEMCTL_BLOCK_H
#define DMEMCTL_BLOCK_H

#include <dmemory.h>
#include <stddef.h>

#define STATE_COUNT (DMEMORY_STATE_DEAD + 1)
#define REASON_COUNT (DMEMORY_REASON_EXPIRED + 1)

/**
 * struct heap_list - heaps, in order of id unless sorted since
 * @heaps: to be freed with free()
 * @count: entries in @heaps
 * @room: entries allocated
 */
struct heap_list {
	struct dmemory_heap_info *heaps;
	size_t count;
	size_t room;
};

/**
 * open_device() - open the device, or fail with the cause and its cure
 */
void open_device(void);

/**
 * close_device() - end all holds, and let the module be unloaded
 */
void close_device(void);

/**
 * read_stats() - open the device and read the totals
 *
 * Return: the totals.
 */
struct dmemory_stats read_stats(void);

/**
 * read_heaps() - open the device and list the heaps that the caller may see
 *
 * Return: the heaps.
 */
struct heap_list read_heaps(void);

/**
 * append_heap() - add a heap to a list
 * @list: the list
 * @heap: is copied
 */
void append_heap(struct heap_list *list, const struct dmemory_heap_info *heap);

/**
 * find_heap() - look a heap up
 * @list: in order of id
 * @id: the heap's
 *
 * Return: the heap, or NULL.
 */
struct dmemory_heap_info *find_heap(const struct heap_list *list, u64 id);

/**
 * run_capacity() - work out the largest heap that a run of slots holds
 * @stats: from read_stats()
 * @slots: the length of the run
 *
 * Return: bytes.
 */
u64 run_capacity(const struct dmemory_stats *stats, u64 slots);

/**
 * state_name() - name a state
 * @state: DMEMORY_STATE_*
 *
 * Return: a word; "unknown" for a state of a later module.
 */
const char *state_name(u32 state);

/**
 * state_color() - give a state's colour
 * @state: DMEMORY_STATE_*
 *
 * Return: a COLOR_* sequence.
 */
const char *state_color(u32 state);

/**
 * reason_name() - name the reason for a collection
 * @reason: DMEMORY_REASON_*
 *
 * Return: a word; "unknown" for a reason of a later module.
 */
const char *reason_name(u32 reason);

/**
 * idle_policy_name() - name a value of the parameter idle_policy
 * @policy: DMEMORY_IDLE_*
 *
 * Return: a word, or "unknown".
 */
const char *idle_policy_name(u32 policy);

/**
 * fit_name() - name a value of the parameter fit
 * @fit: DMEMORY_FIT_*
 *
 * Return: a word, or "unknown".
 */
const char *fit_name(u32 fit);

#endif
