// SPDX-License-Identifier: MIT
/*
 * Usage: heap-holder [-n COUNT] [-c CAPACITY] [-w TEXT] [-s NAME] [-k HOW] [-C COMMAND] SOURCE
 *
 * Makes heaps in a background process, which prints its pid once they are ready. SIGTERM makes it
 * close them; SIGKILL orphans them. -w writes to each, -s shares the first with mode 0644, and -C
 * renames the process. -k keeps the first heap by "descriptor", "mapping" or "pipe" alone.
 */
#include <dmemory.h>
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

static struct {
	size_t count;
	u64 capacity;
	const char *text, *name, *how;
} wanted = { .count = 1, .text = "" };

static void check(dstatus_t status)
{
	if (DSTATUS_IS_ERR(status))
		errx(1, "%s", dmemory_strstatus(status));
}

static void read_options(int argc, char **argv)
{
	int letter;

	while ((letter = getopt(argc, argv, "n:c:w:s:k:C:")) != -1) {
		if (letter == 'n')
			wanted.count = strtoul(optarg, NULL, 10);
		else if (letter == 'c')
			wanted.capacity = strtoull(optarg, NULL, 10);
		else if (letter == 'w')
			wanted.text = optarg;
		else if (letter == 's')
			wanted.name = optarg;
		else if (letter == 'k')
			wanted.how = optarg;
		else if (letter == 'C')
			prctl(PR_SET_NAME, optarg);
		else
			exit(1);
	}
	if (optind != argc - 1 || !wanted.count)
		errx(1, "give one SOURCE, and a COUNT above 0");
}

static void keep_without_hold(D_HEAP_POINTER heap)
{
	struct iovec page = { .iov_len = 1 };
	int fd, ends[2];
	u64 length = 0;

	if (!strcmp(wanted.how, "descriptor"))
		check(DExportHeap(heap, 0, &fd));
	else
		check(DMapHeap(heap, 0, &page.iov_base, &length));
	if (!strcmp(wanted.how, "pipe")) {
		if (pipe(ends) || vmsplice(ends[1], &page, 1, 0) != 1)
			err(1, "vmsplice");
		check(DUnmapHeap(page.iov_base, length));
	}
	check(DCloseHeap(heap));
	check(dmemory_fd(&fd));
	close(fd);
}

int main(int argc, char **argv)
{
	D_HEAP_POINTER *heaps;
	sigset_t term;

	read_options(argc, argv);
	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	sigprocmask(SIG_BLOCK, &term, NULL);
	if (daemon(1, 1))
		err(1, "daemon");
	heaps = calloc(wanted.count, sizeof(D_HEAP_POINTER));
	if (!heaps)
		err(1, "calloc");
	for (size_t i = 0; i < wanted.count; i++) {
		check(DCreateHeapEx(argv[optind], wanted.capacity, 0, &heaps[i]));
		check(DWriteHeap(heaps[i], 0, wanted.text, strlen(wanted.text)));
	}
	if (wanted.name)
		check(DShareHeap(heaps[0], wanted.name, 0644, 0, 0));
	if (wanted.how)
		keep_without_hold(heaps[0]);
	printf("%d\n", getpid());
	fclose(stdout);

	while (sigwaitinfo(&term, NULL) < 0)
		continue;
	for (size_t i = 0; i < wanted.count && !wanted.how; i++)
		check(DCloseHeap(heaps[i]));
	free(heaps);
	return 0;
}
