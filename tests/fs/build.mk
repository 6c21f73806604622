# SPDX-License-Identifier: MIT
# Tests of the file system, which run in the guest.

FS_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fs/test_*.c))
PORTABLE_TESTS += $(FS_TESTS)
GUEST_TESTS += tests/fs/test_fs_alias.sh

$(BUILD)/tests/fs/%.o: PROJECT_CFLAGS += -Wno-unused-parameter

# The rig's build.mk is read after this one.
.SECONDEXPANSION:
$(FS_TESTS): %: %.o $(BUILD)/tests/fs/files.o $$(RIG_OBJECTS) $(USER_SHARED)
	$(LINK) -o $@ $(filter %.o,$^) -L$(BUILD) -ldmemory-user $(CMOCKA_LIBS)

$(BUILD)/tests/fs/test_fs_twin: $(BUILD)/tests/fs/twin_calls.o $(BUILD)/tests/fs/twin_state.o
