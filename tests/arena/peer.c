// SPDX-License-Identifier: MIT
/* Usage: peer FD NUMBER SEED. A worker in a program of its own, which may have another ABI. */
#include <err.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "worker.h"

int main(int argc, char **argv)
{
	int fd = argc == 4 ? (int)strtol(argv[1], NULL, 10) : -1;
	off_t size = lseek(fd, 0, SEEK_END);
	void *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	darena_t *arena;

	if (base == MAP_FAILED || darena_open_region(base, size, 0, &arena))
		errx(1, "cannot open the arena");
	work(arena, strtoul(argv[2], NULL, 10), strtoull(argv[3], NULL, 10));
}
