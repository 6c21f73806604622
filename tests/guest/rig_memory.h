/* SPDX-License-Identifier: MIT */
/* Using a heap's memory, and asking the kernel what came of it. */
#ifndef RIG_MEMORY_H
#define RIG_MEMORY_H

#include "rig.h"

/* What an elastic heap with so many @bytes of pages takes of the limit. */
#define RESERVED(bytes) ((bytes) + 2048)

#define HUGE_PAGE (2 * MIB)
#define THP "/sys/kernel/mm/transparent_hugepage/"

dstatus_t try_create(u64 capacity, u32 flags);
u64 resident(D_HEAP_POINTER heap);

/* Maps for reading and writing; @type is MAP_SHARED or MAP_PRIVATE. */
u8 *map_fd(int fd, size_t size, int type);
/* Writes 1 to the first byte of each page. */
void touch(u8 *bytes, size_t size);
/* Compares with what make_pattern() gives. */
void assert_bytes(const u8 *bytes, size_t size, u64 seed);
int punch(int fd, u64 offset, u64 size);
void drop_caches(void);
/* A new file on the guest's disk, for direct I/O. */
int open_disk(void);

/* Skips the test unless mappings can have huge pages, and binds it to the first processor. */
void need_huge_pages(void);
/* How much of a file a new mapping gets in huge pages. */
u64 huge_part_of(int fd, size_t size);

int wait_status(pid_t pid);
/* The signal that ends a child that reads @byte, or 0. */
int signal_from_reading(const u8 *byte);

/* The number after the first @key in a file. */
u64 number_in(const char *path, const char *key);
/* A line of smaps, such as "Rss:", for the mapping at @start. */
u64 mapping_bytes(const void *start, const char *key);
u64 machine_bytes(void);

/* Each test has one cgroup. This moves the caller into it, and sets its memory.max. */
void enter_cgroup(const char *limit);
const char *cgroup_file(const char *name);
/* The cgroup pays for @size bytes of heaps and files, and for less than a MiB besides. */
void assert_charged(u64 size);

#endif
