# SPDX-License-Identifier: MIT
# A million kills, in legs that a later run takes up.

SOAKER := $(BUILD)/tests/soak/test_soak
SOAK_FILES = $(GUEST_MODULE) $(BUILD)/$(USER_SONAME) $(SOAKER) $(GRAPH_KILLS) tests/vm/run-tests
KILLS ?= 1000000
LEG ?= 20000
MINUTES ?= 0
# A leg's time-out goes by its length, and not by SCALE, so that a replay gets the same.
SOAK_BOOT = $(BOOT) -d -t $$((600 + $(LEG) / 3))
SOAK_REPLAY = check-soak KERNEL=$(KERNEL) LEG=$(LEG)

$(BUILD)/tests/soak/%.o: PROJECT_CFLAGS += -Wno-unused-parameter -Wno-missing-field-initializers

.SECONDEXPANSION:
$(SOAKER): $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/soak/*.c)) $(BUILD)/tests/fs/files.o \
		$(BUILD)/tests/guest/storm_work.o $$(RIG_OBJECTS) $(USER_SHARED)
	$(LINK) -o $@ $(filter %.o,$^) -L$(BUILD) -ldmemory-user $(CMOCKA_LIBS)

.PHONY: soak
soak check-soak: GUEST_MIB = 256
soak: SOAK_SEED = $(or $(SEED),1)
soak: packages
	@$(PREPARE) $(SOAK_FILES)
	@KILLS=$(KILLS) LEG=$(LEG) MINUTES=$(MINUTES) SEED=$(SOAK_SEED) REPLAY='$(SOAK_REPLAY)' \
		tests/soak/legs.sh $(BUILD)/soak-$(KERNEL)-$(SOAK_SEED).txt $(SOAK_BOOT) -- $(SOAK_FILES)

check-soak: LEG = $(if $(filter full,$(SCALE)),20000,200)
check-soak:
	@$(PREPARE) $(SOAK_FILES)
	@$(SOAK_BOOT) 'SEED=$(SEED) KILLS=$(LEG) REPLAY="$(SOAK_REPLAY)" run-tests soak' $(SOAK_FILES)
