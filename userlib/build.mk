# SPDX-License-Identifier: MIT

USER_SONAME := libdmemory-user.so.1
USER_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard userlib/*.c))
USER_STATIC := $(BUILD)/libdmemory-user.a
USER_SHARED := $(BUILD)/libdmemory-user.so

userlib: $(USER_STATIC) $(USER_SHARED)

$(USER_OBJECTS): PROJECT_CFLAGS += -fPIC -fno-semantic-interposition -fno-plt

$(USER_STATIC): $(USER_OBJECTS)
	rm -f $@
	$(AR) rcs $@ $^

# nodelete: handles point into the library's memory, and holds need its fork handlers.
$(BUILD)/$(USER_SONAME): $(USER_OBJECTS) userlib/libdmemory-user.map
	$(LINK) -shared -Wl,-soname,$(USER_SONAME),-z,nodelete,-z,defs \
		-Wl,--version-script,userlib/libdmemory-user.map -o $@ $(USER_OBJECTS)

$(USER_SHARED): $(BUILD)/$(USER_SONAME)
	ln -sf $(USER_SONAME) $@

# The allocator under the arena and the malloc. Each links these objects with its own host.
CORE_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard userlib/core/*.c))

$(CORE_OBJECTS): PROJECT_CFLAGS += -fPIC -fno-plt -fvisibility=hidden -ffunction-sections \
	-fasynchronous-unwind-tables
