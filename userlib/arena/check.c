// SPDX-License-Identifier: MIT
/* Verification. Cells come and go meanwhile, but each state word is valid by itself. */
#include "check.h"

#include <sched.h>

#include "debug.h"
#include "layout.h"
#include "lock.h"
#include "object.h"
#include "pages.h"
#include "root_table.h"
#include "token.h"

#define UNLOCKED_TRIES 16

/* What a holder of the lock may have left half done. */
struct allowance {
	u32 first;
	u32 count;
	u64 word_bits;
};

/* @bin is that of the span which starts at @page, or NULL. */
static bool words_are_sound(const darena_t *arena, u32 page, const struct bin *bin, u64 allowed)
{
	u32 words = bin ? words_of(bin) : 0;

	for (u32 word = 0; word < SPAN_WORDS; word++) {
		u64 state = load(state_word(arena, page, word)), expected = 0;

		if (word < words) {
			u64 live = state & cell_bits(bin, word);

			expected = bin->tag | live | (state & allowed) |
				   (__builtin_parityll(live) ? WORD_PARITY : 0);
		}
		if (state != expected)
			return false;
	}
	return true;
}

/* Returns how many pages from @page on it found sound; 0 for damage. */
static u32 check_extent(const darena_t *arena, u32 page, u64 allowed)
{
	u32 entry = load(&arena->entries[page]);
	u32 pages = darena__extent_pages(arena, page, entry);

	if (!pages)
		return !entry && !test_bit(arena->used, page) &&
		       words_are_sound(arena, page, NULL, 0);
	if (!words_are_sound(arena, page, is_run(entry) ? NULL : &arena->bins[entry_bin(entry)],
			     allowed) ||
	    !test_bit(arena->used, page))
		return 0;
	for (u32 distance = 1; distance < pages; distance++)
		if (load(&arena->entries[page + distance]) != later_entry(entry, distance) ||
		    !test_bit(arena->used, page + distance) ||
		    !words_are_sound(arena, page + distance, NULL, 0))
			return 0;
	return pages;
}

static bool pages_are_sound(const darena_t *arena, const struct allowance *allowance)
{
	for (u32 page = 0, pages; page < arena->pages; page += pages) {
		if (allowance->count && page == allowance->first)
			pages = allowance->count;
		else
			pages = check_extent(arena, page, allowance->word_bits);
		if (!pages)
			return false;
	}
	return true;
}

static bool tables_are_sound(const darena_t *arena)
{
	struct root root;

	for (u32 index = 0; index < arena->member_count; index++) {
		u64 token = load(&arena->members[index]);

		if (token && !darena__token_is_valid(token))
			return false;
	}
	for (u32 index = 0; index < arena->root_count; index++)
		if (!darena__read_root(arena, index, &root) && root.ref)
			return false;
	return darena__superblock_is_intact(arena);
}

bool darena__is_sound(const darena_t *arena)
{
	const struct allowance nothing = { 0 };

	return !load(&arena->header->extent) && !load(&arena->header->link.object) &&
	       tables_are_sound(arena) && pages_are_sound(arena, &nothing);
}

static bool is_sound_but_for_change(const darena_t *arena)
{
	struct allowance allowance = { .word_bits = WORD_PENDING };

	if (!darena__extent_in_change(arena, &allowance.first, &allowance.count) && allowance.count)
		return false;
	return tables_are_sound(arena) && pages_are_sound(arena, &allowance);
}

/* A reader cannot lock, so it believes a fault only if nobody can have been at work. */
static dstatus_t check_unlocked(darena_t *arena)
{
	const struct header *header = arena->header;

	for (int try = 0; try < UNLOCKED_TRIES; try++) {
		u32 lockings = load(&header->lockings);
		u64 holder = load(&header->lock);
		bool at_work = holder && darena__holder_is_alive(arena, holder);

		if (holder ? is_sound_but_for_change(arena) : darena__is_sound(arena))
			return DEPRESSURE_STATUS_OK;
		if (!at_work && load(&header->lockings) == lockings)
			return DEPRESSURE_CORRUPTED_DATA;
		sched_yield();
	}
	return DEPRESSURE_BUSY;
}

static dstatus_t check_locked(darena_t *arena)
{
	dstatus_t status = darena__lock(arena);

	if (DSTATUS_IS_ERR(status))
		return status;
	/* Damage to a hint cannot be told from a race, but it can be mended. */
	if (darena__is_sound(arena))
		darena__rebuild_hints(arena);
	else
		status = DEPRESSURE_CORRUPTED_DATA;
	darena__unlock(arena);
	return status;
}

dstatus_t darena_check(darena_t *arena)
{
	dstatus_t status;

	if (!arena)
		return DEPRESSURE_NULL_DATA;
	status = arena->flags & DARENA_READ_ONLY ? check_unlocked(arena) : check_locked(arena);
	log_call(arena, "check(): status %#llx", status);
	return status;
}
