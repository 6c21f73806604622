# SPDX-License-Identifier: MIT
# The README lists the targets. Each folder's own rules are in its build.mk.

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

.PHONY: all module userlib clean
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
	rm -f dmemory.ko dmemory.mod* *.o module/*.o .*.cmd module/.*.cmd .module-common.o \
		Module.symvers modules.order

include userlib/build.mk $(wildcard userlib/*/build.mk tests/build.mk tests/*/build.mk)
include install.mk
-include $(shell find $(BUILD) -name '*.d' -not -path '$(BUILD)/*/build/*' \
	-not -path '$(BUILD)/module/*' -type f 2>/dev/null)
