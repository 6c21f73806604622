// SPDX-License-Identifier: MIT
/*
 * No wake-up is lost. Publishers get bursts of random orders, and they and the
 * subscribers are killed in the middle. A subscriber looks at a heap only when
 * an event says so, and sleeps with no time limit. After each burst, what it
 * believes must become what is true, with no further event to help it.
 */
#include <poll.h>
#include <stdatomic.h>
#include <sys/epoll.h>

#include "rig_events.h"

#define NAMES 4
#define BURST 12

enum order {
	WRITE,
	REPLACE,
	CLOSE,
	UNLINK,
	REPORT
};
enum style {
	ONE_EDGE_FOR_EACH_NAME,
	POLL_ON_A_PREFIX,
	POLL_AND_WATCH_ANEW,
	STYLES
};

static const char *const names[NAMES] = { "cam/0", "cam/1", "cam/2", "cam/3" };

/* What is known of a name: all zeros while no heap has it. */
struct view {
	u64 id, value, has_sharer;
};

struct board {
	struct view beliefs[STYLES][NAMES];
	atomic_uint last_value;
	atomic_bool done[NAMES];
};

static struct board *board;

static struct view look_at(int name)
{
	struct view view = { 0 };
	D_HEAP_POINTER heap;
	dstatus_t status = DOpenHeap(names[name], DHEAP_READ_ONLY, &heap);

	if (status == DEPRESSURE_NOT_FOUND)
		return view;
	assert_ok(status);
	view.id = stat_of(heap).id;
	view.has_sharer = !!(stat_of(heap).flags & DHEAP_STAT_SHARER_ALIVE);
	assert_ok(DReadHeap(heap, 0, &view.value, sizeof(view.value)));
	assert_ok(DCloseHeap(heap));
	return view;
}

static void learn(struct view beliefs[NAMES], const dh_heap_event_t *event)
{
	int name = event->name[4] - '0';
	struct view *belief = &beliefs[name];

	if (event->kind == DHEAP_EVENT_HOLDER_GONE || event->kind == DHEAP_EVENT_COLLECTED)
		return;
	assert_in_range(name, 0, NAMES - 1);
	assert_int_equal(belief->id, event->kind == DHEAP_EVENT_NAMED ? 0 : event->id);
	switch (event->kind) {
	case DHEAP_EVENT_NAMED:
		*belief = look_at(name);
		belief->id = event->id;
		break;
	case DHEAP_EVENT_UNNAMED:
		*belief = (struct view){ 0 };
		break;
	case DHEAP_EVENT_SHARER_BACK:
		belief->has_sharer = true;
		break;
	case DHEAP_EVENT_SHARER_GONE:
		/* It may have died between its write and its signal. */
		belief->has_sharer = false;
		belief->value = look_at(name).value;
		break;
	default:
		assert_int_equal(event->kind, DHEAP_EVENT_SIGNALED);
		belief->value = look_at(name).value;
	}
}

static void learn_all(struct view beliefs[NAMES], int watch)
{
	dh_heap_event_t event;

	while (take_event(watch, &event))
		learn(beliefs, &event);
}

static void subscribe_by_edges(struct view beliefs[NAMES])
{
	struct epoll_event ready = { .events = EPOLLIN | EPOLLET };
	int epoll = epoll_create1(0);

	for (int name = 0; name < NAMES; name++) {
		ready.data.fd = watch_on(names[name], 0);
		assert_int_equal(epoll_ctl(epoll, EPOLL_CTL_ADD, ready.data.fd, &ready), 0);
	}
	while (epoll_wait(epoll, &ready, 1, -1) == 1)
		learn_all(beliefs, ready.data.fd);
}

/* A new watch races with the publishers, and must still tell the whole story. */
static void subscribe_by_poll(struct view beliefs[NAMES], bool anew)
{
	struct pollfd request = { .fd = watch_on("cam/", PREFIX), .events = POLLIN };

	while (poll(&request, 1, -1) == 1) {
		if (anew) {
			close(request.fd);
			memset(beliefs, 0, NAMES * sizeof(*beliefs));
			request.fd = watch_on("cam/", PREFIX);
		}
		learn_all(beliefs, request.fd);
	}
}

static pid_t start_subscriber(enum style style)
{
	struct view *beliefs = memset(board->beliefs[style], 0, sizeof(board->beliefs[style]));
	pid_t pid;

	IN_BACKGROUND(pid) {
		if (style == ONE_EDGE_FOR_EACH_NAME)
			subscribe_by_edges(beliefs);
		else
			subscribe_by_poll(beliefs, style == POLL_AND_WATCH_ANEW);
		fail();
	}
	return pid;
}

/* The four names have each store, with and without a linger time. */
static D_HEAP_POINTER share_new(int name, u32 flags)
{
	D_HEAP_POINTER heap = create_with(PAGE, name & 1 ? DHEAP_ELASTIC : 0);

	assert_ok(DShareHeap(heap, names[name], 0600, name & 2 ? DHEAP_LINGER_FOREVER : 0, flags));
	return heap;
}

static D_HEAP_POINTER adopt_or_share(int name)
{
	D_HEAP_POINTER heap;
	dstatus_t status = DOpenHeap(names[name], DHEAP_ADOPT, &heap);

	if (status == DEPRESSURE_NOT_FOUND)
		return share_new(name, 0);
	assert_ok(status);
	return heap;
}

/* Returns the heap that the publisher holds afterwards, or NULL. */
static D_HEAP_POINTER obey(int name, D_HEAP_POINTER heap, enum order order)
{
	D_HEAP_POINTER next = NULL;

	if (order == WRITE) {
		u64 value = ++board->last_value;

		assert_ok(DWriteHeap(heap, 0, &value, sizeof(value)));
		assert_ok(DSignalHeap(heap));
		return heap;
	}
	if (order == REPLACE)
		next = share_new(name, DHEAP_REPLACE);
	if (order == UNLINK)
		assert_ok(DUnlinkHeap(names[name]));
	assert_ok(DCloseHeap(heap));
	return next;
}

static struct publisher {
	pid_t pid;
	int orders;
} publishers[NAMES];

static struct publisher start_publisher(int name)
{
	int ends[2];
	pid_t pid;

	assert_int_equal(pipe(ends), 0);
	IN_BACKGROUND(pid) {
		D_HEAP_POINTER heap = NULL;

		for (u8 order; read(ends[0], &order, 1) == 1;) {
			if (order == REPORT)
				board->done[name] = true;
			else
				heap = obey(name, heap ? heap : adopt_or_share(name), order);
		}
	}
	close(ends[0]);
	return (struct publisher){ pid, ends[1] };
}

static void order_burst(int name)
{
	size_t count = random_below(BURST);
	u8 orders[BURST];

	for (size_t i = 0; i < count; i++)
		orders[i] = random_below(2) ? WRITE : random_below(REPORT);
	orders[count++] = REPORT;
	if (!publishers[name].pid)
		publishers[name] = start_publisher(name);
	board->done[name] = false;
	assert_int_equal(write(publishers[name].orders, orders, count), count);
}

static void kill_publisher(int name)
{
	kill_and_reap(publishers[name].pid);
	close(publishers[name].orders);
	publishers[name].pid = 0;
	board->done[name] = true;
}

static bool all_know_the_truth_of(int name)
{
	struct view truth = look_at(name);

	for (int style = 0; style < STYLES; style++)
		if (memcmp(&board->beliefs[style][name], &truth, sizeof(truth)) != 0)
			return false;
	return true;
}

TEST(no_wake_up_is_lost_under_kills)
{
	pid_t subscribers[STYLES];

	seed_stream(0);
	board = shared_memory(sizeof(*board));
	for (int style = 0; style < STYLES; style++)
		subscribers[style] = start_subscriber(style);
	for (unsigned int round = scaled(40, 2000); round; round--) {
		int victim = (int)random_below(NAMES + STYLES);

		for (int name = 0; name < NAMES; name++)
			order_burst(name);
		usleep(random_below(3000));
		if (victim < NAMES) {
			kill_publisher(victim);
		} else {
			kill_and_reap(subscribers[victim - NAMES]);
			subscribers[victim - NAMES] = start_subscriber(victim - NAMES);
		}
		for (int name = 0; name < NAMES; name++)
			WAIT_UNTIL(board->done[name] && all_know_the_truth_of(name));
	}
}

/* A signal that nobody watches takes a short cut, which a new watch must not fall through. */
TEST(a_new_watch_sees_the_news_or_hears_the_signal)
{
	atomic_uint *news = shared_memory(PAGE), *asked = news + 1, *signaled = news + 2;
	unsigned int rounds = scaled(200, 20000);
	D_HEAP_POINTER heap = publish("a", "cam", 0600, 0);
	pid_t publisher;

	seed_stream(0);
	IN_BACKGROUND(publisher) {
		for (unsigned int round = 1; round <= rounds; round++) {
			while (*asked < round)
				sched_yield();
			for (u64 delay = random_below(8); delay; delay--)
				stat_of(heap);
			*news = round;
			assert_ok(DSignalHeap(heap));
			*signaled = round;
		}
		assert_ok(DCloseHeap(heap));
	}
	for (unsigned int round = 1; round <= rounds; round++) {
		bool seen;
		int watch;

		assert_ok(DSignalHeap(heap));
		*asked = round;
		watch = watch_on("cam", 0);
		seen = *news == round;
		while (*signaled < round)
			sched_yield();
		if (!seen)
			assert_events(watch, "NAMED a cam, SIGNALED a cam");
		close(watch);
	}
	rig_reap(publisher);
}
