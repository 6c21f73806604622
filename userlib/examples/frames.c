// SPDX-License-Identifier: MIT
/*
 * Passes 1080p frames from one process to another through a mapped ring:
 *
 *   frames produce 1000 &
 *   frames consume 1000
 *
 * They start in any order, and either can be killed and started again; no frame
 * is lost. A frame that was being consumed at the kill is consumed again.
 *
 * What makes that safe: the two counters alone say what is in the ring, and each
 * moves only when a frame is done. The semaphores only wake a sleeper, so a
 * count that dies with a process does no harm.
 */
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <dmemory.h>

#define NAME "frames"
#define LINGER_MS 60000 /* how long both may be down at once */
#define DEPTH 3
#define WIDTH 1920
#define ROWS (1080 * 3 / 2) /* NV12: the colour rows follow the brightness rows */

struct side {
	pthread_mutex_t taken; /* held for life by the one process that plays this side */
	sem_t wake;
	atomic_uint done; /* frames */
};

struct ring {
	struct side producer, consumer;
	u8 frames[DEPTH][ROWS][WIDTH];
};

static void check(dstatus_t status, const char *what)
{
	if (DSTATUS_IS_ERR(status))
		errx(1, "%s: %s", what, dmemory_strstatus(status));
}

static struct ring *map_ring(D_HEAP_POINTER heap)
{
	void *address;
	u64 length;

	check(DMapHeap(heap, 0, &address, &length), "map");
	if (length < sizeof(struct ring))
		errx(1, "the heap named " NAME " is no ring of frames");
	return address;
}

static void init_side(struct side *side)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&side->taken, &attributes);
	sem_init(&side->wake, 1, 0);
}

/* The name comes last, so nobody can open a half-built ring. */
static dstatus_t publish_ring(D_HEAP_POINTER *heap)
{
	dstatus_t status = DCreateHeapEx("frames", sizeof(struct ring), 0, heap);
	struct ring *ring;

	if (DSTATUS_IS_ERR(status))
		return status;
	ring = map_ring(*heap);
	init_side(&ring->producer);
	init_side(&ring->consumer);
	DUnmapHeap(ring, sizeof(*ring));
	status = DShareHeap(*heap, NAME, 0600, LINGER_MS, 0);
	if (DSTATUS_IS_ERR(status))
		DCloseHeap(*heap);
	return status;
}

static struct ring *attach(void)
{
	D_HEAP_POINTER heap;
	dstatus_t status;

	for (int tries = 0; tries < 100; tries++) {
		status = DOpenHeap(NAME, 0, &heap);
		if (status == DEPRESSURE_NOT_FOUND)
			status = publish_ring(&heap);
		/* The other side may be building its ring, and have the room for it. */
		if (status != DEPRESSURE_ALREADY_EXISTS && status != DEPRESSURE_NO_FREE_HEAPS)
			break;
		usleep(100000);
	}
	check(status, NAME);
	return map_ring(heap);
}

static void wake(struct side *side)
{
	int pending;

	if (!sem_getvalue(&side->wake, &pending) && pending <= 0)
		sem_post(&side->wake);
}

static void take_side(struct side *mine, struct side *other)
{
	int error = pthread_mutex_trylock(&mine->taken);

	if (error == EOWNERDEAD)
		error = pthread_mutex_consistent(&mine->taken);
	if (error)
		errx(1, "another process has this side of the ring");
	/* The one before may have died between finishing a frame and saying so. */
	wake(other);
}

static void produce(struct ring *ring, unsigned int count)
{
	take_side(&ring->producer, &ring->consumer);
	for (unsigned int frame = ring->producer.done; frame < count; frame++) {
		while (frame - ring->consumer.done >= DEPTH)
			sem_wait(&ring->producer.wake);
		for (unsigned int row = 0; row < ROWS; row++)
			memset(ring->frames[frame % DEPTH][row], (u8)(frame + row), WIDTH);
		ring->producer.done = frame + 1;
		wake(&ring->consumer);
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
	take_side(&ring->consumer, &ring->producer);
	for (unsigned int frame = ring->consumer.done; frame < count; frame++) {
		while (frame == ring->producer.done)
			sem_wait(&ring->consumer.wake);
		if (!is_whole(ring->frames[frame % DEPTH], frame))
			errx(1, "frame %u is damaged", frame);
		printf("frame %u\n", frame);
		fflush(stdout);
		ring->consumer.done = frame + 1;
		wake(&ring->producer);
	}
	/* Not for tidiness, which is LHGC's job: the next run must not find a finished ring. */
	DUnlinkHeap(NAME);
}

int main(int argc, char **argv)
{
	char *rest = NULL;
	unsigned int count = argc == 3 ? strtoul(argv[2], &rest, 10) : 0;

	if (count && !*rest && !strcmp(argv[1], "produce"))
		produce(attach(), count);
	else if (count && !*rest && !strcmp(argv[1], "consume"))
		consume(attach(), count);
	else
		errx(2, "usage: frames produce|consume COUNT");
	return 0;
}
