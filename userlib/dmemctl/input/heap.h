/* SPDX-License-Identifier: MIT */
/* dmemctl's record of a heap, a file or another segment; lists, holders and totals. */
#ifndef DMEMCTL_HEAP_H
#define DMEMCTL_HEAP_H

#include "base/base.h"

/*
 * What is not explained here is as in struct dmemory_heap_info. Text is never
 * NULL, and may be any bytes.
 */
struct heap {
	struct dh_heap_stat stat;
	const char *source;
	const char *name; /* for a System V segment, its key */
	const char *path, *mount; /* a file's whole path, and its mount point */
	const char *place; /* for a segment that is not the module's, its container or "host" */
	const pid_t *pids;
	dev_t device; /* a file's st_dev, or SYSV_DEVICE(); else 0 */
	u64 inode; /* for a System V segment, its id */
	u64 reserved; /* in the block, the bytes of its slots */
	u64 resident, set_aside, attic_bytes;
	u64 age_ms, idle_ms, linger_left_ms, unheld_ms;
	u64 last_hash;
	u64 sequence; /* this and @reason are for one that LHGC took */
	u32 reason;
	u32 store;
	u32 state, kept; /* a value of a later module is STATE_COUNT or KEPT_COUNT */
	u32 attic_failure, exports, create_flags;
	u32 serial; /* in a list, how many heaps were kept before it */
	pid_t pid, patron;
	u16 pid_count, hold_pid_count;
	bool unchanged; /* in the earlier of two snapshots, whether the later one has it alike */
};

/* What a new record starts from. */
#define EMPTY_HEAP ((struct heap){ .source = "", .name = "", .path = "", .mount = "", .place = "" })

/* A list owns its heaps. They are in order of id unless they were sorted since. */
struct heap_list {
	struct heap **heaps;
	size_t count;
	u64 hidden; /* how many others there are, which the caller may not see */
};

/* The processes with a hold, a descriptor or a mapping, as far as the caller can see them. */
struct holders {
	pid_t pids[DMEMORY_INFO_PIDS]; /* each once, those with a hold first */
	u32 count;
	bool more; /* there may be others, for which @pids has no room */
	bool inherited; /* none of them created, opened or exported the heap itself */
};

/* Takes each heap of a walk, which lasts only until it returns. */
typedef void heap_visitor_t(const struct heap *heap, void *context);
typedef int heap_order_t(const struct heap *a, const struct heap *b);

#define for_each_heap(item, list)                        \
	for (struct heap **at_ = (list)->heaps, *(item); \
	     at_ && at_ < (list)->heaps + (list)->count && ((item) = *at_, true); at_++)

static inline bool is_foreign(const struct heap *heap)
{
	return heap->store >= STORE_TMPFS;
}

/* Its last user ended without cleaning up. That stays true once the heap is set aside. */
static inline bool is_orphan(const struct heap *heap)
{
	return heap->state == DMEMORY_STATE_ORPHAN || heap->state == STATE_ABANDONED ||
	       heap->stat.flags & DHEAP_STAT_ABANDONED;
}

/* A file whose creator has ended without being killed. It is no leak, but rules an all-clear out. */
static inline bool is_left_behind(const struct heap *heap)
{
	return !is_orphan(heap) && (heap->stat.flags & DHEAP_STAT_LEFT_BEHIND ||
				    heap->kept == DMEMORY_KEPT_CREATOR_EXITED);
}

static inline const char *name_or_path(const struct heap *heap)
{
	return *heap->path ? heap->path : heap->name;
}

static inline bool is_same_file(const struct heap *heap, const struct stat *file)
{
	return heap->device == file->st_dev && heap->inode == file->st_ino;
}

/* Adds a copy to a struct heap_list. The heap's mount and place are not copied, and must last. */
heap_visitor_t keep_heap;
/* Equal heaps come in the order in which they were kept. */
void sort_heaps(struct heap_list *list, heap_order_t *compare);
heap_order_t most_resident_first;
/* Frees all but the first @count. */
void shorten_heaps(struct heap_list *list, size_t count);
void free_heaps(struct heap_list *list);

/* These return NULL if there is none. A file is found by any of its absolute paths. */
struct heap *find_heap(const struct heap_list *list, u64 id);
struct heap *find_named(const struct heap_list *list, const char *name);
struct heap *find_file(const struct heap_list *list, const char *path);

/* /proc is read once, when the first heap needs it, and again after forget_holders(). */
struct holders holders_of(const struct heap *heap);
void forget_holders(void);
/* Returns the heap's own reason, or KEPT_INHERITED, which takes a look at its holders. */
u32 why_kept(const struct heap *heap);

enum grouping {
	BY_OWNER,
	BY_PROCESS,
	BY_CGROUP,
	BY_MOUNT,
	GROUPINGS,
};

/* The sums of some heaps' fields of the same names. */
struct total {
	char *name; /* the user, command, cgroup or mount point; or dmemctl's own words in brackets */
	u32 number; /* the uid or the pid; else 0 */
	u64 heaps, capacity, reserved, resident, used, set_aside, attic_bytes;
	u64 last; /* tells which heap was counted last, so that none counts twice in a row */
};

/* Heaps that are summed up one at a time. All but @grouping starts as zeros. */
struct totals {
	enum grouping grouping;
	struct total all;
	struct total **rows;
	size_t count;
	struct dict by_key; /* owns the rows */
	bool crowded; /* a heap has more holders than can be listed, and counts only for some */
};

void add_to_total(struct total *total, const struct heap *heap);
/* A heap with several holders counts in full for each process and cgroup. */
void count_heap(struct totals *totals, const struct heap *heap);
/* Puts the largest row first. */
void sort_totals(struct totals *totals);

#endif
