// SPDX-License-Identifier: MIT
/* The model's state. It counts by searching, so that it shares no shortcut with the module. */
#include "model.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): item is a name to declare */
#define EACH(item, array) \
	for (typeof(&(array)[0]) item = (array); item < (array) + COUNT(array); item++)
/* NOLINTEND(bugprone-macro-parentheses) */

struct model_heap model_heaps[MODEL_SLOTS];
struct model_worker model_workers[WORKERS];
const char *const model_names[NAMES + 1] = { "", "a", "ab", "\xff/.." };

u32 model_exports(const struct model_heap *heap)
{
	u64 files[WORKERS * MAPPINGS];
	u32 count = 0;

	EACH(worker, model_workers) {
		EACH(mapping, worker->mappings) {
			u32 seen = 0;

			while (seen < count && files[seen] != mapping->file)
				seen++;
			if (mapping->heap == heap && seen == count)
				files[count++] = mapping->file;
		}
	}
	return count;
}

/* Those with this generation, or all if it is 0. */
static u32 count_holds(const struct model_heap *heap, u64 generation)
{
	u32 count = 0;

	EACH(worker, model_workers)
		EACH(hold, worker->holds)
			count += hold->state == HOLD_LIVE && hold->heap == heap &&
				 (!generation || hold->handle.generation == generation);
	return count;
}

u32 model_holders(const struct model_heap *heap)
{
	return count_holds(heap, 0) + model_exports(heap);
}

bool model_sharer_alive(const struct model_heap *heap)
{
	return heap->sharer && count_holds(heap, heap->sharer);
}

bool model_is_orphan(const struct model_heap *heap)
{
	return heap->id && !heap->linger_ms && !model_holders(heap);
}

struct model_heap *model_named(int name)
{
	EACH(heap, model_heaps)
		if (heap->id && heap->name == name)
			return heap;
	return NULL;
}

u32 model_slots_kept(uid_t uid)
{
	u32 slots = 0;

	EACH(heap, model_heaps)
		if (heap->id && !model_is_orphan(heap) && (uid == (uid_t)-1 || heap->uid == uid))
			slots += heap->slots;
	return slots;
}

struct model_heap *model_add(u64 id, u64 capacity, uid_t uid)
{
	struct model_heap *heap = model_heaps;

	while (heap->id)
		assert_true(++heap < model_heaps + MODEL_SLOTS);
	*heap = (struct model_heap){ .id = id, .capacity = capacity, .uid = uid, .mode = 0600 };
	while (heap->slots == 0 || SPAN(heap->slots) < capacity)
		heap->slots++;
	heap->bytes = calloc(1, capacity);
	return heap;
}

void model_remove(struct model_heap *heap)
{
	EACH(worker, model_workers)
		EACH(hold, worker->holds)
			if (hold->state == HOLD_LIVE && hold->heap == heap)
				hold->state = HOLD_COLLECTED;
	free(heap->bytes);
	memset(heap, 0, sizeof(*heap));
}

void model_settle(struct model_heap *heap, bool closed)
{
	if (!model_is_orphan(heap))
		return;
	heap->name = 0;
	if (closed)
		model_remove(heap);
}

void model_collect(bool idle_too)
{
	EACH(heap, model_heaps)
		if (model_is_orphan(heap) || (idle_too && heap->id && !heap->pinned &&
					      !heap->shared && !model_exports(heap)))
			model_remove(heap);
}

void model_forget_taken_orphans(void)
{
	EACH(heap, model_heaps)
		if (model_is_orphan(heap) && !info_by_id(heap->id).stat.id)
			model_remove(heap);
}

static u32 expected_flags(const struct model_heap *heap)
{
	return (heap->name ? DHEAP_STAT_NAMED : 0) | (heap->pinned ? DHEAP_STAT_PINNED : 0) |
	       (model_sharer_alive(heap) ? DHEAP_STAT_SHARER_ALIVE : 0) |
	       (model_exports(heap) ? DHEAP_STAT_EXPORTED : 0) |
	       (heap->shared ? DHEAP_STAT_SHARED : 0);
}

static u32 expected_state(const struct model_heap *heap)
{
	if (model_holders(heap))
		return DMEMORY_STATE_LIVE;
	return heap->linger_ms ? DMEMORY_STATE_LINGERING : DMEMORY_STATE_ORPHAN;
}

struct census {
	u32 heaps;
	u32 slots; /* a bit each */
	u64 used;
};

static int check_heap(const struct dmemory_heap_info *info, void *context)
{
	u32 slots = ((1U << info->stat.slots) - 1) << info->stat.slot;
	struct model_heap *heap = model_heaps;
	struct census *census = context;

	while (heap->id != info->stat.id)
		assert_true(++heap < model_heaps + MODEL_SLOTS);
	assert_int_equal(info->stat.capacity, heap->capacity);
	assert_int_equal(info->stat.used, heap->used);
	assert_int_equal(info->stat.linger_ms, heap->linger_ms);
	assert_int_equal(info->stat.uid, heap->uid);
	assert_int_equal(info->stat.mode, heap->mode);
	assert_int_equal(info->stat.holders, model_holders(heap));
	assert_int_equal(info->stat.flags, expected_flags(heap));
	assert_int_equal(info->stat.slots, heap->slots);
	assert_int_equal(info->state, expected_state(heap));
	assert_string_equal(info->name, model_names[heap->name]);
	if (model_exports(heap))
		assert_int_equal(info->stat.slot, heap->slot);
	heap->slot = info->stat.slot;

	assert_int_equal(census->slots & slots, 0);
	census->slots |= slots;
	census->heaps++;
	census->used += heap->used;
	return 0;
}

void model_check(void)
{
	struct dmemory_counters_args counters;
	struct census census = { 0 };
	u32 heaps = 0;

	assert_ok(dmemory_list(check_heap, &census));
	EACH(heap, model_heaps)
		heaps += heap->id != 0;
	assert_int_equal(census.heaps, heaps);
	assert_int_equal(ioctl(library_fd(), DMEMORY_IOC_COUNTERS, &counters), 0);
	assert_int_equal(counters.heap_count, heaps);
	assert_int_equal(counters.used, census.used);
	assert_int_equal(counters.free_slots, MODEL_SLOTS - __builtin_popcount(census.slots));
}
