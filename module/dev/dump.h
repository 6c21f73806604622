/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_DEV_DUMP_H
#define DMEMORY_DEV_DUMP_H

#include <dmemory/ioctl.h>

#include "core/info.h"

/**
 * struct dm_line - a line of the dump, and room to make it
 * @text: ends in a newline
 * @length: bytes in @text
 * @cursor: what gives the next line
 * @info: scratch
 */
struct dm_line {
	char text[DMEMORY_LINE_MAX];
	size_t length;
	u64 cursor;
	struct dm_info info;
};

/* Makes the line at @cursor, which starts at 0. For @all see dm_info_after(). */
bool dm_dump_line(u64 cursor, bool all, struct dm_line *line);

#endif
