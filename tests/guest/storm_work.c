// SPDX-License-Identifier: MIT
#include "storm_work.h"

#define LARGEST (300 * 1024)

D_HEAP_POINTER create_filled(void)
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

void verify_heap(D_HEAP_POINTER heap)
{
	assert_pattern(heap, stat_of(heap).id);
}

static void verify_mapped(D_HEAP_POINTER heap)
{
	static u8 expected[LARGEST];
	dh_heap_stat_t stat = stat_of(heap);
	u8 *mapping = map_heap(heap, DHEAP_READ_ONLY);

	if (store_flag && !random_below(4))
		migrate(mapping, stat.capacity);
	make_pattern(expected, stat.capacity, stat.id);
	assert_int_equal(memcmp(mapping, expected, stat.capacity), 0);
	assert_ok(DUnmapHeap(mapping, stat.capacity));
}

/*
 * It must stay whole, in whichever store. Only idle_policy=always may take it. If it has
 * gone to the attic, a full store may have no room to bring it back.
 */
static void lose_a_heap(void)
{
	static D_HEAP_POINTER lost[16];
	D_HEAP_POINTER *heap = &lost[random_below(COUNT(lost))];
	u64 tag;
	dstatus_t status = *heap ? DReadHeap(*heap, 0, &tag, sizeof(tag)) : DEPRESSURE_NULL_DATA;

	if (DSTATUS_IS_OK(status)) {
		assert_int_equal(tag, (*heap)->generation);
	} else if (*heap && status != DEPRESSURE_NO_FREE_HEAPS) {
		assert_status(status, HEAP_DESTROYED_BY_LHGC);
		assert_int_equal(stats_now().idle_policy, DMEMORY_IDLE_ALWAYS);
	}
	/* Until it has its tag, it must not go idle and lose its room. */
	if (!DSTATUS_IS_OK(DCreateHeapEx("lost", 0, store_flag | DHEAP_PINNED, heap)))
		return;
	assert_ok(DWriteHeap(*heap, 0, &(*heap)->generation, sizeof(tag)));
	assert_ok(DPinHeap(*heap, 0));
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

void work_on_heaps(D_HEAP_POINTER kept[KEPT])
{
	char name[] = { (char)('a' + random_below(4)), '\0' };
	D_HEAP_POINTER heap = NULL;

	switch (random_below(5)) {
	case 0:
		verify_heap(kept[random_below(KEPT)]);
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
	(random_below(2) ? verify_heap : verify_mapped)(heap);
	assert_ok(DCloseHeap(heap));
}

int verify_named(const struct dmemory_heap_info *info, void *context)
{
	if (info->name[0])
		verify_heap(open_heap(info->name, 0));
	return 0;
}
