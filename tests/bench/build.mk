# SPDX-License-Identifier: MIT

BENCH := $(BUILD)/dmemory-bench
BENCH_FILES = $(BENCH) $(BUILD)/$(USER_SONAME) $(GUEST_MODULE) $(BUILD)/floor/$(KERNEL)/floor.ko
BENCH_MB ?= 4096
COUNTED ?= memory calls scale fork scans
TIMED ?= calls scale fork scans latency threads
# The plain processor model: its string instructions are the ones that real kernels use.
BENCH_BOOT = tests/vm/boot.sh -k $(KERNEL) -c max -t 3000 -m $$(($(BENCH_MB) * 9 / 8 + 768))
# The sleep lets the work that the boot left behind end.
BENCH_START = insmod /floor.ko && insmod /dmemory.ko size_mb=$(BENCH_MB) && sleep 5 && uname -r && \
	dmemory-bench

.PHONY: bench bench-files

$(BENCH): $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/bench/*.c)) $(USER_SHARED)
	$(LINK) -o $@ $(filter %.o,$^) -L$(BUILD) -ldmemory-user

$(BUILD)/floor/%/floor.ko: FORCE
	@tests/vm/module.sh $* $(@D) tests/bench/floor DMEMORY_UAPI=$(CURDIR)/uapi

bench-files: $(BENCH_FILES)

bench: packages
	@$(PREPARE) bench-files
	@$(if $(COUNTED),$(BENCH_BOOT) -n '$(BENCH_START) --icount $(COUNTED)' $(BENCH_FILES))
	@$(if $(TIMED),$(BENCH_BOOT) '$(BENCH_START) $(TIMED)' $(BENCH_FILES))
