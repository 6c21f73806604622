/* SPDX-License-Identifier: MIT */
/* All of these need the arena's lock. */
#ifndef DARENA_PAGES_H
#define DARENA_PAGES_H

#include "arena.h"

/* The first @count free pages in a row whose address is a multiple of @alignment, or NONE. */
u32 darena__find_hole(darena_t *arena, u32 count, size_t alignment);

/* Like darena__find_hole(), but in a group that is @lane's or that it can take. */
u32 darena__find_hole_in_lane(darena_t *arena, u32 count, u32 lane);

bool darena__pages_are_free(const darena_t *arena, u32 first, u64 count);

/*
 * Makes, resizes or removes the span or run at @first by giving it a new first
 * @entry. @count is the longer of its old and new lengths.
 */
void darena__change_pages(darena_t *arena, u32 first, u32 count, u32 entry);

/* Turns the spans that frees have emptied into free pages. */
void darena__release_empty_spans(darena_t *arena);

/* Makes every hint true again. */
void darena__rebuild_hints(darena_t *arena);

void darena__recover_pages(darena_t *arena);

/* Reads header.extent, for which it needs no lock. False if that names no pages. */
bool darena__extent_in_change(const darena_t *arena, u32 *first, u32 *count);

#endif
