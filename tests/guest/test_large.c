// SPDX-License-Identifier: MIT
/* A block of 4 GiB, and elastic heaps of gigabytes. */
#include <glob.h>

#include "rig_memory.h"

#define LARGE_SLOTS 16131

static void need_large_guest(void)
{
	if (machine_bytes() < 5000 * MIB)
		skip_test("needs a guest of 5 GiB: make test TEST=large GUEST_MIB=5632");
}

static void load_large_block(void)
{
	need_large_guest();
	assert_int_equal(load_module("size_mb=4096 scan_ms=100"), 0);
	assert_int_equal(dmemory_total(), 4096 * MIB);
}

static size_t open_descriptors(void)
{
	glob_t paths;
	size_t count;

	assert_int_equal(glob("/proc/self/fd/*", 0, NULL, &paths), 0);
	count = paths.gl_pathc;
	globfree(&paths);
	return count;
}

static void assert_tag(D_HEAP_POINTER heap, u32 expected)
{
	u32 tag;

	assert_ok(DReadHeap(heap, 100, &tag, sizeof(tag)));
	assert_int_equal(tag, expected);
}

TEST_WITH(sixteen_thousand_heaps_need_one_descriptor_and_compact, NULL)
{
	static D_HEAP_POINTER heaps[LARGE_SLOTS];
	size_t descriptors = open_descriptors();
	D_HEAP_POINTER half;

	load_large_block();
	assert_int_equal(fill_block(heaps), LARGE_SLOTS);
	assert_null(DCreateHeap("test"));
	assert_int_equal(open_descriptors(), descriptors + 1);
	for (u32 i = 0; i < LARGE_SLOTS; i++)
		assert_ok(DWriteHeap(heaps[i], 100, &i, sizeof(i)));
	IN_CHILD()
		for (u32 i = 0; i < LARGE_SLOTS; i++)
			assert_tag(heaps[i], i);

	for (u32 i = 0; i < LARGE_SLOTS; i += 2)
		assert_ok(DCloseHeap(heaps[i]));
	half = create(SPAN(LARGE_SLOTS / 2 + 1));
	assert_tag(half, 0);
	for (u32 i = 1; i < LARGE_SLOTS; i += 2)
		assert_tag(heaps[i], i);
}

TEST_WITH(one_heap_can_be_the_whole_block, NULL)
{
	u64 capacity = SPAN(LARGE_SLOTS);
	D_HEAP_POINTER heap;
	u8 *mapping;

	load_large_block();
	heap = create(capacity);
	assert_ok(DWriteHeap(heap, capacity - 4, "end", 4));
	assert_int_equal(dmemory_used(), capacity);
	mapping = map_heap(heap, 0);
	assert_string_equal((char *)mapping + capacity - 4, "end");
	assert_ok(DWriteHeap(heap, 2100 * MIB, mapping + capacity - 4, 4));
	assert_string_equal((char *)mapping + 2100 * MIB, "end");
}

ELASTIC_TEST(two_gib_can_be_committed_with_the_default_parameters)
{
	D_HEAP_POINTER heap;

	need_large_guest();
	heap = create_with(2048 * MIB, DHEAP_COMMIT);
	assert_int_equal(resident(heap), 2048 * MIB);
	touch(map_heap(heap, 0), 2048 * MIB);
}

ELASTIC_TEST_WITH(offsets_past_4_gib_do_not_wrap, "elastic_max_mb=16384")
{
	const u64 far = 8192 * MIB;
	D_HEAP_POINTER heap = create(PAGE);
	char text[4];
	int fd;

	assert_ok(DResizeHeap(heap, far + PAGE));
	assert_ok(DWriteHeap(heap, far, "end", 4));
	fd = export_heap(heap, 0);
	assert_string_equal(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, (off_t)far), "end");
	assert_int_equal(punch(fd, 0, far), 0);
	assert_int_equal(pread(fd, text, 4, (off_t)far), 4);
	assert_string_equal(text, "end");
	assert_int_equal(resident(heap), PAGE);
}
