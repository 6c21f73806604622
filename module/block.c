// SPDX-License-Identifier: GPL-2.0-only
/* The one allocation that holds every heap. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/ktime.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "block.h"
#include "params.h"

/* No hold is made in less than this many nanoseconds, on average since load. */
#define NS_PER_ID 64

/* A block that is too large must fail the load, not wake the OOM killer. */
#define GFP_BLOCK (GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

static_assert(sizeof(struct dh_heap_header) == 120);
static_assert(DM_HEADER_SIZE == 96);
static_assert(sizeof(struct dh_heap) == 16);

struct dm_block dm_block = {
	.lock = __SPIN_LOCK_UNLOCKED(dm_block.lock),
};

void dm_block_wipe(void *start, size_t size)
{
	for (; size > DM_CHUNK_BYTES; size -= DM_CHUNK_BYTES, start += DM_CHUNK_BYTES) {
		memset(start, 0, DM_CHUNK_BYTES);
		cond_resched();
	}
	memset(start, 0, size);
}

struct dm_heap *dm_block_heap_from_locked(u32 slot)
{
	unsigned long taken = slot;

	lockdep_assert_held(&dm_block.lock);
	for_each_set_bit_from(taken, dm_block.runs.taken, dm_block.runs.slots)
		if (dm_block.heap_at[taken])
			return dm_block.heap_at[taken];
	return NULL;
}

int dm_block_copy_map(u8 __user *map, u64 size)
{
	size_t bytes = BITS_TO_BYTES(dm_block.runs.slots);
	u8 *copy;
	int err;

	if (size < bytes)
		return -EMSGSIZE;
	copy = kvmalloc(bytes, GFP_KERNEL_ACCOUNT);
	if (!copy)
		return -ENOMEM;
	spin_lock(&dm_block.lock);
	for (size_t i = 0; i < bytes; i++)
		copy[i] = bitmap_get_value8(dm_block.runs.taken, i * BITS_PER_BYTE);
	spin_unlock(&dm_block.lock);
	err = copy_to_user(map, copy, bytes) ? -EFAULT : 0;
	kvfree(copy);
	return err;
}

static void free_block(void)
{
	kvfree(dm_block.heap_at);
	vfree(dm_block.pages);
	vfree(dm_block.header);
}

static int allocate_block(size_t size)
{
	size_t pages = size >> PAGE_SHIFT;
	u32 slots = size / DM_BLOCK_STEP;
	void *start = __vmalloc(size, GFP_BLOCK | __GFP_ZERO);

	if (!start)
		return -ENOMEM;
	dm_block.header = start;
	dm_block.pages = __vmalloc(array_size(pages, sizeof(struct page *)), GFP_BLOCK);
	dm_block.heap_at = kvcalloc(slots, sizeof(struct dm_heap *), GFP_KERNEL);
	if (!dm_block.pages || !dm_block.heap_at || dm_runs_init(&dm_block.runs, slots)) {
		free_block();
		return -ENOMEM;
	}
	for (size_t i = 0; i < pages; i++) {
		dm_block.pages[i] = vmalloc_to_page(start + (i << PAGE_SHIFT));
		cond_resched();
	}
	*dm_block.header = (struct dh_heap_header){
		.pattern = DHMB_PATTERN,
		.version = DHMB_VERSION,
		.size = size,
		.block_step = DM_BLOCK_STEP,
		.total_slots = slots,
		.free_slots = slots,
	};
	return 0;
}

int dm_block_init(void)
{
	if (allocate_block(size_mul(dm_params.size_mb, SZ_1M))) {
		pr_err("out of memory for a block of size_mb=%u\n", dm_params.size_mb);
		return -ENOMEM;
	}
	/* Start above all numbers of an earlier load, whose handles programs may still have. */
	dm_block.last_id = ktime_get_boottime_ns() / NS_PER_ID;
	dm_block.load_id = dm_block.last_id;
	return 0;
}

void dm_block_exit(void)
{
	dm_runs_exit(&dm_block.runs);
	free_block();
}
