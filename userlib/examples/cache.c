// SPDX-License-Identifier: MIT
/*
 * A cache that survives its process. For each number N on standard input it
 * prints how many primes lie below N. Kill it and start it again within ten
 * minutes, and it still knows its answers; after that LHGC takes the heap.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <dmemory.h>

#define NAME "prime-cache"
#define LINGER_MS (10ULL * 60 * 1000)
#define ENTRIES 4096
#define LARGEST 100000000

/* A new heap is all zeros, which is a right entry: no prime lies below 0. */
struct entry {
	u64 limit;
	u64 primes;
};

static void check(dstatus_t status, const char *what)
{
	if (DSTATUS_IS_ERR(status))
		errx(1, "%s: %s", what, dmemory_strstatus(status));
}

static D_HEAP_POINTER open_cache(void)
{
	for (;;) {
		D_HEAP_POINTER heap;
		dstatus_t status = DOpenHeap(NAME, 0, &heap);

		if (status != DEPRESSURE_NOT_FOUND) {
			check(status, "open " NAME);
			return heap;
		}
		check(DCreateHeapEx("cache", ENTRIES * sizeof(struct entry), 0, &heap), "create");
		status = DShareHeap(heap, NAME, 0600, LINGER_MS, 0);
		if (status != DEPRESSURE_ALREADY_EXISTS) {
			check(status, "share " NAME);
			return heap;
		}
		/* Another process was quicker, so use its cache. */
		DCloseHeap(heap);
	}
}

static u64 count_primes(size_t limit)
{
	char *composite = calloc(limit + 1, 1);
	u64 primes = 0;

	if (!composite)
		err(1, "sieve");
	for (size_t n = 2; n < limit; n++) {
		if (composite[n])
			continue;
		primes++;
		for (size_t multiple = 2 * n; multiple < limit; multiple += n)
			composite[multiple] = 1;
	}
	free(composite);
	return primes;
}

/* No read sees half of a write, so several processes can share the cache without a lock. */
static void answer(D_HEAP_POINTER cache, u64 limit)
{
	u64 offset = limit % ENTRIES * sizeof(struct entry);
	const char *origin = "cached";
	struct entry entry;

	check(DReadHeap(cache, offset, &entry, sizeof(entry)), "read");
	if (entry.limit != limit) {
		entry = (struct entry){ limit, count_primes(limit) };
		check(DWriteHeap(cache, offset, &entry, sizeof(entry)), "write");
		origin = "computed";
	}
	printf("%llu primes below %llu (%s)\n", entry.primes, limit, origin);
	fflush(stdout);
}

int main(void)
{
	D_HEAP_POINTER cache = open_cache();
	char line[64];

	for (int number = 1; fgets(line, sizeof(line), stdin); number++) {
		char *rest;
		u64 limit = strtoull(line, &rest, 10);

		if (rest[strspn(rest, " \t\r\n")] || limit > LARGEST)
			errx(1, "line %d is not a number from 0 to %d", number, LARGEST);
		if (rest != line)
			answer(cache, limit);
	}
	return 0;
}
