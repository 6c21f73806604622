// SPDX-License-Identifier: GPL-2.0-only
/*
 * Getting room on a mount. A size is a promise of pages, so that a program which sizes a
 * segment and fills it gets ENOSPC and no SIGBUS. When room lacks, old promises give way, so
 * that sparse files work too. Then the asker waits for the attic, or for young promises.
 */
#include "core/io.h"
#include "fs/refusal.h"
#include "fs/remove.h"
#include "fs/review.h"
#include "fs/space.h"

/* A promise is young for this long after its file was sized or gained a page. */
#define YOUTH (3 * HZ)

/* Young promises give way too after this long a wait, or one user could stop all others. */
#define PATIENCE (30 * HZ)

/*
 * A file without a reservation checks whether the cgroup or the machine is short of memory only
 * each time that the mount has gained this many pages.
 */
#define MEMORY_STEP 64

/* With a directory locked nobody waits for longer than this, since all its users would wait too. */
#define PATIENCE_IN_DIRECTORY HZ

static void refuse(const struct dm_ask *ask, u32 cause)
{
	struct dm_refusal refusal = { ask->sb, ask->file, ask->opened, ask->bytes, 0, cause };
	struct dm_mount *mount = dm_mount_of(ask->sb);

	spin_lock(&mount->lock);
	if (ask->file)
		refusal.bytes_free = dm_tally_reach_locked(ask->file) - ask->file->tally.used;
	else
		refusal.bytes_free = dm_excess(mount->options.pages + 1, mount->tally.used + 1);
	spin_unlock(&mount->lock);
	refusal.bytes_free <<= PAGE_SHIFT;
	dm_fs_refuse(&refusal);
}

static void grant_locked(struct dm_mount *mount, struct dm_ask *ask)
{
	if (ask->inodes) {
		mount->inodes += ask->inodes;
		/* Programs take an inode number of 0 for a deleted entry. */
		do {
			ask->number = ++mount->last_inode;
			if (!mount->options.inode64)
				ask->number = (u32)ask->number;
		} while (!ask->number);
	}
	if (!ask->file) {
		mount->tally.used += ask->pages;
		return;
	}
	ask->file->reserved = max(ask->file->reserved, ask->pages);
	dm_tally_renew_locked(ask->file);
}

/**
 * struct attempt - an ask that is being worked on
 * @ask: see above
 * @page_by_page: it is for one page more than the file has, whatever that is by then. It
 *	may come from a page fault, so no file is removed for it.
 * @began: in jiffies, when it started to wait
 * @lack: what stood in the way of the latest try
 * @spare: the pages that could leave for it, or were leaving. They are counted together with
 *	@lack, or a file that left in between would be missing from both counts.
 * @patient_until: in jiffies, PATIENCE after only young promises first stood in the way; or 0
 */
struct attempt {
	struct dm_ask *ask;
	bool page_by_page;
	u64 began;
	struct dm_lack lack;
	u64 spare;
	unsigned long patient_until;
};

/* Grants the ask if it fits, or would without old promises. Returns -EAGAIN or -ENOSPC if not. */
static int try_once(struct dm_mount *mount, struct attempt *attempt)
{
	bool impatient = attempt->patient_until && time_after(jiffies, attempt->patient_until);
	struct dm_ask *ask = attempt->ask;
	unsigned int steps = 0;
	int err = 0;

	spin_lock(&mount->lock);
	for (;; dm_mount_relock_if_due(mount, &steps)) {
		if (attempt->page_by_page)
			ask->pages = dm_tally_pages_locked(ask->file) + 1;
		attempt->lack = dm_tally_lack_locked(mount, ask);
		if (!attempt->lack.pages || attempt->lack.resident ||
		    !dm_tally_end_promise_locked(mount,
						 attempt->lack.owner ? ask->file->user : NULL,
						 impatient ? 0 : YOUTH))
			break;
	}
	if (attempt->lack.pages) {
		attempt->spare = dm_shelf_pages_locked(&mount->shelf, attempt->lack.owner);
		/* The last page may be going to another thread that wants the same one. */
		err = attempt->page_by_page && ask->file->coming ? -EAGAIN : -ENOSPC;
	} else if (attempt->page_by_page) {
		ask->file->coming++;
		dm_tally_renew_locked(ask->file);
	} else {
		grant_locked(mount, ask);
	}
	spin_unlock(&mount->lock);
	return err;
}

static bool is_out_of_time(const struct attempt *attempt)
{
	return attempt->ask->held &&
	       time_is_before_jiffies64(attempt->began + PATIENCE_IN_DIRECTORY);
}

/* Nothing is removed for room that is on its way, or for a size that the empty mount would refuse. */
static bool may_remove(struct dm_mount *mount, const struct attempt *attempt)
{
	return dm_mount_guesses(mount) && !attempt->page_by_page &&
	       attempt->lack.resident > attempt->spare &&
	       !dm_excess(attempt->ask->pages, READ_ONCE(mount->options.pages));
}

/* It ends with a try even if it found nothing to remove, since others may have made room meanwhile. */
static int try_removing(struct dm_mount *mount, struct attempt *attempt, struct dm_removal *removal)
{
	int err = try_once(mount, attempt);
	bool goes_on = true;

	while (err == -ENOSPC && goes_on && may_remove(mount, attempt)) {
		goes_on = dm_remove_one_for_room(mount, attempt->lack.owner, removal) &&
			  !is_out_of_time(attempt);
		if (dm_io_pause())
			return -EINTR;
		err = try_once(mount, attempt);
	}
	return err;
}

/* Sets aside what helps, and waits a little for that or for young promises. */
static int await_room(struct dm_mount *mount, struct attempt *attempt)
{
	const struct dm_lack *lack = &attempt->lack;

	if (lack->resident > attempt->spare ||
	    (lack->resident && dm_attic_keeps_failing(attempt->began)))
		return -ENOSPC;
	if (!lack->resident && !attempt->patient_until)
		attempt->patient_until = (jiffies + PATIENCE) | 1;
	dm_shelf_send(&mount->shelf, lack->owner, lack->resident ?: lack->pages);
	return dm_attic_await_change(HZ / 100);
}

static noinline int insist(struct dm_mount *mount, struct attempt *attempt)
{
	struct dm_removal removal = { .occasion = DM_FOR_ROOM, .held = attempt->ask->held };
	int err;

	attempt->began = get_jiffies_64();
	do {
		dm_review_mount(mount);
		err = try_removing(mount, attempt, &removal);
		if (err != -ENOSPC || is_out_of_time(attempt))
			return err;
		err = await_room(mount, attempt);
	} while (!err);
	return err;
}

static int obtain(struct dm_mount *mount, struct attempt *attempt)
{
	int err = try_once(mount, attempt);

	return likely(err != -ENOSPC) ? err : insist(mount, attempt);
}

int dm_space_reserve(struct dm_ask *ask)
{
	struct attempt attempt = { .ask = ask };
	int err = obtain(dm_mount_of(ask->sb), &attempt);
	u64 resident;

	if (err == -ENOSPC)
		refuse(ask, attempt.lack.cause);
	if (err || !ask->file)
		return err;
	/* A caller that is killed meanwhile has its reservation all the same. */
	resident = READ_ONCE(ask->file->pages.mapping->nrpages);
	if (ask->pages > resident)
		dm_shelves_make_memory(ask->pages - resident);
	return 0;
}

static struct dm_file *file_of(struct dm_pages *pages)
{
	return container_of(pages, struct dm_file, pages);
}

/* Part of a large folio may never be used. Unless that was reserved, it must not fill the mount. */
static int charge_large(struct dm_file *file, unsigned long count)
{
	struct dm_mount *mount = file->node.mount;
	struct dm_ask ask = { .file = file };
	bool fits;

	spin_lock(&mount->lock);
	ask.pages = dm_tally_pages_locked(file) + count;
	fits = ask.pages <= file->reserved ||
	       (file->reserve != DM_RESERVE_NEVER && !dm_tally_lack_locked(mount, &ask).pages &&
		!dm_excess(2 * (mount->tally.used + mount->tally.promised + count),
			   mount->options.pages));
	if (fits) {
		file->coming += count;
		dm_tally_renew_locked(file);
	}
	spin_unlock(&mount->lock);
	return fits ? 0 : -ENOSPC;
}

static int charge_pages(struct dm_pages *pages, unsigned long count)
{
	struct dm_file *file = file_of(pages);
	struct dm_ask ask = { .sb = file->node.inode->i_sb, .file = file };
	struct attempt attempt = { .ask = &ask, .page_by_page = true };
	struct dm_mount *mount = file->node.mount;
	u64 used = READ_ONCE(mount->tally.used);
	int err;

	/* A stale count only moves the check by a few pages. */
	if (!data_race(file->reserved) && used % MEMORY_STEP + count >= MEMORY_STEP &&
	    dm_shelves_make_memory(count + MEMORY_STEP))
		return -EINTR;
	if (count > 1)
		return charge_large(file, count);
	err = obtain(mount, &attempt);
	if (err == -ENOSPC)
		WRITE_ONCE(file->refusal, attempt.lack.cause);
	return err;
}

static void settle_pages(struct dm_pages *pages, unsigned long count)
{
	struct dm_file *file = file_of(pages);

	spin_lock(&file->node.mount->lock);
	file->coming -= count;
	dm_tally_recount_locked(file);
	spin_unlock(&file->node.mount->lock);
}

static void refuse_fault(struct dm_pages *pages, const struct file *opened, u64 end)
{
	struct dm_file *file = file_of(pages);
	struct dm_ask ask = {
		.sb = file->node.inode->i_sb, .file = file, .opened = opened, .bytes = end
	};

	refuse(&ask, READ_ONCE(file->refusal));
}

static const struct dm_pages_meter meter = {
	.charge = charge_pages,
	.settle = settle_pages,
	.refused = refuse_fault,
};

void dm_space_begin(struct dm_file *file, struct dm_tally *user)
{
	file->user = user;
	file->pages.meter = &meter;
	INIT_LIST_HEAD(&file->promise);
	INIT_LIST_HEAD(&file->own_promise);
}

void dm_space_take_options(struct dm_file *file)
{
	struct dm_mount *mount = file->node.mount;

	spin_lock(&mount->lock);
	if (!file->reserved)
		file->reserve = mount->options.reserve;
	WRITE_ONCE(file->pages.small, mount->options.small_pages);
	spin_unlock(&mount->lock);
}
