# SPDX-License-Identifier: MIT

DMEMCTL_HOLDER := $(BUILD)/tests/dmemctl/heap-holder
DMEMCTL_RIG := $(DMEMCTL) $(DMEMCTL_HOLDER) $(wildcard tests/dmemctl/dmemctl-*.sh)
DMEMCTL_GUEST = $(GUEST_MODULE) $(BUILD)/$(USER_SONAME) $(BUILD)/$(ARENA_SONAME) $(DMEMCTL_RIG)
DMEMCTL_ON_HOST = LD_LIBRARY_PATH=$(abspath $(BUILD)) PATH=$(abspath $(BUILD)):$$PATH

PACKAGES += kmod
GUEST_TOOLS += $(DMEMCTL_RIG) /bin/kmod
GUEST_TESTS += $(wildcard tests/dmemctl/test_*.sh)

$(DMEMCTL_HOLDER): $(DMEMCTL_HOLDER).o $(USER_SHARED)
	$(LINK) -o $@ $^
