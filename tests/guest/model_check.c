// SPDX-License-Identifier: MIT
/* Compares what the module reports with the model. */
#include "model.h"

u64 model_signals;
static int watch;

static bool is_only_inherited(const struct model_heap *heap)
{
	u32 holds = 0, inherited = 0;

	EACH(process, model_workers) {
		EACH(hold, process->holds) {
			holds += hold->state == HOLD_LIVE && hold->heap == heap;
			inherited += hold->state == HOLD_LIVE && hold->heap == heap &&
				     hold->inherited;
		}
	}
	return holds && holds == inherited;
}

static u32 expected_flags(const struct model_heap *heap)
{
	return (heap->name ? DHEAP_STAT_NAMED : 0) | (heap->pinned ? DHEAP_STAT_PINNED : 0) |
	       (model_sharer_alive(heap) ? DHEAP_STAT_SHARER_ALIVE : 0) |
	       (model_exports(heap) ? DHEAP_STAT_EXPORTED : 0) |
	       (heap->shared ? DHEAP_STAT_SHARED : 0) | (heap->elastic ? DHEAP_STAT_ELASTIC : 0) |
	       (heap->hand_over ? DHEAP_STAT_HAND_OVER : 0) |
	       (is_only_inherited(heap) ? DHEAP_STAT_INHERITED : 0);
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
	u64 used, reserved;
};

static int check_heap(const struct dmemory_heap_info *info, void *context)
{
	u32 slots = ((1U << info->stat.slots) - 1) << info->stat.slot;
	struct model_heap *heap = model_heaps;
	struct census *census = context;

	while (heap->id != info->stat.id)
		assert_true(++heap < model_heaps + MODEL_HEAPS);
	assert_int_equal(info->stat.capacity, heap->capacity);
	assert_int_equal(info->stat.used, heap->used);
	assert_int_equal(info->stat.linger_ms, heap->linger_ms);
	assert_int_equal(info->stat.uid, heap->uid);
	assert_int_equal(info->stat.gid, heap->gid);
	assert_int_equal(info->stat.mode, heap->mode);
	assert_int_equal(info->stat.holders, model_holders(heap));
	assert_int_equal(info->stat.flags, expected_flags(heap));
	assert_int_equal(info->stat.slots, heap->elastic ? 0 : model_cost(false, heap->capacity));
	assert_true(info->resident < heap->capacity + PAGE || !heap->elastic);
	if (info->state == DMEMORY_STATE_IDLE)
		assert_true(model_scanning && model_can_idle(heap));
	else
		assert_int_equal(info->state, expected_state(heap));
	assert_string_equal(info->name, model_names[heap->name]);
	if (model_exports(heap))
		assert_int_equal(info->stat.slot, heap->slot);
	heap->slot = info->stat.slot;

	assert_int_equal(census->slots & slots, 0);
	census->slots |= slots;
	census->heaps++;
	if (heap->elastic)
		census->reserved += model_cost(true, heap->capacity);
	else
		census->used += heap->used;
	return 0;
}

void model_watch(void)
{
	assert_ok(DWatchHeaps("", DHEAP_WATCH_PREFIX, &watch));
}

/* The events alone must tell which heap has each name. */
static void check_events(void)
{
	static u64 ids[NAMES + 1];
	dh_heap_event_t event;

	while (DSTATUS_IS_OK(DReadEvent(watch, &event, sizeof(event)))) {
		int name = 0;

		while (strcmp(event.name, model_names[name]) != 0)
			assert_true(++name <= NAMES);
		if (event.kind == DHEAP_EVENT_SIGNALED)
			model_signals -= event.count;
		if (event.kind != DHEAP_EVENT_NAMED && event.kind != DHEAP_EVENT_UNNAMED)
			continue;
		assert_int_equal(ids[name], event.kind == DHEAP_EVENT_NAMED ? 0 : event.id);
		ids[name] = event.kind == DHEAP_EVENT_NAMED ? event.id : 0;
	}
	assert_int_equal(model_signals, 0);
	for (int name = 1; name <= NAMES; name++)
		assert_int_equal(ids[name], model_named(name) ? model_named(name)->id : 0);
}

void model_check(void)
{
	struct dmemory_stats stats = stats_now();
	struct census census = { 0 };
	u32 heaps = 0;

	assert_ok(dmemory_list(check_heap, &census));
	EACH(heap, model_heaps)
		heaps += heap->id != 0;
	assert_int_equal(census.heaps, heaps);
	assert_int_equal(stats.heap_count, heaps);
	assert_int_equal(stats.used, census.used);
	assert_int_equal(stats.free_slots, MODEL_SLOTS - __builtin_popcount(census.slots));
	assert_int_equal(stats.elastic_reserved, census.reserved);
	check_events();
}
