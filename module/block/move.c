// SPDX-License-Identifier: GPL-2.0-only
/* Moving one heap. */
#include "block/claim.h"
#include "block/move.h"
#include "core/state.h"
#include "core/stats.h"

static_assert(DM_CHUNK_BYTES <= DM_BLOCK_STEP, "move_bytes() needs chunks that cannot overlap");

/* Moves down by at least a slot, or to a place apart, and leaves zeros behind. */
static void move_bytes(void *to, void *from, size_t size)
{
	size_t left_behind = to < from ? min_t(size_t, size, from - to) : size;

	for (size_t done = 0; done < size; done += DM_CHUNK_BYTES) {
		memcpy(to + done, from + done, min_t(size_t, size - done, DM_CHUNK_BYTES));
		cond_resched();
	}
	dm_block_wipe(from + size - left_behind, left_behind);
}

bool dm_move_begin_locked(struct dm_move *move, struct dm_heap *heap, u32 to)
{
	void *old_header = heap->header;

	dm_assert_locked();
	if (!down_write_trylock(&heap->data_lock))
		return false;
	if (dm_heap_is_gone_locked(heap) || heap->inode) {
		up_write(&heap->data_lock);
		return false;
	}
	*move = (struct dm_move){ .heap = dm_heap_get(heap), .from = heap->position };

	/* The header goes first: the data may come to lie over its old place. */
	dm_block.heap_at[move->from] = NULL;
	dm_block.heap_at[to] = heap;
	heap->position = to;
	heap->header = dm_slot_header(to);
	memcpy(heap->header, old_header, DM_HEADER_SIZE);
	memset(old_header, 0, DM_HEADER_SIZE);
	return true;
}

void dm_move_finish(const struct dm_move *move)
{
	struct dm_heap *heap = move->heap;
	u32 slots = heap->room, to = heap->position;
	u32 left = to < move->from ? min(slots, move->from - to) : slots;

	move_bytes(dm_block_data(heap), dm_slot_header(move->from)->data,
		   dm_block_heap(heap)->dirty);

	dm_lock();
	dm_slots_vacate_locked(move->from + slots - left, left);
	dm_stats.heaps_moved++;
	dm_heap_moved_locked(heap, move->from);
	dm_unlock();
	up_write(&heap->data_lock);
	dm_heap_put(heap);
}
