// SPDX-License-Identifier: GPL-2.0-only
/* Writing a copy, within all limits on the attic's disk. */
#include <linux/file.h>
#include <linux/slab.h>
#include <dmemory/records.h>

#include "attic/disk.h"
#include "attic/format.h"
#include "attic/stream.h"
#include "attic/write.h"
#include "core/lock.h"
#include "core/settings.h"
#include "elastic/munlock.h"
#include "elastic/survey.h"

#define LOAN_WAITS 20 /* for all pages of a copy together */

static DEFINE_SPINLOCK(disk_lock);
static u64 total_bytes; /* of all copies; under disk_lock */
static unsigned long progress_at;
static atomic64_t written_at;

void dm_attic_note_progress(void)
{
	WRITE_ONCE(progress_at, jiffies);
}

unsigned long dm_attic_progress_at(void)
{
	return READ_ONCE(progress_at);
}

u64 dm_attic_written_at(void)
{
	return atomic64_read(&written_at);
}

u64 dm_attic_disk_bytes(void)
{
	u64 bytes;

	spin_lock(&disk_lock);
	bytes = total_bytes;
	spin_unlock(&disk_lock);
	return bytes;
}

static bool charge_attic(struct dm_copy *copy, u64 bytes)
{
	u64 limit = (u64)READ_ONCE(dm_settings.attic_max_mb) * SZ_1M;
	bool fits;

	spin_lock(&disk_lock);
	fits = bytes <= copy->disk_bytes || total_bytes - copy->disk_bytes + bytes <= limit;
	if (fits) {
		total_bytes += bytes - copy->disk_bytes;
		copy->disk_bytes = bytes;
	}
	dm_attic_note_progress();
	spin_unlock(&disk_lock);
	return fits;
}

/* Counts @bytes of disk for the copy, if every limit allows. */
static u32 charge(struct dm_copy *copy, u64 bytes, bool disk_has_room)
{
	struct dm_aside *aside = copy->aside;
	u32 failure = DMEMORY_ATTIC_OK;

	lockdep_assert_held(&copy->lock);
	spin_lock(aside->lock);
	if (!disk_has_room)
		failure = DMEMORY_ATTIC_DISK_FULL;
	else if (!charge_attic(copy, bytes))
		failure = DMEMORY_ATTIC_LIMIT;
	else if (!aside->ops->charge_locked(aside, bytes))
		failure = DMEMORY_ATTIC_SHARE;
	if (failure)
		aside->refused_bytes = bytes;
	else
		aside->disk_bytes = bytes;
	spin_unlock(aside->lock);
	return failure;
}

/* Waits while the disk is frozen, and then sees to it that the file may grow from @had to @bytes. */
static u32 take_disk(struct dm_copy *copy, const struct file *folder, u64 had, u64 bytes)
{
	u32 failure = DM_GIVEN_UP;
	bool has_room;

	while (dm_disk_pause_if_frozen(folder))
		if (!READ_ONCE(copy->aside))
			return DM_GIVEN_UP;
	/* The other workers may be counting on the same free space, so leave a chunk for each. */
	has_room = dm_disk_has_room(folder, bytes - had + (DM_ATTIC_WORKERS - 1) * DM_CHUNK_BYTES);
	mutex_lock(&copy->lock);
	if (copy->aside)
		failure = charge(copy, bytes, has_room);
	mutex_unlock(&copy->lock);
	return failure;
}

static u32 failure_of(int err)
{
	if (err == -ENOSPC || err == -EDQUOT)
		return DMEMORY_ATTIC_DISK_FULL;
	if (err == -ENOMEM)
		return DMEMORY_ATTIC_NO_MEMORY;
	return err ? DMEMORY_ATTIC_IO_ERROR : DMEMORY_ATTIC_OK;
}

static u32 read_page(struct dm_copy *copy, pgoff_t index, void *bytes, enum content *content)
{
	u32 failure = DMEMORY_ATTIC_OK;

	mutex_lock(&copy->lock);
	if (!copy->aside)
		failure = DM_GIVEN_UP;
	else if (transfer(copy->aside->pages, index, bytes, false))
		failure = DMEMORY_ATTIC_PAGE_BUSY;
	else if (memchr_inv(bytes, 0, PAGE_SIZE))
		*content = BYTES;
	else
		*content = dm_pages_is_written(copy->aside->pages, index) ? ZEROS : UNWRITTEN;
	if (!failure && !READ_ONCE(copy->aside->failure))
		atomic64_set(&written_at, get_jiffies_64());
	mutex_unlock(&copy->lock);
	return failure;
}

/**
 * struct writer - what the worker needs while it writes one copy
 * @copy: see above
 * @folder: the attic
 * @stream: the copy's file
 * @page: room for one page
 */
struct writer {
	struct dm_copy *copy;
	struct file *folder;
	struct dm_stream *stream;
	void *page;
};

/* Room on disk is taken a little ahead, since asking for it costs as much as writing a page. */
static u32 write_bytes(struct writer *writer, const void *bytes, size_t size)
{
	u64 position = dm_stream_position(writer->stream);
	u64 needed = dm_stream_disk_bytes(position + size);
	u32 failure = DMEMORY_ATTIC_OK;

	if (needed > writer->copy->disk_bytes)
		failure = take_disk(writer->copy, writer->folder, dm_stream_disk_bytes(position),
				    needed + min_t(u64, position / 8, DM_CHUNK_BYTES));
	if (failure)
		return failure;
	return failure_of(dm_stream_write(writer->stream, bytes, size));
}

static u32 write_page(struct writer *writer, pgoff_t index)
{
	enum content content = UNWRITTEN;
	u32 failure = read_page(writer->copy, index, writer->page, &content);

	if (!failure)
		failure = write_bytes(writer, &content, sizeof(content));
	if (failure || content != BYTES)
		return failure;
	return write_bytes(writer, writer->page, PAGE_SIZE);
}

/* Moves @run on. Its count becomes 0 at the end, or if the copy was given up. */
static void find_next_run(struct dm_copy *copy, struct run *run)
{
	pgoff_t index = run->first + run->count;

	mutex_lock(&copy->lock);
	run->count = copy->aside ? dm_pages_next_run(copy->aside->pages, &index) : 0;
	mutex_unlock(&copy->lock);
	run->first = index;
}

static bool is_lent(struct dm_copy *copy, pgoff_t index)
{
	enum dm_loan loan;

	mutex_lock(&copy->lock);
	loan = copy->aside ? dm_pages_loan(copy->aside->pages, index) : DM_NOT_LENT;
	mutex_unlock(&copy->lock);
	if (loan == DM_LENT_TO_MUNLOCK)
		dm_munlock_hurry();
	return loan != DM_NOT_LENT;
}

/*
 * Fails if a page is lent, which means that a pipe or a device has it and could still change it.
 * Nobody has the pages open or mapped, so no page can become lent after this check. The kernel's
 * own short references look the same, so they are waited for.
 */
static u32 check_loans(struct dm_copy *copy)
{
	struct run run = {};
	int waits = 0;

	for (find_next_run(copy, &run); run.count; find_next_run(copy, &run)) {
		for (u64 i = 0; i < run.count; i++) {
			while (is_lent(copy, run.first + i)) {
				if (waits++ == LOAN_WAITS)
					return DMEMORY_ATTIC_PAGE_BUSY;
				schedule_timeout_idle(HZ / 100);
			}
		}
		cond_resched();
	}
	return DMEMORY_ATTIC_OK;
}

/* The last run has no pages. */
static u32 write_runs(struct writer *writer)
{
	struct run run = {};
	u32 failure;

	do {
		find_next_run(writer->copy, &run);
		failure = write_bytes(writer, &run, sizeof(run));
		for (u64 i = 0; i < run.count && !failure; i++)
			failure = write_page(writer, run.first + i);
		cond_resched();
	} while (run.count && !failure);
	if (failure)
		return failure;
	writer->copy->size = dm_stream_position(writer->stream);
	return failure_of(dm_stream_finish(writer->stream));
}

static u32 write_file(struct dm_copy *copy, struct file *folder)
{
	struct file *file = dm_disk_create(folder, copy->number);
	struct writer writer = { copy, folder };
	u32 failure;

	/* Even an open that fails may have made the name. */
	copy->has_file = true;
	if (IS_ERR(file))
		return failure_of(PTR_ERR(file));
	writer.stream = dm_stream_open(file, copy->number, 0);
	if (!writer.stream)
		return DMEMORY_ATTIC_NO_MEMORY;
	writer.page = kmalloc(PAGE_SIZE, GFP_KERNEL);
	failure = writer.page ? write_runs(&writer) : DMEMORY_ATTIC_NO_MEMORY;
	kfree_sensitive(writer.page);
	dm_stream_close(writer.stream);
	return failure;
}

static u64 least_disk_bytes(struct dm_copy *copy)
{
	u64 bytes = dm_stream_disk_bytes(1);

	mutex_lock(&copy->lock);
	if (copy->aside) {
		spin_lock(copy->aside->lock);
		bytes = max(bytes, copy->aside->refused_bytes);
		spin_unlock(copy->aside->lock);
	}
	mutex_unlock(&copy->lock);
	return bytes;
}

u32 dm_copy_write(struct dm_copy *copy)
{
	struct file *folder;
	u32 failure;
	int err;

	if (!READ_ONCE(dm_settings.attic_max_mb))
		return DMEMORY_ATTIC_OFF;
	failure = dm_disk_open_folder(&folder);
	if (failure)
		return failure;
	err = dm_stream_prepare_cipher();
	if (err)
		failure = err == -ENOMEM ? DMEMORY_ATTIC_NO_MEMORY : DMEMORY_ATTIC_NO_CIPHER;
	else
		failure = take_disk(copy, folder, 0, least_disk_bytes(copy));
	if (!failure)
		failure = check_loans(copy);
	if (!failure)
		failure = write_file(copy, folder);
	fput(folder);
	return failure;
}

void dm_copy_settle(struct dm_copy *copy)
{
	charge(copy, dm_stream_disk_bytes(copy->size), true);
	atomic64_set(&written_at, get_jiffies_64());
}

void dm_copy_delete(struct dm_copy *copy)
{
	if (copy->has_file)
		dm_disk_delete(copy->number);
	spin_lock(&disk_lock);
	total_bytes -= copy->disk_bytes;
	spin_unlock(&disk_lock);
}
