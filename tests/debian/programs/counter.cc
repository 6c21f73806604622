// SPDX-License-Identifier: MIT
// Counts its runs in a segment of Boost.Interprocess, and prints what the last run left in a queue.
#include <boost/interprocess/ipc/message_queue.hpp>
#include <boost/interprocess/managed_shared_memory.hpp>
#include <iostream>

namespace ipc = boost::interprocess;

int main() /* NOLINT(bugprone-exception-escape) */
{
	ipc::managed_shared_memory segment(ipc::open_or_create, "counter", 1 << 20);
	ipc::message_queue queue(ipc::open_or_create, "queue", 8, sizeof(int));
	int run = ++*segment.find_or_construct<int>("runs")(0), message;
	unsigned int priority;
	std::size_t length;

	std::cout << "run " << run << " receives";
	while (queue.try_receive(&message, sizeof(message), length, priority))
		std::cout << ' ' << message;
	for (message = 10 * run; message < 10 * run + 2; message++)
		queue.send(&message, sizeof(message), 0);
	std::cout << std::endl;
	std::cin.get();
	return 1;
}
