// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which idle heaps to take. An idle heap may only be a quiet one, so none is taken
 * where moves would do. Otherwise they are added, longest idle first, until there is
 * a way, and then those that the way can do without are spared again.
 */
#include <linux/minmax.h>
#include <linux/sched.h>
#include <linux/sort.h>
#include <linux/string.h>

#include "block/arrange.h"
#include "block/choose.h"

/* Each try to spare a heap arranges the whole block again. */
#define SPARING_TRIES 32

static void set_taken(struct dm_plan *plan, struct dm_piece *piece, bool taken)
{
	u32 slots = (taken - piece->taken) * piece->slots;

	piece->taken = taken;
	plan->taken_slots += slots;
	plan->free_slots += slots;
}

static bool has_enough(const struct dm_plan *plan)
{
	return plan->taken_slots >= plan->must_take && plan->free_slots >= plan->wanted;
}

static bool works(struct dm_plan *plan)
{
	cond_resched();
	return has_enough(plan) && dm_arrange(plan);
}

static int longest_idle_first(const void *a, const void *b)
{
	const struct dm_piece *left = *(struct dm_piece *const *)a;
	const struct dm_piece *right = *(struct dm_piece *const *)b;

	if (left->idle_scans != right->idle_scans)
		return left->idle_scans > right->idle_scans ? -1 : 1;
	return (left->id > right->id) - (left->id < right->id);
}

static void take_first(struct dm_plan *plan, u32 idle_count, u32 count)
{
	for (u32 i = 0; i < idle_count; i++)
		set_taken(plan, plan->idle[i], i < count);
}

/* The fewest of the longest idle heaps with which there is a way; 0 if all are too few. */
static u32 fewest_that_work(struct dm_plan *plan, u32 idle_count)
{
	u32 too_few = 0, enough = 0;

	while (enough ? too_few + 1 < enough : too_few < idle_count) {
		u32 count = enough ? (too_few + enough) / 2 : min(2 * too_few + 1, idle_count);

		take_first(plan, idle_count, count);
		if (works(plan))
			enough = count;
		else
			too_few = count;
	}
	return enough;
}

static void mark_used(struct dm_plan *plan)
{
	memset(plan->used, 0, plan->slots);
	memset(plan->used + plan->room, 1, plan->wanted);
	for (u32 i = 0; i < plan->count; i++)
		if (dm_piece_moves(&plan->pieces[i]))
			memset(plan->used + plan->pieces[i].to, 1, plan->pieces[i].slots);
}

/* Spares the heaps whose slots the moves as they stand do not use, as far as the quota allows. */
static void spare_unused(struct dm_plan *plan, u32 count)
{
	mark_used(plan);
	while (count--) {
		struct dm_piece *piece = plan->idle[count];

		if (piece->taken && plan->taken_slots - piece->slots >= plan->must_take &&
		    !memchr(plan->used + piece->start, 1, piece->slots))
			set_taken(plan, piece, false);
	}
}

/* Spares the heaps without which other moves would do, the most lately used first. */
static void spare_needless(struct dm_plan *plan, u32 count)
{
	for (u32 tries = 0; count-- && tries < SPARING_TRIES;) {
		struct dm_piece *piece = plan->idle[count];

		if (!piece->taken)
			continue;
		set_taken(plan, piece, false);
		tries += has_enough(plan);
		if (!has_enough(plan) || !works(plan))
			set_taken(plan, piece, true);
	}
}

/* Lists the idle heaps and counts the free slots. Returns the number of the first. */
static u32 start(struct dm_plan *plan)
{
	u32 idle_count = 0;

	plan->free_slots = 0;
	plan->taken_slots = 0;
	for (u32 i = 0; i < plan->count; i++) {
		struct dm_piece *piece = &plan->pieces[i];

		piece->taken = false;
		if (piece->kind == DM_PIECE_FREE)
			plan->free_slots += piece->slots;
		else if (piece->kind == DM_PIECE_IDLE)
			plan->idle[idle_count++] = piece;
	}
	return idle_count;
}

bool dm_plan_choose(struct dm_plan *plan)
{
	u32 idle_count = start(plan), count;

	if (works(plan)) {
		mark_used(plan);
		return true;
	}
	sort(plan->idle, idle_count, sizeof(struct dm_piece *), longest_idle_first, NULL);
	count = fewest_that_work(plan, idle_count);
	if (!count)
		return false;

	take_first(plan, idle_count, count);
	dm_arrange(plan);
	spare_unused(plan, count);
	/* The moves are found by rules of thumb, which may not find these ones a second time. */
	if (!works(plan))
		take_first(plan, count, count);
	spare_needless(plan, count);
	dm_arrange(plan);
	spare_unused(plan, count);
	return true;
}
