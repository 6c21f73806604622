// SPDX-License-Identifier: MIT
/* Usage: arena-sample ROOT. Writes an arena for dmemctl's tests to standard output. */
#include <dmemory-arena.h>
#include <stdio.h>
#include <string.h>

static _Alignas(4096) char memory[256 * 1024];

int main(int argc, char **argv)
{
	darena_t *arena;
	void *gap;

	if (argc != 2 || darena_open_region(memory, sizeof(memory), DARENA_CREATE, &arena))
		return 1;
	darena_set_root(arena, argv[1], memcpy(darena_malloc(arena, 16), "kept", 4));
	memcpy(darena_malloc(arena, 16), "lost", 4);
	gap = darena_malloc(arena, 20480);
	darena_malloc_noptr(arena, 20480);
	darena_free(arena, gap);
	darena_free(arena, gap);
	darena_close(arena);
	return fwrite(memory, sizeof(memory), 1, stdout) != 1 || fflush(stdout);
}
