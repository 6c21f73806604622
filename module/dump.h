/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_DUMP_H
#define DMEMORY_DUMP_H

#include <dmemory/ioctl.h>

#include "info.h"

#define DM_ESCAPED_MAX(length) (4 * (length) + 1)
#define DM_ESCAPED_SOURCE_MAX DM_ESCAPED_MAX(DHEAP_SOURCE_MAX - 1)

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

/* Copies a user's text so that it is safe between double quotes and on a terminal. */
size_t dm_escape(char *to, size_t size, const char *text);

int dm_dump_init(void);
void dm_dump_exit(void);

#endif
