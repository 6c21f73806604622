// SPDX-License-Identifier: MIT
/*
 * Usage: bench-shared [PATTERN]
 *
 * The queue, the map and large objects, beside Boost.Interprocess.
 */
#include <fnmatch.h>

#include <atomic>
#include <cstdio>
#include <random>

#include <boost/interprocess/ipc/message_queue.hpp>
#include <boost/interprocess/sync/interprocess_mutex.hpp>

#include "race.hpp"

constexpr std::size_t memory_bytes = 512 << 20;

static void send_messages(std::size_t size)
{
	constexpr unsigned int capacity = 1024, steps = 20000;
	const std::string name = "dmemory-bench-" + std::to_string(getpid());
	const shared_arena arena(memory_bytes);
	ipc::message_queue theirs(ipc::create_only, name.c_str(), capacity, size);
	darena_queue_t *ours;
	std::string message(size, 'm');

	ipc::message_queue::remove(name.c_str());
	EXPECT(!darena_queue_open(arena.native_handle(), "queue", capacity, size, &ours));

	auto with_ours = [&](unsigned int process, unsigned int) {
		for (unsigned int step = 0; step < steps; step++)
			if (process ? darena_queue_receive(ours, message.data(), size, nullptr,
							   DHEAP_WAIT_FOREVER) :
				      darena_queue_send(ours, message.data(), size,
							DHEAP_WAIT_FOREVER))
				return 0U;
		return steps;
	};
	auto with_theirs = [&](unsigned int process, unsigned int) {
		std::size_t received;
		unsigned int priority;

		for (unsigned int step = 0; step < steps; step++)
			if (process)
				theirs.receive(message.data(), size, received, priority);
			else
				theirs.send(message.data(), size, 0);
		return steps;
	};

	race("queue, " + std::to_string(size) + " bytes", 2, steps, with_ours, with_theirs);
	darena_queue_close(ours);
}

struct locked_map {
	explicit locked_map(const segment_allocator &allocator) : entries(allocator)
	{
	}

	ipc::interprocess_mutex mutex;
	text_map<segment_allocator> entries;
};

/* Of ten steps, @gets look a key up. Of the others, two in three put it and one removes it. */
static void share_a_map(unsigned int gets)
{
	constexpr unsigned int steps = 10000;
	const std::vector<std::string> keys = make_keys();
	const shared_arena arena(memory_bytes);
	ipc::managed_shared_memory segment = make_segment(memory_bytes);
	const segment_allocator allocator(segment.get_segment_manager());
	locked_map &theirs = *segment.construct<locked_map>("map")(allocator);
	darena_map_t *ours;
	char value[128] = {};

	EXPECT(!darena_map_open(arena.native_handle(), "map", &ours));

	auto each_step = [&](unsigned int seed, auto step) {
		std::minstd_rand random(seed);

		for (unsigned int left = steps; left; left--) {
			const std::string &key = keys[random() % keys.size()];
			const unsigned int choice = random() % 30;

			step(key, choice < 3 * gets, choice % 3 ? 32 + random() % 97 : 0);
		}
		return steps;
	};
	auto our_step = [&](const std::string &key, bool get, std::size_t size) {
		if (get)
			darena_map_get(ours, key.data(), key.size(), value, sizeof(value), nullptr);
		else if (size)
			EXPECT(!darena_map_put(ours, key.data(), key.size(), value, size));
		else
			darena_map_remove(ours, key.data(), key.size());
	};
	auto their_step = [&](const std::string &key, bool get, std::size_t size) {
		using text = shared_text<segment_allocator>;
		const std::lock_guard guard(theirs.mutex);
		const auto place = theirs.entries.lower_bound(key);
		const bool present = place != theirs.entries.end() && !by_text()(key, place->first);

		if (get && present)
			std::memcpy(value, place->second.data(), place->second.size());
		else if (!get && size && present)
			place->second.assign(value, size);
		else if (!get && size)
			theirs.entries.emplace_hint(place, text(key.data(), key.size(), allocator),
						    text(value, size, allocator));
		else if (!get && present)
			theirs.entries.erase(place);
	};

	for (const std::string &key : keys) {
		our_step(key, false, 64);
		their_step(key, false, 64);
	}
	race(
		"map, " + std::to_string(gets) + " in 10 gets", 2, steps,
		[&](unsigned int, unsigned int seed) { return each_step(seed, our_step); },
		[&](unsigned int, unsigned int seed) { return each_step(seed, their_step); });
	darena_map_close(ours);
}

struct in_arena {
	void *allocate(std::size_t size) const
	{
		return darena_malloc(arena.native_handle(), size);
	}

	void deallocate(void *object) const
	{
		darena_free(arena.native_handle(), object);
	}

	shared_arena arena{ memory_bytes };
};

/* A step replaces one of 32 objects. */
static void replace_large_objects()
{
	static constexpr unsigned int steps = 5000;
	auto work_in = [](auto &memory) {
		return [&memory](unsigned int, unsigned int seed) {
			std::minstd_rand random(seed);
			void *objects[32] = {};

			for (unsigned int step = 0; step < steps; step++) {
				void *&object = objects[random() % std::size(objects)];

				memory.deallocate(object);
				object = memory.allocate((1 << 20) + random() % (7 << 20));
				EXPECT(object);
			}
			for (void *object : objects)
				memory.deallocate(object);
			return steps;
		};
	};
	in_arena ours;
	ipc::managed_shared_memory theirs = make_segment(memory_bytes);

	race("objects of 1 to 8 MiB", 1, steps, work_in(ours), work_in(theirs));
}

/* One process allocates, and hands the objects to the other in batches. */
static void free_elsewhere()
{
	static constexpr unsigned int batch = 64, batches = 100, steps = batch * batches;
	struct belt {
		alignas(64) std::atomic<unsigned int> made;
		alignas(64) std::atomic<unsigned int> freed;
		alignas(64) void *objects[batches][batch];
	};
	auto work_in = [](auto &memory) {
		return [&memory, &line = shared<belt>()](unsigned int process, unsigned int) {
			for (auto &objects : line.objects) {
				while (process ? line.made == line.freed :
						 line.made - line.freed > 15)
					sched_yield();
				for (void *&object : objects)
					if (process)
						memory.deallocate(object);
					else
						EXPECT(object = memory.allocate(32 << 10));
				++(process ? line.freed : line.made);
			}
			return steps;
		};
	};
	in_arena ours;
	ipc::managed_shared_memory theirs = make_segment(memory_bytes);

	race("32 KiB, freed by another", 2, steps, work_in(ours), work_in(theirs));
}

int main(int argc, char **argv) /* NOLINT(bugprone-exception-escape) */
{
	auto wanted = [&](const char *name) { return argc < 2 || !fnmatch(argv[1], name, 0); };

	print_heading();
	if (wanted("queue"))
		for (std::size_t size : { 64, 1024 })
			send_messages(size);
	if (wanted("map"))
		for (unsigned int gets : { 9, 5, 0 })
			share_a_map(gets);
	if (wanted("large"))
		replace_large_objects();
	if (wanted("remote"))
		free_elsewhere();
}
