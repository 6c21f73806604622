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

dstatus_t DMapHeap(D_HEAP_POINTER heap, u32 flags, void **address, u64 *length)
{
	int fd, cancel_state;
	dstatus_t status;
	u64 capacity;

	if (address)
		*address = NULL;
	if (length)
		*length = 0;
	if (!heap || !address || !length)
		return DEPRESSURE_NULL_DATA;

	/* A cancellation at close() would leave the descriptor, and so the heap. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	status = export_heap(heap, flags, &fd, &capacity);
	if (DSTATUS_IS_OK(status)) {
		status = map_file(fd, capacity, flags, address, length);
		close(fd);
	}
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
