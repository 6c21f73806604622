/* SPDX-License-Identifier: MIT */
/* All of these need the arena's lock. */
#ifndef DARENA_PAGES_H
#define DARENA_PAGES_H

#include "arena.h"

/* Like darena__find_hole(), but in a group that is @lane's or that it can take. */
u32 darena__find_hole_in_lane(darena_t *arena, u32 count, u32 lane);

bool darena__pages_are_free(const darena_t *arena, u32 first, u64 count);

/* Makes or removes a span or run of @count pages, by giving it a new first @entry. */
void darena__change_pages(darena_t *arena, u32 first, u32 count, u32 entry);

/* Takes time only for the pages that the run gains or loses. */
void darena__resize_run(darena_t *arena, u32 first, u32 old_pages, u32 entry);

/* Turns the spans that frees have emptied into free pages. */
void darena__release_empty_spans(darena_t *arena);

/* Sets the hints that lead to a group's free cells and empty spans. It needs no lock. */
void darena__advertise_group(darena_t *arena, u32 group);

/* Floors of 0 are always true, so frees need to lower them only while header.mixed is set. */
void darena__reset_floors(darena_t *arena);

/* Makes every hint true again. */
void darena__rebuild_hints(darena_t *arena);

void darena__recover_pages(darena_t *arena);

/* Reads header.extent, for which it needs no lock. False if that names no pages. */
bool darena__extent_in_change(const darena_t *arena, u32 *first, u32 *count);

#endif
