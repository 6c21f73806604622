/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_CORE_TEXT_H
#define DMEMORY_CORE_TEXT_H

#include <linux/string_helpers.h>
#include <dmemory/layout.h>

#define DM_ESCAPED_MAX(length) (4 * (length) + 1)
#define DM_ESCAPED_SOURCE_MAX DM_ESCAPED_MAX(DHEAP_SOURCE_MAX - 1)

/* Copies a user's text so that it is safe between double quotes and on a terminal. */
static inline size_t dm_escape(char *to, size_t size, const char *text)
{
	size_t length = string_escape_str(text, to, size - 1,
					  ESCAPE_HEX | ESCAPE_NAP | ESCAPE_APPEND, "\"\\");

	length = min(length, size - 1);
	to[length] = '\0';
	return length;
}

#endif
