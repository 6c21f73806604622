# SPDX-License-Identifier: MIT
# The test rig. Other folders' build.mk add to these lists:
#
#   PACKAGES          what `make demo` and `make test` install first
#   FULL_PACKAGES     what `make test-full` and CI need beside them
#   GUEST_TOOLS       programs that every guest gets
#   GUEST_TESTS       test_* programs and scripts that run in the guest
#   PORTABLE_TOOLS,   the same, for those that need only libc and cmocka, and so
#   PORTABLE_TESTS    are also built and run as 32-bit programs
#
# A new suite also needs a line in suites.txt, which says when it runs.

KERNEL ?= 6.12
SCALE ?= short
STORE ?= both
$(if $(filter block elastic both,$(STORE)),,$(error STORE must be block, elastic or both))
GUEST_SECONDS ?= $(if $(filter full,$(SCALE))$(filter-out 6.%,$(KERNEL)),7200,600)
GUEST_MIB ?= 1024
# The target that a failed random test names in the command that replays it.
REPLAY ?= test KERNEL=$(KERNEL)

PACKAGES += gcc gcc-12 libc6-dev pkgconf qemu-system-x86 busybox-static cpio libelf-dev \
	perl debian-archive-keyring e2fsprogs xz-utils

MODULE_BUILD ?= $(BUILD)/module
GUEST_MODULE = $(MODULE_BUILD)/$(KERNEL)/dmemory.ko
GUEST_FILES = $(GUEST_MODULE) $(BUILD)/$(USER_SONAME) tests/vm/run-tests $(EXTRA_TESTS) \
	$(PORTABLE_TOOLS) $(PORTABLE_TESTS) $(if $(ONLY_PORTABLE),,$(GUEST_TOOLS) $(GUEST_TESTS))
GUEST_SETTINGS = SCALE=$(SCALE) SEED=$(SEED) STORE=$(STORE) OMIT="$(OMIT)" REPLAY="$(REPLAY)"
BOOT = tests/vm/boot.sh -k $(KERNEL) -m $(GUEST_MIB)
# Builds its arguments in parallel. A make of its own sees the packages just installed.
PREPARE = $(MAKE) -s --no-print-directory -j$(shell nproc)
# Runs two targets at once, since a guest seldom keeps both its processors busy.
SIDE_BY_SIDE = $(MAKE) -sk -j2 --no-print-directory --output-sync=recurse
# $(call stages_of,test|ci|full)
stages_of = $(patsubst %,'%',$(shell tests/suites.sh $(1)))

.PHONY: $(shell tests/suites.sh targets)
.PHONY: FORCE packages full-packages guest-files run-guest test test-ci test-full shell run-shell

packages:
	@tests/packages.sh $(PACKAGES) $(KERNEL_PACKAGES_$(KERNEL))

full-packages:
	@tests/packages.sh $(PACKAGES) $(FULL_PACKAGES)

$(MODULE_BUILD)/%/dmemory.ko: FORCE
	@tests/vm/module.sh $* $(@D) .

.SECONDEXPANSION:
guest-files: $$(filter-out /%,$$(GUEST_FILES))

check-guest: packages
	@$(PREPARE) $(FOR_KERNEL) guest-files
	@$(MAKE) -s --no-print-directory $(FOR_KERNEL) run-guest

run-guest:
	@$(BOOT) -d -t $(GUEST_SECONDS) 'set -f; $(GUEST_SETTINGS) run-tests $(TEST)' $(GUEST_FILES)

# QEMU slows down over hundreds of loads of the module, so the programs are spread over two guests.
# They are divided by their first letters, into halves that take about as long.
check-guests:
	@$(PREPARE) guest-files
	@$(SIDE_BY_SIDE) programs-e-l programs-a-dm-z

programs-%:
	@echo "== Linux $(KERNEL), STORE=$(STORE), programs $*"
	@$(MAKE) run-guest OMIT='[!$*]* $(OMIT)'

# With TEST, KERNEL or STORE given, only the guest's tests run.
test: NARROWED = $(TEST)$(filter-out file,$(origin KERNEL) $(origin STORE))
test: packages
	@tests/stages.sh $(if $(NARROWED),check-guest,$(call stages_of,test))

# The debug kernel is built in the time that the other stages leave idle. If that fails, the
# first stage that needs it tries again, and says why.
test-ci: full-packages
	@nice -n 19 tests/vm/kernel.sh debug >/dev/null 2>&1 &
	@tests/stages.sh $(call stages_of,ci)

test-full: full-packages
	@tests/stages.sh $(call stages_of,full)

shell: packages
	@$(PREPARE) $(FOR_KERNEL) guest-files
	@$(MAKE) -s --no-print-directory $(FOR_KERNEL) run-shell

run-shell:
	@$(BOOT) -d -i -t 14400 \
		'insmod /dmemory.ko; echo "dmemory is loaded. Try run-tests; leave with exit."; sh' \
		$(GUEST_FILES)
