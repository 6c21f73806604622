/* SPDX-License-Identifier: MIT */
/* Tests that put the same questions to a memfd and to the exported file of each kind of heap. */
#ifndef PEERS_H
#define PEERS_H

#include "rig_memory.h"

#define PEER_SIZE (4 * MIB)

enum peer {
	MEMFD,
	BLOCK_HEAP,
	ELASTIC_HEAP,
};

static inline int open_peer(enum peer peer, size_t size, u32 flags)
{
	int fd;

	if (peer != MEMFD)
		return export_heap(
			create_with(size, peer == ELASTIC_HEAP ? DHEAP_ELASTIC | flags : 0), 0);
	fd = memfd_create("peer", 0);
	assert_int_equal(ftruncate(fd, (off_t)size), 0);
	return fd;
}

/* The body gets @fd, a file of PEER_SIZE zeros, and which @peer that is. */
#define TEST_BESIDE_MEMFD(name)                                            \
	static void name##_on(int fd, enum peer peer);                     \
	TEST(name)                                                         \
	{                                                                  \
		for (enum peer peer = MEMFD; peer <= ELASTIC_HEAP; peer++) \
			name##_on(open_peer(peer, PEER_SIZE, 0), peer);    \
	}                                                                  \
	static void name##_on(int fd, enum peer peer)

#endif
