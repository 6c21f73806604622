// SPDX-License-Identifier: MIT
/* No byte is lost while a fill joins small pages into a huge page. */
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "aside.h"
#include "kinds.h"

#define RANGE_PAGES (HUGE_PAGE / PAGE)
#define HALF (HUGE_PAGE / 2)
#define RANGES 3
/* Each second range stays empty, so that each fill starts with small pages. */
#define SIZE (2 * RANGES * HUGE_PAGE)
#define SECTOR 512
#define VALUES 7

/* What a filler and the racer beside it share. Only the racer changes a page after its fill. */
struct board {
	atomic_size_t front; /* the next page to fill */
	atomic_uint steps;
	atomic_bool done;
	struct {
		u32 mark; /* the filler's, in the first word */
		u32 value; /* the racer's, in the second sector */
	} pages[SIZE / PAGE];
};

static struct board *board;
static u8 *bytes;
static int file, disk, pipe_ends[2];

/* An io_uring with one entry. Not every architecture that runs these tests has liburing. */
static struct {
	int fd;
	struct io_uring_params layout;
	u8 *queues;
	struct io_uring_sqe *request;
} ring;

static volatile u32 *word_of(size_t page)
{
	return (u32 *)(bytes + page * PAGE + SECTOR);
}

static void store(size_t page, u32 value)
{
	*word_of(page) = value;
}

static void write_by_call(size_t page, u32 value)
{
	assert_int_equal(pwrite(file, &value, sizeof(value), page * PAGE + SECTOR), sizeof(value));
}

static void read_from_disk(size_t page, u32 value)
{
	assert_int_equal(pread(disk, (void *)word_of(page), SECTOR, value * SECTOR), SECTOR);
}

static long register_buffer(size_t page)
{
	struct iovec buffer = { bytes + page * PAGE, PAGE };

	return syscall(SYS_io_uring_register, ring.fd, IORING_REGISTER_BUFFERS, &buffer, 1);
}

static void unregister_buffer(void)
{
	assert_done(syscall(SYS_io_uring_register, ring.fd, IORING_UNREGISTER_BUFFERS, NULL, 0));
}

static void read_into_fixed_buffer(size_t page, u32 value)
{
	assert_done(register_buffer(page));
	/* In the first range, the buffer stays pinned for all of the fault that would join. */
	while (board->front == RANGE_PAGES / 2)
		board->steps++;
	*ring.request = (struct io_uring_sqe){
		.opcode = IORING_OP_READ_FIXED,
		.fd = disk,
		.off = value * SECTOR,
		.addr = (uintptr_t)word_of(page),
		.len = SECTOR,
	};
	++*(atomic_uint *)(ring.queues + ring.layout.sq_off.tail);
	assert_int_equal(
		syscall(SYS_io_uring_enter, ring.fd, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0), 1);
	++*(atomic_uint *)(ring.queues + ring.layout.cq_off.head);
	unregister_buffer();
}

/* A pipe refers to the page itself, and so must show what is stored later. */
static void store_under_a_pipe(size_t page, u32 value)
{
	struct iovec word = { (void *)word_of(page), sizeof(u32) };
	u32 found;

	assert_int_equal(vmsplice(pipe_ends[1], &word, 1, 0), sizeof(u32));
	store(page, value);
	assert_int_equal(read(pipe_ends[0], &found, sizeof(found)), sizeof(found));
	assert_int_equal(found, value);
}

static void store_by_futex(size_t page, u32 value)
{
	assert_done(syscall(SYS_futex, word_of(page), FUTEX_WAKE_OP, 1, 1, word_of(page),
			    FUTEX_OP(FUTEX_OP_SET, value, FUTEX_OP_CMP_EQ, 0)));
}

static void store_under_mlock(size_t page, u32 value)
{
	assert_done(mlock(bytes + page * PAGE, PAGE));
	store(page, value);
	assert_done(munlock(bytes + page * PAGE, PAGE));
}

static void punch_and_store(size_t page, u32 value)
{
	assert_done(punch(file, page * PAGE, PAGE));
	assert_bytes(bytes + page * PAGE, PAGE, 0);
	board->pages[page].mark = 0;
	store(page, value);
}

/* The filler leaves out the last page of its range. */
static void cut_and_store(size_t page, u32 value)
{
	assert_done(ftruncate(file, (off_t)(page | (RANGE_PAGES - 1)) * PAGE));
	store(page, value);
	assert_done(ftruncate(file, SIZE));
}

static void store_and_migrate(size_t page, u32 value)
{
	store(page, value);
	migrate(bytes + page * PAGE, PAGE);
}

/* The limit leaves room for the rest of the range, but not for a second copy of it. */
static void store_in_a_full_cgroup(size_t page, u32 value)
{
	char limit[32];

	snprintf(limit, sizeof(limit), "%llu",
		 number_in(cgroup_file("memory.current"), "") + 3 * MIB);
	assert_int_equal(write_file(cgroup_file("memory.max"), limit), 0);
	store(page, value);
	assert_int_equal(write_file(cgroup_file("memory.max"), "max"), 0);
}

static void race_with_filler(void (*change)(size_t page, u32 value))
{
	schedule_on(0, 1, SCHED_OTHER);
	for (; !board->done; board->steps++) {
		size_t front = board->front, page;

		if (!(front % RANGE_PAGES))
			continue;
		page = front - 1 - random_below(front % RANGE_PAGES);
		assert_int_equal(*word_of(page), board->pages[page].value);
		board->pages[page].value = board->pages[page].value % VALUES + 1;
		change(page, board->pages[page].value);
	}
}

static void await_racer(void)
{
	unsigned int steps = board->steps;

	WAIT_UNTIL(board->steps > steps + 1);
}

static void fill_range(size_t first)
{
	for (size_t page = first; page < first + RANGE_PAGES - 1; page++) {
		*(volatile u32 *)(bytes + page * PAGE) = board->pages[page].mark = page + 1;
		board->front = page + 1;
		if (page % RANGE_PAGES == RANGE_PAGES / 2 - 1)
			await_racer();
	}
	board->front = 0;
	await_racer();
}

/* Returns how many bytes are in huge pages. */
static u64 check_range(size_t first)
{
	static u32 expected[PAGE / sizeof(u32)];
	u8 *mapping = mmap(NULL, HUGE_PAGE, PROT_READ, MAP_SHARED, file, (off_t)first * PAGE);
	u64 huge;

	for (size_t page = 0; page < RANGE_PAGES - 1; page++) {
		expected[0] = board->pages[first + page].mark;
		expected[SECTOR / sizeof(u32)] = board->pages[first + page].value;
		assert_int_equal(memcmp(mapping + page * PAGE, expected, PAGE), 0);
	}
	huge = mapping_bytes(mapping, "FilePmdMapped:");
	assert_done(munmap(mapping, HUGE_PAGE));
	return huge;
}

static u64 race_once(void (*change)(size_t page, u32 value))
{
	pid_t racer;
	u64 huge = 0;

	memset(board, 0, sizeof(*board));
	file = open_kind(ON_MOUNT, SIZE);
	bytes = map_file(file, SIZE);
	IN_BACKGROUND(racer)
		race_with_filler(change);
	for (size_t first = 0; first < SIZE / PAGE; first += 2 * RANGE_PAGES)
		fill_range(first);
	board->done = true;
	rig_reap(racer);
	for (size_t first = 0; first < SIZE / PAGE; first += 2 * RANGE_PAGES)
		huge += check_range(first);
	assert_done(munmap(bytes, SIZE));
	assert_done(close(file));
	return huge;
}

static void prepare_races(void)
{
	need_huge_pages();
	mount_shm("");
	board = shared_memory(sizeof(*board));
	seed_stream(0);
}

/* Returns how many ranges were joined, and stayed so. */
static u64 race(void (*change)(size_t page, u32 value))
{
	u64 huge = 0;

	for (unsigned int round = 0; round < scaled(1, 30); round++)
		huge += race_once(change);
	return huge / HUGE_PAGE;
}

/* A join gives up if it meets the racer in the middle of a write. Each try checks every byte. */
static void race_until_joined(void (*change)(size_t page, u32 value))
{
	for (int tries = 0; !race(change); tries++)
		assert_true(tries < 50);
}

TEST(a_join_loses_no_store_and_no_write)
{
	prepare_races();
	race_until_joined(store);
	race_until_joined(write_by_call);
	race_until_joined(store_by_futex);
}

TEST(a_join_takes_no_page_from_a_pipe_or_from_mlock)
{
	prepare_races();
	assert_done(pipe(pipe_ends));
	race(store_under_a_pipe);
	race(store_under_mlock);
}

/* Each sector begins with its own number. */
static void write_values_to_disk(void)
{
	u32 *sector = shared_memory(PAGE);

	disk = open_disk();
	for (*sector = 1; *sector <= VALUES; ++*sector)
		assert_int_equal(pwrite(disk, sector, SECTOR, *sector * SECTOR), SECTOR);
}

TEST(a_join_loses_no_direct_read)
{
	write_values_to_disk();
	prepare_races();
	race(read_from_disk);
}

static void *map_ring(off_t part)
{
	void *mapping = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring.fd, part);

	assert_ptr_not_equal(mapping, MAP_FAILED);
	return mapping;
}

TEST(a_join_loses_no_read_into_a_fixed_buffer)
{
	write_values_to_disk();
	prepare_races();
	ring.fd = (int)syscall(SYS_io_uring_setup, 1, &ring.layout);
	assert_done(ring.fd);
	ring.queues = map_ring(IORING_OFF_SQ_RING);
	ring.request = map_ring(IORING_OFF_SQES);

	bytes = map_file(open_kind(ON_MOUNT, PAGE), PAGE);
	if (register_buffer(0)) {
		assert_int_equal(errno, EOPNOTSUPP);
		skip_test("this kernel takes no such file as a fixed buffer");
	}
	unregister_buffer();
	race(read_into_fixed_buffer);
}

TEST(a_join_loses_no_byte_beside_holes_cuts_and_migration)
{
	start_migration();
	prepare_races();
	race(punch_and_store);
	race(cut_and_store);
	race(store_and_migrate);
	assert_true(has_migrated(1));
}

TEST(a_join_loses_no_byte_in_a_full_cgroup)
{
	enter_cgroup("max");
	prepare_races();
	race(store_in_a_full_cgroup);
	assert_int_equal(number_in(cgroup_file("memory.events"), "oom "), 0);
}

/* The open brings the file back from the attic, or stops it on its way there. */
static void open_left_file(void)
{
	file = open("left", O_RDWR);
	assert_done(file);
	bytes = map_file(file, HUGE_PAGE);
}

static void check_and_close_left_file(u64 seed)
{
	assert_bytes(bytes, HALF, seed);
	assert_bytes(bytes + HALF, HALF, seed + 1);
	assert_done(munmap(bytes, HUGE_PAGE));
	assert_done(close(file));
}

/* Fills the second half of a file once the attic has taken @copied bytes of disk for the first. */
static void join_beside_the_attic(u64 copied, u64 seed)
{
	IN_CHILD()
		make_pattern(map_file(create_file("left", HUGE_PAGE), HUGE_PAGE), HALF, seed);
	WAIT_UNTIL(info_of_file("left").attic_bytes >= copied || is_aside("left"));
	open_left_file();
	make_pattern(bytes + HALF, HALF, seed + 1);
	assert_int_equal(huge_part_of(file, HUGE_PAGE), HUGE_PAGE);
	check_and_close_left_file(seed);

	WAIT_UNTIL(is_aside("left"));
	open_left_file();
	check_and_close_left_file(seed);
	assert_done(unlink("left"));
}

TEST(a_join_loses_no_byte_of_a_file_that_goes_to_the_attic)
{
	pid_t sender;

	prepare_races();
	IN_BACKGROUND(sender) {
		schedule_on(0, 1, SCHED_OTHER);
		for (;; usleep(1000))
			set_all_aside();
	}
	for (u64 round = 0; round < scaled(1, 30); round++) {
		join_beside_the_attic(0, 6 * round + 1);
		join_beside_the_attic(1 + random_below(HALF), 6 * round + 3);
		join_beside_the_attic(UINT64_MAX, 6 * round + 5);
	}
	kill_and_reap(sender);
}

TEST_BOTH_KINDS(a_page_that_a_pipe_or_mlock_holds_stays_where_it_is)
{
	need_huge_pages();
	assert_done(pipe(pipe_ends));
	for (int locked = 0; locked < 2; locked++) {
		int fd = open_kind(kind, HUGE_PAGE);
		u8 *mapping = map_file(fd, HUGE_PAGE), found;

		assert_done(locked ? mlock(mapping, 16 * PAGE) : 0);
		assert_done(locked ? 0 :
				     vmsplice(pipe_ends[1], &(struct iovec){ mapping, 1 }, 1, 0));
		touch(mapping + PAGE, HUGE_PAGE - PAGE);
		assert_int_equal(huge_part_of(fd, HUGE_PAGE), 0);
		mapping[0] = 5;
		if (!locked) {
			assert_int_equal(read(pipe_ends[0], &found, 1), 1);
			assert_int_equal(found, 5);
		}
	}
}

TEST_BOTH_KINDS(a_futex_waiter_is_woken_after_its_page_was_joined)
{
	int fd = open_kind(kind, HUGE_PAGE);
	u8 *mapping = map_file(fd, HUGE_PAGE);
	pid_t waiter;

	need_huge_pages();
	touch(mapping, 16 * PAGE);
	IN_BACKGROUND(waiter)
		assert_done(syscall(SYS_futex, mapping + PAGE, FUTEX_WAIT, 1, NULL));
	WAIT_UNTIL(state_of_process(waiter) == 'S');
	touch(mapping, HUGE_PAGE);
	assert_int_equal(huge_part_of(fd, HUGE_PAGE), HUGE_PAGE);
	WAIT_UNTIL(syscall(SYS_futex, mapping + PAGE, FUTEX_WAKE, 1) == 1);
	rig_reap(waiter);
}
