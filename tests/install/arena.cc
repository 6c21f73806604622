// SPDX-License-Identifier: MIT
/* Stores a string through the arena, and reads it back through the heap. */
#include <dmemory-arena.h>
#include <memory>
#include <string>

int main()
{
	std::unique_ptr<dh_heap_t, decltype(&DCloseHeap)> heap(DCreateHeap("c++"), DCloseHeap);
	const std::string text = "from C++";
	std::string copy(text.size(), '?');
	darena_t *arena;

	if (!heap || DSTATUS_IS_ERR(darena_open(heap.get(), DARENA_CREATE, &arena)))
		return 1;
	char *object = static_cast<char *>(darena_malloc(arena, text.size()));

	text.copy(object, text.size());
	DReadHeap(heap.get(), darena_ref(arena, object), &copy[0], copy.size());
	darena_close(arena);
	return copy != text;
}
