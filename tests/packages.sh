#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: packages.sh PACKAGE...
#
# Installs those of the Debian packages that are missing. On another
# distribution it lists them, since their names differ there.
set -euo pipefail

if [ ! -e /etc/debian_version ]; then
	[ -z "${HAVE_PACKAGES:-}" ] || exit 0
	echo "This is not Debian. Install the equivalents of these packages, then run again" \
		"with HAVE_PACKAGES=1:" >&2
	printf '  %s\n' apt dpkg "$@" >&2
	exit 1
fi

missing=()
for package; do
	[ "$(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -cx installed)" != 0 ] ||
		missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

echo "Installing missing packages: ${missing[*]}" >&2
as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)
"${as_root[@]}" apt-get -qq update >&2
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends \
	install "${missing[@]}" >&2
