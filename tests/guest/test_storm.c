// SPDX-License-Identifier: MIT
/* Workers under random SIGKILL and SIGSTOP, while LHGC scans as often as it may. */
#include <stdatomic.h>

#include "rig_memory.h"

ON_BOTH_STORES;

#define WORKERS 4
#define KEPT 4
#define LARGEST (300 * 1024)

static atomic_uint *rounds;

/* Each heap's bytes follow from its id, so anybody can check any heap. */
static D_HEAP_POINTER create_filled(void)
{
	D_HEAP_POINTER heap;
	dstatus_t status = DCreateHeapEx("storm",
					 random_below(4) ? 1 + random_below(20000) : LARGEST,
					 DHEAP_PINNED | store_flag, &heap);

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

/* LHGC may take it at any moment, but until then it must be whole. */
static void lose_a_heap(void)
{
	static D_HEAP_POINTER lost[16];
	D_HEAP_POINTER *heap = &lost[random_below(COUNT(lost))];
	u64 tag;
	dstatus_t status = *heap ? DReadHeap(*heap, 0, &tag, sizeof(tag)) : DEPRESSURE_NULL_DATA;

	if (DSTATUS_IS_OK(status))
		assert_int_equal(tag, (*heap)->generation);
	else if (*heap)
		assert_status(status, HEAP_DESTROYED_BY_LHGC);
	if (DSTATUS_IS_OK(DCreateHeapEx("lost", 0, store_flag, heap)))
		DWriteHeap(*heap, 0, &(*heap)->generation, sizeof(tag));
}

/* Pages come and go beyond the heap's bytes. */
static void stretch(D_HEAP_POINTER heap)
{
	u64 capacity = stat_of(heap).capacity, larger = capacity + 1 + random_below(3 * MIB);
	dstatus_t status = DResizeHeap(heap, larger);
	int fd;

	if (status == DEPRESSURE_NO_FREE_HEAPS)
		return;
	assert_ok(status);
	fd = export_heap(heap, 0);
	assert_int_equal(pwrite(fd, "x", 1, (off_t)larger - 1), 1);
	assert_int_equal(punch(fd, capacity, 1 + random_below(larger - capacity)), 0);
	close(fd);
	assert_ok(DResizeHeap(heap, capacity));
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
		heap = create_filled();
		if (heap)
			assert_ok(DShareHeap(heap, name, 0600,
					     random_below(2) * DHEAP_LINGER_FOREVER,
					     DHEAP_REPLACE));
		break;
	default:
		heap = create_filled();
		if (heap && store_flag)
			stretch(heap);
		lose_a_heap();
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

/* Whether the storm has met each thing that it is for. */
static bool has_met_all(void)
{
	struct dmemory_stats stats = stats_now();

	if (store_flag)
		return stats.gc_orphans &&
		       (stats.idle_policy == DMEMORY_IDLE_ALWAYS ? stats.gc_idle :
								   stats.creates_refused);
	return stats.gc_orphans && stats.gc_idle && stats.heaps_moved;
}

static void storm(unsigned int kills)
{
	unsigned int done = 0;
	D_HEAP_POINTER kept[KEPT];
	pid_t workers[WORKERS];

	rounds = shared_memory(sizeof(*rounds));
	seed_stream(0);
	for (int i = 0; i < KEPT; i++)
		kept[i] = create_filled();
	for (int i = 0; i < WORKERS; i++)
		workers[i] = start_worker(kept, 1 + i);

	for (; done < kills || !has_met_all(); done++) {
		pid_t *victim = &workers[random_below(WORKERS)],
		      stopped = workers[random_below(WORKERS)];
		D_HEAP_POINTER *renewed = &kept[random_below(KEPT)], fresh;
		unsigned int target = *rounds + random_below(6);

		assert_true(done < kills + 2000);
		assert_int_equal(kill(stopped, SIGSTOP), 0);
		WAIT_UNTIL(*rounds >= target);
		/* Otherwise it is left to the creates to make room. */
		if (stats_now().idle_policy == DMEMORY_IDLE_ALWAYS)
			assert_ok(dmemory_collect(DMEMORY_COLLECT_COMPACT));
		assert_int_equal(kill(stopped, SIGCONT), 0);
		kill_and_reap(*victim);
		*victim = start_worker(kept, 100 + done);

		verify(*renewed);
		fresh = random_below(4) ? NULL : create_filled();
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
	printf("# %u kills, %u rounds, %llu orphans, %llu idle, %llu moved, %llu refused\n", done,
	       *rounds, stats_now().gc_orphans, stats_now().gc_idle, stats_now().heaps_moved,
	       stats_now().creates_refused);
}

TEST_WITH(no_surviving_heap_has_a_wrong_byte, "scan_ms=1 idle_scans=3 idle_policy=always")
{
	storm(scaled(store_flag ? 50 : 100, 2000));
}

TEST_WITH(no_heap_has_a_wrong_byte_under_pressure_in_a_full_store,
	  "scan_ms=1 idle_scans=3 size_mb=6 elastic_max_mb=4")
{
	storm(scaled(30, 2000));
}
