/* SPDX-License-Identifier: MIT */
/*
 * The arena: malloc inside a shared heap, safe against a kill at any
 * instruction. Link with -ldmemory-arena -ldmemory-user; see darena(3).
 *
 * Every call is thread-safe, and a forked child may go on using an arena, unless
 * it was opened through a handle with DHEAP_NO_INHERIT.
 * Calls that return a pointer set errno when they fail.
 */
#ifndef DMEMORY_ARENA_H
#define DMEMORY_ARENA_H

#include <dmemory.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DARENA_CREATE 0x1U /* format the memory if it is all zeros */
#define DARENA_READ_ONLY 0x2U /* inspect only: never write to the memory */
#define DARENA_SCRIBBLE 0x100U /* fill objects with 0xAA on allocation and on free */
#define DARENA_GUARD 0x200U /* make the pages round the metadata inaccessible */
#define DARENA_LOG 0x400U /* log calls to standard error */

#define DARENA_NAME_MAX 63 /* bytes in a root's name, without the NUL */

/* What darena_walk() visits, and what it says of each extent. */
#define DARENA_OBJECT 0x1U
#define DARENA_HOLE 0x2U
#define DARENA_UNREACHABLE 0x4U
#define DARENA_NOPTR 0x8U

typedef struct darena darena_t;

/**
 * struct darena_stats - an arena's totals; later releases may add fields at the end
 * @version: of the arena's format
 * @size: bytes in the arena
 * @metadata_bytes: of those, the ones that can never hold objects
 * @objects: live objects
 * @object_bytes: the sum of their usable sizes
 * @large_objects: of @objects, those that have pages of their own
 * @large_bytes: the sum of their usable sizes
 * @hole_bytes: bytes in pages that hold no object
 * @largest_hole: the largest object that fits
 * @roots: named roots
 * @max_roots: how many there can be
 * @members: writable opens by living processes
 * @max_members: how many there can be
 * @bad_frees: double and wild frees since the arena was formatted
 * @recoveries: times that a dead member's work was completed or undone
 */
struct darena_stats {
	dmemory_u64 version;
	dmemory_u64 size;
	dmemory_u64 metadata_bytes;
	dmemory_u64 objects;
	dmemory_u64 object_bytes;
	dmemory_u64 large_objects;
	dmemory_u64 large_bytes;
	dmemory_u64 hole_bytes;
	dmemory_u64 largest_hole;
	dmemory_u64 roots;
	dmemory_u64 max_roots;
	dmemory_u64 members;
	dmemory_u64 max_members;
	dmemory_u64 bad_frees;
	dmemory_u64 recoveries;
};

/**
 * struct darena_class - the use of one size class
 * @size: usable size of its objects
 * @objects: live objects
 * @capacity: objects that its pages have room for
 * @bytes: in its pages
 */
struct darena_class {
	dmemory_u64 size;
	dmemory_u64 objects;
	dmemory_u64 capacity;
	dmemory_u64 bytes;
};

/**
 * struct darena_extent - an object, or a hole: a run of pages that hold no object
 * @ref: of its first byte
 * @size: in bytes
 * @flags: DARENA_HOLE, or DARENA_OBJECT with DARENA_NOPTR and DARENA_UNREACHABLE
 */
struct darena_extent {
	dmemory_u64 ref;
	dmemory_u64 size;
	dmemory_u64 flags;
};

/**
 * darena_capacity_for() - get a capacity in whose new arena one object of a size fits
 * @bytes: the object's size
 *
 * Return: the capacity, for DCreateHeapEx() or a mapping; 0 if no arena is so large.
 */
dmemory_u64 darena_capacity_for(dmemory_u64 bytes);

/**
 * darena_open() - map a heap and open the arena in it
 * @heap: a handle, which may be closed afterwards
 * @flags: DARENA_CREATE or DARENA_READ_ONLY; DARENA_SCRIBBLE, DARENA_GUARD, DARENA_LOG
 * @arena: receives the arena, or NULL on failure
 *
 * Return: a status; CORRUPTED_DATA if the heap holds something else.
 */
dstatus_t darena_open(D_HEAP_POINTER heap, dmemory_u32 flags, darena_t **arena);

/**
 * darena_open_region() - open the arena in any shared mapping
 * @base: its start, a multiple of 16; it must stay mapped until darena_close()
 * @size: its length, from 16 KiB to 1 TiB
 * @flags: as for darena_open()
 * @arena: receives the arena, or NULL on failure
 *
 * Return: a status.
 */
dstatus_t darena_open_region(void *base, dmemory_u64 size, dmemory_u32 flags, darena_t **arena);

/**
 * darena_close() - stop using an arena; its objects stay
 * @arena: an arena that no other thread is calling, or NULL
 */
void darena_close(darena_t *arena);

/**
 * darena_fd() - get the descriptor that shows this process alive, for a daemon to spare
 * @arena: an arena
 *
 * Return: the descriptor, or -1 if there is none.
 */
int darena_fd(darena_t *arena);

/**
 * darena_malloc() - allocate an object, aligned to 16 bytes
 * @arena: an arena
 * @size: in bytes; 0 gives the smallest object
 *
 * Return: the object, or NULL.
 */
void *darena_malloc(darena_t *arena, size_t size);

/**
 * darena_malloc_noptr() - allocate an object in which darena_collect() looks for no refs
 * @arena: an arena
 * @size: in bytes
 *
 * Return: the object, or NULL.
 */
void *darena_malloc_noptr(darena_t *arena, size_t size);

/**
 * darena_calloc() - allocate an array, all zeros
 * @arena: an arena
 * @count: elements
 * @size: bytes in each
 *
 * Return: the object, or NULL.
 */
void *darena_calloc(darena_t *arena, size_t count, size_t size);

/**
 * darena_aligned_alloc() - allocate an object at a multiple of a power of two
 * @arena: an arena
 * @alignment: above 4096, it holds only in the caller's mapping
 * @size: in bytes
 *
 * Return: the object, or NULL.
 */
void *darena_aligned_alloc(darena_t *arena, size_t alignment, size_t size);

/**
 * darena_realloc() - resize an object, which may move; a noptr object stays one
 * @arena: an arena
 * @object: a live object, or NULL to allocate
 * @size: in bytes; 0 frees @object and gives NULL
 *
 * Return: the object, or NULL with @object unchanged.
 */
void *darena_realloc(darena_t *arena, void *object, size_t size);

/**
 * darena_malloc_into() - allocate an object of zeros and store its ref, or do neither
 * @arena: an arena
 * @size: in bytes
 * @ref: an 8-byte aligned word in a live object. A word outside the arena is
 *	filled too, but then a kill can leak the object.
 *
 * Whoever takes a ref out of such a word while its writer may be killed calls
 * darena_ptr() on it before overwriting the word.
 *
 * Return: a status. On failure *@ref is unchanged.
 */
dstatus_t darena_malloc_into(darena_t *arena, size_t size, dmemory_u64 *ref);

/**
 * darena_free() - free an object, whoever allocated it
 * @arena: an arena
 * @object: a live object, or NULL. Anything else is counted and ignored.
 */
void darena_free(darena_t *arena, void *object);

/**
 * darena_usable_size() - get the size of the object that contains an address
 * @arena: an arena
 * @inside: any address
 *
 * Return: the whole object's size, or 0 if no live object contains @inside.
 */
size_t darena_usable_size(darena_t *arena, const void *inside);

/**
 * darena_ref() - turn an address into a number that means the same in every process
 * @arena: an arena
 * @object: an address in an object
 *
 * Return: the ref; 0 for NULL and for an address where no object can be.
 */
dmemory_u64 darena_ref(darena_t *arena, const void *object);

/**
 * darena_ptr() - turn a ref into an address in this process
 * @arena: an arena
 * @ref: from darena_ref() or darena_malloc_into()
 *
 * Return: the address; NULL for 0 and for a ref where no object can be.
 */
void *darena_ptr(darena_t *arena, dmemory_u64 ref);

/**
 * darena_set_root() - name an object, so that others find it and darena_collect() keeps it
 * @arena: an arena
 * @name: 1 to DARENA_NAME_MAX bytes
 * @object: an address in a live object, or NULL to remove the root
 *
 * Return: a status; ALREADY_EXISTS if the name is taken.
 */
dstatus_t darena_set_root(darena_t *arena, const char *name, void *object);

/**
 * darena_root() - find a named object
 * @arena: an arena
 * @name: as given to darena_set_root()
 *
 * Return: the object, or NULL.
 */
void *darena_root(darena_t *arena, const char *name);

/**
 * darena_collect() - free every object that no root leads to
 * @arena: an arena that the caller's other threads leave alone meanwhile
 * @freed_bytes: receives the sum of the freed objects' usable sizes; may be NULL
 *
 * Return: a status; BUSY while another process has the arena open for writing.
 */
dstatus_t darena_collect(darena_t *arena, dmemory_u64 *freed_bytes);

/**
 * darena_trim() - give the pages that hold no object back to the kernel
 * @arena: an arena, which others may be using
 * @returned_bytes: receives how much resident memory that freed; may be NULL
 *
 * Return: a status; NOT_SUPPORTED if the memory can have no holes, as in the block.
 */
dstatus_t darena_trim(darena_t *arena, dmemory_u64 *returned_bytes);

/**
 * darena_check() - verify all the metadata; others may be using the arena
 * @arena: an arena
 *
 * Return: a status; CORRUPTED_DATA if it is damaged.
 */
dstatus_t darena_check(darena_t *arena);

/**
 * darena_get_stats() - count what is in an arena
 * @arena: an arena
 * @stats: receives at most @size bytes
 * @size: sizeof(*@stats)
 *
 * This and the calls below stop nobody, so they are exact only in a quiet arena.
 *
 * Return: a status.
 */
dstatus_t darena_get_stats(darena_t *arena, struct darena_stats *stats, dmemory_u64 size);

/**
 * darena_list_classes() - visit the size classes, smallest first
 * @arena: an arena
 * @visit: called for each; a nonzero result ends the walk. It may call the library.
 * @context: passed to @visit
 *
 * Return: a status.
 */
dstatus_t darena_list_classes(darena_t *arena,
			      int (*visit)(const struct darena_class *size_class, void *context),
			      void *context);

/**
 * darena_list_roots() - visit the roots
 * @arena: an arena
 * @visit: as for darena_list_classes()
 * @context: passed to @visit
 *
 * Return: a status.
 */
dstatus_t darena_list_roots(darena_t *arena,
			    int (*visit)(const char *name, dmemory_u64 ref, void *context),
			    void *context);

/**
 * darena_walk() - visit objects and holes in order of address
 * @arena: an arena
 * @what: DARENA_OBJECT, DARENA_HOLE, DARENA_UNREACHABLE. Only a walk that asks
 *	for unreachable objects traces the refs and reports that flag.
 * @visit: as for darena_list_classes()
 * @context: passed to @visit
 *
 * Return: a status.
 */
dstatus_t darena_walk(darena_t *arena, dmemory_u32 what,
		      int (*visit)(const struct darena_extent *extent, void *context),
		      void *context);

#ifdef __cplusplus
}
#endif

#endif
