// SPDX-License-Identifier: MIT
/*
 * Passes 1080p frames from one process to another through a mapped ring:
 *
 *   frames consume 1000 &
 *   frames produce 1000
 *
 * They start in any order, and either can be killed and started again; no frame
 * is lost. A frame that was being consumed at the kill is consumed again.
 *
 * What makes that safe: the two counters alone say what is in the ring, and each
 * moves only when a frame is done. An event only says "look again", and a death
 * is an event too, so a signal that dies with a process does no harm.
 */
#include <err.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <dmemory.h>

#define NAME "frames"
#define LINGER_MS 60000 /* how long both may be down at once */
#define DEPTH 3
#define WIDTH 1920
#define ROWS (1080 * 3 / 2) /* NV12: the colour rows follow the brightness rows */

struct ring {
	pthread_mutex_t consumer; /* held for life, so that there is only one */
	atomic_uint produced, consumed; /* frames */
	u8 frames[DEPTH][ROWS][WIDTH];
};

static D_HEAP_POINTER heap;
static struct pollfd watch = { .events = POLLIN };

static void check(dstatus_t status, const char *what)
{
	if (DSTATUS_IS_ERR(status))
		errx(1, "%s: %s", what, dmemory_strstatus(status));
}

static struct ring *map_ring(void)
{
	void *address;
	u64 length;

	check(DMapHeap(heap, 0, &address, &length), "map");
	if (length < sizeof(struct ring))
		errx(1, "the heap named " NAME " is no ring of frames");
	return address;
}

/* The name comes last, so nobody can open a half-built ring. */
static struct ring *publish_ring(void)
{
	pthread_mutexattr_t attributes;
	struct ring *ring;

	check(DCreateHeapEx("frames", sizeof(struct ring), 0, &heap), "create");
	ring = map_ring();
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&ring->consumer, &attributes);
	check(DShareHeap(heap, NAME, 0600, LINGER_MS, 0), "share");
	return ring;
}

/* After a crash the old ring is still there, and the default block has no room for a second. */
static struct ring *become_producer(void)
{
	dstatus_t status = DOpenHeap(NAME, DHEAP_ADOPT, &heap);

	if (status == DEPRESSURE_NOT_FOUND)
		return publish_ring();
	if (status == DEPRESSURE_BUSY)
		errx(1, "another process has this side of the ring");
	check(status, "adopt");
	return map_ring();
}

static struct ring *become_consumer(void)
{
	struct ring *ring;
	int error;

	check(DWaitHeap(NAME, 0, DHEAP_WAIT_FOREVER, &heap), "wait");
	ring = map_ring();
	error = pthread_mutex_trylock(&ring->consumer);
	if (error == EOWNERDEAD)
		error = pthread_mutex_consistent(&ring->consumer);
	if (error)
		errx(1, "another process has this side of the ring");
	return ring;
}

/* The watch is older than the caller's look at the ring, so no news can slip in between. */
static void await_news(void)
{
	dh_heap_event_t event;
	dh_heap_stat_t stat;

	check(DStatHeap(heap, &stat, sizeof(stat)), "stat");
	if (!(stat.flags & DHEAP_STAT_NAMED))
		errx(1, "the ring has lost its name");
	if (poll(&watch, 1, -1) < 0)
		err(1, "poll");
	check(DReadEvent(watch.fd, &event, sizeof(event)), "read an event");
}

static void produce(struct ring *ring, unsigned int count)
{
	for (unsigned int frame = ring->produced; frame < count; frame++) {
		while (frame - ring->consumed >= DEPTH)
			await_news();
		for (unsigned int row = 0; row < ROWS; row++)
			memset(ring->frames[frame % DEPTH][row], (u8)(frame + row), WIDTH);
		ring->produced = frame + 1;
		check(DSignalHeap(heap), "signal");
	}
}

static bool is_whole(u8 rows[ROWS][WIDTH], unsigned int frame)
{
	for (unsigned int row = 0; row < ROWS; row++)
		if (rows[row][0] != (u8)(frame + row) || rows[row][WIDTH - 1] != rows[row][0])
			return false;
	return true;
}

static void consume(struct ring *ring, unsigned int count)
{
	for (unsigned int frame = ring->consumed; frame < count; frame++) {
		while (frame == ring->produced)
			await_news();
		if (!is_whole(ring->frames[frame % DEPTH], frame))
			errx(1, "frame %u is damaged", frame);
		printf("frame %u\n", frame);
		fflush(stdout);
		ring->consumed = frame + 1;
		check(DSignalHeap(heap), "signal");
	}
	/* Not for tidiness, which is LHGC's job: the next run must not find a finished ring. */
	DUnlinkHeap(NAME);
}

int main(int argc, char **argv)
{
	char *rest = NULL;
	unsigned int count = argc == 3 ? strtoul(argv[2], &rest, 10) : 0;
	bool producer = count && !strcmp(argv[1], "produce");

	if (!count || *rest || (!producer && strcmp(argv[1], "consume") != 0))
		errx(2, "usage: frames produce|consume COUNT");
	check(DWatchHeaps(NAME, 0, &watch.fd), "watch");
	if (producer)
		produce(become_producer(), count);
	else
		consume(become_consumer(), count);
	return 0;
}
