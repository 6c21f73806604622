// SPDX-License-Identifier: MIT
/* The heaps that LHGC took. */
#include "output/collection.h"

#include "base/words.h"
#include "output/json.h"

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
}
