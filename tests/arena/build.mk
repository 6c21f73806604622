# SPDX-License-Identifier: MIT

ARENA_TESTS := $(BUILD)/tests/arena
ARENA_RIG := $(addprefix $(ARENA_TESTS)/,rig.o kills.o worker.o)
MANAGED_SUITES := managed types generations stalls handover
ARENA_SUITES := open allocation collect reach inspect debug damage model member fork memory scale step \
	sandbox released queue map halts $(MANAGED_SUITES)
ARENA_PEER ?= $(ARENA_TESTS)/peer

PACKAGES += libcmocka-dev git
FULL_PACKAGES += clang libclang-rt-dev gcc-i686-linux-gnu libc6-dev-i386-cross

# On the host, over memfds. Binding at load keeps the dynamic linker out of the stepped calls.

$(ARENA_TESTS)/host: $(patsubst %,$(ARENA_TESTS)/%.o,host fuzz film first_fit slow_clock release-b433f59 release-be73838 \
		$(filter-out $(MANAGED_SUITES),$(ARENA_SUITES)) \
		$(addprefix managed/,$(MANAGED_SUITES) props graph)) $(ARENA_RIG) $(ARENA_STATIC)
	$(LINK) -Wl,-z,now,--wrap=clock_gettime -o $@ $^ -lcmocka -lm

$(ARENA_TESTS)/release-%.o: tests/arena/released.sh
	@mkdir -p $(@D)
	tests/arena/released.sh $@ $* $(CC)

$(ARENA_TESTS)/peer: $(ARENA_TESTS)/peer.o $(ARENA_TESTS)/worker.o $(ARENA_STATIC)
	$(LINK) -o $@ $^

$(ARENA_TESTS)/fuzz: $(ARENA_TESTS)/fuzz.o $(ARENA_STATIC)
	$(LINK) -fsanitize=fuzzer -o $@ $^

check-arena:
	@$(PREPARE) $(ARENA_TESTS)/host $(ARENA_TESTS)/peer
	@CMOCKA_MESSAGE_OUTPUT=TAP SCALE=$(SCALE) SEED=$(or $(SEED),0) ARENA_PEER=$(ARENA_PEER) \
		timeout $(if $(filter full,$(SCALE)),1200,200) $(ARENA_TESTS)/host $(SUITES)

# Stepping through a sanitizer's code takes too long, and TSan sees only one process.
check-arena-sanitized:
	@$(MAKE) check-arena BUILD=$(BUILD)/arena-asan \
		SUITES='$(filter-out step halts handover released,$(ARENA_SUITES))' \
		CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all'
	@$(MAKE) check-arena BUILD=$(BUILD)/arena-tsan SUITES=model CFLAGS='-O1 -g -fsanitize=thread'

ARENA_FUZZ := $(BUILD)/arena-fuzz

fuzz-arena:
	@$(PREPARE) BUILD=$(ARENA_FUZZ) CC=clang $(ARENA_FUZZ)/tests/arena/fuzz \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'
	@mkdir -p $(ARENA_FUZZ)/corpus
	@$(ARENA_FUZZ)/tests/arena/fuzz -max_total_time=$(if $(filter full,$(SCALE)),180,20) \
		-seed=$(or $(SEED),1) -max_len=176 -timeout=60 -artifact_prefix=$(ARENA_FUZZ)/ \
		$(ARENA_FUZZ)/corpus 2>$(ARENA_FUZZ)/log || { cat $(ARENA_FUZZ)/log; exit 1; }
	@echo "ok - arena_survives_fuzzing"

FULL_PACKAGES += spin

check-orderings:
	@tests/arena/orderings/check.sh $(if $(filter full,$(SCALE)),3,2) $(CC) $(PROJECT_CPPFLAGS)

# Managed arenas.

MANAGED_TESTS := $(ARENA_TESTS)/managed
GRAPH_KILLS := $(MANAGED_TESTS)/graph-kills
STALLED_SAMPLE := $(MANAGED_TESTS)/stalled-sample

$(GRAPH_KILLS) $(STALLED_SAMPLE): %: %.o $(MANAGED_TESTS)/graph.o $(ARENA_STATIC) $(USER_STATIC)
	$(LINK) -o $@ $^

GUEST_TOOLS += $(GRAPH_KILLS) $(STALLED_SAMPLE)
GUEST_TESTS += tests/arena/managed/test_managed.sh

# $(call kill_in_graph,PROGRAM AND OPTIONS): without a barrier, and with one.
kill_in_graph = for barrier in '' -b; do \
	timeout 1200 $(1) $$barrier -s $(or $(SEED),0) -k $(if $(filter full,$(SCALE)),3000,60) || exit; \
	done

check-graph:
	@$(PREPARE) $(GRAPH_KILLS)
	@$(call kill_in_graph,$(GRAPH_KILLS))

ARENA_32 := $(BUILD)/arena-32

check-arena-32:
	@$(PREPARE) $(GRAPH_KILLS)
	@$(PREPARE) BUILD=$(ARENA_32) CC=i686-linux-gnu-gcc LDFLAGS=-static \
		$(addprefix $(ARENA_32)/tests/arena/,peer managed/graph-kills)
	@TEST_FILTER='*another_program*' $(MAKE) check-arena SUITES=member \
		ARENA_PEER=$(ARENA_32)/tests/arena/peer
	@$(call kill_in_graph,$(GRAPH_KILLS) -p $(ARENA_32)/tests/arena/managed/graph-kills)

# What a stack and the registers hold depends on the optimizer.
check-managed-O0:
	@$(MAKE) check-arena check-graph BUILD=$(BUILD)/arena-O0 CFLAGS='-O0 -g' \
		SUITES='$(MANAGED_SUITES)'

# In the guest, over heaps.

$(ARENA_TESTS)/test_arena: $(ARENA_TESTS)/test_arena.o $(ARENA_RIG) $(ARENA_STATIC) $(USER_SHARED)
	$(LINK) -o $@ $^ $(CMOCKA_LIBS)

$(ARENA_TESTS)/arena-sample: $(ARENA_TESTS)/arena-sample.o $(ARENA_STATIC)
	$(LINK) -o $@ $^

GUEST_TOOLS += $(BUILD)/$(ARENA_SONAME) $(ARENA_EXAMPLES) $(ARENA_TESTS)/arena-sample
PORTABLE_TESTS += $(ARENA_TESTS)/test_arena
GUEST_TESTS += tests/arena/test_arena_tools.sh
