// SPDX-License-Identifier: MIT
/* Changes programs at random, and keeps those that KCOV shows to take a new way through the module. */
#include <linux/kcov.h>

#include "../guest/rig_faults.h"
#include "fuzz.h"

#define CALLS_MAX 64
#define CORPUS_MAX 4096
#define TRACE_WORDS (1UL << 20)
#define EDGE_BITS 20

struct program {
	size_t count;
	struct call calls[CALLS_MAX];
};

static struct program *corpus;
static size_t corpus_count, edge_count;
static unsigned long *trace;
static u8 *seen;

static void randomize(struct call *call)
{
	for (size_t i = 0; i < sizeof(*call); i++)
		((u8 *)call)[i] = random_below(256);
}

static void change(struct program *program)
{
	const struct program *other = &corpus[random_below(corpus_count)];
	size_t at = random_below(program->count), from = random_below(other->count);
	struct call *call = &program->calls[at];
	size_t after = (program->count - at) * sizeof(*call);

	switch (random_below(6)) {
	case 0:
		if (program->count > 1)
			memmove(call, call + 1, after - sizeof(*call));
		program->count -= program->count > 1;
		break;
	case 1:
		for (; at < CALLS_MAX && from < other->count; program->count = at)
			program->calls[at++] = other->calls[from++];
		break;
	case 2:
	case 3:
		if (program->count < CALLS_MAX) {
			memmove(call + 1, call, after);
			program->count++;
		}
		randomize(call);
		break;
	default:
		call->picks[random_below(COUNT(call->picks))] = random_below(256);
	}
}

static void make_program(struct program *program)
{
	if (corpus_count < 20 || !random_below(10)) {
		program->count = CALLS_MAX;
		for (size_t i = 0; i < CALLS_MAX; i++)
			randomize(&program->calls[i]);
		return;
	}
	*program = corpus[random_below(corpus_count)];
	for (u64 left = 1 + random_below(16); left; left--)
		change(program);
}

/* An edge is a pair of places, one reached right after the other. */
static bool found_new_edges(void)
{
	size_t before = edge_count;

	for (size_t i = 2; i <= trace[0]; i++) {
		u64 pair = (u64)trace[i - 1] << 32 ^ (u32)trace[i];
		u64 edge = pair * 0x9e3779b97f4a7c15 >> (64 - EDGE_BITS);

		edge_count += !seen[edge];
		seen[edge] = true;
	}
	return edge_count > before;
}

static int open_kcov(void)
{
	int kcov = open("/sys/kernel/debug/kcov", O_RDWR);

	assert_done(kcov);
	assert_done(ioctl(kcov, KCOV_INIT_TRACE, TRACE_WORDS));
	trace = (void *)map_fd(kcov, TRACE_WORDS * sizeof(*trace), MAP_SHARED);
	return kcov;
}

TEST_WITH(guided_random_programs_harm_nothing, "size_mb=4")
{
	unsigned int programs = scaled(300, 10000);
	int kcov = open_kcov();

	/* Shared memory costs a fork nothing. */
	corpus = shared_memory(CORPUS_MAX * sizeof(*corpus));
	seen = shared_memory(1 << EDGE_BITS);
	scratch = shared_memory(SCRATCH + PAGE);
	assert_done(mprotect(scratch + SCRATCH, PAGE, PROT_NONE));
	enable_injection(MODULE_CODE);
	assert_done(munlockall());
	isolate_mounts();
	assert_done(mkdir(OTHER, 0));
	seed_stream(0);

	for (unsigned int done = 1; done <= programs; done++) {
		struct program *program = &corpus[corpus_count];

		make_program(program);
		trace[0] = 0;
		run_program(program->calls, program->count, kcov);
		corpus_count += found_new_edges() && corpus_count + 1 < CORPUS_MAX;
		if (done % (programs / 10) == 0)
			printf("# %u programs, %zu kept, %zu edges\n", done, corpus_count,
			       edge_count);
	}
	if (!edge_count)
		fail_msg("KCOV saw nothing: use make fuzz, which builds the module for it");
	printf("# %llu set aside, %llu brought back\n", stats_now().gc_set_aside,
	       stats_now().brought_back);
	assert_true(stats_now().brought_back);
}
