// SPDX-License-Identifier: MIT
#include "worker.h"

#include <err.h>
#include <unistd.h>

#include "random.h"

#define NO_REF 0x8000000080000000ULL /* bits that keep a word and its halves from being refs */
#define STAMP_STRIDE 32 /* words */

static void stamp(darena_t *arena, u64 *object, uint64_t *seed)
{
	size_t words = darena_usable_size(arena, object) / sizeof(u64);
	u64 mark = next_random(seed) | NO_REF;

	for (size_t i = 0; i < words; i += STAMP_STRIDE)
		__atomic_store_n(&object[i], mark, __ATOMIC_RELEASE);
}

bool is_intact(darena_t *arena, u64 ref, bool complete)
{
	const u64 *object = darena_ptr(arena, ref);
	size_t words = darena_usable_size(arena, object) / sizeof(u64);

	for (size_t i = 0; i < words; i += STAMP_STRIDE)
		if (object[i] ? object[i] != object[0] : complete)
			return false;
	return words;
}

static void discard(darena_t *arena, u64 ref, bool complete)
{
	if (ref && !is_intact(arena, ref, complete)) {
		warnx("the object at %#llx was freed or handed out twice", ref);
		_exit(1);
	}
	darena_free(arena, darena_ptr(arena, ref));
}

static void renew_own(darena_t *arena, u64 *word, size_t size, uint64_t *seed)
{
	discard(arena, __atomic_exchange_n(word, 0, __ATOMIC_SEQ_CST), false);
	if (DSTATUS_IS_OK(darena_malloc_into(arena, size, word)))
		stamp(arena, darena_ptr(arena, *word), seed);
}

static void renew_common(darena_t *arena, u64 *word, size_t size, uint64_t *seed)
{
	void *object = darena_malloc_noptr(arena, size);
	void *resized = object && size % 4 == 0 ? darena_realloc(arena, object, 2 * size) : NULL;

	if (resized)
		object = resized;
	stamp(arena, object, seed);
	discard(arena, __atomic_exchange_n(word, darena_ref(arena, object), __ATOMIC_SEQ_CST),
		true);
}

void work(darena_t *arena, unsigned int number, uint64_t seed)
{
	struct board *board = darena_root(arena, BOARD_ROOT);

	for (u64 steps = 1;; steps++) {
		size_t size = 1 + random_below(&seed, (size_t)16 << random_below(&seed, 12));
		size_t index = random_below(&seed, BOARD_REFS);

		if (steps % 2)
			renew_own(arena, &board->own[number][index], size, &seed);
		else
			renew_common(arena, &board->common[index], size, &seed);
		__atomic_store_n(&board->steps[number], steps | NO_REF, __ATOMIC_RELEASE);
	}
}
