// SPDX-License-Identifier: MIT
/* The heaps that LHGC took. */
#include "output/collection.h"

#include "base/words.h"
#include "output/json.h"

struct place collection_name(const struct dmemory_collection *heap)
{
	return file_place(heap->device_major, heap->device_minor, heap->name);
}

void set_identity(json_t *object, u32 flags, const char *name)
{
	u32 store = store_of(flags);

	set_text(object, "store", store_name(store));
	set_text(object, "name", *name && store != STORE_FILE ? name : NULL);
	set_text(object, "path", *name && store == STORE_FILE ? name : NULL);
}

void set_collection(json_t *object, const struct dmemory_collection *heap)
{
	set_number(object, "sequence", heap->sequence);
	set_number(object, "id", heap->id);
	set_text(object, "source", heap->source);
	set_number(object, "uid", heap->uid);
	set_number(object, "creator", heap->pid);
	set_number(object, "capacity", heap->capacity);
	set_number(object, "used", heap->used);
	set_text(object, "reason", reason_name(heap->reason));
	set_identity(object, heap->flags, collection_name(heap).text);
}
