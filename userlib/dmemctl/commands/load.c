// SPDX-License-Identifier: MIT
/* dmemctl load */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/fail.h"
#include "base/text.h"
#include "commands/command.h"
#include "commands/kmod.h"
#include "input/parse.h"

#define MIB (1ULL << 20)

static const struct command_option options[] = {
	{ 'f', "file", "PATH", "load this dmemory.ko, not the installed one" },
	{ 0 },
};

struct attempt {
	struct kmod_module *module;
	struct kmod_list *info;
	struct utsname kernel;
};

/* Finds a field of modinfo(8) whose value starts with @prefix. */
static const char *find_info(const struct attempt *attempt, const char *key, const char *prefix)
{
	for (const struct kmod_list *entry = attempt->info; entry;
	     entry = kmod_list_next(attempt->info, entry)) {
		const char *value = kmod_module_info_get_value(entry);

		if (!strcmp(kmod_module_info_get_key(entry), key) &&
		    !strncmp(value, prefix, strlen(prefix)))
			return value;
	}
	return NULL;
}

static void write_value(FILE *out, const char *name, const char *value)
{
	bool has_unit = value[strspn(value, "0123456789")];

	if (has_unit && (!strcmp(name, "size_mb") || !strcmp(name, "elastic_max_mb"))) {
		u64 bytes = parse_size(value, name);

		/* In a parameter of that name, MB can only mean MiB. */
		if (strcasestr(value, "mb") || strcasestr(value, "gb"))
			bytes = parse_size(strndupa(value, strcspn(value, "bB")), name);
		if (bytes % MIB || !isalpha((unsigned char)value[strlen(value) - 1]))
			fail("%s: %s is not a whole number of MiB", name, quote(value).text);
		fprintf(out, "%llu", bytes / MIB);
	} else if (has_unit && !strcmp(name, "scan_ms")) {
		if (!isalpha((unsigned char)value[strlen(value) - 1]))
			fail("scan_ms: %s is not a whole number of milliseconds",
			     quote(value).text);
		fprintf(out, "%llu", parse_duration(value, name));
	} else if (!has_unit) {
		/* The kernel would read a leading zero as octal. */
		fprintf(out, "%llu", parse_number(value, name));
	} else {
		int length = (int)strspn(value, "abcdefghijklmnopqrstuvwxyz0123456789");

		if (value[length] &&
		    (strcmp(name, "user_quota_pct") != 0 || strcmp(value + length, "%") != 0))
			fail("%s: %s is not a value for it", name, quote(value).text);
		fprintf(out, "%.*s", length, value);
	}
}

static void write_parameter(FILE *out, const struct attempt *attempt, const char *given)
{
	char *name = must(strdup(given)), *value = strchr(name, '=');
	char declared[64];

	if (!value || value == name || !value[1])
		fail_usage("%s is not PARAM=VALUE", quote(given).text);
	for (char *c = name; *c; c++)
		*c = (char)(*c == '-' && c < value ? '_' : tolower((unsigned char)*c));
	*value++ = '\0';
	/* The kernel would ignore a mistyped name, and load the module all the same. */
	snprintf(declared, sizeof(declared), "%.60s:", name);
	if (attempt->info && !find_info(attempt, "parm", declared) &&
	    !find_info(attempt, "parmtype", declared))
		fail_usage("the module has no parameter %s", quote(name).text);
	fprintf(out, "%s=", name);
	write_value(out, name, value);
	fputc(' ', out);
	free(name);
}

static char *join_parameters(const struct attempt *attempt, char **given)
{
	size_t size;
	char *text;
	FILE *out = must(open_memstream(&text, &size));

	for (; *given; given++)
		write_parameter(out, attempt, *given);
	if (fclose(out))
		fail("out of memory");
	return text;
}

/* Returns -1 where the log is closed to the caller. */
static int open_log(void)
{
	int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (log >= 0)
		lseek(log, 0, SEEK_END);
	return log;
}

/* The kernel has escaped these lines already. */
static void repeat_log(int log)
{
	char record[8192];
	ssize_t length;

	while (log >= 0 && (length = read(log, record, sizeof(record) - 1)) > 0) {
		const char *text;

		record[length] = '\0';
		text = strchr(record, ';');
		if (text && strstr(text, MODULE_NAME) && !strstr(text, "taint"))
			fprintf(stderr, "Kernel log: %.*s\n", (int)strcspn(text + 1, "\n"),
				text + 1);
	}
}

/* Lockdown refuses an unsigned module with the same error as a lack of privilege. */
static bool is_locked_down(void)
{
	FILE *file = fopen("/sys/kernel/security/lockdown", "re");
	bool locked;

	if (!file)
		return false;
	/* "[none] integrity confidentiality", with the brackets round the present mode */
	locked = getc(file) == 'n';
	fclose(file);
	return locked;
}

static void explain_refusal(const struct attempt *attempt, int error)
{
	const char *magic = find_info(attempt, "vermagic", "");
	const char *built_for = magic ? strndupa(magic, strcspn(magic, " ")) : "";
	const char *running = attempt->kernel.release;

	if (error == EKEYREJECTED || error == ENOKEY || error == EBADMSG ||
	    (error == EPERM && !geteuid() && is_locked_down()))
		complain("cannot load dmemory: the kernel refused its signature, or it has none\n"
			 "Secure Boot wants a module signed with an enrolled key. For DKMS's\n"
			 "key, run 'sudo mokutil --import /var/lib/dkms/mok.pub' and reboot.");
	else if (error == EPERM && geteuid())
		complain("cannot load dmemory: only root may\nRun the command with sudo.");
	else if (error == EPERM)
		complain(
			"cannot load dmemory: the kernel forbids it\n"
			"Loading needs CAP_SYS_MODULE, which a container lacks, and\n"
			"kernel.modules_disabled=0; under lockdown it also needs a signed module.");
	else if (error == ENOEXEC || error == ENOENT || (magic && strcmp(built_for, running) != 0))
		complain("cannot load dmemory: it was not built for this kernel (but for %s)\n"
			 "Install linux-headers-%s, then run 'sudo dkms autoinstall' or 'make'.",
			 strcmp(built_for, running) ? escape(built_for).text :
						      "another build of it",
			 running);
	else if (error == EINVAL || error == ERANGE)
		complain("cannot load dmemory: a parameter has a bad value\n"
			 "Check the command line, and any 'options dmemory' in modprobe.d.");
	else if (error == ENOMEM)
		complain("cannot load dmemory: there is no memory for the block\n"
			 "Choose a smaller size_mb.");
	else
		complain("cannot load dmemory: %s", strerror(error));
}

static void find_module(struct attempt *attempt, const char *file)
{
	const char *path;

	attempt->module = file ? module_in_file(file) : module_named();
	path = kmod_module_get_path(attempt->module);
	if (!path && kmod_module_get_install_commands(attempt->module))
		return;
	if (!path)
		fail("cannot load dmemory: it is not built for this kernel, or not installed\n"
		     "Install linux-headers-%s, then run 'sudo dkms autoinstall'.\n"
		     "To load a module that you built, use --file PATH.",
		     attempt->kernel.release);
	if (kmod_module_get_info(attempt->module, &attempt->info) <= 0)
		fail("%s is not a kernel module, or is damaged", escape(path).text);
	path = find_info(attempt, "name", "");
	if (!path || strcmp(path, MODULE_NAME) != 0)
		fail("%s is not the dmemory module",
		     escape(kmod_module_get_path(attempt->module)).text);
}

static bool loaded_already(bool with_settings)
{
	struct kmod_module *module = module_named();
	bool loaded = module_is_loaded(module);

	kmod_module_unref(module);
	if (loaded && with_settings)
		fail("dmemory is loaded already\n"
		     "Unload it first, or set a parameter in /sys/module/dmemory/parameters.");
	return loaded;
}

static int run_load(void)
{
	const char *argument, *file = NULL;
	struct attempt attempt = { 0 };
	char **given, *parameters;
	int log, flags, error;

	while (next_option(&argument))
		file = argument;
	given = operands(0, INT_MAX);
	if (loaded_already(file || *given))
		return EXIT_SUCCESS;
	uname(&attempt.kernel);
	find_module(&attempt, file);
	parameters = join_parameters(&attempt, given);

	log = open_log();
	/* An install command would load some other file. */
	flags = KMOD_PROBE_FAIL_ON_LOADED | (file ? KMOD_PROBE_IGNORE_COMMAND : 0);
	error = -kmod_module_probe_insert_module(attempt.module, flags, parameters, module_run,
						 "install", NULL);
	if (error) {
		explain_refusal(&attempt, error);
		repeat_log(log);
	} else if (!loaded_already(false)) {
		fail("the install command for dmemory in modprobe.d did not load it");
	}
	free(parameters);
	kmod_module_info_free_list(attempt.info);
	kmod_module_unref(attempt.module);
	return error ? EXIT_TROUBLE : EXIT_SUCCESS;
}

static void print_parameter_help(void)
{
	puts("\nParameters:\n"
	     " size_mb=         size of the block: MiB, or a size such as 1.5G\n"
	     " scan_ms=         time between LHGC's scans: milliseconds, or a time such as 5s\n"
	     " idle_scans=      scans without use after which a heap is idle; 0 for never\n"
	     " idle_policy=     when LHGC takes an idle heap: pressure, always or never\n"
	     " fit=             which hole a new heap gets: first, best or worst\n"
	     " user_quota_pct=  share of the slots, and of elastic_max_mb, that one user may have\n"
	     " elastic_max_mb=  limit on all elastic heaps and files: MiB, or a size such as 8G");
}

const struct command load_command = {
	.name = "load",
	.operands = "[PARAM=VALUE...]",
	.summary = "load the module",
	.options = options,
	.examples = " dmemctl load size_mb=1G scan_ms=5s\n"
		    " dmemctl load --file ./dmemory.ko\n",
	.more_help = print_parameter_help,
	.run = run_load,
};
