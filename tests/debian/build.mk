# SPDX-License-Identifier: MIT
# Programs from Debian, in a guest with a Debian root.

DEBIAN_PACKAGES := mmdebstrap e2fsprogs
DEBIAN_JOB_PACKAGES := g++ libboost-dev libqb-dev libfastrtps-dev
FULL_PACKAGES += $(DEBIAN_PACKAGES) $(DEBIAN_JOB_PACKAGES)
DEBIAN_BOOT = tests/debian/boot.sh -k $(KERNEL) -m $(GUEST_MIB)

# These get the large disk, and a machine of 2 GiB.
LARGE_PROGRAMS := survivors garbage room acls
PROGRAMS ?= postgres cpython stress containers engines kills restarts $(LARGE_PROGRAMS)
SIDES ?= tmpfs dmemory
DEBIAN_RIG := tests/install/rig.sh tests/debian/side.sh tests/debian/engines-rig.sh tests/debian/segment.py

DEBIAN_JOBS := $(patsubst %.cc,$(BUILD)/%,$(wildcard tests/debian/programs/*.cc))

$(BUILD)/tests/debian/programs/blackbox: private JOB_LIBRARIES := -lqb
$(BUILD)/tests/debian/programs/participant: private JOB_LIBRARIES := -lfastrtps -lfastcdr
$(DEBIAN_JOBS): $(BUILD)/%: %.cc
	@mkdir -p $(@D)
	$(CXX) -Wall -Wextra -Werror -pthread -o $@ $< $(JOB_LIBRARIES)

check-debian:
	@tests/packages.sh $(DEBIAN_JOB_PACKAGES)
	@$(PREPARE) $(GUEST_MODULE) $(DEBIAN_JOBS)
	@SIDES='$(SIDES)' PROGRAMS='$(PROGRAMS)' LARGE_PROGRAMS='$(LARGE_PROGRAMS)' \
		SETTINGS='SCALE=$(SCALE) SEED=$(or $(SEED),1)' \
		tests/debian/compare.sh $(BUILD)/debian/$(KERNEL) $(DEBIAN_BOOT) -t 7200 -- \
		$(GUEST_MODULE) $(DEBIAN_RIG) $(DEBIAN_JOBS) tests/debian/programs/*

check-systemd:
	@$(PREPARE) $(GUEST_MODULE)
	@$(DEBIAN_BOOT) -s 3 systemd.sh $(GUEST_MODULE) $(DEBIAN_RIG) tests/debian/systemd.sh \
		userlib/system/dmemory-shm.service

check-security:
	@$(PREPARE) $(GUEST_MODULE)
	@tests/debian/security.sh $(KERNEL) $(GUEST_MODULE)
