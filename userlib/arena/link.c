// SPDX-License-Identifier: MIT
/*
 * Refs, and darena_malloc_into(). Allocating and linking are two stores, so the
 * call is noted in header.link, and recovery frees an object that was not linked.
 *
 * If the caller died next to the store of the ref, the word alone does not tell:
 * somebody may have taken the ref and put the old value back. So the object also
 * stays if it was passed to darena_ptr() or darena_free(), or if another object
 * has its ref. In doubt it stays, since a leak can be collected.
 */
#include "link.h"

#include "debug.h"
#include "lock.h"
#include "mark.h"
#include "pages.h"
#include "place.h"
#include "span.h"

u64 darena_ref(darena_t *arena, const void *object)
{
	return arena && in_data(arena, object) ? ref_of(arena, object) : 0;
}

void *darena_ptr(darena_t *arena, u64 ref)
{
	if (!arena)
		return NULL;
	witness(arena, ref);
	return address_of(arena, ref);
}

static bool was_linked(darena_t *arena, u64 ref)
{
	struct link *link = &arena->header->link;
	const word_t *where = (word_t *)address_of(arena, load(&link->where) & ~7ULL);

	if ((load(&link->object) & LINK_STAGE) == LINK_RESERVING)
		return false;
	if (!where || load(where) != load(&link->old) || load(&link->old) == ref ||
	    darena__is_referenced(arena, ref))
		return true;
	/* Last, because a witness speaks before it overwrites the word. */
	return (load(&link->object) & LINK_STAGE) == LINK_SEEN;
}

/* Ends the pending state of a cell's word, and in the same step frees the cell unless @keep. */
static void resolve_cell(darena_t *arena, const struct bin *bin, struct cell cell, bool keep)
{
	word_t *word = cell_word(arena, cell);
	u64 bit = cell_flip(arena, cell) & WORD_LIVE, state = load(word), next;

	do {
		if (!(state & WORD_PENDING))
			return;
		next = state ^ WORD_PENDING;
		if (!keep && state & bit)
			next ^= bit | WORD_PARITY;
	} while (!cas(word, &state, next));
	if (!(next & bit))
		darena__advertise(arena, bin, cell.page, next);
}

static void resolve_small(darena_t *arena, const void *address, bool keep)
{
	struct cell cell;
	u32 bin = find_cell(arena, address, true, &cell);

	if (bin != NONE)
		resolve_cell(arena, &arena->bins[bin], cell, keep);
}

void darena__recover_link(darena_t *arena)
{
	u64 noted = load(&arena->header->link.object), ref = noted & ~(u64)(GRANULE - 1);
	char *address = address_of(arena, ref);
	struct object object;

	if (!address || !(noted & LINK_STAGE))
		return;
	if (!(noted & LINK_RUN))
		resolve_small(arena, address, was_linked(arena, ref));
	else if (darena__find_object(arena, address, &object) && object.bin == NONE &&
		 object.address == address && !was_linked(arena, ref))
		darena__change_pages(arena, object.cell.page, object.size / PAGE_BYTES, 0);
	store(&arena->header->link.object, 0);
}

static bool link_locked(darena_t *arena, struct cache *cache, size_t size, word_t *where)
{
	const struct request request = { .size = size, .alignment = GRANULE, .linked = true };
	struct link *link = &arena->header->link;
	void *object = darena__place_locked(arena, cache, &request);

	if (object) {
		darena__fill(arena, object, 0);
		store(&link->where, ref_of(arena, where));
		store(&link->old, load(where));
		store(&link->object, (load(&link->object) & ~(u64)LINK_STAGE) | LINK_STORING);
		store(where, ref_of(arena, object));
		resolve_small(arena, object, true);
	}
	store(&link->object, 0);
	return object;
}

static dstatus_t malloc_into(darena_t *arena, size_t size, u64 *ref)
{
	struct cache *cache;
	dstatus_t status;

	if (arena->flags & DARENA_READ_ONLY)
		return DEPRESSURE_PERMISSION_DENIED;
	if ((uintptr_t)ref - (uintptr_t)arena->base >=
	    ref_of(arena, arena->data) + arena->data_bytes) {
		void *object = darena_calloc(arena, 1, size);

		if (!object)
			return DEPRESSURE_OUT_OF_MEMORY;
		*ref = ref_of(arena, object);
		return DEPRESSURE_STATUS_OK;
	}
	if ((uintptr_t)ref % sizeof(word_t) || !darena_usable_size(arena, ref))
		return DEPRESSURE_INVALID_POINTER;

	cache = darena__get_cache(arena);
	status = cache ? darena__lock(arena) : DEPRESSURE_OUT_OF_MEMORY;
	if (DSTATUS_IS_ERR(status))
		return status;
	if (!link_locked(arena, cache, size, (word_t *)(void *)ref))
		status = DEPRESSURE_OUT_OF_MEMORY;
	darena__unlock(arena);
	return status;
}

dstatus_t darena_malloc_into(darena_t *arena, size_t size, u64 *ref)
{
	dstatus_t status;

	if (!arena || !ref)
		return DEPRESSURE_NULL_DATA;
	status = malloc_into(arena, size, ref);
	log_call(arena, "malloc_into(%zu, %#llx) = %#llx, status %#llx", size,
		 darena_ref(arena, ref), DSTATUS_IS_OK(status) ? *ref : 0, status);
	return status;
}
