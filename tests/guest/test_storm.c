// SPDX-License-Identifier: MIT
/* Workers under random SIGKILL and SIGSTOP, while LHGC scans as often as it may. */
#include <stdatomic.h>

#include "rig.h"

#define WORKERS 4
#define KEPT 4
#define LARGEST (300 * 1024)

static atomic_uint *rounds;

/* Each heap's bytes follow from its id, so anybody can check any heap. */
static D_HEAP_POINTER create_filled(u32 flags)
{
	D_HEAP_POINTER heap;
	dstatus_t status = DCreateHeapEx("storm",
					 random_below(4) ? 1 + random_below(20000) : LARGEST, flags,
					 &heap);

	if (status == DEPRESSURE_NO_FREE_HEAPS)
		return NULL;
	assert_ok(status);
	assert_pattern(heap, 0);
	write_pattern(heap, heap->generation);
	return heap;
}

static void verify(D_HEAP_POINTER heap)
{
	assert_pattern(heap, stat_of(heap).id);
}

static void verify_mapped(D_HEAP_POINTER heap)
{
	static u8 expected[LARGEST];
	dh_heap_stat_t stat = stat_of(heap);
	u8 *mapping = map_heap(heap, DHEAP_READ_ONLY);

	make_pattern(expected, stat.capacity, stat.id);
	assert_int_equal(memcmp(mapping, expected, stat.capacity), 0);
	assert_ok(DUnmapHeap(mapping, stat.capacity));
}

static void work_once(D_HEAP_POINTER *inherited)
{
	char name[] = { (char)('a' + random_below(4)), '\0' };
	D_HEAP_POINTER heap = NULL;

	switch (random_below(5)) {
	case 0:
		verify(inherited[random_below(KEPT)]);
		return;
	case 1:
		DOpenHeap(name, DHEAP_READ_ONLY, &heap);
		break;
	case 2:
		heap = create_filled(DHEAP_PINNED);
		if (heap)
			assert_ok(DShareHeap(heap, name, 0600,
					     random_below(2) * DHEAP_LINGER_FOREVER,
					     DHEAP_REPLACE));
		break;
	default:
		heap = create_filled(DHEAP_PINNED);
		/* Something for LHGC to find idle. */
		DCreateHeap("lost");
	}
	if (!heap)
		return;
	(random_below(2) ? verify : verify_mapped)(heap);
	assert_ok(DCloseHeap(heap));
}

static pid_t start_worker(D_HEAP_POINTER *kept, u64 stream)
{
	pid_t pid;

	IN_BACKGROUND(pid) {
		seed_stream(stream);
		for (;; ++*rounds)
			work_once(kept);
	}
	return pid;
}

static int verify_named(const struct dmemory_heap_info *info, void *context)
{
	if (info->name[0])
		verify(open_heap(info->name, 0));
	return 0;
}

TEST_WITH(no_surviving_heap_has_a_wrong_byte, "scan_ms=1 idle_scans=3 idle_policy=always")
{
	unsigned int kills = scaled(100, 2000);
	D_HEAP_POINTER kept[KEPT];
	pid_t workers[WORKERS];

	rounds = shared_memory(sizeof(*rounds));
	seed_stream(0);
	for (int i = 0; i < KEPT; i++)
		kept[i] = create_filled(DHEAP_PINNED);
	for (int i = 0; i < WORKERS; i++)
		workers[i] = start_worker(kept, 1 + i);

	for (unsigned int done = 0; done < kills; done++) {
		pid_t *victim = &workers[random_below(WORKERS)],
		      stopped = workers[random_below(WORKERS)];
		D_HEAP_POINTER *renewed = &kept[random_below(KEPT)], fresh;
		unsigned int target = *rounds + random_below(6);

		assert_int_equal(kill(stopped, SIGSTOP), 0);
		WAIT_UNTIL(*rounds >= target);
		assert_ok(dmemory_collect(DMEMORY_COLLECT_COMPACT));
		assert_int_equal(kill(stopped, SIGCONT), 0);
		kill_and_reap(*victim);
		*victim = start_worker(kept, 100 + done);

		verify(*renewed);
		fresh = random_below(4) ? NULL : create_filled(DHEAP_PINNED);
		if (fresh) {
			assert_ok(DCloseHeap(*renewed));
			*renewed = fresh;
		}
	}
	for (int i = 0; i < WORKERS; i++)
		kill_and_reap(workers[i]);
	for (int i = 0; i < KEPT; i++)
		verify(kept[i]);
	assert_ok(dmemory_list(verify_named, NULL));
	printf("# %u kills, %u rounds, %llu orphans, %llu idle, %llu moved\n", kills, *rounds,
	       stats_now().gc_orphans, stats_now().gc_idle, stats_now().heaps_moved);
	assert_true(stats_now().gc_orphans && stats_now().heaps_moved);
}
