// SPDX-License-Identifier: GPL-2.0-only
/* The loop that carries plans out. */
#include <linux/freezer.h>
#include <linux/sched/signal.h>

#include "block/choose.h"
#include "block/move.h"
#include "block/search.h"
#include "block/survey.h"
#include "core/collect.h"

/* Others can keep spoiling plans, so the search has to end by count. */
#define PLANS_MAX 16
#define SURVEYS_MAX 3
#define WAITS_MAX 8

u32 dm_moving_steps;

static bool should_stop(const struct dm_search *search)
{
	return READ_ONCE(search->cancelled) || fatal_signal_pending(current) ||
	       (current->flags & PF_KTHREAD && freezing(current));
}

static u32 over_quota_locked(const struct dm_search *search)
{
	return dm_block_over_quota_locked(search->owner, search->charged ? 0 : search->wanted);
}

/* Or else the owner's other creates could use up the quota that idle heaps were taken for. */
static void charge_locked(struct dm_search *search)
{
	if (!search->charged)
		search->owner->room[DM_ACCOUNT_BLOCK] += search->wanted;
	search->charged = true;
}

bool dm_search_take_free_run_locked(struct dm_search *search)
{
	if (over_quota_locked(search))
		return false;
	search->slot = dm_runs_find(&dm_block.runs, search->wanted, READ_ONCE(dm_settings.fit));
	if (search->slot == DM_NO_SLOT)
		return false;
	dm_runs_take(&dm_block.runs, search->slot, search->wanted);
	charge_locked(search);
	return true;
}

/* The heap that @piece describes, unless that has been freed. */
static struct dm_heap *heap_of_locked(const struct dm_piece *piece)
{
	struct dm_heap *heap = dm_block.heap_at[piece->start];

	return heap && heap->id == piece->id ? heap : NULL;
}

static bool is_as_planned_locked(const struct dm_search *search, const struct dm_piece *piece)
{
	const struct dm_heap *heap = heap_of_locked(piece);

	if (heap && piece->taken)
		return dm_heap_is_idle_locked(heap);
	if (heap && dm_piece_moves(piece))
		return !dm_heap_is_gone_locked(heap) && !READ_ONCE(heap->inode);
	for (u32 slot = piece->start; slot < piece->start + piece->slots; slot++)
		if (search->plan->used[slot] && !test_bit(slot, dm_block.vacant))
			return false;
	return true;
}

/* Once the slots are claimed no heap can come into them, so a plan that holds now goes on to. */
static bool still_holds(struct dm_search *search)
{
	const struct dm_plan *plan = search->plan;
	unsigned int steps = 0;
	bool holds = true;

	dm_lock();
	charge_locked(search);
	for (u32 i = 0; holds && i < plan->count; i++) {
		holds = is_as_planned_locked(search, &plan->pieces[i]);
		dm_relock_if_due(&steps);
	}
	dm_unlock();
	return holds;
}

/* Returns false only if the heap cannot move now. It stays, for later, if its place is not empty. */
static bool move_piece(struct dm_search *search, struct dm_piece *piece)
{
	struct dm_move move = {};
	struct dm_heap *heap;
	bool stuck = false;

	dm_lock();
	heap = heap_of_locked(piece);
	if (heap) {
		u32 gain = dm_move_gain_locked(heap, piece->to);

		if (dm_claim_is_vacant_locked(&search->claim, piece->to, gain))
			stuck = !dm_move_begin_locked(&move, heap, piece->to);
		if (move.heap)
			dm_claim_occupy_locked(piece->to, gain);
	}
	dm_unlock();
	if (move.heap)
		dm_move_finish(&move);
	return !stuck;
}

/* Others may have made room since the plan, and then the heap is spared and the plan ends. */
static bool take_piece(struct dm_search *search, struct dm_piece *piece)
{
	bool in_the_way = memchr(search->plan->used + piece->start, 1, piece->slots);
	struct dm_heap *heap = NULL;
	bool taken;

	dm_lock();
	if (!dm_search_take_free_run_locked(search) && (in_the_way || over_quota_locked(search)))
		heap = heap_of_locked(piece);
	if (heap)
		dm_heap_get(heap);
	dm_unlock();
	if (!heap)
		return search->slot == DM_NO_SLOT;
	taken = dm_collect_idle(heap, search->owner, NULL);
	dm_heap_put(heap);
	if (taken)
		search->taken += piece->slots;
	return taken;
}

static bool is_taken(const struct dm_piece *piece)
{
	return piece->taken;
}

static bool do_steps(struct dm_search *search, bool (*is_step)(const struct dm_piece *piece),
		     bool (*step)(struct dm_search *search, struct dm_piece *piece))
{
	for (u32 i = 0; i < search->plan->count; i++) {
		struct dm_piece *piece = &search->plan->pieces[i];

		if (!is_step(piece))
			continue;
		if (should_stop(search) || !step(search, piece))
			return false;
		cond_resched();
	}
	return true;
}

static void occupy_room(struct dm_search *search)
{
	u32 room = search->plan->room;

	dm_lock();
	if (dm_claim_is_vacant_locked(&search->claim, room, search->wanted) &&
	    !over_quota_locked(search)) {
		dm_claim_occupy_locked(room, search->wanted);
		search->slot = room;
	}
	dm_unlock();
}

/* The moves that need no idle heap's slots come first: if one of them fails, nothing is lost. */
static bool carry_out(struct dm_search *search)
{
	if (!dm_claim_add(&search->claim, search->plan->used) || !still_holds(search))
		return false;
	dm_claim_trim(&search->claim, search->plan->used);
	if (do_steps(search, dm_piece_moves, move_piece) &&
	    do_steps(search, is_taken, take_piece) && do_steps(search, dm_piece_moves, move_piece))
		occupy_room(search);
	return search->slot != DM_NO_SLOT;
}

static bool take_free_run(void *search)
{
	return dm_search_take_free_run_locked(search);
}

/* Whoever spoilt its earlier plans, a create takes no more idle heaps than cover its own size. */
static bool takes_too_much(const struct dm_search *search)
{
	const struct dm_plan *plan = search->plan;
	u32 largest = 0;

	if (!search->taken || !plan->taken_slots)
		return false;
	for (u32 i = 0; i < plan->count; i++)
		if (plan->pieces[i].taken)
			largest = max(largest, plan->pieces[i].slots);
	return search->taken + plan->taken_slots - largest >= search->wanted;
}

/* Returns 0 with a plan, -EAGAIN if a wipe that is under way may give a better one, or a refusal. */
static int make_plan(struct dm_search *search)
{
	bool may_take = search->may_take &&
			READ_ONCE(dm_settings.idle_policy) != DMEMORY_IDLE_NEVER;
	struct dm_plan *plan = search->plan;

	plan->wanted = search->wanted;
	dm_lock();
	plan->must_take = over_quota_locked(search);
	dm_unlock();
	/* The owner was over its quota before this create, so that was lowered. */
	if (plan->must_take > search->wanted)
		return -EDQUOT;
	for (int i = 0; i < SURVEYS_MAX; i++) {
		enum dm_unrest unrest = dm_survey(plan, &search->claim,
						  may_take ? search->owner : NULL);
		bool found = dm_plan_choose(plan) && !takes_too_much(search);

		if (unrest == DM_UNREST_WIPE && (!found || plan->taken_slots) &&
		    search->waits++ < WAITS_MAX)
			return -EAGAIN;
		if (found)
			return 0;
		if (!unrest)
			break;
	}
	return plan->must_take ? -EDQUOT : -ENOSPC;
}

static bool has_moves(const struct dm_plan *plan)
{
	for (u32 i = 0; i < plan->count; i++)
		if (dm_piece_moves(&plan->pieces[i]))
			return true;
	return false;
}

static u32 read_moving_steps(void)
{
	u32 steps;

	dm_lock();
	steps = dm_moving_steps;
	dm_unlock();
	return steps;
}

/* Whether LHGC's moves since @moving_steps may have made room that the survey did not see. */
static bool may_have_missed_room(const struct dm_search *search, u32 moving_steps)
{
	bool missed;

	dm_lock();
	missed = (moving_steps % 2 || moving_steps != dm_moving_steps) &&
		 (search->wanted > 1 || (dm_block.header->free_slots && !search->plan->must_take));
	dm_unlock();
	return missed;
}

int dm_search_run(struct dm_search *search, bool is_lhgc)
{
	int err = 0;

	search->plans_to_move = false;
	for (int plans = 0; plans < PLANS_MAX + WAITS_MAX; plans++) {
		u32 moving_steps = read_moving_steps();

		if (dm_collect_until(&dm_block.store, take_free_run, search))
			return 0;
		if (should_stop(search))
			return -EINTR;
		err = make_plan(search);
		if (is_lhgc ? err == -EAGAIN : may_have_missed_room(search, moving_steps))
			return -EXDEV;
		if (err == -EAGAIN)
			continue;
		if (err)
			break;
		if (!is_lhgc && has_moves(search->plan)) {
			search->plans_to_move = true;
			search->plans_to_take = search->plan->taken_slots;
			return -EXDEV;
		}
		if (carry_out(search))
			return 0;
	}
	/* Room may have come free behind the last survey. */
	if (dm_collect_until(&dm_block.store, take_free_run, search))
		return 0;
	return err == -EDQUOT ? err : -ENOSPC;
}
