# SPDX-License-Identifier: MIT
# Tests of the module, the library and the file system in ../fs, which run in the guest.

PACKAGES += libcmocka-dev liburing-dev libxxhash-dev

CMOCKA_LIBS ?= -lcmocka
RIG_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/guest/rig*.c))
CORE_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/guest/test_*.c))
PLANTED_TESTS := $(BUILD)/tests/guest/planted_tests
URING_TESTS := $(filter %_uring,$(CORE_TESTS))
PORTABLE_TESTS += $(filter-out $(URING_TESTS),$(CORE_TESTS))
GUEST_TESTS += $(URING_TESTS)
PORTABLE_TOOLS += $(PLANTED_TESTS)

# Callbacks have the parameters that their callers give them.
$(BUILD)/tests/guest/%.o: PROJECT_CFLAGS += -Wno-unused-parameter

$(CORE_TESTS) $(PLANTED_TESTS): %: %.o $(RIG_OBJECTS) $(USER_SHARED)
	$(LINK) -o $@ $(filter %.o,$^) -L$(BUILD) -ldmemory-user $(CMOCKA_LIBS)

$(URING_TESTS): CMOCKA_LIBS += -luring
# pthread_cancel() loads this library, and a guest gets only those that are linked.
$(BUILD)/tests/guest/test_events_wait: private LINK += -Wl,--no-as-needed -lgcc_s
$(BUILD)/tests/guest/test_storm: $(BUILD)/tests/guest/storm_work.o
$(BUILD)/tests/guest/test_model: $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/guest/model*.c))

FS_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fs/test_*.c))
PORTABLE_TESTS += $(FS_TESTS)
GUEST_TESTS += tests/fs/test_fs_alias.sh

$(BUILD)/tests/fs/%.o: PROJECT_CFLAGS += -Wno-unused-parameter

$(FS_TESTS): %: %.o $(BUILD)/tests/fs/files.o $(RIG_OBJECTS) $(USER_SHARED)
	$(LINK) -o $@ $(filter %.o,$^) -L$(BUILD) -ldmemory-user $(CMOCKA_LIBS)

$(BUILD)/tests/fs/test_fs_twin: $(BUILD)/tests/fs/twin_calls.o $(BUILD)/tests/fs/twin_state.o

# The whole suite takes half an hour on the debug kernel, so CI runs the races, the faults and a few
# quick programs.
DEBUG_PROGRAMS := faults pressure stall resize events fs_races fs_removal fs_faults fs_attic_races \
	attic_heaps cgroup chown elastic

check-debug:
	@$(MAKE) check-guest KERNEL=debug TEST='$(DEBUG_PROGRAMS)'

check-rig:
	@tests/planted/stages.sh
	@tests/vm/module.sh debug $(MODULE_BUILD)/planted tests/planted
	@tests/planted/check.sh $(MODULE_BUILD)/planted/planted.ko
