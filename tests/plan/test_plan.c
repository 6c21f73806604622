// SPDX-License-Identifier: MIT
/* The planner against brute force: on every small block, and on random larger ones. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include <cmocka.h>

#include "kernel.h"

#include "block/arrange.h"
#include "block/choose.h"
#include "oracle.h"

#define SLOTS_MAX 16384
#define EVERY_BLOCK_SLOTS 7
#define BRUTE_FORCE_SLOTS 10
#define ORACLE_SLOTS 31

static struct dm_piece pieces[SLOTS_MAX], *idle[SLOTS_MAX];
static struct dm_gap gaps[SLOTS_MAX / 2 + 1], spare[SLOTS_MAX / 2 + 1];
static u8 used[SLOTS_MAX];
static struct dm_plan plan = {
	.pieces = pieces, .idle = idle, .gaps = gaps, .spare = spare, .used = used
};

static unsigned short random_state[3];

static u32 random_below(u32 limit)
{
	return (u32)nrand48(random_state) % limit;
}

static void add(enum dm_piece_kind kind, u32 slots, u32 idle_scans)
{
	pieces[plan.count] = (struct dm_piece){
		.start = plan.slots,
		.slots = slots,
		.id = plan.count,
		.idle_scans = idle_scans,
		.kind = kind,
	};
	plan.count++;
	plan.slots += slots;
}

static void clear(void)
{
	plan.count = 0;
	plan.slots = 0;
	plan.must_take = 0;
}

static void need(bool condition, const char *what)
{
	if (condition)
		return;
	printf("# %u wanted, %u to take:", plan.wanted, plan.must_take);
	for (u32 i = 0; i < plan.count && i < ORACLE_SLOTS; i++)
		printf(" %c%u%s", "_Xpi"[pieces[i].kind], pieces[i].slots,
		       pieces[i].taken ? "!" : "");
	printf("\n");
	fail_msg("%s", what);
}

/* Carries the plan out on a map of the slots, and returns how many it moved. */
static u32 carry_out(void)
{
	static u8 full[SLOTS_MAX], touched[SLOTS_MAX];
	u32 moved = 0, taken = 0;

	memset(touched, 0, plan.slots);
	for (struct dm_piece *piece = pieces; piece < pieces + plan.count; piece++) {
		need(!piece->taken || piece->kind == DM_PIECE_IDLE, "took a heap that is not idle");
		memset(full + piece->start, piece->kind != DM_PIECE_FREE && !piece->taken,
		       piece->slots);
		taken += piece->taken ? piece->slots : 0;
	}
	for (struct dm_piece *piece = pieces; piece < pieces + plan.count; piece++) {
		if (!dm_piece_moves(piece))
			continue;
		need(piece->kind >= DM_PIECE_MOVABLE && !piece->taken, "moved what cannot move");
		need(piece->to < piece->start || piece->to >= piece->start + piece->slots,
		     "slid a heap up over itself");
		memset(full + piece->start, 0, piece->slots);
		need(piece->to + piece->slots <= plan.slots &&
			     !memchr(full + piece->to, 1, piece->slots),
		     "moved a heap onto another");
		memset(full + piece->to, 1, piece->slots);
		memset(touched + piece->to, 1, piece->slots);
		moved += piece->slots;
	}
	need(plan.room + plan.wanted <= plan.slots && !memchr(full + plan.room, 1, plan.wanted),
	     "the run is not free");
	memset(touched + plan.room, 1, plan.wanted);
	need(!memcmp(touched, used, plan.slots), "the slots to claim are not those that it uses");
	need(taken >= plan.must_take, "took too little for the quota");
	return moved;
}

static bool has_only_single_slots(void)
{
	for (u32 i = 0; i < plan.count; i++)
		if (pieces[i].kind >= DM_PIECE_MOVABLE && pieces[i].slots > 1)
			return false;
	return true;
}

static bool has_fixed(void)
{
	for (u32 i = 0; i < plan.count; i++)
		if (pieces[i].kind == DM_PIECE_FIXED)
			return true;
	return false;
}

/* Where the problem is not bin packing, the plan must be the best that there is. */
static void compare_with_brute_force(bool found, u32 moved)
{
	bool is_simple = has_only_single_slots() || !has_fixed();
	u32 fewest;

	for (u32 i = 0; !found && i < plan.count; i++)
		pieces[i].taken = pieces[i].kind == DM_PIECE_IDLE;
	fewest = fewest_moved_slots(&plan);
	if (!found) {
		need(!is_simple || fewest == NO_WAY, "found no way, but there is one");
		return;
	}
	need(moved >= fewest, "brute force is wrong");
	need(moved == fewest || (!has_only_single_slots() && fewest > 1), "moved more than needed");
	for (u32 i = 0; is_simple && i < plan.count; i++) {
		if (!pieces[i].taken)
			continue;
		pieces[i].taken = false;
		need(fewest_moved_slots(&plan) == NO_WAY, "took a heap that could have stayed");
		pieces[i].taken = true;
	}
}

static void check_each_size(void)
{
	for (plan.wanted = 1; plan.wanted <= plan.slots; plan.wanted++) {
		bool found = dm_plan_choose(&plan);
		u32 moved = found ? carry_out() : 0;

		need(found || !first_release_succeeds(&plan),
		     "failed where the first release did not");
		if (plan.slots <= BRUTE_FORCE_SLOTS)
			compare_with_brute_force(found, moved);
	}
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void check_each_ending(void)
{
	if (plan.slots == EVERY_BLOCK_SLOTS)
		check_each_size();
	for (u32 kind = DM_PIECE_FREE; kind <= DM_PIECE_IDLE; kind++) {
		u32 longest = min(kind >= DM_PIECE_MOVABLE ? 3 : 1, EVERY_BLOCK_SLOTS - plan.slots);

		for (u32 slots = 1; slots <= longest; slots++) {
			add(kind, slots, plan.count * 5 % 7);
			check_each_ending();
			plan.count--;
			plan.slots -= slots;
		}
	}
}

static void every_small_block(void **state)
{
	clear();
	check_each_ending();
}

static void add_random(u32 slots)
{
	u32 longest = 1 + random_below(5), kinds = 3 + random_below(2);

	for (clear(); plan.slots < slots;) {
		enum dm_piece_kind kind = random_below(kinds);

		add(kind,
		    kind == DM_PIECE_FIXED ? 1 : min(1 + random_below(longest), slots - plan.slots),
		    random_below(4));
	}
}

static void random_blocks(void **state)
{
	for (int round = 0; round < 30000; round++) {
		add_random(EVERY_BLOCK_SLOTS + 1 + random_below(ORACLE_SLOTS - EVERY_BLOCK_SLOTS));
		check_each_size();
	}
}

static void large_random_blocks_get_sound_plans(void **state)
{
	u32 found = 0;

	for (int round = 0; round < 300; round++) {
		add_random(100 + random_below(4000));
		plan.wanted = 1 + random_below(60);
		plan.must_take = random_below(2) * random_below(plan.wanted + 1);
		if (dm_plan_choose(&plan)) {
			carry_out();
			found++;
		}
	}
	assert_in_range(found, 50, 299);
}

static void a_quota_takes_the_longest_idle_heaps_wherever_they_are(void **state)
{
	static const u32 idle_scans[] = { 5, 9, 7, 8 };

	clear();
	for (u32 i = 0; i < 4; i++) {
		add(DM_PIECE_IDLE, 1, idle_scans[i]);
		add(DM_PIECE_FIXED, 1, 0);
	}
	add(DM_PIECE_FREE, 2, 0);
	plan.wanted = 2;
	plan.must_take = 2;
	assert_true(dm_plan_choose(&plan));
	assert_int_equal(carry_out(), 0);
	for (size_t i = 0; i < 4; i++)
		assert_int_equal(pieces[2 * i].taken, idle_scans[i] >= 8);
}

static void two_gaps_anywhere_in_a_full_block_take_one_move(void **state)
{
	for (int round = 0; round < 100; round++) {
		u32 size = 1 + round % 4, heaps = SLOTS_MAX / size;
		u32 first = random_below(heaps - 2), second = first + 2;

		second += round % 3 ? random_below(heaps - second) : 0;
		for (clear(); plan.count < heaps;)
			add(plan.count == first || plan.count == second ? DM_PIECE_FREE :
									  DM_PIECE_MOVABLE,
			    size, 0);
		plan.wanted = 2 * size;
		assert_true(dm_plan_choose(&plan));
		assert_int_equal(carry_out(), size);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_small_block),
		cmocka_unit_test(random_blocks),
		cmocka_unit_test(large_random_blocks_get_sound_plans),
		cmocka_unit_test(a_quota_takes_the_longest_idle_heaps_wherever_they_are),
		cmocka_unit_test(two_gaps_anywhere_in_a_full_block_take_one_move),
	};
	const char *seed = getenv("SEED");
	u32 number = seed && *seed ? strtoul(seed, NULL, 0) : 1;

	memcpy(random_state + 1, &number, sizeof(number));
	return !!cmocka_run_group_tests(tests, NULL, NULL);
}
