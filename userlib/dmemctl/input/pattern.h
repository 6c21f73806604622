/* SPDX-License-Identifier: MIT */
/* Extended regular expressions. Each call fails past the limits of time and memory. */
#ifndef DMEMCTL_PATTERN_H
#define DMEMCTL_PATTERN_H

#include <stdbool.h>

struct pattern;

/**
 * pattern_new() - compile a regular expression, or fail
 * @text: the expression, which must last. Give the first before opening the device.
 * @any_case: letter case means nothing
 *
 * Return: a pattern that lasts until the program ends.
 */
struct pattern *pattern_new(const char *text, bool any_case);

/**
 * pattern_matches() - search a text
 * @pattern: the pattern
 * @text: the text
 *
 * Return: whether some part of it matches.
 */
bool pattern_matches(const struct pattern *pattern, const char *text);

#endif
