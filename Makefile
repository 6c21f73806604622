# SPDX-License-Identifier: MIT
# `make help` lists the targets. The rules for user space and the tests are in each folder's
# build.mk, those for installing in userlib/system, and those for the module in Kbuild.

VERSION := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)
KVER ?= $(shell uname -r)
KDIR ?= /lib/modules/$(KVER)/build
BUILD ?= build
PKG_CONFIG ?= pkg-config

CFLAGS ?= -O2 -g
# The tests and linters set WERROR; a newer compiler's warning must not stop an installation.
PROJECT_CFLAGS = -std=gnu11 -Wall -Wextra $(if $(WERROR),-Werror) -pthread
PROJECT_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DDMEMORY_VERSION='"$(VERSION)"' \
	-Iuapi -Iuserlib
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -pthread

.PHONY: all module userlib clean help
.DELETE_ON_ERROR:
.SECONDARY:

all: module userlib

module:
	@test -e $(KDIR)/Makefile || { echo "No kernel headers in $(KDIR):" \
		"install linux-headers-$(KVER), or set KVER or KDIR." >&2; exit 1; }
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

$(BUILD)/%.o: %.c dkms.conf
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(PROJECT_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

clean:
	rm -rf $(BUILD) .tmp_*
	rm -f dmemory.ko dmemory.mod* *.o .*.cmd .module-common.o Module.symvers modules.order
	find module \( -name '*.o' -o -name '.*.cmd' -o -name '.*.d' \) -delete

define HELP
Building (KVER= or KDIR= picks the kernel):
  all               the module and all of user space; the default
  module            dmemory.ko
  userlib           the libraries, dmemctl and the examples
  clean             remove all that was built

Installing (PREFIX=, DESTDIR=; see docs/install.md):
  install           the module through DKMS, and user space
  install-module    only the module
  install-userlib   only user space, which needs no kernel headers
  uninstall         remove both again
  deb               Debian packages, in build/deb
  dist              a tarball of the sources

Trying and testing (KERNEL=, TEST=, STORE=, SCALE=, SEED=; see docs/testing.md):
  demo              a tour of dmemory, in a QEMU guest
  shell             a shell in a guest, with the module loaded
  test              the suites marked T below, in a few minutes
  test-ci           the other suites that CI runs, marked C
  test-full         those marked F, at full length and on every kernel
  full-packages     install the Debian packages that the suites need
  test-install      install, use and remove it on a Debian system
  soak              a million kills, in legs; MINUTES= stops it early
  coverage          the lines of the module that no test runs
  update-abi        record additions to the ABI

Benchmarks (see docs/performance.md):
  bench             the module, in a guest
  bench-python      the Python package, in a guest
  bench-arena       the arena
  bench-managed     managed arenas beside the Boehm collector
  bench-cpp         the C++ header
  bench-malloc      whole programs on libdmemory-malloc and its peers

Single suites (tests/suites.txt says what each needs):
endef

help:
	@:$(info $(HELP))
	@tests/suites.sh help

include userlib/build.mk $(wildcard userlib/*/build.mk tests/build.mk tests/*/build.mk)
include userlib/system/install.mk
-include $(shell find $(BUILD) -name '*.d' -not -path '$(BUILD)/*/build/*' \
	-not -path '$(BUILD)/module/*' -type f 2>/dev/null)
