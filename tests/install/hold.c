// SPDX-License-Identifier: MIT
/* Holds a heap until its input ends. */
#include <dmemory.h>
#include <stdio.h>

int main(void)
{
	D_HEAP_POINTER heap = DCreateHeap("installed");

	if (!heap) {
		puts(dmemory_strstatus(dmemory_last_status()));
		return 1;
	}
	puts("holding");
	fflush(stdout);
	getchar();
	return DSTATUS_IS_ERR(DCloseHeap(heap));
}
