/* SPDX-License-Identifier: MIT */
/* The heaps that LHGC took. */
#ifndef DMEMCTL_COLLECTION_H
#define DMEMCTL_COLLECTION_H

#include <dmemory.h>
#include <jansson.h>

/**
 * set_collection() - describe in JSON a heap that LHGC took
 * @object: receives the members
 * @heap: the heap
 */
void set_collection(json_t *object, const struct dmemory_collection *heap);

#endif
