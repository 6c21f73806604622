#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: headers.sh BUILD
#
# The public headers beside system headers, in strict C and C++.
set -uo pipefail
build=$1
failed=0

# check NAME COMPILER-ARGUMENTS...: compiles and links standard input.
check() {
	if "${@:2}" -Wall -Wextra -Werror -pedantic -Iuapi -Iuserlib -Iuserlib/arena - -x none \
		"$build/libdmemory-user.a" -pthread -o "$build/header-check"; then
		echo "ok - $1"
	else
		echo "not ok - $1"
		failed=1
	fi
}

system=$(printf '#include <%s.h>\n' stdint stdio stdlib sys/types sys/ioctl sys/mman sys/stat \
	sys/mount fcntl pthread netinet/in unistd)
ours=$'#include <dmemory.h>\n#include <dmemory-arena.h>'
main='int main(void) { u64 size = dmemory_total(); unsigned long long *same = &size;
	return DSTATUS_IS_ERR(DCloseHeap(DCreateHeap("x"))) && *same; }'

check "C99, after system headers" cc -std=c99 -x c <<<"$system"$'\n'"$ours"$'\n'"$main"
check "C99, before them" cc -std=c99 -x c <<<"$ours"$'\n'"$system"$'\n'"$main"
check "C++11" c++ -std=c++11 -x c++ <<<$'#include <string>\n'"$ours"$'\n'"$system"$'\n'"$main"
check "a program with its own u64" cc -std=c99 -DDMEMORY_NO_SHORT_TYPES -x c <<END
typedef char u8, u16, u32, u64;
$ours
int main(void) { return !dmemory_total(); }
END
check "the ABI without the library" cc -std=c99 -x c <<END
#include <dmemory/ioctl.h>
int main(void) { return !DMEMORY_IOC_CREATE; }
END
exit $failed
