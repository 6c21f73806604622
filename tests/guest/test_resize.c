// SPDX-License-Identifier: MIT
/* DResizeHeap(). */
#include <sys/stat.h>

#include "rig_memory.h"

static void assert_capacity(D_HEAP_POINTER heap, u64 capacity)
{
	char byte;

	assert_int_equal(stat_of(heap).capacity, capacity);
	assert_int_equal(stats_now().elastic_reserved,
			 RESERVED((capacity + PAGE - 1) / PAGE * PAGE));
	assert_ok(DReadHeap(heap, capacity - 1, &byte, 1));
	assert_status(DReadHeap(heap, capacity, &byte, 1), OUT_OF_RANGE);
	assert_status(DWriteHeap(heap, capacity, "x", 1), HEAP_WITHOUT_FREE_SPACE);
}

ELASTIC_TEST(a_resize_keeps_what_stays_and_what_comes_is_zeros)
{
	static const u64 sizes[] = { 1, 100, PAGE, 17 * PAGE + 1, 2 * MIB - 1, 2 * MIB + PAGE };
	const u64 largest = sizes[COUNT(sizes) - 1];

	for (size_t i = 0; i < COUNT(sizes) * COUNT(sizes); i++) {
		u64 from = sizes[i / COUNT(sizes)], to = sizes[i % COUNT(sizes)];
		u64 kept = from < to ? from : to;
		D_HEAP_POINTER heap = create(from);
		u8 *mapping;

		write_pattern(heap, 1);
		assert_ok(DResizeHeap(heap, to));
		assert_capacity(heap, to);
		assert_int_equal(stat_of(heap).used, kept);
		assert_true(resident(heap) < to + PAGE);

		assert_ok(DResizeHeap(heap, largest));
		mapping = map_heap(heap, DHEAP_READ_ONLY);
		assert_bytes(mapping, kept, 1);
		assert_bytes(mapping + kept, largest - kept, 0);
		assert_ok(DUnmapHeap(mapping, largest));
		assert_ok(DCloseHeap(heap));
	}
}

ELASTIC_TEST(others_see_a_heap_grow_and_their_mappings_stay)
{
	D_HEAP_POINTER heap = create(PAGE);
	u8 *mapping = map_heap(heap, 0);
	int fd = export_heap(heap, 0);
	struct stat file;

	make_pattern(mapping, PAGE, 1);
	assert_ok(DShareHeap(heap, "name", 0666, 0, 0));
	IN_CHILD() {
		become(BOB);
		assert_ok(DResizeHeap(open_heap("name", 0), 5 * MIB));
		assert_ok(DWriteHeap(heap, 5 * MIB - 4, "end", 4));
	}
	assert_capacity(heap, 5 * MIB);
	assert_int_equal(fstat(fd, &file), 0);
	assert_int_equal(file.st_size, 5 * MIB);
	assert_int_equal(lseek(fd, 0, SEEK_END), 5 * MIB);
	assert_int_equal(pwrite(fd, "E", 1, 5 * MIB - 4), 1);
	assert_bytes(mapping, PAGE, 1);

	mapping = mremap(mapping, PAGE, 5 * MIB, MREMAP_MAYMOVE);
	assert_bytes(mapping, PAGE, 1);
	assert_string_equal((char *)mapping + 5 * MIB - 4, "End");
	assert_string_equal((char *)map_fd(fd, 5 * MIB, MAP_SHARED) + 5 * MIB - 4, "End");
	assert_string_equal((char *)map_heap(heap, 0) + 5 * MIB - 4, "End");
}

ELASTIC_TEST(what_was_stored_past_the_capacity_does_not_show_after_growing)
{
	D_HEAP_POINTER heap = create(100);
	u8 *mapping = map_heap(heap, 0);

	make_pattern(mapping, PAGE, 1);
	assert_ok(DResizeHeap(heap, 2 * PAGE));
	assert_bytes(mapping, 100, 1);
	assert_bytes(mapping + 100, PAGE - 100, 0);
}

ELASTIC_TEST(a_heap_does_not_shrink_while_it_is_exported)
{
	D_HEAP_POINTER heap = create(0);
	int fd = export_heap(heap, DHEAP_READ_ONLY);
	u8 *mapping;

	write_pattern(heap, 1);
	assert_status(DResizeHeap(heap, CAPACITY - 1), BUSY);
	assert_ok(DResizeHeap(heap, CAPACITY));
	mapping = map_fd(fd, PAGE, MAP_PRIVATE);
	close(fd);
	assert_status(DResizeHeap(heap, PAGE), BUSY);
	assert_capacity(heap, CAPACITY);
	assert_pattern(heap, 1);
	assert_int_equal(munmap(mapping, PAGE), 0);
	assert_ok(DResizeHeap(heap, PAGE));
}

/* The kernel cannot split a huge page while a pipe has a part of it. */
ELASTIC_TEST(a_shrink_through_a_pinned_huge_page_leaves_no_old_byte)
{
	const u64 size = 2 * MIB, kept = 3 * PAGE + 1;

	for (int unpinned_early = 0; unpinned_early < 2; unpinned_early++) {
		D_HEAP_POINTER heap = create(size);
		u8 *mapping = map_heap(heap, 0);
		int ends[2];

		make_pattern(mapping, size, 1);
		assert_int_equal(pipe(ends), 0);
		assert_int_equal(vmsplice(ends[1], &(struct iovec){ mapping, 1 }, 1, 0), 1);
		assert_ok(DUnmapHeap(mapping, size));
		assert_ok(DResizeHeap(heap, kept));
		if (unpinned_early)
			assert_int_equal(close(ends[0]) | close(ends[1]), 0);

		mapping = map_heap(heap, 0);
		assert_bytes(mapping, kept, 1);
		assert_int_equal(madvise(mapping, kept, MADV_PAGEOUT), 0);
		assert_int_equal(madvise(mapping + 2 * PAGE, PAGE, MADV_REMOVE), 0);
		assert_ok(DResizeHeap(heap, size));
		drop_caches();
		mapping = map_heap(heap, 0);
		assert_bytes(mapping, 2 * PAGE, 1);
		assert_bytes(mapping + 2 * PAGE, PAGE, 0);
		assert_bytes(mapping + kept, size - kept, 0);
	}
}

ELASTIC_TEST_WITH(a_refused_resize_changes_nothing, "elastic_max_mb=4 user_quota_pct=50")
{
	D_HEAP_POINTER heap = create_shared("name", 0666, 0);

	write_pattern(heap, 1);
	assert_status(DResizeHeap(DCreateHeap("block"), PAGE), NOT_SUPPORTED);
	assert_status(DResizeHeap(open_heap("name", DHEAP_READ_ONLY), MIB), PERMISSION_DENIED);
	assert_status(DResizeHeap(heap, 0), OUT_OF_RANGE);
	assert_status(DResizeHeap(heap, ~0ULL), OUT_OF_RANGE);
	assert_status(DResizeHeap(heap, 4 * MIB), NO_FREE_HEAPS);
	/* The owner's quota counts, whoever asks. */
	assert_ok(DChownHeap(heap, ALICE, ALICE));
	become(BOB);
	assert_status(DResizeHeap(heap, 2 * MIB), NO_FREE_HEAPS);
	assert_capacity(heap, CAPACITY);
	assert_pattern(heap, 1);
	assert_ok(DResizeHeap(heap, 2 * MIB - PAGE));
	assert_ok(try_create(MIB, 0));
}

ELASTIC_TEST(a_heap_can_shrink_although_the_limit_is_passed)
{
	D_HEAP_POINTER heap = create(8 * MIB);

	set_parameter("elastic_max_mb", "1");
	assert_ok(DResizeHeap(heap, 4 * MIB));
	assert_capacity(heap, 4 * MIB);
}

ELASTIC_TEST(growing_commits_the_new_part_of_a_committed_heap_only)
{
	D_HEAP_POINTER committed = create_with(100, DHEAP_COMMIT), lazy = create(100);

	assert_ok(DResizeHeap(committed, 5 * MIB));
	assert_ok(DResizeHeap(lazy, 5 * MIB));
	assert_int_equal(resident(committed), 5 * MIB);
	assert_int_equal(resident(lazy), 0);
}

static void use_the_end(D_HEAP_POINTER heap, bool by_mapping)
{
	u64 length = stat_of(heap).capacity;
	dstatus_t status;
	void *address;

	if (by_mapping) {
		assert_ok(DMapHeap(heap, 0, &address, &length));
		((u8 *)address)[length - 1] = 1;
		assert_bytes(address, PAGE, 1);
		assert_ok(DUnmapHeap(address, length));
	} else {
		status = DWriteHeap(heap, length - 1, "x", 1);
		assert_true(!status || status == DEPRESSURE_HEAP_WITHOUT_FREE_SPACE);
	}
}

ELASTIC_TEST(resizes_race_writers_mappers_and_each_other)
{
	D_HEAP_POINTER heap = create(2 * PAGE);
	volatile u32 *done = shared_memory(4 * sizeof(*done));
	pid_t racers[4];

	write_pattern(heap, 1);
	for (int role = 0; role < 4; role++) {
		IN_BACKGROUND(racers[role]) {
			for (seed_stream(role);; usleep(random_below(500))) {
				dstatus_t status = DEPRESSURE_STATUS_OK;

				if (role < 2)
					use_the_end(heap, role);
				else
					status = DResizeHeap(heap,
							     2 * PAGE + random_below(3 * MIB));
				assert_true(!status || status == DEPRESSURE_BUSY);
				done[role] += !status;
			}
		}
	}
	for (int role = 0; role < 4; role++)
		WAIT_UNTIL(done[role] > scaled(100, 3000));
	for (int role = 0; role < 4; role++)
		kill_and_reap(racers[role]);
	assert_capacity(heap, stat_of(heap).capacity);
	assert_true(resident(heap) < stat_of(heap).capacity + PAGE);
	assert_bytes(map_heap(heap, 0), PAGE, 1);
}
