/* SPDX-License-Identifier: MIT */
/* The module's tracepoints, through a tracefs instance that disturbs no other tracing. */
#ifndef DMEMCTL_TRACE_H
#define DMEMCTL_TRACE_H

#include <dmemory.h>
#include <stdbool.h>

/**
 * struct event - one hit of a tracepoint
 * @lost: if not 0, this many events were dropped, and no other field is set
 * @time_us: on CLOCK_REALTIME
 * @kind: create, close, orphan, collect or move
 * @reason: for collect; otherwise empty
 * @command: of the thread that caused it; advisory, and empty if unknown
 * @pid: that thread
 * @id: the heap's
 * @slot: its first slot; after a move, the new one
 * @from: for a move, the old one
 * @slots: how many it spans
 * @capacity: its size
 * @uid: its owner
 * @source: its label, not escaped
 */
struct event {
	u64 lost;
	u64 time_us;
	char kind[16];
	char reason[16];
	char command[17];
	u64 pid;
	u64 id;
	u64 slot;
	u64 from;
	u64 slots;
	u64 capacity;
	u64 uid;
	char source[DHEAP_SOURCE_MAX];
};

/**
 * trace_start() - start tracing until the program exits, or fail
 *
 * Return: a descriptor to poll().
 */
int trace_start(void);

/**
 * trace_next() - take an event, without waiting
 * @event: receives it
 *
 * Return: false if there is none yet.
 */
bool trace_next(struct event *event);

/**
 * trace_is_on() - ask whether events can still come
 *
 * Return: false once the module has been unloaded.
 */
bool trace_is_on(void);

#endif
