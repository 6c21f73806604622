/* SPDX-License-Identifier: MIT */
/* Watches. Each call fails by itself. */
#ifndef DMEMCTL_WATCH_H
#define DMEMCTL_WATCH_H

#include <dmemory.h>
#include <stdbool.h>

/**
 * start_watch() - start a watch, and leave the device closed
 * @name: as for DWatchHeaps()
 * @flags: as for DWatchHeaps()
 *
 * Return: a descriptor for poll() and next_event().
 */
int start_watch(const char *name, u32 flags);

/**
 * next_event() - take an event, without waiting
 * @fd: from start_watch()
 * @event: receives it
 *
 * Return: false if there is none yet.
 */
bool next_event(int fd, dh_heap_event_t *event);

#endif
