// SPDX-License-Identifier: GPL-2.0-only
/*
 * The store whose heaps take their own pages from the kernel.
 *
 * Each heap has an inode on a file system that user space never sees; its exported
 * files borrow only the mapping. So that file system need not hold the module, and
 * heaps that merely linger do not prevent an unload.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/mount.h>
#include <linux/pagemap.h>
#include <linux/pseudo_fs.h>
#include <dmemory/ioctl.h>

#include "core/collect.h"
#include "core/create.h"
#include "core/io.h"
#include "core/state.h"
#include "elastic/join.h"
#include "elastic/limit.h"
#include "elastic/munlock.h"
#include "elastic/store.h"

static struct vfsmount *mount;
static struct dm_store store;
static u32 heap_count;
static const struct dm_elastic_keeper *keeper;

static struct dm_pages *pages_of(const struct dm_heap *heap)
{
	return &dm_elastic_of(heap)->pages;
}

static u64 room_for(u64 capacity)
{
	return dm_limit_room_for(DIV_ROUND_UP_ULL(capacity, PAGE_SIZE));
}

/* A NEW heap's capacity says how much it is to reserve. */
static bool try_reserve(void *context)
{
	struct dm_heap *heap = context;

	return !dm_limit_set_room_locked(heap, room_for(heap->capacity));
}

int dm_elastic_reserve(struct dm_heap *heap, u64 capacity)
{
	u64 left = 0;
	kuid_t uid;
	int err;

	keeper->make_room(heap, room_for(capacity));
	dm_lock();
	err = dm_limit_set_room_locked(heap, room_for(capacity));
	if (err)
		left = dm_limit_left_locked(heap->owner, &err);
	uid = heap->owner->uid;
	dm_unlock();
	if (err)
		pr_info_ratelimited(
			"%s for an elastic heap of %llu bytes for uid %u: %llu bytes free\n",
			err == -EDQUOT ? "no quota" : "no room", capacity,
			from_kuid(&init_user_ns, uid), left * SZ_1K);
	return err;
}

static int reserve_new(struct dm_heap *heap, u64 capacity)
{
	bool reserved;

	heap->capacity = capacity;
	dm_lock();
	reserved = try_reserve(heap);
	dm_unlock();
	if (unlikely(!reserved))
		dm_collect_until(&store, try_reserve, heap);
	return dm_elastic_reserve(heap, capacity);
}

static void keep_room(struct dm_heap *heap, u64 room)
{
	dm_lock();
	dm_limit_force_room_locked(heap, room);
	dm_unlock();
}

static int make_pages(struct dm_elastic_heap *elastic, u64 capacity, u32 flags)
{
	struct inode *inode = new_inode(mount->mnt_sb);
	int err;

	if (!inode)
		return -ENOMEM;
	inode->i_mode = S_IFREG;
	inode->i_flags = S_PRIVATE;
	inode->i_size = capacity;
	dm_folios_init(&elastic->pages, inode);
	elastic->pages.small = flags & DHEAP_SMALL_PAGES;
	elastic->commit = flags & DHEAP_COMMIT;
	err = elastic->commit ? dm_pages_commit(&elastic->pages, 0, capacity) : 0;
	if (err)
		iput(inode);
	return err;
}

static int fill_and_finish(struct dm_heap *heap, struct dm_creation *creation)
{
	int err = make_pages(dm_elastic_of(heap), creation->capacity, creation->flags);

	if (err)
		return err;
	heap->header = (void *)dm_elastic_of(heap)->header;
	dm_lock();
	err = dm_hold_check_limit_locked(creation->holder);
	if (!err)
		dm_creation_finish_locked(creation, heap, heap->room);
	dm_unlock();
	if (err)
		iput(pages_of(heap)->mapping->host);
	return err;
}

static bool is_possible(u64 capacity)
{
	return capacity <= min_t(u64, MAX_LFS_FILESIZE, SSIZE_MAX) - PAGE_SIZE;
}

static int elastic_create(struct dm_creation *creation)
{
	struct dm_heap *heap;
	int err;

	if (!is_possible(creation->capacity))
		return -ERANGE;
	heap = dm_heap_alloc(sizeof(struct dm_elastic_heap), &store, creation->owner);
	if (!heap)
		return -ENOMEM;
	err = reserve_new(heap, creation->capacity);
	if (!err)
		err = fill_and_finish(heap, creation);
	if (err) {
		keep_room(heap, 0);
		dm_heap_put(heap);
	}
	return err;
}

static u32 elastic_lack(u64 capacity)
{
	return DMEMORY_REFUSED_LIMIT;
}

/* A heap is only sent to the attic under its data_lock, so the caller's lock keeps it in RAM. */
static int elastic_recall(struct dm_heap *heap)
{
	struct dm_rest *rest = READ_ONCE(dm_elastic_of(heap)->rest);

	return unlikely(rest) ? keeper->recall(rest) : 0;
}

static void elastic_rests(struct dm_heap *heap)
{
	keeper->rests(heap);
}

/* A page that a pipe or a device still refers to is freed when that reference goes. */
static void elastic_release(struct dm_heap *heap)
{
	struct address_space *mapping = pages_of(heap)->mapping;

	if (dm_elastic_of(heap)->rest)
		keeper->forget(dm_elastic_of(heap)->rest);
	truncate_inode_pages(mapping, 0);
	dm_folios_exit(pages_of(heap));
	dm_lock();
	dm_limit_force_room_locked(heap, 0);
	dm_heap_change_locked(heap, DM_FREED);
	dm_unlock();
	iput(mapping->host);
}

/* Reserves and commits first. The caller raises the size only if both succeed. */
static int grow(struct dm_heap *heap, u64 capacity)
{
	int err = dm_elastic_reserve(heap, capacity);

	if (!err && dm_elastic_of(heap)->commit)
		err = dm_pages_commit_growth(pages_of(heap), heap->capacity, capacity);
	return err;
}

static int elastic_resize(struct dm_heap *heap, u64 capacity)
{
	struct dm_pages *pages = pages_of(heap);
	int err = is_possible(capacity) ? elastic_recall(heap) : -ERANGE;

	if (err)
		return err;
	if (capacity > heap->capacity)
		err = grow(heap, capacity);
	if (err)
		capacity = heap->capacity;

	/* After a failure, this drops the pages that a commit has added past the end. */
	filemap_invalidate_lock(pages->mapping);
	dm_pages_set_size(pages, capacity);
	filemap_invalidate_unlock(pages->mapping);

	dm_lock();
	/* A large folio that somebody has pinned cannot be split, and stays whole. */
	dm_limit_force_room_locked(heap, room_for(max(capacity, dm_pages_resident(pages))));
	dm_heap_resized_locked(heap, capacity);
	dm_unlock();
	return err;
}

static int elastic_read(struct dm_heap *heap, size_t offset, struct iov_iter *to)
{
	int err;

	if (offset + iov_iter_count(to) > heap->capacity)
		return -ERANGE;
	err = elastic_recall(heap);
	if (err)
		return err;
	return dm_pages_read(pages_of(heap), offset, to);
}

static int elastic_write(struct dm_heap *heap, size_t offset, struct iov_iter *from)
{
	int err;

	if (offset + iov_iter_count(from) > heap->capacity)
		return -EFBIG;
	err = elastic_recall(heap);
	if (err)
		return err;
	return dm_pages_write(pages_of(heap), offset, from);
}

static u64 elastic_hash(struct dm_heap *heap, size_t size)
{
	return dm_pages_hash(pages_of(heap), size);
}

static u64 elastic_resident(const struct dm_heap *heap)
{
	return dm_pages_resident(pages_of(heap));
}

static struct address_space *elastic_mapping(struct dm_heap *heap)
{
	return pages_of(heap)->mapping;
}

static int elastic_mmap(struct dm_heap *heap, struct vm_area_struct *vma)
{
	dm_pages_mmap(pages_of(heap), vma);
	return 0;
}

static void elastic_punch(struct dm_heap *heap, loff_t start, loff_t length)
{
	struct dm_pages *pages = pages_of(heap);
	loff_t end;

	/* Pages past the size are those of a growth that is under way. */
	filemap_invalidate_lock(pages->mapping);
	end = PAGE_ALIGN(i_size_read(pages->mapping->host));
	if (start < end)
		dm_pages_punch(pages, start, min(length, end - start));
	filemap_invalidate_unlock(pages->mapping);
}

static void elastic_describe(struct dm_heap *heap, struct dmemory_heap_info *info)
{
	info->create_flags = (dm_elastic_of(heap)->commit ? DHEAP_COMMIT : 0) |
			     (pages_of(heap)->small ? DHEAP_SMALL_PAGES : 0);
	dm_lock();
	if (dm_elastic_of(heap)->rest)
		keeper->describe(dm_elastic_of(heap)->rest, info);
	dm_unlock();
}

static const struct dm_store_ops ops = {
	.create = elastic_create,
	.lack = elastic_lack,
	.resident = elastic_resident,
	.read = elastic_read,
	.write = elastic_write,
	.hash = elastic_hash,
	.resize = elastic_resize,
	.release = elastic_release,
	.recall = elastic_recall,
	.mapping = elastic_mapping,
	.mmap = elastic_mmap,
	.punch = elastic_punch,
	.seek = dm_pages_seek,
	.splice = dm_pages_splice,
	.describe = elastic_describe,
	.rests = elastic_rests,
};

/*
 * Orphans are destroyed at once. If the pages of a task that the OOM killer has ended waited for
 * a scan, its cgroup would still be full, and another task would be killed.
 */
static struct dm_store store = {
	.ops = &ops,
	.account = DM_ACCOUNT_ELASTIC,
	.stat_flags = DHEAP_STAT_ELASTIC,
	.collects_at_once = true,
	.count = &heap_count,
	.garbage = LIST_HEAD_INIT(store.garbage),
};

struct dm_store *dm_elastic_store(void)
{
	return &store;
}

void dm_elastic_set_keeper(const struct dm_elastic_keeper *new_keeper)
{
	keeper = new_keeper;
}

bool dm_elastic_has_room_for_locked(const struct dm_heap *heap)
{
	int err;

	return room_for(heap->capacity) <= dm_limit_left_locked(heap->owner, &err);
}

/* The page is committed first, since a write would call the OOM killer for it. */
static int copy_page_in(struct dm_pages *pages, size_t offset, const struct kvec *bytes)
{
	struct iov_iter from;
	int err;

	if (!memchr_inv(bytes->iov_base, 0, bytes->iov_len))
		return dm_io_pause();
	err = dm_pages_commit(pages, offset, offset + bytes->iov_len);
	if (err)
		return err;
	iov_iter_kvec(&from, ITER_SOURCE, bytes, 1, bytes->iov_len);
	return dm_pages_write(pages, offset, &from);
}

int dm_elastic_copy_in(struct dm_heap *heap, void *bytes, size_t size)
{
	int err = make_pages(dm_elastic_of(heap), heap->capacity, 0);

	if (err)
		return err;
	size = min_t(u64, size, heap->capacity);
	for (size_t done = 0; !err && done < size; done += PAGE_SIZE) {
		struct kvec page = { bytes + done, min_t(size_t, size - done, PAGE_SIZE) };

		err = copy_page_in(pages_of(heap), done, &page);
	}
	if (err)
		dm_elastic_drop_copy(heap);
	return err;
}

void dm_elastic_drop_copy(struct dm_heap *heap)
{
	iput(pages_of(heap)->mapping->host);
}

void dm_elastic_take_over_locked(struct dm_heap *heap)
{
	u64 used = heap->header->alloc_head;

	lockdep_assert_held_write(&heap->data_lock);
	dm_heap_set_room_locked(heap, 0);
	--*heap->store->count;
	atomic64_sub(used, &heap->store->used);

	WRITE_ONCE(heap->store, &store);
	heap->header = memcpy(dm_elastic_of(heap)->header, heap->header, DM_HEADER_SIZE);
	heap->position = 0;
	++*store.count;
	atomic64_add(used, &store.used);
	dm_limit_force_room_locked(heap, room_for(heap->capacity));
}

void dm_elastic_add_stats_locked(struct dmemory_stats *stats)
{
	stats->elastic_reserved = dm_limit_taken_locked() * SZ_1K;
	stats->elastic_count += heap_count;
}

static int init_fs_context(struct fs_context *context)
{
	return init_pseudo(context, DHBL_PATTERN) ? 0 : -ENOMEM;
}

static struct file_system_type fs_type = {
	.name = "dmemory_pages",
	.init_fs_context = init_fs_context,
	.kill_sb = kill_anon_super,
};

static void unmount(void)
{
	kern_unmount(mount);
	/* The superblock and its inodes are freed after a grace period, and point to fs_type. */
	rcu_barrier();
}

int dm_elastic_init(void)
{
	int err;

	dm_limit_init();
	dm_munlock_init();
	mount = kern_mount(&fs_type);
	if (IS_ERR(mount))
		return PTR_ERR(mount);
	err = dm_join_init(mount->mnt_sb);
	if (err)
		unmount();
	return err;
}

void dm_elastic_exit(void)
{
	dm_munlock_exit();
	dm_join_exit();
	unmount();
}
