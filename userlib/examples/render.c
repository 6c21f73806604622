// SPDX-License-Identifier: MIT
/*
 * An ordinary user of POSIX shared memory, which knows nothing of dmemory. It
 * fills a segment of 48 MiB, and removes it when it is asked to stop.
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define NAME "/picture"
#define SIZE (48 << 20)

int main(void)
{
	int fd = shm_open(NAME, O_RDWR | O_CREAT | O_EXCL, 0600), received;
	sigset_t stop;
	void *picture;

	if (fd < 0)
		err(1, "cannot create %s", NAME);
	picture = ftruncate(fd, SIZE) ? MAP_FAILED :
					mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (picture == MAP_FAILED) {
		warn("cannot map %s", NAME);
		shm_unlink(NAME);
		return 1;
	}
	memset(picture, 0xff, SIZE);

	sigemptyset(&stop);
	sigaddset(&stop, SIGINT);
	sigaddset(&stop, SIGTERM);
	sigprocmask(SIG_BLOCK, &stop, NULL);
	printf("render: %s is ready\n", NAME);
	fflush(stdout);
	sigwait(&stop, &received);
	return !!shm_unlink(NAME);
}
