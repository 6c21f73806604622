// SPDX-License-Identifier: MIT
/* What load and unload have in common. */
#include "commands/kmod.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fail.h"
#include "base/text.h"

static struct kmod_ctx *context(void)
{
	static struct kmod_ctx *kmod;

	if (!kmod) {
		kmod = must(kmod_new(NULL, NULL));
		/* Its own messages would only repeat ours, with less to say. */
		kmod_set_log_priority(kmod, 0);
	}
	return kmod;
}

struct kmod_module *module_named(void)
{
	struct kmod_module *module;

	if (kmod_module_new_from_name(context(), MODULE_NAME, &module))
		fail("out of memory");
	return module;
}

struct kmod_module *module_in_file(const char *path)
{
	struct kmod_module *module;
	int error;

	if (access(path, R_OK))
		fail("cannot open %s: %m", escape(path).text);
	error = -kmod_module_new_from_path(context(), path, &module);
	if (error)
		fail("cannot open %s: %s", escape(path).text, strerror(error));
	return module;
}

bool module_is_loaded(const struct kmod_module *module)
{
	return kmod_module_get_initstate(module) >= 0;
}

int module_run(struct kmod_module *module, const char *command, void *kind)
{
	(void)module;
	setenv("MODPROBE_MODULE", MODULE_NAME, 1);
	/* NOLINTNEXTLINE(cert-env33-c): modprobe.d(5) defines these as shell commands */
	if (system(command))
		fail("the %s command for " MODULE_NAME " in modprobe.d failed: %s", (char *)kind,
		     escape(command).text);
	return 0;
}
