// SPDX-License-Identifier: MIT
/*
 * Usage: containers store|load
 *
 * The C++ header, used as the manual of 0.3 describes. "store" leaves a vector and a list in a
 * plain arena and a managed one, and "load" finds them whole after a collection.
 */
#include <dmemory.hpp>
#include <string_view>
#include <vector>

#include "expect.h"

namespace
{

using dmemory::arena_flags;
using readings = std::vector<double, dmemory::allocator<double>>;

struct reading {
	double value;
	dmemory::ref<reading> previous;
};

constexpr int count = 1000;

void store(const char *name, arena_flags kind)
{
	auto heap = dmemory::heap::create("sensor", 16 << 20, dmemory::flags::elastic);
	dmemory::arena arena(heap, arena_flags::create | kind);
	auto &all = *arena.find_or_construct<readings>("readings");
	auto &latest = *arena.find_or_construct<dmemory::ref<reading>>("latest");
	const auto entered = arena.enter();

	for (int i = 0; i < count; i++) {
		all.push_back(i + 0.5);
		latest = arena.make<reading>(all.back(), latest);
	}
	heap.share(name, 0660, std::chrono::hours(1));
}

void load(const char *name)
{
	dmemory::arena arena(dmemory::heap::wait(name, std::chrono::seconds(5)));

	arena.collect();

	const auto entered = arena.enter();
	auto &all = *arena.find<readings>("readings");
	int left = count;

	/* This would take the room of whatever the collection has freed wrongly. */
	for (int i = 0; i < count; i++)
		arena.make<reading>(-1.0, nullptr);
	all.resize(4 * count);
	for (reading *at = *arena.find<dmemory::ref<reading>>("latest"); at; at = at->previous) {
		left--;
		expect(at->value == left + 0.5 && all.at(left) == at->value);
	}
	expect(left == 0);
}

} // namespace

int main(int argc, char **argv) /* NOLINT(bugprone-exception-escape) */
{
	std::error_code error;

	expect(argc == 2);
	if (std::string_view(argv[1]) == "store") {
		store("plain", arena_flags::none);
		store("managed", arena_flags::managed | arena_flags::barrier);
	} else {
		load("plain");
		load("managed");
	}
	dmemory::heap::open("absent", dmemory::flags::read_only, error);
	expect(error == std::errc::no_such_file_or_directory && error == dmemory::errc::not_found);
}
