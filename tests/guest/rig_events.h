/* SPDX-License-Identifier: MIT */
/* Watches, and their events as text. */
#ifndef RIG_EVENTS_H
#define RIG_EVENTS_H

#include "rig.h"

#define PREFIX DHEAP_WATCH_PREFIX
#define EVERYTHING (DHEAP_WATCH_PREFIX | DHEAP_WATCH_LIFECYCLE)

int watch_on(const char *name, u32 flags);
/* Creates a heap of one page, and shares it. */
D_HEAP_POINTER publish(const char *source, const char *name, u32 mode, u64 linger_ms);

bool is_readable(int watch);
/* Returns false if there is none. */
bool take_event(int watch, dh_heap_event_t *event);
/* The next event, which must be there and be of @kind. */
dh_heap_event_t next_event(int watch, u32 kind);

/*
 * Takes all events, and describes each by its kind, source, name and count:
 * "NAMED old cam, SIGNALED old cam x2, CLOSED old". The next call reuses the text.
 */
const char *take_events(int watch);
#define assert_events(watch, text) assert_string_equal(take_events(watch), text)

#endif
