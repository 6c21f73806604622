// SPDX-License-Identifier: MIT
/* A set of slots is a word here, with a bit a slot. */
#include "oracle.h"

static u32 span(u32 start, u32 slots)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): both are below 32. */
	return ((1U << slots) - 1) << start;
}

static u32 slots_of_kind(const struct dm_plan *plan, enum dm_piece_kind kind)
{
	u32 set = 0;

	for (u32 i = 0; i < plan->count; i++)
		if (plan->pieces[i].kind == kind)
			set |= span(plan->pieces[i].start, plan->pieces[i].slots);
	return set;
}

static bool is_loose(const struct dm_piece *piece)
{
	return piece->kind >= DM_PIECE_MOVABLE && !piece->taken;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static u32 place_from(const struct dm_plan *plan, u32 index, u32 full, u32 cost, u32 best)
{
	const struct dm_piece *piece;

	while (index < plan->count && !is_loose(&plan->pieces[index]))
		index++;
	if (index == plan->count || cost >= best)
		return min(cost, best);
	piece = &plan->pieces[index];
	for (u32 to = 0; to + piece->slots <= plan->slots; to++)
		if (!(full & span(to, piece->slots)))
			best = place_from(plan, index + 1, full | span(to, piece->slots),
					  cost + (to == piece->start ? 0 : piece->slots), best);
	return best;
}

u32 fewest_moved_slots(const struct dm_plan *plan)
{
	u32 fixed = slots_of_kind(plan, DM_PIECE_FIXED), best = NO_WAY;
	u32 needed = __builtin_popcount(fixed) + plan->wanted;

	for (u32 i = 0; i < plan->count; i++)
		needed += is_loose(&plan->pieces[i]) ? plan->pieces[i].slots : 0;
	for (u32 room = 0; needed <= plan->slots && room + plan->wanted <= plan->slots; room++)
		if (!(fixed & span(room, plan->wanted)))
			best = place_from(plan, 0, fixed | span(room, plan->wanted), 0, best);
	return best;
}

static u32 first_fit(u32 free, u32 slots, u32 total)
{
	for (u32 start = 0; start + slots <= total; start++)
		if ((free & span(start, slots)) == span(start, slots))
			return start;
	return NO_WAY;
}

bool first_release_succeeds(const struct dm_plan *plan)
{
	u32 free = slots_of_kind(plan, DM_PIECE_FREE), idle = slots_of_kind(plan, DM_PIECE_IDLE);
	u32 fixed = slots_of_kind(plan, DM_PIECE_FIXED), in_stretch = 0;
	bool packs = (u32)__builtin_popcount(free) >= plan->wanted;

	for (u32 i = 0; packs && i < plan->count; i++) {
		const struct dm_piece *piece = &plan->pieces[i];
		u32 from = span(piece->start, piece->slots), to = piece->start, fit;

		if (first_fit(free, plan->wanted, plan->slots) != NO_WAY)
			return true;
		if (piece->kind < DM_PIECE_MOVABLE)
			continue;
		while (to && free & span(to - 1, 1))
			to--;
		fit = first_fit(free, piece->slots, plan->slots);
		if (fit < to)
			to = fit;
		free = (free | from) & ~span(to, piece->slots);
		if (piece->kind == DM_PIECE_IDLE)
			idle = (idle & ~from) | span(to, piece->slots);
	}
	for (u32 slot = 0; slot < plan->slots && in_stretch < plan->wanted; slot++)
		in_stretch = fixed & span(slot, 1) ? 0 :
						     in_stretch + !!((free | idle) & span(slot, 1));
	return in_stretch >= plan->wanted;
}
