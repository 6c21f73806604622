/* SPDX-License-Identifier: MIT */
/* What load and unload have in common. */
#ifndef DMEMCTL_KMOD_H
#define DMEMCTL_KMOD_H

#include <libkmod.h>
#include <stdbool.h>

#define MODULE_NAME "dmemory"

/**
 * module_named() - get the installed module, with what modprobe.d says of it
 *
 * Return: the module, even if there is no file for it.
 */
struct kmod_module *module_named(void);

/**
 * module_in_file() - get the module in a file, or fail
 * @path: the file
 *
 * Return: the module.
 */
struct kmod_module *module_in_file(const char *path);

/**
 * module_is_loaded() - ask the kernel
 * @module: the module
 *
 * Return: true if it is loaded.
 */
bool module_is_loaded(const struct kmod_module *module);

/**
 * module_run() - run an install or remove command of modprobe.d, or fail
 * @module: unused; libkmod passes it
 * @command: for the shell
 * @kind: the string "install" or "remove"
 *
 * Return: 0.
 */
int module_run(struct kmod_module *module, const char *command, void *kind);

#endif
