// SPDX-License-Identifier: MIT
/*
 * A key-value store that any number of processes share, and that survives their
 * being killed. Build: cc kvstore.c -ldmemory-arena -ldmemory-user -pthread
 *
 * The recipe: build an object in private, publish it with one store, and free
 * what that replaced. A kill then leaks at most one entry, and never leaves
 * the table half changed, so the next owner of a robust mutex has nothing to mend.
 */
#include <dmemory-arena.h>
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define STORE_BYTES (4 << 20)
#define BUCKETS 4096
#define LOCKS 64
#define WORKERS 4
#define STRESS_KEYS 500
#define STRESS_PREFIX "stress-"
#define KILLS_PER_RECOVERY 100

/* Objects hold refs, never pointers: each process maps the heap somewhere else. */
struct table {
	_Atomic u64 buckets[BUCKETS];
	u64 locks;
};

struct node {
	_Atomic u64 next;
	u64 pair; /* key, NUL, value, NUL */
};

static darena_t *arena;
static struct table *table;
static pthread_mutex_t *locks;

static void check(dstatus_t status, const char *action)
{
	if (DSTATUS_IS_ERR(status))
		errx(2, "cannot %s: %s", action, dmemory_strstatus(status));
}

static void *or_full(void *object)
{
	if (!object)
		errx(2, "the store is full");
	return object;
}

/* The heap gets its name only when it is complete, so nobody sees half a store. */
static dstatus_t create_store(const char *name, D_HEAP_POINTER *heap)
{
	pthread_mutexattr_t robust;
	dstatus_t status;

	check(DCreateHeapEx("kvstore", STORE_BYTES, 0, heap), "create a heap");
	check(darena_open(*heap, DARENA_CREATE, &arena), "format the heap");
	table = or_full(darena_calloc(arena, 1, sizeof(*table)));
	locks = or_full(darena_malloc_noptr(arena, LOCKS * sizeof(pthread_mutex_t)));
	pthread_mutexattr_init(&robust);
	pthread_mutexattr_setpshared(&robust, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
	for (int i = 0; i < LOCKS; i++)
		pthread_mutex_init(&locks[i], &robust);
	table->locks = darena_ref(arena, locks);
	check(darena_set_root(arena, "kvstore", table), "name the table");
	darena_close(arena);

	status = DShareHeap(*heap, name, 0600, DHEAP_LINGER_FOREVER, 0);
	if (status != DEPRESSURE_ALREADY_EXISTS)
		return status;
	DCloseHeap(*heap);
	return DOpenHeap(name, 0, heap);
}

static void open_store(const char *name, bool create)
{
	D_HEAP_POINTER heap;
	dstatus_t status = DOpenHeap(name, 0, &heap);

	if (status == DEPRESSURE_NOT_FOUND && create)
		status = create_store(name, &heap);
	check(status, "open the heap");
	status = darena_open(heap, 0, &arena);
	DCloseHeap(heap);
	check(status, "open the arena");
	table = darena_root(arena, "kvstore");
	if (!table)
		errx(2, "the arena holds no store");
	locks = darena_ptr(arena, table->locks);
}

static size_t bucket_of(const char *key)
{
	size_t hash = 5381;

	while (*key)
		hash = hash * 33 + (unsigned char)*key++;
	return hash % BUCKETS;
}

static void lock_bucket(size_t bucket)
{
	if (pthread_mutex_lock(&locks[bucket % LOCKS]) == EOWNERDEAD)
		pthread_mutex_consistent(&locks[bucket % LOCKS]);
}

static void unlock_bucket(size_t bucket)
{
	pthread_mutex_unlock(&locks[bucket % LOCKS]);
}

static char *value_of(char *pair)
{
	return pair + strlen(pair) + 1;
}

/* Returns the word that refers to the key's node, or the 0 that ends its bucket. */
static _Atomic u64 *find(size_t bucket, const char *key)
{
	_Atomic u64 *link = &table->buckets[bucket];
	struct node *node;

	while ((node = darena_ptr(arena, *link)) && strcmp(darena_ptr(arena, node->pair), key) != 0)
		link = &node->next;
	return link;
}

static void free_node(struct node *node)
{
	if (node)
		darena_free(arena, darena_ptr(arena, node->pair));
	darena_free(arena, node);
}

static void set(const char *key, const char *value)
{
	char *pair = or_full(darena_malloc_noptr(arena, strlen(key) + strlen(value) + 2));
	struct node *fresh = darena_calloc(arena, 1, sizeof(*fresh)), *node;
	size_t bucket = bucket_of(key);
	_Atomic u64 *link;

	if (!fresh)
		darena_free(arena, pair);
	fresh = or_full(fresh);
	memcpy(pair, key, strlen(key) + 1);
	memcpy(value_of(pair), value, strlen(value) + 1);
	fresh->pair = darena_ref(arena, pair);

	lock_bucket(bucket);
	link = find(bucket, key);
	node = darena_ptr(arena, *link);
	if (node)
		fresh->next = node->next;
	*link = darena_ref(arena, fresh);
	unlock_bucket(bucket);
	free_node(node);
}

/* Returns a copy of the value for the caller to free, or NULL. */
static char *get(const char *key)
{
	size_t bucket = bucket_of(key);
	struct node *node;
	char *value;

	lock_bucket(bucket);
	node = darena_ptr(arena, *find(bucket, key));
	value = node ? strdup(value_of(darena_ptr(arena, node->pair))) : NULL;
	unlock_bucket(bucket);
	if (node && !value)
		err(2, "cannot copy the value");
	return value;
}

static bool erase(const char *key)
{
	size_t bucket = bucket_of(key);
	_Atomic u64 *link;
	struct node *node;

	lock_bucket(bucket);
	link = find(bucket, key);
	node = darena_ptr(arena, *link);
	if (node)
		*link = node->next;
	unlock_bucket(bucket);
	free_node(node);
	return node;
}

static size_t visit_pairs(void (*visit)(const char *key, const char *value))
{
	size_t count = 0;

	for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
		lock_bucket(bucket);
		for (u64 ref = table->buckets[bucket]; ref; count++) {
			const struct node *node = darena_ptr(arena, ref);
			char *pair = darena_ptr(arena, node->pair);

			visit(pair, value_of(pair));
			ref = node->next;
		}
		unlock_bucket(bucket);
	}
	return count;
}

static void print_escaped(const char *text, char end)
{
	for (; *text; text++)
		if (*text < ' ' || *text > '~' || *text == '\\')
			printf("\\x%02x", (unsigned char)*text);
		else
			putchar(*text);
	putchar(end);
}

static void print_pair(const char *key, const char *value)
{
	print_escaped(key, '\t');
	print_escaped(value, '\n');
}

static u64 recover(void)
{
	u64 freed;

	check(darena_collect(arena, &freed), "collect");
	return freed;
}

/* A worker's value is one letter many times, and its length follows from the letter. */
static size_t length_for(char letter)
{
	return (size_t)(letter - 'a' + 1) * (letter - 'a' + 1) * 3;
}

static void verify_pair(const char *key, const char *value)
{
	const char letter[] = { value[0], '\0' };

	if (!strncmp(key, STRESS_PREFIX, strlen(STRESS_PREFIX)) &&
	    (strlen(value) != length_for(*value) || value[strspn(value, letter)]))
		errx(2, "a value is damaged");
}

static void work_once(void)
{
	char key[32], value[26 * 26 * 3 + 1] = "", letter = (char)('a' + random() % 26), *found;

	snprintf(key, sizeof(key), STRESS_PREFIX "%ld", random() % STRESS_KEYS);
	found = get(key);
	if (found)
		verify_pair(key, found);
	free(found);
	if (random() % 4)
		set(key, memset(value, letter, length_for(letter)));
	else
		erase(key);
}

static pid_t start_worker(void)
{
	pid_t parent = getpid(), pid = fork();

	if (pid < 0)
		err(2, "cannot fork");
	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(0);
	srandom(getpid());
	for (;;)
		work_once();
}

static void kill_worker(pid_t pid)
{
	int status;

	kill(pid, SIGKILL);
	if (waitpid(pid, &status, 0) < 0 || !WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
		errx(2, "a worker failed before it was killed");
}

static void kill_at_random(long kills)
{
	pid_t workers[WORKERS];

	for (int i = 0; i < WORKERS; i++)
		workers[i] = start_worker();
	while (kills--) {
		pid_t *victim = &workers[random() % WORKERS];

		usleep(random() % 5000);
		kill_worker(*victim);
		check(darena_check(arena), "verify the arena");
		*victim = start_worker();
	}
	for (int i = 0; i < WORKERS; i++)
		kill_worker(workers[i]);
}

static void stress(long kills)
{
	u64 freed = 0;

	srandom(getpid());
	for (long left = kills; left > 0; left -= KILLS_PER_RECOVERY) {
		kill_at_random(left < KILLS_PER_RECOVERY ? left : KILLS_PER_RECOVERY);
		freed += recover();
	}
	printf("%ld kills, %zu keys intact, %llu leaked bytes collected\n", kills,
	       visit_pairs(verify_pair), freed);
}

static long parse_kills(const char *text)
{
	char *end;
	long kills = strtol(text, &end, 10);

	if (*end || kills < 1 || kills > 1000000)
		errx(2, "KILLS must be a number from 1 to 1000000");
	return kills;
}

static bool is_command(int argc, char **argv, const char *name, int operands)
{
	return argc == 3 + operands && !strcmp(argv[2], name);
}

int main(int argc, char **argv)
{
	bool found = true;

	if (is_command(argc, argv, "set", 2)) {
		open_store(argv[1], true);
		set(argv[3], argv[4]);
	} else if (is_command(argc, argv, "get", 1)) {
		char *value;

		open_store(argv[1], false);
		value = get(argv[3]);
		found = value;
		if (found)
			puts(value);
		free(value);
	} else if (is_command(argc, argv, "delete", 1)) {
		open_store(argv[1], false);
		found = erase(argv[3]);
	} else if (is_command(argc, argv, "list", 0)) {
		open_store(argv[1], false);
		visit_pairs(print_pair);
	} else if (is_command(argc, argv, "recover", 0)) {
		open_store(argv[1], false);
		printf("%llu leaked bytes collected\n", recover());
	} else if (is_command(argc, argv, "stress", 1)) {
		long kills = parse_kills(argv[3]);

		open_store(argv[1], true);
		stress(kills);
	} else {
		errx(2,
		     "usage: kvstore HEAP set KEY VALUE | get KEY | delete KEY | list | recover | stress KILLS");
	}
	darena_close(arena);
	if (fflush(stdout))
		err(2, "cannot write the output");
	if (!found)
		errx(1, "no such key");
	return 0;
}
