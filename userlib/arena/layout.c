// SPDX-License-Identifier: MIT
/*
 * The superblock, and where everything lies. One word, the geometry, decides
 * the whole layout, so formatting is a compare-and-swap that needs no lock.
 */
#include "layout.h"

#include <sys/mman.h>
#include <unistd.h>

#define GEOMETRY_GUARD 32 /* log2 of a guard's bytes; below it, the pages */
#define GEOMETRY_VERSION 40
#define GEOMETRY_CHECKSUM 48

#define CACHE_LINE 64
#define ROOMY_PAGES 1024 /* from here on, spans are long rather than short */
#define ALWAYS_READ (32U << 20) /* bytes that are seen to be zero even if not resident */

static u64 with_checksum(u64 geometry)
{
	geometry &= (1ULL << GEOMETRY_CHECKSUM) - 1;
	return geometry | mix(geometry ^ FORMAT_MAGIC) << GEOMETRY_CHECKSUM;
}

static u32 clamp(u32 value, u32 low, u32 high)
{
	return value < low ? low : smaller(value, high);
}

/* Multiples of 16 up to 128, then four sizes to each doubling. */
static u32 class_size(u32 class)
{
	return class < 8 ? (class + 1) * GRANULE : (5 + class % 4) << (class / 4 + 3);
}

static u32 span_pages(u32 size, bool roomy)
{
	u32 bytes = roomy ? smaller(8ULL * size, 32768) : size;

	bytes = divide_up(bytes, PAGE_BYTES) * PAGE_BYTES;
	while (bytes % size > bytes / (roomy ? 256 : 8))
		bytes += PAGE_BYTES;
	return bytes / PAGE_BYTES;
}

static void shape_bins(darena_t *arena, word_t *room, bool roomy)
{
	u32 granules = 0;

	for (u32 index = 0; index < BIN_COUNT; index++) {
		struct bin *bin = &arena->bins[index];

		bin->size = class_size(index / 2);
		bin->reciprocal = UINT32_MAX / bin->size + 1;
		bin->pages = span_pages(bin->size, roomy);
		bin->tag = (u64)(BIN_LIMIT + index) << WORD_CELLS;
		bin->room = room + (size_t)index * arena->group_words;
		bin->cells = bin->pages <= arena->pages ? bin->pages * PAGE_BYTES / bin->size : 0;
		bin->last_page = bin->cells ? arena->pages - bin->pages : 0;
		while (granules * GRANULE <= bin->size)
			arena->bin_of[granules++] = index;
	}
}

static void locate_cell_bits(darena_t *arena)
{
	for (u32 number = 0; number < SPAN_MAX_CELLS; number++)
		arena->cell_bits[number] = (struct cell_bit){
			.plane = arena->words + number / WORD_CELLS * arena->plane_words,
			.flip = 1ULL << number % WORD_CELLS | WORD_PARITY,
		};
}

/* Returns the offset of a new part of the metadata, which so far ends at *end. */
static u64 append(u64 *end, u64 count, u64 size)
{
	u64 start = divide_up(*end, CACHE_LINE) * CACHE_LINE;

	*end = start + count * size;
	return start;
}

/* Returns false if the geometry leaves no page for objects. */
static bool lay_out(darena_t *arena, u64 geometry)
{
	u32 total = (u32)geometry, guard_shift = (u8)(geometry >> GEOMETRY_GUARD);
	u64 guard = guard_shift ? 1ULL << guard_shift : 0, unit = guard ? guard : PAGE_BYTES;
	u64 end = guard ? 2 * guard : sizeof(struct superblock);
	u64 header, members, roots, used, lanes, emptied, room, entries, words;
	u32 groups = divide_up(total, GROUP_PAGES);
	u64 bitmap = divide_up(groups, 64) * sizeof(word_t);

	arena->member_count = clamp(total / 4, 256, 4096);
	arena->root_count = clamp(total / 16, 64, 1024);
	arena->lane_count = 1U << (31 - __builtin_clz(clamp(groups / 8, 1, MAX_LANES)));
	arena->group_words = bitmap / sizeof(word_t);
	arena->plane_words = (size_t)groups * GROUP_PAGES;

	header = append(&end, 1, sizeof(struct header));
	members = append(&end, arena->member_count, sizeof(word_t));
	roots = append(&end, arena->root_count, sizeof(struct root));
	used = append(&end, groups, sizeof(word_t));
	lanes = append(&end, arena->lane_count + 1, bitmap);
	emptied = append(&end, 1, bitmap);
	room = append(&end, BIN_COUNT, bitmap);
	entries = append(&end, arena->plane_words, sizeof(u32));
	words = append(&end, arena->plane_words, SPAN_WORDS * sizeof(word_t));
	end = divide_up(end, unit) * unit + guard;
	if (end / PAGE_BYTES >= total)
		return false;

	arena->geometry = geometry;
	arena->guard_bytes = guard;
	arena->header = (struct header *)(arena->base + header);
	arena->members = (word_t *)(arena->base + members);
	arena->roots = (struct root *)(arena->base + roots);
	arena->used = (word_t *)(arena->base + used);
	arena->lanes = (word_t *)(arena->base + lanes);
	arena->emptied = (word_t *)(arena->base + emptied);
	arena->entries = (u32 *)(arena->base + entries);
	arena->words = (word_t *)(arena->base + words);
	arena->data = arena->base + end;
	arena->pages = total - end / PAGE_BYTES;
	arena->groups = divide_up(arena->pages, GROUP_PAGES);
	arena->data_bytes = (size_t)arena->pages * PAGE_BYTES;
	shape_bins(arena, (word_t *)(arena->base + room), total >= ROOMY_PAGES);
	locate_cell_bits(arena);
	return true;
}

/* A rival that has formatted the memory may be writing to it. The caller allows for that. */
__attribute__((no_sanitize("thread"))) static bool is_zero(const char *start, const char *end)
{
	u64 bits = 0;

	for (const word_t *word = (const word_t *)start; word < (const word_t *)end; word += 2)
		bits |= word[0] | word[1];
	return !bits;
}

/* Reading all of a large sparse file would fill it, so its absent pages are trusted. */
static bool resident_pages_are_zero(char *start, const char *end)
{
	size_t page = getpagesize();
	unsigned char resident[1024];

	while (start < end) {
		char *first = start - (uintptr_t)start % page;
		size_t bytes = smaller(end - first, sizeof(resident) * page);
		bool known = !mincore(first, bytes, resident);

		for (size_t i = 0; i * page < bytes; i++) {
			char *next = first + smaller((i + 1) * page, bytes);

			if ((!known || resident[i] & 1) && !is_zero(start, next))
				return false;
			start = next;
		}
	}
	return true;
}

static bool is_blank(const darena_t *arena)
{
	char *certain = arena->data + smaller(arena->data_bytes, ALWAYS_READ);

	return is_zero(arena->base + sizeof(struct superblock), certain) &&
	       resident_pages_are_zero(certain, arena->data + arena->data_bytes);
}

/* Leaves memory that is not blank alone, for the caller to judge. */
static dstatus_t format(darena_t *arena, u64 size)
{
	struct superblock *super = (struct superblock *)arena->base;
	u64 guard_shift = arena->flags & DARENA_GUARD ? __builtin_ctz(getpagesize()) : 0;
	u64 geometry, found = 0;

	if (size / PAGE_BYTES > MAX_PAGES)
		return DEPRESSURE_OUT_OF_RANGE;
	geometry = with_checksum(size / PAGE_BYTES | guard_shift << GEOMETRY_GUARD |
				 (u64)FORMAT_VERSION << GEOMETRY_VERSION);
	if (!lay_out(arena, geometry))
		return DEPRESSURE_BUFFER_TOO_SMALL;
	/* If a rival set the geometry, it may have been killed before it set the magic. */
	if (is_blank(arena) &&
	    (cas(&super->geometry, &found, geometry) || found == with_checksum(found)))
		store(&super->magic, FORMAT_MAGIC);
	return DEPRESSURE_STATUS_OK;
}

dstatus_t darena__attach(darena_t *arena, u64 size)
{
	struct superblock *super = (struct superblock *)arena->base;
	u64 geometry;
	u8 guard_shift;

	if (size < sizeof(*super))
		return DEPRESSURE_BUFFER_TOO_SMALL;
	if (arena->flags & DARENA_CREATE && !load(&super->magic)) {
		dstatus_t status = format(arena, size);

		if (DSTATUS_IS_ERR(status))
			return status;
	}
	if (load(&super->magic) != FORMAT_MAGIC)
		return DEPRESSURE_CORRUPTED_DATA;

	geometry = load(&super->geometry);
	if (geometry != with_checksum(geometry))
		return DEPRESSURE_CORRUPTED_DATA;
	if ((u8)(geometry >> GEOMETRY_VERSION) != FORMAT_VERSION)
		return DEPRESSURE_NOT_SUPPORTED;
	guard_shift = geometry >> GEOMETRY_GUARD;
	if ((u32)geometry > smaller(size / PAGE_BYTES, MAX_PAGES) ||
	    (guard_shift && (guard_shift < 12 || guard_shift > 21)) || !lay_out(arena, geometry))
		return DEPRESSURE_CORRUPTED_DATA;
	return DEPRESSURE_STATUS_OK;
}

bool darena__superblock_is_intact(const darena_t *arena)
{
	const struct superblock *super = (const struct superblock *)arena->base;

	return load(&super->magic) == FORMAT_MAGIC && load(&super->geometry) == arena->geometry;
}
