# SPDX-License-Identifier: MIT
# Programs from Debian, in a guest with a Debian root.

DEBIAN_PACKAGES := mmdebstrap e2fsprogs
FULL_PACKAGES += $(DEBIAN_PACKAGES)
DEBIAN_BOOT = tests/debian/boot.sh -k $(KERNEL) -m $(GUEST_MIB)
