// SPDX-License-Identifier: MIT
/*
 * A Boost.Container map of strings in an arena and in Boost.Interprocess's
 * managed_shared_memory. Each process has a map of its own in the same memory.
 */
#include <random>

#include "race.hpp"

constexpr std::size_t memory_bytes = 64 << 20;
constexpr unsigned int steps = 4000;

/* A step looks a random key up. With @changing, it then erases the key or inserts it. */
template <class Map>
static std::size_t work(Map &entries, const std::vector<std::string> &keys, bool changing,
			unsigned int seed)
{
	using text = typename Map::mapped_type;
	const typename text::allocator_type allocator(entries.get_allocator());
	std::minstd_rand random(seed);
	std::size_t found = 0;

	for (unsigned int step = 0; step < steps; step++) {
		const std::string &key = keys[random() % keys.size()];
		auto place = entries.lower_bound(key);
		bool present = place != entries.end() && !by_text()(key, place->first);

		found += present;
		if (changing && present)
			entries.erase(place);
		else if (changing)
			entries.emplace_hint(place, text(key.data(), key.size(), allocator),
					     text(32 + random() % 97, 'v', allocator));
	}
	return found;
}

static void compare(const char *label, unsigned int processes, bool changing)
{
	const std::vector<std::string> keys = make_keys();
	const shared_arena arena(memory_bytes);
	ipc::managed_shared_memory segment = make_segment(memory_bytes);
	std::vector<text_map<dmemory::allocator<char>> *> ours;
	std::vector<text_map<segment_allocator> *> theirs;

	for (unsigned int process = 0; process < processes; process++) {
		ours.push_back(arena.make<text_map<dmemory::allocator<char>>>());
		theirs.push_back(segment.construct<text_map<segment_allocator>>(
			ipc::anonymous_instance)(segment.get_segment_manager()));
		for (unsigned int seed = 1; seed <= 3 * keys.size() / steps; seed++) {
			work(*ours.back(), keys, true, seed);
			work(*theirs.back(), keys, true, seed);
		}
	}

	auto work_on = [&](auto &maps) {
		return [&](unsigned int process, unsigned int seed) {
			return work(*maps[process], keys, changing, seed);
		};
	};

	race(label, processes, steps, work_on(ours), work_on(theirs));
}

int main() /* NOLINT(bugprone-exception-escape) */
{
	print_heading();
	compare("insert and erase, two processes", 2, true);
	compare("insert and erase, one process", 1, true);
	compare("look up, one process", 1, false);
}
