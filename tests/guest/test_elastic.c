// SPDX-License-Identifier: MIT
/* The elastic store: its limit, when its pages come, and what LHGC does with its heaps. */
#include "rig_memory.h"

ELASTIC_TEST(an_elastic_heap_is_larger_than_the_block_and_leaves_it_alone)
{
	D_HEAP_POINTER heap = create(100 * MIB + 1);
	dh_heap_stat_t stat;

	assert_ok(DWriteHeap(heap, 100 * MIB, "x", 1));
	stat = stat_of(heap);
	assert_int_equal(stat.flags, DHEAP_STAT_ELASTIC);
	assert_int_equal(stat.capacity, 100 * MIB + 1);
	assert_int_equal(stat.used, 100 * MIB + 1);
	assert_int_equal(stat.slot + stat.slots, 0);
	assert_int_equal(dmemory_total(), 16 * MIB);
	assert_int_equal(dmemory_used(), 0);
	assert_int_equal(dmemory_free_slots(), SLOTS);
	assert_int_equal(dmemory_heap_count(), 1);
	assert_int_equal(stats_now().elastic_count, 1);
	assert_int_equal(stats_now().elastic_reserved, RESERVED(100 * MIB + PAGE));
}

TEST(commit_and_small_pages_mean_nothing_in_the_block)
{
	D_HEAP_POINTER heap = create_with(0, DHEAP_COMMIT | DHEAP_SMALL_PAGES);

	assert_int_equal(stat_of(heap).flags, 0);
	assert_int_equal(resident(heap), CAPACITY);
	assert_int_equal(stats_now().elastic_reserved, 0);
}

ELASTIC_TEST(the_default_limit_is_half_of_ram)
{
	u64 limit = stats_now().elastic_max_mb;

	assert_in_range(limit, machine_bytes() / 2 / MIB - 1, machine_bytes() / 2 / MIB + 1);
	assert_int_equal(number_in("/sys/module/dmemory/parameters/elastic_max_mb", ""), limit);
	create(limit * MIB - PAGE);
	assert_status(try_create(PAGE, 0), NO_FREE_HEAPS);
}

ELASTIC_TEST_WITH(the_limit_refuses_the_create_and_never_an_access, "elastic_max_mb=6")
{
	u8 *mappings[] = { map_heap(create(3 * MIB), 0), map_heap(create(3 * MIB - PAGE), 0) };

	assert_int_equal(stats_now().elastic_reserved,
			 RESERVED(3 * MIB) + RESERVED(3 * MIB - PAGE));
	assert_status(try_create(1, 0), NO_FREE_HEAPS);
	assert_int_equal(stats_now().creates_refused, 1);
	set_parameter("elastic_max_mb", "1");
	touch(mappings[0], 3 * MIB);
	touch(mappings[1], 3 * MIB - PAGE);
	set_parameter("elastic_max_mb", "7");
	assert_ok(try_create(MIB - PAGE, 0));
	assert_status(try_create(MIB, 0), NO_FREE_HEAPS);
}

ELASTIC_TEST(a_capacity_that_no_file_can_have_is_out_of_range)
{
	static const u64 capacities[] = { 1ULL << 63, ~0ULL - PAGE, ~0ULL };

	for (size_t i = 0; i < COUNT(capacities); i++)
		assert_status(try_create(capacities[i], 0), OUT_OF_RANGE);
	assert_status(try_create(1ULL << 40, DHEAP_COMMIT), NO_FREE_HEAPS);
}

ELASTIC_TEST_WITH(the_structs_count_against_the_limit, "elastic_max_mb=1")
{
	for (u64 heaps = 0; heaps < MIB / RESERVED(PAGE); heaps++)
		create(1);
	assert_status(try_create(1, 0), NO_FREE_HEAPS);
}

ELASTIC_TEST_WITH(the_quota_is_a_share_of_the_limit, "elastic_max_mb=8 user_quota_pct=25")
{
	D_HEAP_POINTER in_block;

	IN_CHILD() {
		become(ALICE);
		create(MIB);
		assert_status(try_create(MIB, 0), NO_FREE_HEAPS);
		assert_ok(DShareHeap(create(MIB - PAGE), "name", 0600, DHEAP_LINGER_FOREVER, 0));
		assert_ok(DCreateHeapEx("test", MIB, 0, &in_block));
	}
	IN_CHILD() {
		become(ALICE);
		assert_status(try_create(MIB + 1, 0), NO_FREE_HEAPS);
		assert_ok(try_create(MIB, 0));
	}
	IN_CHILD() {
		become(BOB);
		assert_ok(try_create(2 * MIB - PAGE, 0));
	}
	assert_ok(try_create(7 * MIB, 0));
	assert_status(try_create(7 * MIB + 1, 0), NO_FREE_HEAPS);
}

ELASTIC_TEST_WITH(a_create_at_the_limit_takes_a_heap_whose_linger_time_is_over, "elastic_max_mb=1")
{
	assert_ok(DCloseHeap(create_shared("name", 0600, 1)));
	usleep(2000);
	create(MIB - PAGE);
	assert_int_equal(stats_now().gc_expired, 1);
}

static int assert_is_the_orphan(const struct dmemory_collection *heap, void *visits)
{
	assert_int_equal(heap->reason, DMEMORY_REASON_ORPHAN);
	assert_int_equal(heap->flags, DHEAP_STAT_ELASTIC);
	assert_int_equal(heap->capacity, 8 * MIB);
	++*(int *)visits;
	return 0;
}

ELASTIC_TEST(an_orphan_goes_with_its_last_holder)
{
	int visits = 0;
	pid_t holder;

	for (int mapped = 0; mapped < 2; mapped++) {
		IN_HOLDER(holder) {
			D_HEAP_POINTER heap = create_with(8 * MIB, DHEAP_COMMIT);

			if (mapped)
				map_heap(heap, 0)[0] = 1;
		}
		kill_and_reap(holder);
		assert_true(stores_are_empty());
	}
	assert_ok(dmemory_history(assert_is_the_orphan, &visits));
	assert_int_equal(visits, 2);
	assert_int_equal(stats_now().gc_orphans, 2);
	assert_int_equal(stats_now().gc_runs, 0);
}

ELASTIC_TEST(pages_come_at_first_touch)
{
	D_HEAP_POINTER heap = create_with(64 * MIB, DHEAP_SMALL_PAGES);
	u8 *mapping = map_heap(heap, 0);

	assert_int_equal(resident(heap), 0);
	mapping[5 * MIB] = 1;
	assert_int_equal(resident(heap), PAGE);
	assert_ok(DWriteHeap(heap, 9 * MIB - 1, "xy", 2));
	assert_int_equal(resident(heap), 3 * PAGE);
	assert_int_equal(info_of(heap).resident, 3 * PAGE);
	assert_int_equal(field(dump_text(), "resident"), 3 * PAGE);
	assert_non_null(strstr(dump_text(), " store=elastic"));
}

ELASTIC_TEST(reading_and_scanning_bring_no_page)
{
	D_HEAP_POINTER heap = create(4 * MIB);
	u8 byte = 1;

	assert_pattern(heap, 0);
	assert_int_equal(pread(export_heap(heap, DHEAP_READ_ONLY), &byte, 1, MIB), 1);
	assert_int_equal(byte, 0);
	assert_ok(dmemory_collect(0));
	assert_int_equal(resident(heap), 0);
}

ELASTIC_TEST(no_heap_takes_more_pages_than_it_reserved)
{
	static const u64 pages[] = { 1, 3, 17, 511, 513 };

	for (size_t i = 0; i < COUNT(pages); i++) {
		u64 size = pages[i] * PAGE;
		D_HEAP_POINTER heap = create(size - 1);

		touch(map_heap(heap, 0), size);
		assert_int_equal(resident(heap), size);
		assert_int_equal(resident(create_with(size - 1, DHEAP_COMMIT)), size);
	}
}

ELASTIC_TEST_WITH(pressure_never_takes_an_idle_elastic_heap,
		  "size_mb=1 elastic_max_mb=1 attic_max_mb=0 " QUICK)
{
	D_HEAP_POINTER heap = create(MIB - PAGE), in_block;

	assert_ok(DCreateHeapEx("test", SPAN(3), DHEAP_PINNED, &in_block));
	await_idle(heap);
	assert_status(try_create(1, 0), NO_FREE_HEAPS);
	assert_null(DCreateHeap("test"));
	assert_ok(dmemory_collect(0));
	assert_false(is_collected(heap));
	assert_ok(dmemory_collect(DMEMORY_COLLECT_IDLE));
	assert_true(is_collected(heap));
	assert_int_equal(stats_now().elastic_reserved, 0);
}

ELASTIC_TEST_WITH(an_elastic_create_takes_no_idle_heap_of_the_block, "elastic_max_mb=1 " QUICK)
{
	D_HEAP_POINTER in_block = DCreateHeap("test");

	create_with(MIB - PAGE, DHEAP_PINNED);
	await_idle(in_block);
	assert_status(try_create(1, 0), NO_FREE_HEAPS);
	assert_false(is_collected(in_block));
}

ELASTIC_TEST(unloading_frees_the_pages_of_lingering_heaps)
{
	u64 cached;

	IN_CHILD() {
		D_HEAP_POINTER heap = create_with(32 * MIB, DHEAP_COMMIT);

		assert_ok(DShareHeap(heap, "mapped", 0600, DHEAP_LINGER_FOREVER, 0));
		map_heap(heap, 0)[0] = 1;
		write_pattern(create_shared("written", 0600, 100000), 1);
	}
	cached = number_in("/proc/meminfo", "\nCached:");
	assert_int_equal(unload_module(), 0);
	assert_nothing_left_behind();
	assert_true(number_in("/proc/meminfo", "\nCached:") < cached - 30 * 1024);
}
