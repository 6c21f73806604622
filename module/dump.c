// SPDX-License-Identifier: GPL-2.0-only
/* The dump as text, and its file in debugfs. */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/string_helpers.h>

#include "block.h"
#include "dump.h"

/* Ids start far above this. */
#define CURSOR_FIRST_HEAP 1

static const char *const state_names[] = {
	[DMEMORY_STATE_LIVE] = "live",	   [DMEMORY_STATE_IDLE] = "idle",
	[DMEMORY_STATE_ORPHAN] = "orphan", [DMEMORY_STATE_LINGERING] = "lingering",
	[DMEMORY_STATE_DEAD] = "dead",
};

static struct dentry *folder;

size_t dm_escape(char *to, size_t size, const char *text)
{
	size_t length = string_escape_str(text, to, size - 1,
					  ESCAPE_HEX | ESCAPE_NAP | ESCAPE_APPEND, "\"\\");

	length = min(length, size - 1);
	to[length] = '\0';
	return length;
}

static __printf(2, 3) void add(struct dm_line *line, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	line->length += vscnprintf(line->text + line->length, sizeof(line->text) - line->length,
				   format, args);
	va_end(args);
}

static void add_quoted(struct dm_line *line, const char *key, const char *text)
{
	add(line, " %s=\"", key);
	line->length += dm_escape(line->text + line->length, sizeof(line->text) - line->length,
				  text);
	add(line, "\"");
}

static void add_block(struct dm_line *line)
{
	struct dh_heap_header header;
	s64 used;

	spin_lock(&dm_block.lock);
	header = *dm_block.header;
	used = atomic64_read(&dm_block.used);
	spin_unlock(&dm_block.lock);
	add(line, "pattern=0x%08X version=%u size=%llu blocks_count=%u block_step=%u",
	    header.pattern, header.version, header.size, header.blocks_count, header.block_step);
	add(line, " total_slots=%u free_slots=%u scan_tick=%llu gc_runs=%llu gc_reclaimed=%llu",
	    header.total_slots, header.free_slots, header.scan_tick, header.gc_runs,
	    header.gc_reclaimed);
	add(line, " used=%lld\n", used);
}

/* Users' text comes last, so that a search for a key finds the key first. */
static void add_heap(struct dm_line *line, const struct dm_info *info)
{
	const struct dmemory_heap_info *heap = &info->heap;
	const struct dh_heap_stat *stat = &heap->stat;

	add(line, "slot=%u slots=%u state=%s pattern=0x%08X flags=%u generation=%llu", stat->slot,
	    stat->slots, state_names[heap->state], info->pattern, info->flags, stat->id);
	add(line, " size=%llu capacity=%llu alloc_head=%llu", stat->used, stat->capacity,
	    stat->used);
	add(line, " last_scan_tick=%llu last_hash=0x%016llx same_count=%u", heap->last_scan_tick,
	    heap->last_hash, heap->same_count);
	add(line, " pid=%d uid=%u gid=%u mode=%04o pinned=%d linger_ms=%llu", heap->pid, stat->uid,
	    stat->gid, stat->mode, !!(stat->flags & DHEAP_STAT_PINNED), stat->linger_ms);
	add(line, " holders=%u exports=%u holder_pids=", stat->holders, heap->exports);
	for (u32 i = 0; i < heap->pid_count; i++)
		add(line, "%s%d", i ? "," : "", heap->pids[i]);
	add_quoted(line, "source", heap->source);
	add_quoted(line, "name", heap->name);
	add(line, "\n");
}

bool dm_dump_line(u64 cursor, bool all, struct dm_line *line)
{
	line->length = 0;
	if (!cursor) {
		add_block(line);
		line->cursor = CURSOR_FIRST_HEAP;
	} else if (dm_info_after(cursor, all, &line->info)) {
		add_heap(line, &line->info);
		line->cursor = line->info.heap.stat.id;
	}
	return line->length;
}

/* The position is a cursor, so a reader that pauses neither skips nor repeats a heap. */
static void *dump_start(struct seq_file *file, loff_t *position)
{
	return dm_dump_line(*position, true, file->private) ? file->private : NULL;
}

static void *dump_next(struct seq_file *file, void *line, loff_t *position)
{
	*position = ((struct dm_line *)line)->cursor;
	cond_resched();
	return dump_start(file, position);
}

static void dump_stop(struct seq_file *file, void *line)
{
}

static int dump_show(struct seq_file *file, void *item)
{
	const struct dm_line *line = item;

	seq_write(file, line->text, line->length);
	return 0;
}

static const struct seq_operations dump_seq_ops = {
	.start = dump_start,
	.next = dump_next,
	.stop = dump_stop,
	.show = dump_show,
};

static int dump_open(struct inode *inode, struct file *file)
{
	return seq_open_private(file, &dump_seq_ops, sizeof(struct dm_line));
}

static const struct file_operations dump_fops = {
	.owner = THIS_MODULE,
	.open = dump_open,
	.read = seq_read,
	.llseek = seq_lseek,
	.release = seq_release_private,
};

/* The module works without debugfs, so only a want of memory is an error. */
int dm_dump_init(void)
{
	folder = debugfs_create_dir(KBUILD_MODNAME, NULL);
	if (debugfs_create_file("dump", 0400, folder, NULL, &dump_fops) != ERR_PTR(-ENOMEM))
		return 0;
	dm_dump_exit();
	return -ENOMEM;
}

void dm_dump_exit(void)
{
	debugfs_remove(folder);
}
