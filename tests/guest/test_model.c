// SPDX-License-Identifier: MIT
/* Seeded random calls from several processes, each checked against the model. */
#include <sys/prctl.h>

#include "model.h"

#define PICK(array) ((array)[random_below(COUNT(array))])

static struct model_worker *worker; /* whose turn it is */
static struct request request;
static u64 statuses_seen; /* a bit each */

static void call(enum operation operation)
{
	request.operation = operation;
	worker_call((int)(worker - model_workers), &request);
	statuses_seen |= 1ULL << request.status % 64;
}

/* Returns whether the call succeeded. */
static bool expect(enum operation operation, dstatus_t status)
{
	call(operation);
	assert_string_equal(dmemory_strstatus(request.status), dmemory_strstatus(status));
	return DSTATUS_IS_OK(status);
}

/* Any of the worker's handles, be it closed or collected, and what a call on it must give. */
static struct model_hold *pick_hold(dstatus_t *status)
{
	static const dstatus_t by_state[] = {
		[HOLD_NONE] = DEPRESSURE_HEAP_UNDEFINED,
		[HOLD_LIVE] = DEPRESSURE_STATUS_OK,
		[HOLD_COLLECTED] = DEPRESSURE_HEAP_DESTROYED_BY_LHGC,
	};
	struct model_hold *hold = &PICK(worker->holds);

	if (hold->state == HOLD_NONE)
		hold = &PICK(worker->holds);
	request.handle = hold->handle;
	*status = by_state[hold->state];
	return hold;
}

static struct model_hold *unused_hold(void)
{
	for (int i = 0; i < HANDLES; i++)
		if (worker->holds[i].state == HOLD_NONE)
			return &worker->holds[i];
	return NULL;
}

static bool any_heap_is_fixed(void)
{
	for (int i = 0; i < MODEL_SLOTS; i++)
		if (model_heaps[i].id && model_exports(&model_heaps[i]))
			return true;
	return false;
}

static void step_create(void)
{
	static const u64 sizes[][2] = {
		{ 0, 1 },	{ 1, 1 },	    { 5000, 1 },    { CAPACITY + 1, 2 },
		{ SPAN(2), 2 }, { SPAN(2) + 1, 3 }, { SPAN(5), 5 },
	};
	const u64 *size = PICK(sizes);
	struct model_hold *hold = unused_hold();
	bool fits = model_slots_kept(-1) + size[1] <= MODEL_SLOTS &&
		    (!worker->uid || model_slots_kept(worker->uid) + size[1] <= MODEL_QUOTA);

	if (!hold)
		return;
	request.size = size[0];
	request.flags = random_below(4) ? 0 : DHEAP_PINNED;
	/* The model does not place heaps, so it cannot tell whether fixed ones are in the way. */
	if (fits && size[1] > 1 && any_heap_is_fixed())
		call(OP_CREATE);
	else
		expect(OP_CREATE, fits ? DEPRESSURE_STATUS_OK : DEPRESSURE_NO_FREE_HEAPS);
	model_forget_taken_orphans();
	if (request.status == DEPRESSURE_NO_FREE_HEAPS)
		return;
	assert_ok(request.status);
	*hold = (struct model_hold){
		.state = HOLD_LIVE,
		.handle = request.handle,
		.heap = model_add(request.handle.generation, size[0] ?: CAPACITY, worker->uid),
	};
	hold->heap->pinned = request.flags;
}

static void step_close(void)
{
	dstatus_t status;
	struct model_hold *hold = pick_hold(&status);

	hold->state = HOLD_NONE;
	if (expect(OP_CLOSE, status))
		model_settle(hold->heap, true);
}

/* Near the few places where ranges meet, so that reads often see writes. */
static void pick_range(u64 capacity)
{
	u64 anchors[] = { 0, capacity / 2, CAPACITY - 100, capacity - (capacity > 200 ? 200 : 1) };

	request.offset = PICK(anchors) + random_below(2) * random_below(100);
	request.size = random_below(random_below(4) ? 150 : IO_MAX);
	make_pattern(request.bytes, request.size, random_below(1000) + 1);
}

static bool in_range(const struct model_heap *heap)
{
	return !request.size || request.offset + request.size <= heap->capacity;
}

static void apply_write(struct model_heap *heap)
{
	if (!request.size)
		return;
	memcpy(heap->bytes + request.offset, request.bytes, request.size);
	if (heap->used < request.offset + request.size)
		heap->used = request.offset + request.size;
}

static void check_read(const struct model_heap *heap)
{
	if (request.size)
		assert_memory_equal(request.bytes, heap->bytes + request.offset, request.size);
}

static void step_write(void)
{
	dstatus_t status;
	struct model_hold *hold = pick_hold(&status);

	pick_range(status ? CAPACITY : hold->heap->capacity);
	if (!status && hold->read_only)
		status = DEPRESSURE_PERMISSION_DENIED;
	else if (!status && !in_range(hold->heap))
		status = DEPRESSURE_HEAP_WITHOUT_FREE_SPACE;
	if (expect(OP_WRITE, status))
		apply_write(hold->heap);
}

static void step_read(void)
{
	dstatus_t status;
	struct model_hold *hold = pick_hold(&status);

	pick_range(status ? CAPACITY : hold->heap->capacity);
	if (!status && !in_range(hold->heap))
		status = DEPRESSURE_OUT_OF_RANGE;
	if (expect(OP_READ, status))
		check_read(hold->heap);
}

static void step_pin(void)
{
	dstatus_t status;
	struct model_hold *hold = pick_hold(&status);

	request.flags = random_below(2);
	if (expect(OP_PIN, status))
		hold->heap->pinned = request.flags;
}

static bool may_unlink(const struct model_heap *heap)
{
	return !worker->uid || worker->uid == heap->uid;
}

static void take_name(struct model_heap *heap)
{
	heap->name = 0;
	heap->linger_ms = 0;
	model_settle(heap, true);
}

static dstatus_t status_of_share(const struct model_hold *hold, const struct model_heap *old)
{
	if (hold->read_only || hold->heap->uid != worker->uid)
		return DEPRESSURE_PERMISSION_DENIED;
	if (hold->heap->name && hold->heap != old)
		return DEPRESSURE_ALREADY_EXISTS;
	if (old && request.flags)
		return may_unlink(old) ? DEPRESSURE_STATUS_OK : DEPRESSURE_PERMISSION_DENIED;
	if (old && (old->uid != worker->uid || old->linger_ms || model_sharer_alive(old)))
		return DEPRESSURE_ALREADY_EXISTS;
	return DEPRESSURE_STATUS_OK;
}

static void step_share(void)
{
	static const u32 modes[] = { 0600, 0644, 0666, 0404 };
	struct model_heap *old = model_named(request.name);
	dstatus_t status;
	struct model_hold *hold = pick_hold(&status);

	request.mode = PICK(modes);
	request.linger_ms = random_below(3) ? 0 : DHEAP_LINGER_FOREVER;
	request.flags = random_below(3) ? 0 : DHEAP_REPLACE;
	if (!expect(OP_SHARE, status ?: status_of_share(hold, old)))
		return;
	if (old)
		take_name(old);
	hold->heap->name = request.name;
	hold->heap->mode = request.mode;
	hold->heap->linger_ms = request.linger_ms;
	hold->heap->sharer = hold->handle.generation;
	hold->heap->shared = true;
}

static void step_open(void)
{
	struct model_heap *heap = model_named(request.name);
	struct model_hold *hold = unused_hold();
	dstatus_t status = heap ? DEPRESSURE_STATUS_OK : DEPRESSURE_NOT_FOUND;
	u32 wanted = random_below(2) ? 04 : 06;

	request.flags = wanted == 04 ? DHEAP_READ_ONLY : 0;
	if (heap && worker->uid && (wanted & ~(heap->mode >> (heap->uid == worker->uid ? 6 : 0))))
		status = DEPRESSURE_PERMISSION_DENIED;
	if (hold && expect(OP_OPEN, status))
		*hold = (struct model_hold){ HOLD_LIVE, request.handle, heap, request.flags };
}

static void step_unlink(void)
{
	struct model_heap *heap = model_named(request.name);

	if (!heap)
		expect(OP_UNLINK, DEPRESSURE_NOT_FOUND);
	else if (expect(OP_UNLINK, may_unlink(heap) ? 0 : DEPRESSURE_PERMISSION_DENIED))
		take_name(heap);
}

static void map(struct model_mapping *mapping)
{
	static u64 files;
	dstatus_t status;
	struct model_hold *hold = pick_hold(&status);

	request.flags = random_below(2) ? DHEAP_READ_ONLY : 0;
	if (!status && hold->read_only && !request.flags)
		status = DEPRESSURE_PERMISSION_DENIED;
	if (!expect(OP_MAP, status))
		return;
	*mapping = (struct model_mapping){ hold->heap, ++files, request.flags };
	if (!mapping->read_only)
		hold->heap->used = hold->heap->capacity;
}

static void step_mapping(void)
{
	struct model_mapping *mapping = &PICK(worker->mappings);
	struct model_heap *heap = mapping->heap;

	request.index = (int)(mapping - worker->mappings);
	if (!heap) {
		map(mapping);
		return;
	}
	pick_range(heap->capacity);
	if (!in_range(heap) || !random_below(3)) {
		expect(OP_UNMAP, DEPRESSURE_STATUS_OK);
		mapping->heap = NULL;
		model_settle(heap, true);
	} else if (mapping->read_only || random_below(2)) {
		call(OP_LOAD);
		check_read(heap);
	} else {
		call(OP_STORE);
		apply_write(heap);
	}
}

static void step_fork(void)
{
	struct model_worker *child = &PICK(model_workers);

	if (child->pid)
		return;
	request.index = (int)(child - model_workers);
	call(OP_FORK);
	*child = *worker;
	child->pid = request.child;
}

/* Kills the worker, and often gives its place at once to a fork of another. */
static void step_kill(void)
{
	worker_kill(worker->pid);
	memset(worker, 0, sizeof(*worker));
	for (int i = 0; i < MODEL_SLOTS; i++)
		model_settle(&model_heaps[i], false);
	worker = &PICK(model_workers);
	for (int try = 0; worker->pid && try < WORKERS; try++)
		step_fork();
}

static void step_collect(void)
{
	static const char *const fits[] = { "first", "best", "worst" };

	set_parameter("fit", PICK(fits));
	assert_ok(dmemory_collect(random_below(2) ? DMEMORY_COLLECT_COMPACT : 0));
	model_collect(false);
}

/* Lets every heap that can go idle do so, and has LHGC take it. */
static void step_age(void)
{
	u64 scans = stats_now().gc_runs;

	set_parameter("scan_ms", "1");
	WAIT_UNTIL(stats_now().gc_runs >= scans + 2 || dmemory_free_slots() == MODEL_SLOTS);
	assert_ok(dmemory_collect(DMEMORY_COLLECT_IDLE));
	set_parameter("scan_ms", "86400000");
	model_collect(true);
}

static const struct {
	void (*run)(void);
	unsigned int per_mille;
} steps[] = {
	{ step_create, 130 },  { step_close, 130 }, { step_write, 180 }, { step_read, 200 },
	{ step_pin, 30 },      { step_share, 80 },  { step_open, 80 },	 { step_unlink, 25 },
	{ step_mapping, 110 }, { step_fork, 10 },   { step_kill, 10 },	 { step_collect, 10 },
	{ step_age, 5 },
};

static void take_step(void)
{
	static const uid_t users[] = { 0, ALICE, ALICE, BOB };
	u64 choice = random_below(1000);
	size_t step = 0;

	worker = &PICK(model_workers);
	if (!worker->pid) {
		worker->uid = PICK(users);
		worker->pid = worker_start((int)(worker - model_workers), worker->uid);
	}
	memset(&request, 0, offsetof(struct request, bytes));
	request.name = 1 + (int)random_below(NAMES);
	while (choice >= steps[step].per_mille)
		choice -= steps[step++].per_mille;
	steps[step].run();
	model_check();
}

TEST_WITH(random_calls_agree_with_the_model, "size_mb=4 user_quota_pct=60 idle_scans=1")
{
	static const dstatus_t must_occur[] = {
		DEPRESSURE_NOT_FOUND,	   DEPRESSURE_ALREADY_EXISTS,
		DEPRESSURE_OUT_OF_RANGE,   DEPRESSURE_PERMISSION_DENIED,
		DEPRESSURE_NO_FREE_HEAPS,  DEPRESSURE_HEAP_WITHOUT_FREE_SPACE,
		DEPRESSURE_HEAP_UNDEFINED, DEPRESSURE_HEAP_DESTROYED_BY_LHGC,
	};
	double until = seconds_now() + 60 * strtod(getenv("SOAK") ?: "0", NULL);
	unsigned long long done = 0;

	prctl(PR_SET_CHILD_SUBREAPER, 1);
	seed_stream(0);
	workers_init();
	for (; done < scaled(3000, 100000) || seconds_now() < until; done++)
		take_step();
	printf("# %llu steps, %llu heaps moved\n", done, stats_now().heaps_moved);
	for (size_t i = 0; i < COUNT(must_occur); i++)
		assert_true(statuses_seen >> must_occur[i] & 1);
	assert_true(stats_now().heaps_moved > 0);
}
