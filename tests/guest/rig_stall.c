// SPDX-License-Identifier: MIT
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "rig_stall.h"

static int faults;
static u8 *page;
static pthread_t thread;

void start_stall(void *(*call)(void *page))
{
	struct uffdio_register range = { .mode = UFFDIO_REGISTER_MODE_MISSING, .range.len = PAGE };
	struct uffd_msg fault;

	faults = (int)syscall(SYS_userfaultfd, 0);
	page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	range.range.start = POINTER(page);
	assert_int_equal(ioctl(faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }), 0);
	assert_int_equal(ioctl(faults, UFFDIO_REGISTER, &range), 0);
	assert_int_equal(pthread_create(&thread, NULL, call, page), 0);
	assert_int_equal(read(faults, &fault, sizeof(fault)), sizeof(fault));
}

void end_stall(void)
{
	static u8 bytes[PAGE] __attribute__((aligned(PAGE)));
	struct uffdio_copy fill = { POINTER(page), POINTER(bytes), PAGE, 0, 0 };

	memset(bytes, 'x', PAGE);
	assert_int_equal(ioctl(faults, UFFDIO_COPY, &fill), 0);
	assert_int_equal(pthread_join(thread, NULL), 0);
}
