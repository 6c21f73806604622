// SPDX-License-Identifier: MIT
/* DChownHeap(). */
#include <grp.h>
#include <linux/capability.h>
#include <sys/syscall.h>

#include "rig.h"

ON_BOTH_STORES;

#define VIDEO 900
#define AUDIO 901
#define KEEP DHEAP_KEEP_ID

static void become_member(uid_t user, gid_t group)
{
	assert_int_equal(setgroups(1, &group) | setgid(user) | setuid(user), 0);
}

static void assert_owner(D_HEAP_POINTER heap, u32 uid, u32 gid)
{
	assert_int_equal(stat_of(heap).uid, uid);
	assert_int_equal(stat_of(heap).gid, gid);
}

TEST(a_service_shares_a_heap_with_its_supplementary_group)
{
	D_HEAP_POINTER heap;
	pid_t service;

	IN_HOLDER(service) {
		become_member(ALICE, VIDEO);
		heap = create_shared("name", 0640, 0);
		assert_ok(DChownHeap(heap, KEEP, VIDEO));
		assert_owner(heap, ALICE, VIDEO);
	}
	IN_CHILD() {
		become_member(BOB, ALICE);
		assert_status(DOpenHeap("name", DHEAP_READ_ONLY, &heap), PERMISSION_DENIED);
	}
	become_member(BOB, VIDEO);
	assert_status(DOpenHeap("name", 0, &heap), PERMISSION_DENIED);
	open_heap("name", DHEAP_READ_ONLY);
}

TEST(root_makes_a_heap_for_the_user_that_it_becomes)
{
	D_HEAP_POINTER heap = create(0);

	write_pattern(heap, 1);
	assert_ok(DChownHeap(heap, ALICE, ALICE));
	become(ALICE);
	assert_ok(DShareHeap(heap, "name", 0600, 0, 0));
	assert_pattern(open_heap("name", 0), 1);
	assert_int_equal(field(dump_text(), "uid"), ALICE);
	assert_ok(DUnlinkHeap("name"));
}

/* Tries each change on a heap and on a file that are Alice's and of the group AUDIO. */
static void assert_rules_of_a_file(void (*assume_identity)(void), unsigned int allowed)
{
	static const u32 uids[] = { KEEP, ALICE, BOB }, gids[] = { KEEP, AUDIO, VIDEO, 0 };
	D_HEAP_POINTER heaps[COUNT(uids) * COUNT(gids)];
	int files[COUNT(heaps)];

	for (size_t i = 0; i < COUNT(heaps); i++) {
		heaps[i] = create(1);
		files[i] = memfd_create("peer", 0);
		assert_ok(DChownHeap(heaps[i], ALICE, AUDIO));
		assert_int_equal(fchown(files[i], ALICE, AUDIO), 0);
	}
	IN_CHILD() {
		assume_identity();
		for (size_t i = 0; i < COUNT(heaps); i++) {
			u32 uid = uids[i / COUNT(gids)], gid = gids[i % COUNT(gids)];
			bool refused = fchown(files[i], uid, gid);

			assert_int_equal(DChownHeap(heaps[i], uid, gid),
					 refused ? DEPRESSURE_PERMISSION_DENIED : 0);
			assert_owner(heaps[i], refused || uid == KEEP ? ALICE : uid,
				     refused || gid == KEEP ? AUDIO : gid);
			allowed -= !refused;
		}
		assert_int_equal(allowed, 0);
	}
}

static void be_the_owner(void)
{
	become_member(ALICE, VIDEO);
}

static void be_another_member(void)
{
	become_member(BOB, AUDIO);
}

static void be_root_in_a_user_namespace(void)
{
	become(BOB);
	assert_int_equal(unshare(CLONE_NEWUSER), 0);
	assert_int_equal(write_file("/proc/self/uid_map", "0 1001 1"), 0);
}

static void keep_capabilities(u32 kept)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[2] = { { kept, kept, 0 } };

	assert_int_equal(syscall(SYS_capset, &header, sets), 0);
}

static void have_only_cap_chown(void)
{
	keep_capabilities(1U << CAP_CHOWN);
}

static void have_only_cap_sys_admin(void)
{
	keep_capabilities(1U << CAP_SYS_ADMIN);
}

TEST(each_caller_may_do_what_chown_allows_it)
{
	assert_rules_of_a_file(be_the_owner, 6);
	assert_rules_of_a_file(be_another_member, 1);
	assert_rules_of_a_file(have_only_cap_chown, 12);
	assert_rules_of_a_file(have_only_cap_sys_admin, 1);
}

TEST(cap_chown_in_a_user_namespace_takes_no_heap)
{
	D_HEAP_POINTER heap = create(0);

	IN_CHILD() {
		be_root_in_a_user_namespace();
		assert_status(DChownHeap(heap, 0, KEEP), PERMISSION_DENIED);
		/* That namespace has no such user. */
		assert_status(DChownHeap(heap, ALICE, KEEP), NOT_SUPPORTED);
	}
	assert_owner(heap, 0, 0);
}

TEST(chown_needs_a_writable_hold)
{
	D_HEAP_POINTER heap = create_shared("name", 0600, 0);

	assert_status(DChownHeap(open_heap("name", DHEAP_READ_ONLY), ALICE, ALICE),
		      PERMISSION_DENIED);
	assert_owner(heap, 0, 0);
}

static void assert_can_create(uid_t user, dstatus_t expected)
{
	IN_CHILD() {
		D_HEAP_POINTER heap;

		become(user);
		assert_int_equal(DCreateHeapEx("test", 0, store_flag, &heap), expected);
		DCloseHeap(heap);
	}
}

/* In either store, the quota has room for one default heap. */
TEST_WITH(the_quotas_charge_moves_to_the_new_owner, "size_mb=1 elastic_max_mb=1 user_quota_pct=30")
{
	D_HEAP_POINTER heap = create(0);

	assert_ok(DChownHeap(heap, ALICE, KEEP));
	assert_can_create(ALICE, DEPRESSURE_NO_FREE_HEAPS);
	assert_can_create(BOB, DEPRESSURE_STATUS_OK);
	assert_ok(DChownHeap(heap, BOB, KEEP));
	assert_can_create(ALICE, DEPRESSURE_STATUS_OK);
	assert_can_create(BOB, DEPRESSURE_NO_FREE_HEAPS);
	assert_ok(DCloseHeap(heap));
	assert_can_create(BOB, DEPRESSURE_STATUS_OK);
}
