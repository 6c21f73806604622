// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which heaps to move.
 *
 * A run is made by emptying a range of the block: some of its heaps leave for gaps
 * elsewhere, and the rest slide down. Either way each moves once, so the best range
 * is the one whose heaps have the fewest slots. Only if no range will do, all heaps
 * are packed towards the start, until the run appears.
 */
#include <linux/limits.h>
#include <linux/minmax.h>

#include "block/arrange.h"

/* Fitting large heaps into gaps is bin packing, so the search for better ranges is cut off. */
#define EFFORT (1L << 18)

/* Packing remembers, for heaps below this size, which gaps have become too small. */
#define SMALL_SIZES 64

/**
 * struct range - neighbouring pieces, none of them fixed
 * @first: the first piece
 * @end: the piece after the last
 * @free: its free slots
 * @cost: the slots of its heaps
 * @singles: the part of @cost that is in heaps of one slot, which any gap holds
 * @small: the part of @cost that is in heaps which this sweep hopes to find gaps for
 */
struct range {
	u32 first, end;
	u32 free, cost, singles, small;
};

struct search {
	struct dm_plan *plan;
	struct range best;
	long effort;
	u32 small;
};

static bool is_gap(const struct dm_piece *piece)
{
	return piece->kind == DM_PIECE_FREE || piece->taken;
}

/* Joins neighbouring gaps into plan->gaps, undoes all moves, and returns the largest gap. */
static u32 list_gaps(struct dm_plan *plan)
{
	u32 largest = 0;

	plan->gap_count = 0;
	for (u32 i = 0; i < plan->count; i++) {
		struct dm_piece *piece = &plan->pieces[i];
		struct dm_gap *gap;

		piece->to = piece->start;
		if (!is_gap(piece))
			continue;
		if (!i || !is_gap(piece - 1))
			plan->gaps[plan->gap_count++] = (struct dm_gap){ piece->start, 0 };
		gap = &plan->gaps[plan->gap_count - 1];
		gap->slots += piece->slots;
		largest = max(largest, gap->slots);
	}
	return largest;
}

/* Copies what lies outside @range of each gap to plan->spare. */
static void list_spare(struct dm_plan *plan, const struct range *range)
{
	const struct dm_piece *last = &plan->pieces[range->end - 1];
	u32 low = plan->pieces[range->first].start, high = last->start + last->slots;

	for (u32 i = 0; i < plan->gap_count; i++) {
		u32 start = plan->gaps[i].start, end = start + plan->gaps[i].slots;

		if (start < low)
			end = min(end, low);
		else
			start = min(max(start, high), end);
		plan->spare[i] = (struct dm_gap){ start, end - start };
	}
}

static u32 fill_gap(struct dm_gap *gap, u32 slots)
{
	gap->slots -= slots;
	gap->start += slots;
	return gap->start - slots;
}

static struct dm_gap *tightest_spare(struct dm_plan *plan, u32 slots)
{
	struct dm_gap *best = NULL;

	for (u32 i = 0; i < plan->gap_count; i++)
		if (plan->spare[i].slots >= slots && (!best || plan->spare[i].slots < best->slots))
			best = &plan->spare[i];
	return best;
}

/*
 * Finds gaps for heaps of several slots until the heaps of one slot can do the rest,
 * and returns how many slots that frees. Sets their @to if @for_real.
 */
static u32 evict_large(struct search *search, const struct range *range, bool for_real)
{
	struct dm_plan *plan = search->plan;
	u32 evicted = 0;

	list_spare(plan, range);
	search->effort -= plan->gap_count + range->end - range->first;
	for (u32 i = range->first; i < range->end; i++) {
		struct dm_piece *piece = &plan->pieces[i];
		struct dm_gap *gap;
		u32 to;

		if (range->free + range->singles + evicted >= plan->wanted)
			break;
		if (is_gap(piece) || piece->slots == 1)
			continue;
		search->effort -= plan->gap_count;
		if (search->effort < 0 && !for_real)
			break;
		gap = tightest_spare(plan, piece->slots);
		if (!gap)
			continue;
		to = fill_gap(gap, piece->slots);
		if (for_real)
			piece->to = to;
		evicted += piece->slots;
	}
	return evicted;
}

/* The block has enough free slots in all, so the heaps of one slot always find theirs. */
static bool can_empty(struct search *search, const struct range *range)
{
	u32 sure = range->free + range->singles;

	return sure >= search->plan->wanted ||
	       sure + evict_large(search, range, false) >= search->plan->wanted;
}

/* Adds @piece to the sums of @range for a @sign of 1, or takes it out for -1. */
static void tally(const struct search *search, struct range *range, const struct dm_piece *piece,
		  int sign)
{
	u32 slots = sign * piece->slots;

	if (is_gap(piece)) {
		range->free += slots;
		return;
	}
	range->cost += slots;
	range->singles += piece->slots == 1 ? slots : 0;
	range->small += piece->slots <= search->small ? slots : 0;
}

/* Fails at a fixed piece and at the end of the block. */
static bool extend(const struct search *search, struct range *range)
{
	const struct dm_plan *plan = search->plan;

	if (range->end == plan->count || plan->pieces[range->end].kind == DM_PIECE_FIXED)
		return false;
	tally(search, range, &plan->pieces[range->end++], 1);
	return true;
}

/* Lengthens a copy of @range until it can be emptied, or is no better than the best. */
static void try_from(struct search *search, struct range range)
{
	while (range.cost < search->best.cost) {
		if (can_empty(search, &range)) {
			search->best = range;
			return;
		}
		if (search->effort < 0 || !extend(search, &range))
			return;
	}
}

/* From each piece, tries the shortest range that would do if heaps of up to @small could leave. */
static void sweep(struct search *search, u32 small)
{
	const struct dm_plan *plan = search->plan;
	struct range range = {};

	search->small = small;
	while (range.first < plan->count && search->effort >= 0) {
		if (range.free + range.small >= plan->wanted) {
			try_from(search, range);
			tally(search, &range, &plan->pieces[range.first++], -1);
		} else if (!extend(search, &range)) {
			range = (struct range){ .first = range.end + 1, .end = range.end + 1 };
		}
	}
}

static void empty_best(struct search *search)
{
	const struct range *range = &search->best;
	struct dm_plan *plan = search->plan;
	u32 freed = range->free + evict_large(search, range, true);
	struct dm_gap *gap = plan->spare;

	plan->room = plan->pieces[range->first].start;
	for (u32 i = range->first; i < range->end; i++) {
		struct dm_piece *piece = &plan->pieces[i];

		if (is_gap(piece) || dm_piece_moves(piece))
			continue;
		if (piece->slots == 1 && freed < plan->wanted) {
			while (!gap->slots)
				gap++;
			piece->to = fill_gap(gap, 1);
			freed++;
		} else {
			piece->to = plan->room;
			plan->room += piece->slots;
		}
	}
}

/* Gaps only shrink, so one that was too small for a size stays so: @from skips those. */
static struct dm_gap *first_spare(struct dm_plan *plan, u32 count, u32 slots, u32 *from)
{
	u32 i = slots < SMALL_SIZES ? from[slots] : 0;

	while (i < count && plan->spare[i].slots < slots)
		i++;
	if (slots < SMALL_SIZES)
		from[slots] = i;
	return i < count ? &plan->spare[i] : NULL;
}

/* Each heap goes to the first gap that a fixed heap has left behind, or else slides down. */
static bool pack(struct dm_plan *plan)
{
	u32 from[SMALL_SIZES] = {}, count = 0;
	struct dm_gap open = {}, *gap;

	for (u32 i = 0; i < plan->count && open.slots < plan->wanted; i++) {
		struct dm_piece *piece = &plan->pieces[i];

		if (is_gap(piece)) {
			open.slots += piece->slots;
		} else if (piece->kind == DM_PIECE_FIXED) {
			if (open.slots)
				plan->spare[count++] = open;
			open = (struct dm_gap){ piece->start + piece->slots, 0 };
		} else {
			open.slots += piece->slots;
			gap = first_spare(plan, count, piece->slots, from);
			piece->to = fill_gap(gap ?: &open, piece->slots);
		}
	}
	plan->room = open.start;
	return open.slots >= plan->wanted;
}

bool dm_arrange(struct dm_plan *plan)
{
	struct search search = { .plan = plan, .best.cost = U32_MAX, .effort = EFFORT };
	u32 largest_gap;

	if (plan->free_slots < plan->wanted)
		return false;
	largest_gap = list_gaps(plan);

	/* Sliding alone spoils no other gap, so it wins a tie. Only the last sweep takes effort. */
	sweep(&search, 0);
	sweep(&search, 1);
	if (largest_gap > 1)
		sweep(&search, largest_gap);

	if (search.best.cost == U32_MAX)
		return pack(plan);
	empty_best(&search);
	return true;
}
