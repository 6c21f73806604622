// SPDX-License-Identifier: MIT
/* The model's state. It counts by searching, so that it shares no shortcut with the module. */
#include "model.h"

struct model_heap model_heaps[MODEL_HEAPS];
struct model_worker model_workers[WORKERS];
bool model_scanning;
const char *const model_names[NAMES + 1] = { "", "a", "ab", "\xff/.." };

u32 model_exports(const struct model_heap *heap)
{
	u64 files[WORKERS * MAPPINGS];
	u32 count = 0;

	EACH(process, model_workers) {
		EACH(mapping, process->mappings) {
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

	EACH(process, model_workers)
		EACH(hold, process->holds)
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

bool model_can_idle(const struct model_heap *heap)
{
	return heap->id && model_holders(heap) && !heap->pinned && !heap->shared &&
	       !model_exports(heap);
}

struct model_heap *model_named(int name)
{
	EACH(heap, model_heaps)
		if (heap->id && heap->name == name)
			return heap;
	return NULL;
}

u64 model_cost(bool elastic, u64 capacity)
{
	u64 slots = 1;

	if (elastic)
		return RESERVED((capacity + PAGE - 1) / PAGE * PAGE);
	while (SPAN(slots) < capacity)
		slots++;
	return slots;
}

long long model_room(bool elastic, uid_t uid)
{
	long long room = elastic ? MODEL_ELASTIC_BYTES : MODEL_SLOTS;
	long long quota = uid ? MODEL_QUOTA(room) : room;

	EACH(heap, model_heaps) {
		if (!heap->id || heap->elastic != elastic || model_is_orphan(heap))
			continue;
		room -= model_cost(elastic, heap->capacity);
		if (heap->uid == uid)
			quota -= model_cost(elastic, heap->capacity);
	}
	return room < quota ? room : quota;
}

struct model_heap *model_add(u64 id, u64 capacity, uid_t uid, u32 flags)
{
	struct model_heap *heap = model_heaps;

	while (heap->id)
		assert_true(++heap < model_heaps + MODEL_HEAPS);
	*heap = (struct model_heap){
		.id = id,
		.uid = uid,
		.gid = uid,
		.mode = 0600,
		.elastic = flags & DHEAP_ELASTIC,
		.pinned = flags & DHEAP_PINNED,
	};
	model_resize(heap, capacity);
	return heap;
}

void model_resize(struct model_heap *heap, u64 capacity)
{
	u8 *bytes = calloc(1, capacity);

	if (heap->bytes)
		memcpy(bytes, heap->bytes, capacity < heap->capacity ? capacity : heap->capacity);
	free(heap->bytes);
	heap->bytes = bytes;
	/* An export may write the new part too. */
	if (heap->used > capacity || (heap->used == heap->capacity && model_exports(heap)))
		heap->used = capacity;
	heap->capacity = capacity;
}

void model_fork(const struct model_worker *parent, struct model_worker *child)
{
	*child = *parent;
	EACH(hold, child->holds) {
		hold->inherited = true;
		if (hold->no_inherit)
			hold->state = HOLD_NONE;
	}
	EACH(mapping, child->mappings)
		if (mapping->no_inherit)
			mapping->heap = NULL;
}

void model_remove(struct model_heap *heap)
{
	EACH(process, model_workers)
		EACH(hold, process->holds)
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
	heap->hand_over = false;
	if (closed || heap->elastic)
		model_remove(heap);
}

void model_collect(bool idle_too)
{
	EACH(heap, model_heaps)
		if (model_is_orphan(heap) || (idle_too && model_can_idle(heap)))
			model_remove(heap);
}

void model_forget_taken_orphans(void)
{
	EACH(heap, model_heaps)
		if (model_is_orphan(heap) && !info_by_id(heap->id).stat.id)
			model_remove(heap);
}
