# SPDX-License-Identifier: MIT
# Tests of <dmemory.hpp>.

PACKAGES += g++
FULL_PACKAGES += clang cmake libboost-dev

CPP_TESTS := $(BUILD)/tests/cpp
CPP_STANDARD ?= c++17
# Higher levels take long to compile, so they are left to check-cpp-optimized.
CPP_OPTIMIZE ?= -O1
CPP_COMPILE = $(CXX) $(PROJECT_CPPFLAGS) -Iuserlib/cpp -std=$(CPP_STANDARD) -Wall -Wextra \
	$(if $(WERROR),-Werror) -pthread $(CPP_OPTIMIZE)
CPP_PROGRAMS := $(addprefix $(CPP_TESTS)/,arena containers ported test_cpp)

$(CPP_TESTS)/%.o: tests/cpp/%.cc
	@mkdir -p $(@D)
	$(CPP_COMPILE) -MMD -MP -c -o $@ $<

$(CPP_TESTS)/arena: $(addprefix $(CPP_TESTS)/,managed.o outside.o shared.o) \
	$(BUILD)/tests/arena/slow_clock.o
$(CPP_TESTS)/arena: CPP_WRAP = -Wl,--wrap=darena_usable_size,--wrap=clock_gettime

$(CPP_PROGRAMS): %: %.o $(CPP_TESTS)/rig.o $(ARENA_STATIC) $(USER_STATIC)
	$(CPP_COMPILE) $(CPP_WRAP) -o $@ $(filter %.o,$^) $(filter %.a,$^)

check-cpp:
	@$(PREPARE) $(CPP_TESTS)/arena
	@SCALE=$(SCALE) SEED=$(SEED) $(CPP_TESTS)/arena

.PHONY: run-cpp-boost
run-cpp-boost:
	@tests/packages.sh libboost-dev
	@$(PREPARE) $(CPP_TESTS)/containers $(CPP_TESTS)/ported
	@SCALE=$(SCALE) SEED=$(SEED) $(CPP_TESTS)/containers
	@$(CPP_TESTS)/ported

check-cpp-refusals:
	@tests/cpp/refusals.sh $(CXX) -Iuapi -Iuserlib -Iuserlib/arena -Iuserlib/cpp -std=c++17

# As users build it. A sanitizer would hide what an optimizer does to the pointers.
check-cpp-optimized:
	@$(MAKE) check-cpp run-cpp-boost CPP_TESTS=$(CPP_TESTS)-gcc-O2 CXX=g++ CPP_OPTIMIZE=-O2
	@$(MAKE) check-cpp run-cpp-boost CPP_TESTS=$(CPP_TESTS)-clang-O2 CXX=clang++ \
		CPP_OPTIMIZE=-O2 CPP_STANDARD=c++20

check-cpp-builds:
	@$(MAKE) check-cpp run-cpp-boost CPP_TESTS=$(CPP_TESTS)-O0 CPP_OPTIMIZE=-O0
	@$(MAKE) check-cpp run-cpp-boost CPP_TESTS=$(CPP_TESTS)-clang CXX=clang++ \
		CPP_STANDARD=c++20 \
		CPP_OPTIMIZE='-O1 -fsanitize=address,undefined -fno-sanitize-recover=all'

check-cpp-package:
	@$(PREPARE) userlib
	@tests/cpp/package.sh $(BUILD)

GUEST_TESTS += $(CPP_TESTS)/test_cpp
