// SPDX-License-Identifier: MIT
/*
 * The superblock, and where everything lies. One word, the geometry, decides
 * the whole layout, so formatting is a compare-and-swap that needs no lock.
 */
#include "layout.h"

#include <unistd.h>

#include "blank.h"
#include "holes.h"

#define GEOMETRY_GUARD 32 /* log2 of a guard's bytes; below it, the pages */
#define GEOMETRY_VERSION 40
#define GEOMETRY_CHECKSUM 48

#define CACHE_LINE 64
#define ROOMY_PAGES 1024 /* from here on, spans are long rather than short */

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

/* The offsets of the parts of the metadata, and of the data. */
struct parts {
	u64 header, members, roots, used, lanes, emptied, room, entries, words, data;
	u32 member_count, root_count, lane_count, group_words, plane_words;
};

static struct parts divide(u32 total, u64 guard)
{
	u64 end = guard ? 2 * guard : sizeof(struct superblock), unit = guard ? guard : PAGE_BYTES;
	u32 groups = divide_up(total, GROUP_PAGES);
	struct parts parts = {
		.member_count = clamp(total / 4, 256, 4096),
		.root_count = clamp(total / 16, 64, 1024),
		.lane_count = 1U << (31 - __builtin_clz(clamp(groups / 8, 1, MAX_LANES))),
		.group_words = divide_up(groups, 64),
		.plane_words = groups * GROUP_PAGES,
	};
	u64 bitmap = parts.group_words * sizeof(word_t);

	parts.header = append(&end, 1, sizeof(struct header));
	parts.members = append(&end, parts.member_count, sizeof(word_t));
	parts.roots = append(&end, parts.root_count, sizeof(struct root));
	parts.used = append(&end, groups, sizeof(word_t));
	parts.lanes = append(&end, parts.lane_count + 1, bitmap);
	parts.emptied = append(&end, 1, bitmap);
	parts.room = append(&end, BIN_COUNT, bitmap);
	parts.entries = append(&end, parts.plane_words, sizeof(u32));
	parts.words = append(&end, parts.plane_words, SPAN_WORDS * sizeof(word_t));
	parts.data = divide_up(end, unit) * unit + guard;
	return parts;
}

u64 darena_capacity_for(u64 bytes)
{
	u64 page = getpagesize(), capacity = 0, needed = larger(bytes, 1);

	/* With room for guards, which $DARENA_DEBUG may ask for. */
	while (needed > capacity) {
		if (needed > (u64)MAX_PAGES * PAGE_BYTES)
			return 0;
		capacity = divide_up(needed, page) * page;
		needed = larger(bytes, 1) + divide(capacity / PAGE_BYTES, page).data;
	}
	return capacity;
}

/* Returns false if the geometry leaves no page for objects. */
static bool lay_out(darena_t *arena, u64 geometry)
{
	u32 total = (u32)geometry, guard_shift = (u8)(geometry >> GEOMETRY_GUARD);
	u64 guard = guard_shift ? 1ULL << guard_shift : 0;
	struct parts parts = divide(total, guard);

	if (parts.data / PAGE_BYTES >= total)
		return false;

	arena->geometry = geometry;
	arena->guard_bytes = guard;
	arena->member_count = parts.member_count;
	arena->root_count = parts.root_count;
	arena->lane_count = parts.lane_count;
	arena->group_words = parts.group_words;
	arena->plane_words = parts.plane_words;
	arena->header = (struct header *)(arena->base + parts.header);
	arena->members = (word_t *)(arena->base + parts.members);
	arena->roots = (struct root *)(arena->base + parts.roots);
	arena->used = (word_t *)(arena->base + parts.used);
	arena->lanes = (word_t *)(arena->base + parts.lanes);
	arena->emptied = (word_t *)(arena->base + parts.emptied);
	arena->entries = (u32 *)(arena->base + parts.entries);
	arena->words = (word_t *)(arena->base + parts.words);
	arena->data = arena->base + parts.data;
	arena->pages = total - parts.data / PAGE_BYTES;
	arena->groups = divide_up(arena->pages, GROUP_PAGES);
	arena->data_bytes = (size_t)arena->pages * PAGE_BYTES;
	darena__lay_out_hole_index(arena);
	shape_bins(arena, (word_t *)(arena->base + parts.room), total >= ROOMY_PAGES);
	locate_cell_bits(arena);
	return true;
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
	if (darena__is_blank(arena) &&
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
