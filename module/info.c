// SPDX-License-Identifier: GPL-2.0-only
/* Describing heaps to their holders and to operators. */
#include <linux/cred.h>
#include <linux/fs.h>
#include <linux/pid.h>

#include "export.h"
#include "hold.h"
#include "info.h"
#include "name.h"
#include "owner.h"

static u32 flags_of(const struct dm_heap *heap)
{
	return (heap->name ? DHEAP_STAT_NAMED : 0) | (heap->sharer ? DHEAP_STAT_SHARER_ALIVE : 0) |
	       (heap->pinned ? DHEAP_STAT_PINNED : 0) | (heap->exports ? DHEAP_STAT_EXPORTED : 0) |
	       (heap->shared ? DHEAP_STAT_SHARED : 0);
}

static void fill_stat(const struct dm_heap *heap, struct dh_heap_stat *stat)
{
	lockdep_assert_held(&dm_block.lock);
	*stat = (struct dh_heap_stat){
		.id = heap->header->generation,
		.capacity = heap->header->capacity,
		.used = READ_ONCE(heap->header->alloc_head),
		.linger_ms = heap->name ? heap->name->linger_ms : 0,
		.uid = from_kuid_munged(current_user_ns(), heap->owner->uid),
		.gid = from_kgid_munged(current_user_ns(), heap->gid),
		.mode = heap->mode,
		.holders = heap->holders,
		.flags = flags_of(heap),
		.slot = heap->slot,
		.slots = heap->slots,
	};
}

int dm_info_stat(struct dm_holder *holder, u64 generation, struct dh_heap_stat *stat)
{
	struct dm_hold *hold;

	spin_lock(&dm_block.lock);
	hold = dm_hold_find_locked(holder, generation);
	if (!IS_ERR(hold)) {
		fill_stat(hold->heap, stat);
		stat->flags |= hold->read_only ? DHEAP_STAT_READ_ONLY : 0;
	}
	spin_unlock(&dm_block.lock);
	return PTR_ERR_OR_ZERO(hold);
}

static void add_pid(struct dmemory_heap_info *info, struct pid *pid)
{
	pid_t number = pid_vnr(pid);

	if (!number || info->pid_count == DMEMORY_INFO_PIDS || !pid_has_task(pid, PIDTYPE_TGID))
		return;
	for (u32 i = 0; i < info->pid_count; i++)
		if (info->pids[i] == number)
			return;
	info->pids[info->pid_count++] = number;
}

/* A heap may have any number of holders, and this runs under the lock. */
static void fill_pids(const struct dm_heap *heap, struct dmemory_heap_info *info)
{
	const struct dm_export *export;
	const struct dm_hold *hold;
	u32 holds = 0, exports = 0;

	hlist_for_each_entry(hold, &heap->holds, link) {
		if (holds++ == DM_CHUNK_HOLDS)
			break;
		add_pid(info, hold->holder->pid);
	}
	list_for_each_entry(export, &heap->export_files, link) {
		if (exports++ == DM_CHUNK_HOLDS)
			break;
		add_pid(info, export->pid);
	}
}

static u32 state_of(const struct dm_heap *heap)
{
	switch (heap->state) {
	case DM_HEAP_HELD:
		return dm_heap_is_idle_locked(heap) ? DMEMORY_STATE_IDLE : DMEMORY_STATE_LIVE;
	case DM_HEAP_LINGERING:
		return DMEMORY_STATE_LINGERING;
	case DM_HEAP_ORPHAN:
		return DMEMORY_STATE_ORPHAN;
	default:
		return DMEMORY_STATE_DEAD;
	}
}

static void fill_info(const struct dm_heap *heap, struct dmemory_heap_info *info)
{
	u64 now = get_jiffies_64();

	fill_stat(heap, &info->stat);
	info->age_ms = jiffies64_to_msecs(now - heap->created_at);
	if (!dm_heap_was_used(heap) && !heap->exports) {
		info->idle_ms = jiffies64_to_msecs(now - heap->used_at);
		info->same_count = heap->header->same_count;
	}
	if (heap->state == DM_HEAP_LINGERING)
		info->linger_left_ms = dm_name_linger_left_locked(heap);
	info->last_scan_tick = heap->header->last_scan_tick;
	info->last_hash = heap->header->last_hash;
	info->state = state_of(heap);
	info->pid = pid_vnr(heap->creator);
	info->exports = heap->exports;
	fill_pids(heap, info);
	memcpy(info->source, heap->header->source, sizeof(info->source));
	if (heap->name)
		strscpy(info->name, heap->name->text, sizeof(info->name));
}

static bool is_visible(const struct dm_heap *heap)
{
	return uid_eq(heap->owner->uid, current_fsuid()) ||
	       (heap->name && dm_name_mode_allows_locked(heap, MAY_READ));
}

bool dm_info_after(u64 id, bool all, struct dm_info *info)
{
	struct dm_heap *heap;
	u64 last;

	memset(info, 0, sizeof(*info));
	spin_lock(&dm_block.lock);
	last = dm_block.last_id;
	dm_for_each_heap_locked(heap, id, last) {
		dm_heap_expire_locked(heap);
		if (!all && !is_visible(heap))
			continue;
		fill_info(heap, &info->heap);
		info->pattern = heap->header->pattern;
		info->flags = heap->header->flags;
		dm_heap_put(heap);
		break;
	}
	spin_unlock(&dm_block.lock);
	return info->heap.stat.id;
}
