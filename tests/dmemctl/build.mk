# SPDX-License-Identifier: MIT

DMEMCTL_HOLDER := $(BUILD)/tests/dmemctl/heap-holder
DMEMCTL_RIG := $(DMEMCTL) $(DMEMCTL_HOLDER) $(wildcard tests/dmemctl/dmemctl-*.sh)
DMEMCTL_GUEST = $(GUEST_MODULE) $(BUILD)/$(USER_SONAME) $(BUILD)/$(ARENA_SONAME) $(DMEMCTL_RIG) \
	$(ARENA_TESTS)/arena-sample
DMEMCTL_ON_HOST = LD_LIBRARY_PATH=$(abspath $(BUILD)) PATH=$(abspath $(BUILD)):$$PATH

PACKAGES += kmod
GUEST_TOOLS += $(DMEMCTL_RIG) $(SYSROOT)/bin/kmod
GUEST_TESTS += $(wildcard tests/dmemctl/test_*.sh)

$(DMEMCTL_HOLDER): $(DMEMCTL_HOLDER).o $(ARENA_SHARED) $(USER_SHARED)
	$(LINK) -o $@ $^

SEGMENT_USER := $(BUILD)/tests/dmemctl/segment-user
STOP_AT := $(BUILD)/tests/dmemctl/stop-at.so
MACHINE_GUEST = $(filter-out $(GUEST_MODULE),$(DMEMCTL_GUEST)) $(SEGMENT_USER) $(STOP_AT) \
	tests/dmemctl/machine.sh

$(SEGMENT_USER): $(SEGMENT_USER).o
	$(LINK) -o $@ $^

$(STOP_AT:.so=.o): PROJECT_CFLAGS += -fPIC
$(STOP_AT): $(STOP_AT:.so=.o)
	$(LINK) -shared -o $@ $^

.PHONY: dmemctl-guest-files machine-guest-files

dmemctl-guest-files: $(DMEMCTL_GUEST)

machine-guest-files: $(MACHINE_GUEST)

check-dmemctl-machine:
	@$(PREPARE) machine-guest-files
	@$(BOOT) -t 600 'TEST_FILTER="$(TEST)" machine.sh' $(MACHINE_GUEST)

check-dmemctl-containers:
	@$(PREPARE) machine-guest-files
	@$(DEBIAN_BOOT) -t 3600 'TEST_FILTER="$(TEST)" machine-debian.sh' $(MACHINE_GUEST) $(DEBIAN_RIG) \
		tests/dmemctl/machine-debian.sh
	@$(DEBIAN_BOOT) -s 1 timer.sh $(MACHINE_GUEST) $(DEBIAN_RIG) tests/dmemctl/timer.sh $(TIMER_UNITS)

check-dmemctl-attic:
	@$(PREPARE) dmemctl-guest-files
	@$(BOOT) -d 'TEST_FILTER="$(TEST)" attic.sh' tests/dmemctl/attic.sh $(DMEMCTL_GUEST)

check-dmemctl-host:
	@$(PREPARE) $(DMEMCTL)
	@$(DMEMCTL_ON_HOST) tests/dmemctl/host.sh $(VERSION)
	@$(DMEMCTL_ON_HOST) tests/arena/managed/listings.sh

check-dmemctl-output:
	@$(PREPARE) dmemctl-guest-files $(STALLED_SAMPLE)
	@$(DMEMCTL_ON_HOST) tests/dmemctl/formats.sh \
		$(BOOT) capture.sh tests/dmemctl/capture.sh $(DMEMCTL_GUEST) $(STALLED_SAMPLE)
	@tests/dmemctl/terminal.sh $(BOOT) -i 'PS1=ready: sh' $(DMEMCTL_GUEST)

# In a guest of its own, since a kernel that demands signatures does so until it stops.
check-dmemctl-refusals: OTHER_KERNEL = $(if $(filter 6.1,$(KERNEL)),6.12,6.1)
check-dmemctl-refusals:
	@$(PREPARE) dmemctl-guest-files $(MODULE_BUILD)/$(OTHER_KERNEL)/dmemory.ko
	@cp $(MODULE_BUILD)/$(OTHER_KERNEL)/dmemory.ko $(BUILD)/tests/dmemctl/foreign.ko
	@$(BOOT) refusals.sh tests/dmemctl/refusals.sh $(BUILD)/tests/dmemctl/foreign.ko \
		$(DMEMCTL_GUEST)

check-dmemctl-scale: GUEST_MIB = 5120
check-dmemctl-scale:
	@$(PREPARE) dmemctl-guest-files $(SEGMENT_USER)
	@$(BOOT) -n -t 3600 'TEST_FILTER="$(TEST)" scale.sh' tests/dmemctl/scale.sh $(DMEMCTL_GUEST) \
		$(SEGMENT_USER)

# The module of the last release, from the git history.
RELEASED_MODULE = $(MODULE_BUILD)/released-$(KERNEL)/released.ko
$(RELEASED_MODULE):
	@mkdir -p $(@D)/sources
	@git archive $(LAST_RELEASE) Kbuild dkms.conf module uapi | tar -x -C $(@D)/sources
	@tests/vm/module.sh $(KERNEL) $(@D) $(@D)/sources
	@cp $(@D)/dmemory.ko $@

check-dmemctl-reload:
	@$(PREPARE) dmemctl-guest-files $(RELEASED_MODULE)
	@$(BOOT) -t 1500 'SCALE=$(SCALE) TEST_FILTER="$(TEST)" reload.sh' tests/dmemctl/reload.sh \
		$(DMEMCTL_GUEST) $(RELEASED_MODULE) /bin/tar /bin/kmod userlib/system/running-kernel.sh

check-dmemctl-archive:
	@$(PREPARE) dmemctl-guest-files
	@$(BOOT) -t 900 'TEST_FILTER="$(TEST)" archive.sh' tests/dmemctl/archive.sh $(DMEMCTL_GUEST) \
		$(wildcard tests/dmemctl/archives/*) /usr/lib/locale/C.utf8/LC_CTYPE \
		/usr/bin/getfattr /usr/bin/setfattr

check-dmemctl-systemd:
	@$(PREPARE) dmemctl-guest-files $(RELEASED_MODULE)
	@$(DEBIAN_BOOT) -s 1 systemd.sh tests/dmemctl/systemd.sh $(DEBIAN_RIG) \
		$(DMEMCTL_GUEST) $(RELEASED_MODULE) userlib/dmemctl/share/*.service \
		userlib/system/udev.rules userlib/system/running-kernel.sh

FULL_PACKAGES += attr jq tmux
