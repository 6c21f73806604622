/* SPDX-License-Identifier: MIT */
/* The heaps that LHGC took. */
#ifndef DMEMCTL_COLLECTION_H
#define DMEMCTL_COLLECTION_H

#include <dmemory.h>
#include <jansson.h>

#include "input/mounts.h"

/**
 * collection_name() - tell what a heap that LHGC took was called
 * @heap: the heap
 *
 * Return: its last name, a file's whole path, or "".
 */
struct place collection_name(const struct dmemory_collection *heap);

/**
 * set_identity() - add the members "store", "name" and "path"
 * @object: where
 * @flags: the heap's DHEAP_STAT_*
 * @name: its name, a file's whole path, or ""
 */
void set_identity(json_t *object, u32 flags, const char *name);

/**
 * set_collection() - describe in JSON a heap that LHGC took
 * @object: receives the members
 * @heap: the heap
 */
void set_collection(json_t *object, const struct dmemory_collection *heap);

#endif
