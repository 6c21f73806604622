/* SPDX-License-Identifier: MIT */
/* Values as people type them. Each call fails with a message that names @what. */
#ifndef DMEMCTL_PARSE_H
#define DMEMCTL_PARSE_H

#include <dmemory.h>

/**
 * parse_number() - read a whole number
 * @text: decimal digits
 * @what: the option or column that it was given for
 *
 * Return: the number.
 */
u64 parse_number(const char *text, const char *what);

/**
 * parse_count() - parse_number(), but at least 1
 * @text: decimal digits
 * @what: as for parse_number()
 *
 * Return: the number.
 */
u64 parse_count(const char *text, const char *what);

/**
 * parse_size() - read a size
 * @text: "4096", "0x1000", "64K", "64KiB", "1.5g", or "64KB" for 64,000
 * @what: as for parse_number()
 *
 * Return: bytes, rounded up.
 */
u64 parse_size(const char *text, const char *what);

/**
 * parse_duration() - read a time
 * @text: "30" for seconds, "250ms", "1.5s", "5min", "1h 30min" or "forever"
 * @what: as for parse_number()
 *
 * Return: milliseconds, rounded up, or DHEAP_LINGER_FOREVER.
 */
u64 parse_duration(const char *text, const char *what);

/**
 * parse_mode() - read permission bits
 * @text: "640", "0640" or "rw-r-----"
 * @what: as for parse_number()
 *
 * Return: the bits.
 */
u32 parse_mode(const char *text, const char *what);

#endif
