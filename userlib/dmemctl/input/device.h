/* SPDX-License-Identifier: MIT */
/* The device, and what it says about the heaps. Each call fails by itself. */
#ifndef DMEMCTL_DEVICE_H
#define DMEMCTL_DEVICE_H

#include <dmemory.h>
#include <stddef.h>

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
 * elastic_limit() - give elastic_max_mb in bytes
 * @stats: from read_stats()
 *
 * Return: bytes.
 */
static inline u64 elastic_limit(const struct dmemory_stats *stats)
{
	return stats->elastic_max_mb << 20;
}

/**
 * run_capacity() - work out the largest heap that a run of slots holds
 * @stats: from read_stats()
 * @slots: the length of the run
 *
 * Return: bytes.
 */
u64 run_capacity(const struct dmemory_stats *stats, u64 slots);

#endif
