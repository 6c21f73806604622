# SPDX-License-Identifier: MIT

MALLOC_TESTS := $(BUILD)/tests/malloc
MALLOC_ARM64 := $(BUILD)/malloc-arm64
MALLOC_CASES := $(patsubst %,$(MALLOC_TESTS)/%.o,cases family memory process stash)
MALLOC_SUBJECTS := $(addprefix $(MALLOC_TESTS)/,planted planted-lsan leaky leaky-static)
MALLOC_ON_HOST = SCALE=$(SCALE) SEED=$(SEED) LD_LIBRARY_PATH=$(abspath $(BUILD)) \
	PATH=$(abspath $(BUILD)):$(abspath $(MALLOC_TESTS)):/usr/bin:$$PATH

PROJECT_CPPFLAGS += -Iuserlib/malloc
PACKAGES += clang g++ jq
FULL_PACKAGES += git python3 sqlite3 vim zsh gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user

# Every call must be made as it is written, and reports must be able to name the lines.
$(MALLOC_TESTS)/%.o: PROJECT_CFLAGS += -g -fno-builtin -fno-optimize-sibling-calls

$(MALLOC_TESTS)/cases: $(MALLOC_CASES) $(MALLOC_SHARED) | $(MALLOC_TESTS)/plugin.so
	$(LINK) -o $@ $^ '-Wl,-rpath,$$ORIGIN'

$(MALLOC_TESTS)/plugin.o: PROJECT_CFLAGS += -fPIC
$(MALLOC_TESTS)/plugin.so: $(MALLOC_TESTS)/plugin.o
	$(LINK) -shared -o $@ $^

$(addprefix $(MALLOC_TESTS)/,planted leaky): %: %.o
	$(LINK) -o $@ $^

$(MALLOC_TESTS)/planted-lsan: $(MALLOC_TESTS)/planted.o
	$(LINK) -fsanitize=leak -o $@ $^

$(MALLOC_TESTS)/leaky-static: $(MALLOC_TESTS)/leaky.o
	$(LINK) -static -o $@ $^

check-malloc:
	@$(PREPARE) $(MALLOC_TESTS)/cases $(DMEMCTL) $(MALLOC_SUBJECTS)
	@$(MALLOC_ON_HOST) tests/malloc/cases.sh malloc '^$$' $(MALLOC_TESTS)/cases
	@$(MALLOC_ON_HOST) timeout 600 tests/malloc/run.sh

check-malloc-programs:
	@$(if $(filter full,$(SCALE)),tests/packages.sh valgrind)
	@$(PREPARE) $(DMEMCTL) $(MALLOC_SHARED)
	@$(MALLOC_ON_HOST) timeout 1200 tests/malloc/programs.sh $(abspath $(MALLOC_SHARED))

# With 64 KiB pages. The emulator has its own use of memory, and ignores MADV_WIPEONFORK.
check-malloc-arm64:
	@$(PREPARE) BUILD=$(MALLOC_ARM64) CC=aarch64-linux-gnu-gcc $(MALLOC_ARM64)/tests/malloc/cases
	@tests/malloc/cases.sh malloc_arm64 '^fork|memory' qemu-aarch64 -p 65536 \
		-L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH=$(MALLOC_ARM64) \
		$(MALLOC_ARM64)/tests/malloc/cases

# In the guest, with heaps.

$(MALLOC_TESTS)/heap-loser: $(MALLOC_TESTS)/heap-loser.o $(USER_SHARED)
	$(LINK) -o $@ $^

# dmemctl loads libdw only when it needs it, so the guest would not get it by itself.
GUEST_TOOLS += $(BUILD)/$(MALLOC_SONAME) $(MALLOC_TESTS)/heap-loser \
	$(wildcard $(addsuffix /libdw.so.1,$(or $(LIBRARIES),$(shell $(PKG_CONFIG) --variable=libdir libdw))))
GUEST_TESTS += tests/malloc/test_malloc_heaps.sh
