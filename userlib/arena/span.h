/* SPDX-License-Identifier: MIT */
/* Taking and giving back cells. None of this needs the lock. */
#ifndef DARENA_SPAN_H
#define DARENA_SPAN_H

#include "cache.h"

/* Takes a cell, and sets @also in its word. Fails if it is live, or its span is gone. */
static inline bool claim_cell(darena_t *arena, const struct bin *bin, struct cell cell, u64 also)
{
	word_t *word = state_word(arena, cell.page, cell.word);
	u64 bit = 1ULL << cell.bit, state = load(word);

	do {
		if (unlikely((state & (WORD_TAG | bit)) != bin->tag))
			return false;
	} while (unlikely(!cas(word, &state, (state ^ (bit | WORD_PARITY)) | also)));
	return true;
}

/* Sets the hints that lead to a word in which cells were just freed, leaving @state. */
static inline void advertise(darena_t *arena, const struct bin *bin, u32 page, u64 state)
{
	set_bit(bin->room, page / GROUP_PAGES);
	if (unlikely(!(state & WORD_LIVE)))
		set_bit(arena->emptied, page / GROUP_PAGES);
}

/* Frees a cell. Fails if it is not live, or if its word has a bit of @unless. */
static inline bool release_cell(darena_t *arena, const struct bin *bin, struct cell cell,
				u64 unless)
{
	word_t *word = state_word(arena, cell.page, cell.word);
	u64 bit = 1ULL << cell.bit, state = load(word);

	do {
		if (unlikely((state & (WORD_TAG | unless | bit)) != (bin->tag | bit)))
			return false;
	} while (unlikely(!cas(word, &state, state ^ (bit | WORD_PARITY))));
	advertise(arena, bin, cell.page, state ^ bit);
	return true;
}

/* Fills the empty stack of a bin with free cells in @lane, or anywhere if that is NONE. */
bool darena__find_cells(darena_t *arena, struct cache *cache, u32 bin, u32 lane);

/* The same, with the cells of the span at @page. */
void darena__take_hints(darena_t *arena, struct cache *cache, u32 bin, u32 page);

#endif
