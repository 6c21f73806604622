# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced: a cache of Debian packages outside the checkout. They come through a
# private apt state and are only unpacked, so this needs no root and leaves the
# host's apt alone.

cache=${DMEMORY_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/dmemory}
mirror=${DEBIAN_MIRROR:-http://deb.debian.org/debian}
keyring=${DEBIAN_KEYRING:-/usr/share/keyrings/debian-archive-keyring.gpg}

# use_archive ARCH SUITE...: from here on, apt sees these suites alone.
use_archive() {
	local arch=$1 suite
	shift
	mkdir -p "$scratch/lists/partial"
	for suite; do
		case $suite in
		*-security) echo "deb [signed-by=$keyring] $mirror-security $suite main" ;;
		*) echo "deb [signed-by=$keyring] $mirror $suite main" ;;
		esac
	done >"$scratch/sources.list"
	apt_options=(-o "Dir::Etc::SourceList=$scratch/sources.list"
		-o Dir::Etc::SourceParts=/dev/null -o "Dir::State::Lists=$scratch/lists"
		-o Dir::State::Status=/dev/null -o "Dir::Cache=$scratch"
		-o "APT::Architecture=$arch" -o "APT::Architectures=$arch"
		-o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none)
	apt-get "${apt_options[@]}" -qq --error-on=any update
}

# depends PACKAGE PATTERN: the first dependency of PACKAGE that matches.
depends() {
	apt-cache "${apt_options[@]}" depends "$1" |
		awk -v pattern="$2" '/Depends:/ && $2 ~ pattern && !n++ { print $2 } END { exit !n }'
}

unpack() {
	local deb
	(cd "$scratch" && apt-get "${apt_options[@]}" -qq download "$@")
	for deb in "$scratch"/*.deb; do
		dpkg-deb -x "$deb" "$dir/root"
		rm "$deb"
	done
}

# cached NAME COMMAND...: runs COMMAND once to fill $dir, and prints $dir.
cached() {
	dir=$cache/$1
	mkdir -p "$cache"
	exec 9>"$dir.lock"
	flock 9
	if [ ! -e "$dir/complete" ]; then
		scratch=$(mktemp -d)
		trap 'rm -rf "$scratch"' EXIT
		rm -rf "$dir"
		mkdir "$dir"
		echo "Fetching $1 into $dir" >&2
		"${@:2}" >&2
		touch "$dir/complete"
	fi
	echo "$dir"
}
