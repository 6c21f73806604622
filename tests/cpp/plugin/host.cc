// SPDX-License-Identifier: MIT
#include <dlfcn.h>

#include <dmemory.hpp>

using vector = std::vector<int, dmemory::allocator<int>>;

alignas(4096) static char memory[1 << 20];

int main(int, char **argv) /* NOLINT(bugprone-exception-escape) */
{
	dmemory::arena arena(memory, sizeof(memory), dmemory::arena_flags::create);
	vector *all = arena.find_or_construct<vector>("all", 1, 6);
	void *plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);

	reinterpret_cast<void (*)(vector &)>(dlsym(plugin, "fill"))(*all);
	return arena.collect() != 0 || all->at(0) != 6 || all->at(999) != 7;
}
