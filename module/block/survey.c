// SPDX-License-Identifier: GPL-2.0-only
/* The block as the planner sees it. */
#include <linux/slab.h>

#include "block/survey.h"
#include "core/pseudofs.h"

struct dm_plan *dm_survey_alloc(void)
{
	size_t slots = dm_block.runs.slots, gaps = slots / 2 + 1;
	size_t per_slot = sizeof(struct dm_piece) + sizeof(struct dm_piece *) + sizeof(u8);
	struct dm_plan *plan =
		kvmalloc(sizeof(*plan) + slots * per_slot + 2 * gaps * sizeof(struct dm_gap),
			 GFP_KERNEL_ACCOUNT);

	if (!plan)
		return NULL;
	plan->slots = slots;
	plan->pieces = (struct dm_piece *)(plan + 1);
	plan->idle = (struct dm_piece **)(plan->pieces + slots);
	plan->gaps = (struct dm_gap *)(plan->idle + slots);
	plan->spare = plan->gaps + gaps;
	plan->used = (u8 *)(plan->spare + gaps);
	return plan;
}

struct survey {
	const struct dm_claim *claim;
	const struct dm_owner *taker;
	enum dm_unrest unrest;
};

static void describe_heap_locked(struct survey *survey, const struct dm_heap *heap,
				 struct dm_piece *piece)
{
	int calls = atomic_read(&heap->calls);

	piece->slots = heap->room;
	piece->id = heap->id;
	if (heap->inode || dm_claim_by_other_locked(survey->claim, piece->start, piece->slots)) {
		piece->kind = DM_PIECE_FIXED;
	} else if (calls < DM_CALLS_ONE) {
		piece->kind = DM_PIECE_FIXED;
		survey->unrest = DM_UNREST_WIPE;
	} else if (calls >= 2 * DM_CALLS_ONE || dm_heap_is_gone_locked(heap)) {
		piece->kind = DM_PIECE_FIXED;
		survey->unrest = survey->unrest ?: DM_UNREST_CALL;
	} else if (heap->owner == survey->taker && dm_heap_is_idle_locked(heap)) {
		piece->kind = DM_PIECE_IDLE;
		piece->idle_scans = heap->header->same_count;
	} else {
		piece->kind = DM_PIECE_MOVABLE;
	}
}

static struct dm_piece describe_locked(struct survey *survey, u32 slot)
{
	struct dm_piece piece = { .start = slot, .slots = 1, .to = slot };
	const struct dm_runs *runs = &dm_block.runs;

	if (dm_block.heap_at[slot])
		describe_heap_locked(survey, dm_block.heap_at[slot], &piece);
	else if (!test_bit(slot, runs->taken))
		piece.slots = find_next_bit(runs->taken, runs->slots, slot) - slot;
	else if (!dm_claim_is_vacant_locked(survey->claim, slot, 1))
		piece.kind = DM_PIECE_FIXED;
	return piece;
}

enum dm_unrest dm_survey(struct dm_plan *plan, const struct dm_claim *claim,
			 const struct dm_owner *taker)
{
	struct survey survey = { .claim = claim, .taker = taker };
	unsigned int steps = 0;

	plan->count = 0;
	dm_lock();
	for (u32 slot = 0; slot < plan->slots; slot += plan->pieces[plan->count++].slots) {
		struct dm_heap *heap = dm_block.heap_at[slot];

		/* A pipe may have let go of its pages since LHGC last looked. */
		if (heap && dm_pseudofs_may_detach(heap)) {
			dm_heap_get(heap);
			dm_unlock();
			dm_pseudofs_try_detach(heap);
			dm_heap_put(heap);
			cond_resched();
			dm_lock();
		}
		plan->pieces[plan->count] = describe_locked(&survey, slot);
		dm_relock_if_due(&steps);
	}
	dm_unlock();
	return survey.unrest;
}
