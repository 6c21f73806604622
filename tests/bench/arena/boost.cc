// SPDX-License-Identifier: MIT
#include <boost/interprocess/managed_shared_memory.hpp>
#include <string>
#include <unistd.h>

#include "allocator.h"

namespace ipc = boost::interprocess;

static ipc::managed_shared_memory segment; /* NOLINT(cert-err58-cpp) */

bool bench_start(size_t size)
{
	std::string name = "dmemory-bench-" + std::to_string(getpid());

	segment = ipc::managed_shared_memory(ipc::create_only, name.c_str(), size);
	ipc::shared_memory_object::remove(name.c_str());
	return true;
}

void *bench_malloc(size_t size)
{
	return segment.allocate(size, std::nothrow);
}

void bench_free(void *object)
{
	segment.deallocate(object);
}
