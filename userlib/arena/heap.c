// SPDX-License-Identifier: MIT
/* Arenas in heaps: the only file that needs libdmemory-user. */
#include "arena.h"

dstatus_t darena_open(D_HEAP_POINTER heap, u32 flags, darena_t **arena)
{
	dstatus_t status;
	void *base;
	u64 length;

	if (!arena)
		return DEPRESSURE_NULL_DATA;
	*arena = NULL;
	status = DMapHeap(heap, flags & DARENA_READ_ONLY ? DHEAP_READ_ONLY : 0, &base, &length);
	if (DSTATUS_IS_ERR(status))
		return status;
	status = darena_open_region(base, length, flags, arena);
	if (DSTATUS_IS_ERR(status)) {
		DUnmapHeap(base, length);
		return status;
	}
	(*arena)->unmap = DUnmapHeap;
	(*arena)->mapped_bytes = length;
	return DEPRESSURE_STATUS_OK;
}
