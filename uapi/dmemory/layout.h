/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The layout of the block, and the handle. The module keeps its books in
 * these structs; user space sees their fields in the dump and never maps them.
 */
#ifndef _UAPI_DMEMORY_LAYOUT_H
#define _UAPI_DMEMORY_LAYOUT_H

#include <linux/types.h>

#define DHMB_SIZE (16ULL * 1024 * 1024) /* default size of the block */
#define DHMB_PATTERN 0x424D4844U
#define DHMB_VERSION 1U
#define DHBL_PATTERN 0x4C424844U

#define DHEAP_BLOCK_DATA_SIZE (256ULL * 1024) /* default capacity of a heap */
#define DHEAP_SOURCE_MAX 32 /* with the NUL */
#define DHEAP_NAME_MAX 255 /* without the NUL */
#define DHEAP_MAGIC 0xDEADBEEFU

#define DHEAP_BLOCK_FREE 0U
#define DHEAP_BLOCK_USED 1U
#define DHEAP_BLOCK_DEAD 2U /* destroyed, not yet safe to reuse */

/**
 * struct dh_heap_header - the first bytes of the block
 * @pattern: DHMB_PATTERN
 * @version: DHMB_VERSION
 * @size: bytes in the block
 * @blocks_count: heaps, not counting DEAD ones
 * @block_step: bytes from one slot to the next
 * @total_slots: slots in the block
 * @free_slots: slots that no heap has
 * @scan_tick: number of the latest scan that LHGC began
 * @gc_runs: scans that LHGC finished
 * @gc_reclaimed: heaps that LHGC took; ordinary closes do not count
 * @_reserved: zero
 */
struct dh_heap_header {
	__u32 pattern;
	__u32 version;
	__u64 size;
	__u32 blocks_count;
	__u32 block_step;
	__u32 total_slots;
	__u32 free_slots;
	__u64 scan_tick;
	__u64 gc_runs;
	__u64 gc_reclaimed;
	__u8 _reserved[64];
};

/**
 * struct dh_heap_block - a heap, as it lies in its first slot
 * @pattern: DHBL_PATTERN
 * @flags: DHEAP_BLOCK_*
 * @source: the creator's label
 * @size: end of the furthest write
 * @capacity: bytes that can be read and written
 * @alloc_head: same as @size
 * @last_scan_tick: the latest scan that saw the heap
 * @last_hash: xxh64 (seed 0) of the used part of @data; 0 before the first one
 * @generation: the heap's id
 * @same_count: timed scans in a row that found the heap unused; saturates
 * @_pad: zero
 * @data: starts on a page boundary; a larger heap runs on into the next slots
 */
struct dh_heap_block {
	__u32 pattern;
	__u32 flags;
	char source[DHEAP_SOURCE_MAX];
	__u64 size;
	__u64 capacity;
	__u64 alloc_head;
	__u64 last_scan_tick;
	__u64 last_hash;
	__u64 generation;
	__u32 same_count;
	__u32 _pad;
	__u8 data[DHEAP_BLOCK_DATA_SIZE];
};

/**
 * struct dh_heap - a handle: the name of one process's hold on a heap
 * @slot: where the heap was when the hold was taken; only a hint
 * @magic: DHEAP_MAGIC
 * @generation: the hold's number, never 0 and not used again until reboot
 */
struct dh_heap {
	__u32 slot;
	__u32 magic;
	__u64 generation;
};

#endif
