// SPDX-License-Identifier: MIT
/* Conservative tracing. The marks and the stack are private, so the arena is only read. */
#include "mark.h"

#include <stdlib.h>

#include "root_table.h"

/* A 32-bit program aligns the u64 in its structs to 4 bytes. */
#define REF_STEP 4
typedef u64 loose_ref_t __attribute__((aligned(REF_STEP), may_alias));

struct unscanned {
	const char *address;
	size_t size;
};

struct tracer {
	const darena_t *arena;
	u64 *marks;
	struct unscanned *stack;
	size_t depth;
	size_t capacity;
};

/* An inspector reads objects that their owners are writing, and puts up with what it gets. */
__attribute__((no_sanitize("thread"))) static u64 ref_at(const char *address)
{
	return *(const loose_ref_t *)address;
}

static bool push(struct tracer *tracer, const struct object *object)
{
	if (tracer->depth == tracer->capacity) {
		size_t capacity = 2 * tracer->capacity + 1024;
		struct unscanned *stack = reallocarray(tracer->stack, capacity, sizeof(*stack));

		if (!stack)
			return false;
		tracer->stack = stack;
		tracer->capacity = capacity;
	}
	tracer->stack[tracer->depth++] = (struct unscanned){ object->address, object->size };
	return true;
}

static inline bool follow(struct tracer *tracer, u64 ref)
{
	const darena_t *arena = tracer->arena;
	const char *address = address_of(arena, ref);
	struct object object;

	if (!address || !darena__find_object(arena, address, &object) ||
	    is_marked(arena, tracer->marks, object.cell))
		return true;
	tracer->marks[mark_index(arena, object.cell)] |= 1ULL << object.cell.number % WORD_CELLS;
	return object.noptr || push(tracer, &object);
}

static bool trace(struct tracer *tracer)
{
	struct root root;

	for (u32 index = 0; index < tracer->arena->root_count; index++)
		if (darena__read_root(tracer->arena, index, &root) && !follow(tracer, root.ref))
			return false;
	while (tracer->depth) {
		struct unscanned next = tracer->stack[--tracer->depth];

		for (size_t at = 0; at + sizeof(u64) <= next.size; at += REF_STEP)
			if (!follow(tracer, ref_at(next.address + at)))
				return false;
	}
	return true;
}

u64 *darena__mark(const darena_t *arena)
{
	struct tracer tracer = {
		.arena = arena,
		.marks = calloc(arena->plane_words, SPAN_WORDS * sizeof(u64)),
	};

	if (tracer.marks && !trace(&tracer)) {
		free(tracer.marks);
		tracer.marks = NULL;
	}
	free(tracer.stack);
	return tracer.marks;
}

bool darena__is_referenced(const darena_t *arena, u64 ref)
{
	struct object object = { 0 };

	while (darena__next_object(arena, &object))
		for (size_t at = 0; !object.noptr && at + sizeof(u64) <= object.size;
		     at += REF_STEP)
			if (ref_at(object.address + at) == ref)
				return true;
	return false;
}
