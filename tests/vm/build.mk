# SPDX-License-Identifier: MIT
# Guests of other architectures, and what each kernel needs.

KERNEL_PACKAGES_debug := bc bison flex libssl-dev xz-utils python3
KERNEL_PACKAGES_clang := $(KERNEL_PACKAGES_debug) clang-19 lld-19 llvm-19
KERNEL_PACKAGES_arm64 := qemu-system-arm gcc-aarch64-linux-gnu gcc-12-aarch64-linux-gnu \
	g++-aarch64-linux-gnu
KERNEL_PACKAGES_arm64-64k := $(KERNEL_PACKAGES_debug) $(KERNEL_PACKAGES_arm64)
# A cross compiler, since Debian's gcc-multilib cannot stand beside the one for arm64.
FULL_PACKAGES += $(KERNEL_PACKAGES_debug) gcc-i686-linux-gnu libc6-dev-i386-cross

# $(call cross,FOLDER,DEBIAN'S ARCHITECTURE,COMPILER'S PREFIX): variables for a make of its own.
cross = BUILD=$(BUILD)/$1 MODULE_BUILD=$(MODULE_BUILD) CC=$3-gcc CXX=$3-g++ TARGET=$3 \
	SYSROOT=$(shell tests/vm/sysroot.sh $2)
FOR_KERNEL = $(if $(filter arm64%,$(KERNEL)),$(call cross,$(KERNEL),arm64,aarch64-linux-gnu))

ifdef SYSROOT
export LIBRARIES := /usr/$(TARGET)/lib $(wildcard $(SYSROOT)/lib/*-gnu $(SYSROOT)/usr/lib/*-gnu)
override CPPFLAGS += -idirafter $(SYSROOT)/usr/include -idirafter /usr/include \
	$(if $(filter %-64k,$(KERNEL)),-DGUEST_PAGE=65536)
override LDFLAGS += $(foreach folder,$(LIBRARIES),-L$(folder) -Wl,-rpath-link,$(folder))
endif

$(BUILD)/module/clang/dmemory.ko: Kbuild dkms.conf $(wildcard module/*.[ch] module/*/*.[ch] uapi/*/*.h)
	@tests/vm/dkms.sh clang $(@D)

check-32:
	@$(MAKE) check-guest ONLY_PORTABLE=1 REPLAY='$@ KERNEL=$(KERNEL)' \
		$(call cross,i386,i386,i686-linux-gnu)
