// SPDX-License-Identifier: GPL-2.0-only
/* LHGC taking a heap, and the record of those that it took. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/cred.h>
#include <linux/pid.h>
#include <linux/printk.h>

#include "collect.h"
#include "dump.h"
#include "hold.h"
#include "owner.h"
#include "reclaim.h"
#include "stats.h"
#include "trace.h"

/* The uid and pid of @record depend on who reads it. */
struct entry {
	struct dmemory_collection record;
	kuid_t uid;
	struct pid *creator;
};

/* Under dm_block.lock. */
static struct entry history[DMEMORY_HISTORY_MAX];

static struct entry *entry_of(u64 sequence)
{
	return &history[sequence % DMEMORY_HISTORY_MAX];
}

static void remember(const struct dm_heap *heap, u64 used, u32 reason)
{
	u64 sequence = ++dm_block.header->gc_reclaimed;
	struct entry *entry = entry_of(sequence);

	put_pid(entry->creator);
	*entry = (struct entry){
		.record.sequence = sequence,
		.record.id = heap->id,
		.record.capacity = heap->capacity,
		.record.used = used,
		.record.reason = reason,
		.uid = heap->owner->uid,
		.creator = get_pid(heap->creator),
	};
	memcpy(entry->record.source, heap->header->source, DHEAP_SOURCE_MAX);
	trace_dmemory_collect(heap, reason);
}

void dm_collect_orphan_locked(struct dm_heap *heap, struct dmemory_collect_report *report)
	__must_hold(&dm_block.lock)
{
	u64 used = READ_ONCE(heap->header->alloc_head);

	report->slots += heap->slots;
	if (heap->expired) {
		remember(heap, used, DMEMORY_REASON_EXPIRED);
		dm_stats.gc_expired++;
		report->expired++;
	} else {
		remember(heap, used, DMEMORY_REASON_ORPHAN);
		dm_stats.gc_orphans++;
		heap->owner->leaks++;
		report->orphans++;
	}
	if (!dm_heap_destroy_locked(heap))
		return;
	spin_unlock(&dm_block.lock);
	dm_reclaim(heap);
	spin_lock(&dm_block.lock);
}

bool dm_collect_idle_locked(struct dm_heap *heap, struct dm_reservation *room,
			    struct dmemory_collect_report *report) __must_hold(&dm_block.lock)
{
	u64 used = READ_ONCE(heap->header->alloc_head);
	u32 scans = heap->header->same_count;
	char source[DM_ESCAPED_SOURCE_MAX];

	if (!dm_heap_destroy_if_unused_locked(heap))
		return false;
	remember(heap, used, DMEMORY_REASON_IDLE);
	dm_stats.gc_idle++;
	heap->owner->leaks++;
	report->idle++;
	report->slots += heap->slots;
	dm_escape(source, sizeof(source), heap->header->source);
	dm_holds_revoke_locked(heap);
	spin_unlock(&dm_block.lock);

	pr_info_ratelimited(
		"LHGC took idle heap %llu \"%s\" of pid %d, uid %u, unused for %u scans\n",
		heap->id, source, pid_nr(heap->creator), from_kuid(&init_user_ns, heap->owner->uid),
		scans);
	dm_reclaim_for(heap, room);
	spin_lock(&dm_block.lock);
	return true;
}

bool dm_collect_history_after(u64 sequence, bool all, struct dmemory_collection *found)
{
	struct entry *entry = NULL;
	u64 last;

	spin_lock(&dm_block.lock);
	last = dm_block.header->gc_reclaimed;
	if (last > DMEMORY_HISTORY_MAX)
		sequence = max(sequence, last - DMEMORY_HISTORY_MAX);
	while (!entry && sequence < last) {
		entry = entry_of(++sequence);
		if (!all && !uid_eq(entry->uid, current_fsuid()))
			entry = NULL;
	}
	if (entry) {
		*found = entry->record;
		found->uid = from_kuid_munged(current_user_ns(), entry->uid);
		found->pid = pid_vnr(entry->creator);
	}
	spin_unlock(&dm_block.lock);
	return entry;
}

void dm_collect_exit(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(history); i++)
		put_pid(history[i].creator);
}
