/* SPDX-License-Identifier: MIT */
/* Snapshots: the heaps at one moment. dmemctl(1) defines the file, which must stay readable. */
#ifndef DMEMCTL_SNAPSHOT_H
#define DMEMCTL_SNAPSHOT_H

#include "input/device.h"

#define SNAPSHOT_FORMAT "dmemory-snapshot"
#define SNAPSHOT_VERSION 1

/**
 * struct snapshot - what leaks compares
 * @boot_id: tells boots apart
 * @load_id: tells loads of the module apart within a boot
 * @uptime_ms: when it was taken
 * @uid: who took it
 * @collected: heaps that LHGC had taken so far, of any owner
 * @own_leaks: orphans and idle heaps of @uid among them
 * @taken: those of them that the module still remembered, oldest first
 * @taken_count: entries in @taken
 * @list: the heaps, in order of id
 */
struct snapshot {
	char boot_id[40];
	u64 load_id;
	u64 uptime_ms;
	u32 uid;
	u64 collected;
	u64 own_leaks;
	struct dmemory_collection taken[DMEMORY_HISTORY_MAX];
	size_t taken_count;
	struct heap_list list;
};

/**
 * take_snapshot() - look at the heaps now
 *
 * Return: the snapshot.
 */
struct snapshot *take_snapshot(void);

/**
 * read_snapshot() - read a file, or fail with the line at fault
 * @path: the file; "-" for standard input
 *
 * Return: the snapshot. Its heaps have only the fields that leaks needs.
 */
struct snapshot *read_snapshot(const char *path);

/**
 * free_snapshot() - free a snapshot
 * @snapshot: the snapshot
 */
void free_snapshot(struct snapshot *snapshot);

#endif
