/* SPDX-License-Identifier: MIT */
#ifndef DARENA_BACKING_H
#define DARENA_BACKING_H

#include <stdbool.h>

/* Whether each page of a range that mincore() calls absent is sure to be zero. False in doubt. */
bool darena__absent_pages_are_holes(const void *start, const void *end);

#endif
