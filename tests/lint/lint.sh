#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: lint.sh BUILD COMPILER-FLAG...
#
# Runs every linter, or those named in $LINTERS, on all code.
# shellcheck disable=SC2317 # The lint_ functions are called by name.
set -uo pipefail
build=$1
shift
user_flags=("$@")
failed=0

files() {
	find .ci debian module tests uapi userlib -type f \( "$@" \) | sort
}

mapfile -t c_files < <(files -name '*.[ch]')
mapfile -t cpp_files < <(files -name '*.hpp' -o -name '*.cc')
is_kernel='^(module|uapi|tests/bench/module/floor|tests/planted)/'
mapfile -t kernel_files < <(printf '%s\n' "${c_files[@]}" | grep -E "$is_kernel")
mapfile -t user_files < <(printf '%s\n' "${c_files[@]}" | grep -Ev "$is_kernel")

in_parallel() {
	xargs -P "$(nproc)" -n 8 "$@"
}

lint_clang-format() {
	clang-format --dry-run -Werror "${c_files[@]}" "${cpp_files[@]}"
}

lint_shellcheck() {
	files -name '*.sh' -o -name '*.bash' -o -name '*.post*' -o -name '*.pre*' -o \
		-perm -100 ! -name '*.py' ! -name rules | in_parallel shellcheck -x
}

lint_checkpatch() {
	local checkpatch
	# These ask for what only the kernel has, or forbid what a C library's header needs.
	local kernel_only=NEW_TYPEDEFS,PREFER_DEFINED_ATTRIBUTE_MACRO,PREFER_ALIGNED,VOLATILE
	kernel_only+=,ARRAY_SIZE,STRCPY,STRNCPY,SSCANF_TO_KSTRTO,NAKED_SSCANF,PREFER_FALLTHROUGH
	# These are about grepping the kernel's log, and about a macro that defines a function.
	kernel_only+=,SPLIT_STRING,MACRO_WITH_FLOW_CONTROL
	checkpatch=$(tests/vm/kernel.sh source)/scripts/checkpatch.pl || return
	printf '%s\n' "${kernel_files[@]}" | in_parallel "$checkpatch" -f &&
		printf '%s\n' "${user_files[@]}" | in_parallel "$checkpatch" --ignore "$kernel_only" -f
}

lint_kernel-doc() {
	local kernel
	kernel=$(tests/vm/kernel.sh 6.12) || return
	find module uapi userlib -name '*.h' -exec "$kernel/build/scripts/kernel-doc" -none -Werror {} +
}

lint_cycles() {
	local status=0
	tests/lint/test_cycles.sh || status=1
	tests/lint/cycles.sh module dev fs lhgc block attic elastic core || status=1
	tests/lint/cycles.sh userlib/core || status=1
	tests/lint/cycles.sh userlib/arena || status=1
	tests/lint/cycles.sh userlib/malloc || status=1
	tests/lint/cycles.sh userlib/dmemctl || status=1
	tests/lint/cycles.sh userlib/leaks || status=1
	return "$status"
}

# tidy [OPTION] -- FLAG...: the sources on standard input.
tidy() {
	grep -E '\.cc?$' | xargs -P "$(nproc)" -I{} clang-tidy --quiet {} "$@" 2>&1 |
		sed '/warnings\? generated/d'
}

lint_clang-tidy() {
	printf '%s\n' "${user_files[@]}" | tidy -- "${user_flags[@]}" -Iuserlib/dmemctl -Imodule
}

lint_clang-tidy-cpp() {
	# The analyzer takes minutes over the containers' templates. Plain structs may have methods.
	local checks='-clang-analyzer-*,-misc-non-private-member-variables-in-classes'
	printf '%s\n' "${cpp_files[@]}" |
		tidy --checks="$checks" -- "${user_flags[@]}" -Iuserlib/cpp -std=c++17
}

lint_clang-tidy-module() {
	local kernel tree flags=()
	kernel=$(tests/vm/kernel.sh 6.1) || return
	for tree in "$kernel"/root/usr/src/*; do
		flags+=(-isystem"$tree"/{arch/x86/,}include{,/generated}{,/uapi})
	done
	printf '%s\n' "${kernel_files[@]}" | tidy -- -nostdinc "${flags[@]}" -Iuapi -Imodule \
		-std=gnu11 -include linux/kconfig.h -include linux/compiler_types.h -D__KERNEL__ -DMODULE \
		-Wno-pointer-sign -DHAVE_CREATE_EXCL -DHAVE_PAGEVEC_RELEASE -DHAVE_ALLOC_FOLIO_HUGEPAGE \
		-DCC_USING_FENTRY -DKBUILD_MODNAME='"dmemory"' -DDMEMORY_VERSION='"0"'
}

# Debian's sparse cannot read the headers of newer kernels.
lint_sparse() {
	tests/vm/module.sh 6.1 "$build/module/sparse" . C=2 CF=-Wsparse-error 2>&1 | (! grep .)
}

lint_ruff() {
	tests/lint/ruff.sh check -q tests userlib && tests/lint/ruff.sh format -q --diff tests userlib
}

lint_mypy() {
	MYPYPATH=userlib/python /usr/bin/python3 -m mypy --no-error-summary --cache-dir "$build/mypy" \
		userlib/python/dmemory tests/python tests/bench/python
}

# A suite that the table lacks would never run.
lint_suites() {
	diff <(tests/suites.sh targets | sort) \
		<(grep -rhoP --include=build.mk '^(check-[\w-]+|fuzz[\w-]*|lint)(?=:)' tests userlib | sort -u)
}

for linter in ${LINTERS:-$(compgen -A function lint_ | cut -d_ -f2)}; do
	if "lint_$linter"; then
		echo "ok - $linter"
	else
		echo "not ok - $linter"
		failed=1
	fi
done
exit $failed
