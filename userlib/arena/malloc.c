// SPDX-License-Identifier: MIT
/* The malloc family: a fast path for a small object in a plain arena, and the general one. */
#include <errno.h>
#include <string.h>

#include "debug.h"
#include "link_note.h"
#include "lock.h"
#include "pages.h"
#include "place.h"
#include "span.h"

#define always_inline inline __attribute__((always_inline))
#define noinline __attribute__((noinline))

/*
 * A run that must move to grow gets this part of its size to spare, and keeps it.
 * Else an object that grows by steps beside others would be copied at each step.
 */
#define SPARE_PART 8

static void *fail(int error)
{
	errno = error;
	return NULL;
}

static void *fail_to_write(const darena_t *arena)
{
	return fail(arena->flags & ARENA_UNMAPPED ? EBADF : EACCES);
}

static void *allocate(darena_t *arena, const struct request *request)
{
	struct cache *cache;
	void *object;

	if (arena->flags & DARENA_READ_ONLY)
		return fail_to_write(arena);
	cache = darena__get_cache(arena);
	object = cache ? darena__place(arena, cache, request) : fail(ENOMEM);
	if (object && arena->flags & DARENA_SCRIBBLE)
		darena__fill(arena, object, SCRIBBLE);
	return object;
}

static noinline void *malloc_slowly(darena_t *arena, size_t size, bool noptr, const char *call)
{
	const struct request request = { .size = size, .alignment = GRANULE, .noptr = noptr };
	void *object;

	if (!arena)
		return fail(EINVAL);
	object = allocate(arena, &request);
	log_call(arena, "%s(%zu) = %#llx", call, size, darena_ref(arena, object));
	return object;
}

/* Whether a word is @bin's, has nothing pending, and shows the cell of @flip as free. */
static inline bool shows_free(u64 state, const struct bin *bin, u64 flip)
{
	return (state & (flip ^ (WORD_PARITY | WORD_PENDING | WORD_TAG))) == bin->tag;
}

/* The recent cache is the arena's. */
static always_inline void *malloc_from_cache(darena_t *arena, size_t size, bool noptr,
					     const char *call)
{
	struct cache *cache = darena__caches.recent;
	const struct bin *bin;
	size_t index, count;
	struct cell cell;
	u64 flip, state;
	word_t *word;
	void *object;

	if (unlikely(size > SMALL_MAX))
		return malloc_slowly(arena, size, noptr, call);
	index = arena->bin_of[(size + GRANULE - 1) / GRANULE] + noptr;
	count = cache->counts[index];
	if (unlikely(!count))
		return malloc_slowly(arena, size, noptr, call);

	bin = &arena->bins[index];
	cell = cache->hints[index][count - 1];
	object = cell_address(arena, bin, cell);
	word = cell_word(arena, cell);
	flip = cell_flip(arena, cell);
	state = load(word);
	if (unlikely(!shows_free(state, bin, flip) || !cas(word, &state, state ^ flip)))
		return malloc_slowly(arena, size, noptr, call);
	cache->counts[index] = count - 1;
	return object;
}

static noinline void *switch_and_malloc(darena_t *arena, size_t size, bool noptr, const char *call)
{
	return arena && switch_cache(arena) ? malloc_from_cache(arena, size, noptr, call) :
					      malloc_slowly(arena, size, noptr, call);
}

static inline void *malloc_quickly(darena_t *arena, size_t size, bool noptr, const char *call)
{
	if (unlikely(!arena || darena__caches.recent->serial != arena->fast_serial))
		return switch_and_malloc(arena, size, noptr, call);
	return malloc_from_cache(arena, size, noptr, call);
}

void *darena_malloc(darena_t *arena, size_t size)
{
	return malloc_quickly(arena, size, false, "malloc");
}

void *darena_malloc_noptr(darena_t *arena, size_t size)
{
	return malloc_quickly(arena, size, true, "malloc_noptr");
}

void *darena_calloc(darena_t *arena, size_t count, size_t size)
{
	size_t bytes;
	void *object;

	if (__builtin_mul_overflow(count, size, &bytes))
		bytes = SIZE_MAX;
	object = malloc_quickly(arena, bytes, false, "calloc");
	/* The slack too, where an old ref would keep garbage from being collected. */
	return object ? darena__fill(arena, object, 0) : NULL;
}

void *darena_aligned_alloc(darena_t *arena, size_t alignment, size_t size)
{
	const struct request request = { .size = size, .alignment = alignment };
	void *object;

	if (!arena)
		return fail(EINVAL);
	if (__builtin_popcountll(alignment) != 1 ||
	    (uintptr_t)arena->data % smaller(alignment, PAGE_BYTES))
		object = fail(EINVAL);
	else
		object = allocate(arena, &request);
	log_call(arena, "aligned_alloc(%zu, %zu) = %#llx", alignment, size,
		 darena_ref(arena, object));
	return object;
}

static bool find_start(const darena_t *arena, const void *address, struct object *object)
{
	return darena__find_object(arena, address, object) && object->address == address;
}

static void count_bad_free(darena_t *arena, const void *address)
{
	increment(&arena->header->bad_frees);
	log_call(arena, "bad free: no live object starts at %p", address);
}

static bool free_small(darena_t *arena, const struct object *object)
{
	struct cache *cache = darena__get_cache(arena);

	if (!darena__release_cell(arena, &arena->bins[object->bin], object->cell))
		return false;
	if (cache)
		push_hint(cache, object->bin, object->cell);
	return true;
}

static bool free_large(darena_t *arena, const void *address)
{
	struct object object;
	bool live;

	/* Without the lock the object leaks, which is not the caller's mistake. */
	if (DSTATUS_IS_ERR(darena__lock(arena)))
		return true;
	live = find_start(arena, address, &object) && object.bin == NONE;
	if (live)
		darena__change_pages(arena, object.cell.page, object.size / PAGE_BYTES, 0);
	darena__unlock(arena);
	return live;
}

static bool release(darena_t *arena, void *address)
{
	struct object object;

	if (!find_start(arena, address, &object))
		return false;
	note_ref_in_use(arena, ref_of(arena, address));
	if (arena->flags & DARENA_SCRIBBLE)
		memset(address, SCRIBBLE, object.size);
	return object.bin == NONE ? free_large(arena, address) : free_small(arena, &object);
}

static noinline void free_slowly(darena_t *arena, void *object)
{
	int saved_errno = errno;

	if (!arena || !object || arena->flags & DARENA_READ_ONLY)
		return;
	log_call(arena, "free(%#llx)", darena_ref(arena, object));
	if (!release(arena, object))
		count_bad_free(arena, object);
	errno = saved_errno;
}

static always_inline bool free_quickly(darena_t *arena, void *object)
{
	struct cache *cache = darena__caches.recent;
	const struct bin *bin;
	struct cell cell;
	u64 flip, state;
	word_t *word;
	u32 index;

	if (unlikely(!arena || cache->serial != arena->fast_serial || !in_data(arena, object)))
		return false;
	index = find_cell(arena, object, true, &cell);
	if (unlikely(index == NONE))
		return false;

	bin = &arena->bins[index];
	word = cell_word(arena, cell);
	flip = cell_flip(arena, cell);
	state = load(word);
	if (unlikely(!shows_free(state ^ flip, bin, flip) || !cas(word, &state, state ^ flip)))
		return false;
	push_hint(cache, index, cell);
	state ^= flip;
	if (unlikely(!(state & WORD_LIVE) || !test_bit(bin->room, cell.page / GROUP_PAGES)))
		darena__advertise(arena, bin, cell.page, state);
	return true;
}

static noinline void switch_and_free(darena_t *arena, void *object)
{
	if (!arena || !switch_cache(arena) || !free_quickly(arena, object))
		free_slowly(arena, object);
}

void darena_free(darena_t *arena, void *object)
{
	if (unlikely(!free_quickly(arena, object)))
		switch_and_free(arena, object);
}

static bool resize_run_locked(darena_t *arena, const void *address, u32 pages)
{
	struct object object;
	u32 old, first;

	if (!find_start(arena, address, &object) || object.bin != NONE)
		return false;
	first = object.cell.page;
	old = object.size / PAGE_BYTES;
	if (pages > old && !darena__pages_are_free(arena, first + old, pages - old)) {
		darena__release_empty_spans(arena);
		if (!darena__pages_are_free(arena, first + old, pages - old))
			return false;
	}
	if (arena->flags & DARENA_SCRIBBLE)
		memset(page_address(arena, first + smaller(old, pages)), SCRIBBLE,
		       (size_t)(pages > old ? pages - old : old - pages) * PAGE_BYTES);
	darena__resize_run(arena, first, old, (object.noptr ? ENTRY_RUN_NOPTR : ENTRY_RUN) | pages);
	return true;
}

static bool resize_in_place(darena_t *arena, const struct object *object, size_t size)
{
	u64 pages = divide_up(size, PAGE_BYTES), old_pages = object->size / PAGE_BYTES;
	bool resized;

	if (object->bin != NONE)
		return size <= object->size && size + GRANULE > object->size / 2;
	if (pages <= old_pages && old_pages <= pages + pages / SPARE_PART)
		return true;
	if (size < PAGE_BYTES || pages > arena->pages || DSTATUS_IS_ERR(darena__lock(arena)))
		return false;
	resized = resize_run_locked(arena, object->address, pages);
	darena__unlock(arena);
	return resized;
}

static void *allocate_for_move(darena_t *arena, const struct object *object, size_t size)
{
	struct request request = { .alignment = GRANULE, .noptr = object->noptr };
	size_t spare = object->size / PAGE_BYTES / SPARE_PART * PAGE_BYTES;
	void *moved = NULL;

	if (size > object->size && size - object->size < spare) {
		request.size = object->size + spare;
		moved = allocate(arena, &request);
	}
	request.size = size;
	return moved ? moved : allocate(arena, &request);
}

static void *reallocate(darena_t *arena, void *address, size_t size)
{
	const struct request request = { .size = size, .alignment = GRANULE };
	struct object object;
	void *moved = NULL;

	if (!address)
		return allocate(arena, &request);
	if (arena->flags & DARENA_READ_ONLY)
		return fail_to_write(arena);
	if (!find_start(arena, address, &object)) {
		count_bad_free(arena, address);
		return fail(EINVAL);
	}
	if (size) {
		if (resize_in_place(arena, &object, size))
			return address;
		moved = allocate_for_move(arena, &object, size);
		if (!moved)
			return size <= object.size ? address : NULL;
		/* In a damaged arena the two can overlap. */
		memmove(moved, address, smaller(size, object.size));
	}
	if (!release(arena, address))
		count_bad_free(arena, address);
	return moved;
}

void *darena_realloc(darena_t *arena, void *object, size_t size)
{
	void *result;

	if (!arena)
		return fail(EINVAL);
	result = reallocate(arena, object, size);
	log_call(arena, "realloc(%#llx, %zu) = %#llx", darena_ref(arena, object), size,
		 darena_ref(arena, result));
	return result;
}
