// SPDX-License-Identifier: GPL-2.0-only
/* The dump as a file in debugfs. */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/seq_file.h>

#include "dev/debugfs.h"
#include "dev/dump.h"

static struct dentry *folder;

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
int dm_debugfs_init(void)
{
	folder = debugfs_create_dir(KBUILD_MODNAME, NULL);
	if (debugfs_create_file("dump", 0400, folder, NULL, &dump_fops) != ERR_PTR(-ENOMEM))
		return 0;
	dm_debugfs_exit();
	return -ENOMEM;
}

void dm_debugfs_exit(void)
{
	debugfs_remove(folder);
}
