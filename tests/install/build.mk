# SPDX-License-Identifier: MIT

INSTALL_PACKAGES := mmdebstrap debian-archive-keyring e2fsprogs git mount qemu-system-x86 util-linux
FULL_PACKAGES += $(INSTALL_PACKAGES) mandoc

.PHONY: test-install

check-staged:
	@$(PREPARE) userlib
	@tests/install/staged.sh $(BUILD)

check-manual:
	@$(PREPARE) userlib $(GUEST_MODULE)
	@tests/install/manual.sh $(BUILD) $(GUEST_MODULE) $(BOOT)

check-install: dist
	@tests/install/run.sh $(DIST) $(or $(SCOPE),all)

test-install:
	@tests/packages.sh $(PACKAGES) $(INSTALL_PACKAGES)
	@tests/stages.sh check-staged check-install
