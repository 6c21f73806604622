# SPDX-License-Identifier: MIT

ARENA_TESTS := $(BUILD)/tests/arena

# The benchmark: the same workloads, linked with each allocator.

ARENA_BENCH := $(ARENA_TESTS)/bench
ARENA_BENCH_PACKAGES := g++ libboost1.74-dev libjemalloc-dev libmimalloc-dev
ARENA_BENCH_PROGRAMS := $(addprefix $(ARENA_BENCH)/with-,arena boost glibc jemalloc mimalloc)
FULL_PACKAGES += $(ARENA_BENCH_PACKAGES)

$(ARENA_BENCH)/with-arena: $(ARENA_BENCH)/workloads.o $(ARENA_BENCH)/arena.o $(ARENA_SHARED)
	$(LINK) -o $@ $^ -lm -Wl,--disable-new-dtags,-rpath,$(abspath $(BUILD))

$(ARENA_BENCH)/with-boost: $(ARENA_BENCH)/workloads.o tests/arena/bench/boost.cc
	$(CXX) $(CFLAGS) -DNDEBUG -pthread -o $@ $^

$(ARENA_BENCH)/with-glibc: $(ARENA_BENCH)/workloads.o $(ARENA_BENCH)/libc.o
	$(LINK) -o $@ $^ -lm

$(ARENA_BENCH)/with-%malloc: $(ARENA_BENCH)/workloads.o $(ARENA_BENCH)/libc.o
	$(LINK) -o $@ $^ -lm -l$*malloc

.PHONY: bench-arena
bench-arena:
	@tests/packages.sh $(ARENA_BENCH_PACKAGES)
	@$(PREPARE) $(ARENA_BENCH_PROGRAMS)
	@tests/arena/bench/run.sh $(ARENA_BENCH) $(RUNS)
