// SPDX-License-Identifier: MIT
/* The calls that export and map heaps. */
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device.h"
#include "handle.h"
#include "status.h"

static dstatus_t export_heap(D_HEAP_POINTER heap, u32 flags, int *fd, u64 *capacity)
{
	struct dmemory_export_args args = {
		.generation = dmemory__generation(heap),
		.flags = flags,
	};
	dstatus_t status = dmemory__call_on_hold(DMEMORY_IOC_EXPORT, &args, fd);

	*capacity = args.capacity;
	return status;
}

dstatus_t DExportHeap(D_HEAP_POINTER heap, u32 flags, int *fd)
{
	u64 capacity;

	if (fd)
		*fd = -1;
	if (!heap || !fd)
		return DEPRESSURE_NULL_DATA;
	return export_heap(heap, flags, fd, &capacity);
}

static dstatus_t map_file(int fd, u64 capacity, u32 flags, void **address, u64 *length)
{
	int protection = flags & DHEAP_READ_ONLY ? PROT_READ : PROT_READ | PROT_WRITE;
	u64 page_mask = (u64)getpagesize() - 1;
	u64 whole_pages = (capacity + page_mask) & ~page_mask;
	void *mapping;

	if (whole_pages != (size_t)whole_pages)
		return DEPRESSURE_OUT_OF_MEMORY;
	mapping = mmap(NULL, whole_pages, protection, MAP_SHARED, fd, 0);
	if (mapping == MAP_FAILED)
		return dmemory__status_of(errno);
	*address = mapping;
	*length = whole_pages;
	return DEPRESSURE_STATUS_OK;
}

static dstatus_t map_heap(D_HEAP_POINTER heap, u32 flags, void **address, u64 *length)
{
	u64 capacity;
	int fd;
	dstatus_t status = export_heap(heap, flags, &fd, &capacity);

	if (DSTATUS_IS_OK(status)) {
		status = map_file(fd, capacity, flags, address, length);
		close(fd);
	}
	return status;
}

/* A fork() in the middle would give the child the descriptor or the mapping, and so the heap. */
static dstatus_t map_for_this_process(D_HEAP_POINTER heap, u32 flags, void **address, u64 *length)
{
	bool blocked = dmemory__block_fork();
	dstatus_t status = map_heap(heap, flags, address, length);

	if (DSTATUS_IS_OK(status) && madvise(*address, *length, MADV_DONTFORK)) {
		status = dmemory__status_of(errno);
		munmap(*address, *length);
		*address = NULL;
		*length = 0;
	}
	dmemory__allow_fork(blocked);
	return status;
}

static bool is_inherited_by_children(D_HEAP_POINTER heap)
{
	dh_heap_stat_t stat;

	return !dmemory__no_inherit_used || DSTATUS_IS_ERR(DStatHeap(heap, &stat, sizeof(stat))) ||
	       !(stat.flags & DHEAP_STAT_NO_INHERIT);
}

dstatus_t DMapHeap(D_HEAP_POINTER heap, u32 flags, void **address, u64 *length)
{
	dstatus_t status;
	int cancel_state;

	if (address)
		*address = NULL;
	if (length)
		*length = 0;
	if (!heap || !address || !length)
		return DEPRESSURE_NULL_DATA;

	/* A cancellation at close() would leave the descriptor, and so the heap. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	if (is_inherited_by_children(heap))
		status = map_heap(heap, flags, address, length);
	else
		status = map_for_this_process(heap, flags, address, length);
	pthread_setcancelstate(cancel_state, NULL);
	return status;
}

dstatus_t DUnmapHeap(void *address, u64 length)
{
	if (!address)
		return DEPRESSURE_NULL_DATA;
	if (length != (size_t)length)
		return DEPRESSURE_INVALID_POINTER;
	if (munmap(address, length))
		return errno == EINVAL ? DEPRESSURE_INVALID_POINTER : dmemory__status_of(errno);
	return DEPRESSURE_STATUS_OK;
}
