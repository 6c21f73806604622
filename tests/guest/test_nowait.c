// SPDX-License-Identifier: MIT
/* DHEAP_NOWAIT, and creates that share a compaction. */
#include <sched.h>

#include "rig_memory.h"

static dstatus_t try_slots(unsigned int slots)
{
	D_HEAP_POINTER heap;

	return DCreateHeapEx("test", SPAN(slots), DHEAP_NOWAIT, &heap);
}

static dstatus_t poll_for_slots(unsigned int slots)
{
	dstatus_t status;

	WAIT_UNTIL((status = try_slots(slots)) != DEPRESSURE_BUSY);
	return status;
}

static void abandon_a_compaction(void)
{
	assert_status(try_slots(2), BUSY);
	WAIT_UNTIL(stats_now().pause_count > stats_now().gc_runs);
}

TEST_WITH(nowait_is_refused_until_the_compaction_is_over, SMALL)
{
	D_HEAP_POINTER heaps[SMALL_SLOTS];

	lay_out("_X_p_p_p_", heaps);
	assert_ok(try_slots(1));
	assert_status(try_slots(4), BUSY);
	assert_ok(poll_for_slots(4));
}

TEST_WITH(a_hopeless_create_is_refused_at_the_first_try, SMALL)
{
	D_HEAP_POINTER heaps[SMALL_SLOTS];

	lay_out("_X_X_X_", heaps);
	assert_status(try_slots(4), NO_FREE_HEAPS);
	assert_status(try_slots(2), NO_FREE_HEAPS);
	assert_int_equal(stats_now().compactions, 0);
}

TEST_WITH(room_that_was_made_for_an_abandoned_create_is_anybodys, SMALL)
{
	D_HEAP_POINTER heaps[SMALL_SLOTS];

	lay_out("_p_", heaps);
	abandon_a_compaction();
	become(BOB);
	assert_int_equal(fill_block(NULL), 2);
}

TEST_WITH(the_module_unloads_while_an_abandoned_create_is_queued, SMALL)
{
	D_HEAP_POINTER heaps[SMALL_SLOTS];

	hold_up_lhgc();
	fill_block(heaps);
	assert_ok(DCloseHeap(heaps[0]));
	assert_ok(DCloseHeap(heaps[2]));
	assert_status(try_slots(2), BUSY);
	close(library_fd());
	assert_int_equal(unload_module(), 0);
}

TEST_WITH(a_create_that_is_killed_in_lhgcs_queue_moves_and_keeps_nothing, SMALL)
{
	D_HEAP_POINTER heaps[SMALL_SLOTS];
	pid_t waiter;

	lay_out("_p_", heaps);
	hold_up_lhgc();
	IN_BACKGROUND(waiter)
		create(SPAN(2));
	/* The waiter shares this processor, and gives it back when it sleeps. */
	sched_yield();
	assert_in_race(state_of_process(waiter) == 'D');
	assert_int_equal(kill(waiter, SIGKILL), 0);
	sched_yield();
	assert_in_race(!stats_now().compactions);
	/* LHGC gets the processor only from here on. */
	assert_int_equal(wait_status(waiter), SIGKILL);
	WAIT_UNTIL(state_of_process(lhgc_pid()) != 'R');
	assert_int_equal(stats_now().compactions, 0);
	assert_int_equal(stats_now().heaps_moved, 0);
	create(SPAN(2));
}

TEST_WITH(a_create_that_waited_instead_does_not_cost_the_next_its_compaction, SMALL)
{
	D_HEAP_POINTER heaps[SMALL_SLOTS];

	lay_out("_p_Xppp", heaps);
	abandon_a_compaction();
	create(SPAN(2));
	assert_ok(DCloseHeap(heaps[4]));
	assert_ok(DCloseHeap(heaps[6]));
	assert_ok(poll_for_slots(2));
}

TEST_WITH(nowait_evicts_idle_heaps_and_leaves_only_the_moves_to_lhgc, SMALL QUICK)
{
	D_HEAP_POINTER heaps[SMALL_SLOTS];

	lay_out("iipi", heaps);
	assert_ok(DCloseHeap(create_with(0, DHEAP_NOWAIT)));
	assert_status(try_slots(3), BUSY);
	assert_ok(poll_for_slots(3));
	assert_int_equal(stats_now().elastic_count, 3);
}

TEST_WITH(a_small_create_does_not_cut_a_large_ones_compaction_short, SMALL)
{
	D_HEAP_POINTER heaps[SMALL_SLOTS];

	lay_out("_X_X_p_pp_", heaps);
	hold_up_lhgc();
	assert_status(try_slots(2), BUSY);
	create(SPAN(5));
}

TEST_WITH(a_large_create_does_not_spoil_a_small_ones_run, SMALL)
{
	D_HEAP_POINTER heaps[SMALL_SLOTS];

	lay_out("_p_XpX_", heaps);
	hold_up_lhgc();
	assert_status(try_slots(3), BUSY);
	create(SPAN(2));
}

TEST_WITH(a_smaller_and_a_larger_create_do_not_spoil_the_run_of_one_between, SMALL)
{
	D_HEAP_POINTER heaps[SMALL_SLOTS];

	lay_out("_p_p_XpX_X_", heaps);
	hold_up_lhgc();
	assert_status(try_slots(2), BUSY);
	assert_status(try_slots(5), BUSY);
	create(SPAN(3));
}
