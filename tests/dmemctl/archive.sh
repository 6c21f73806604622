#!/bin/sh
# SPDX-License-Identifier: MIT
# shellcheck shell=dash disable=SC2317
# In the guest: the files of a mount, through dmemctl save and restore.
# shellcheck source=tests/dmemctl/dmemctl-guest.sh
. /bin/dmemctl-guest.sh

# In this locale libarchive would change names.
mkdir -p /usr/lib/locale/C.utf8
cp /bin/LC_CTYPE /usr/lib/locale/C.utf8/
export LC_ALL=C.UTF-8
# These names are too many for one call of a C library's readdir().
# shellcheck disable=SC2046
MANY=$(printf '%0100d ' $(seq 400))
DECOMPOSED=$(printf 're\314\201sume\314\201')

start() {
	start_module
	mount_on shm "$@"
}

# Prints all that a restore is to bring back.
describe() {
	(
		cd shm || exit
		find . -mindepth 1 -exec stat -c '%N %A %u %g %h %t,%T %Y' {} +
		find . -type f -exec md5sum {} +
		find . -mindepth 1 -exec getfattr -hd -m - -e hex {} + |
			awk '/^# file/ { file = $0; next } NF { print file, $0 }'
	) | sort
}

is_as_before() {
	describe >after
	holds diff before after
}

# poke FILE OFFSET TEXT
poke() {
	printf %s "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc 2>/dev/null
}

every_kind_of_name_and_file_comes_back() {
	local long name
	start
	long=$(printf '%0255d' 7)
	mkdir -m 2750 "shm/$DECOMPOSED"
	# The last two are the composed form, and a pair of surrogates.
	for name in "$long" "$ODD" "$DECOMPOSED" "$(printf 'r\303\251sum\303\251')" \
		"$(printf '\355\240\275\355\270\200')"; do
		echo "$name" >"shm/$DECOMPOSED/$name"
	done
	poke "shm/$long" 3000000 sparse
	truncate -s 5M "shm/$long" shm/hole
	: >shm/empty
	ln "shm/$DECOMPOSED/$DECOMPOSED" shm/link
	ln -s "$DECOMPOSED/$long" shm/symlink
	mkfifo -m 640 shm/fifo
	mknod shm/null c 1 3
	chown -h bob:alice shm/*
	chmod 4755 shm/link
	touch -d '2020-02-02 02:02:02' "shm/$DECOMPOSED" shm/link
	describe >before
	succeeds save saved.tar
	rm -r shm/*
	LC_ALL=C succeeds restore saved.tar
	is_as_before
	for name in "shm/$DECOMPOSED"/* "shm/$long"; do
		echo other >"$name"
	done
	rm shm/fifo shm/symlink shm/hole
	mkdir shm/fifo
	echo outside >outside
	ln -s ../outside shm/hole
	succeeds restore --replace saved.tar
	is_as_before
	holds grep -qx outside outside
	succeeds restore saved.tar
	printed "Restored 0 heaps, 0B; 8 more were there already."
}

# The owner and the user 1001 may read, and nobody else.
ACL=0x0200000001000400ffffffff02000400e903000004000000ffffffff10000400ffffffff20000000ffffffff

attributes_and_acls_come_back() {
	local name
	start
	mkdir shm/folder
	echo older >shm/folder/without
	holds setfattr -n system.posix_acl_default -v $ACL shm/folder
	echo newer >shm/folder/with
	ln -s folder shm/symlink
	chown bob shm/folder/with
	holds setfattr -n security.capability -v 0x0100000200200000000000000000000000000000 \
		shm/folder/with
	for name in "$ODD" "$DECOMPOSED" 'a=%41 b'; do
		holds setfattr -h -n "trusted.$name" -v 0x000aff shm/* shm/folder/with
	done
	holds setfattr -n trusted.empty shm/folder/with
	describe >before
	holds [ "$(grep -c 'trusted\|system\|security' before)" = 13 ]
	succeeds save saved.tar
	rm -r shm/*
	succeeds restore saved.tar
	is_as_before
	succeeds restore saved.tar
	holds setfattr -n trusted.surplus shm/folder shm/folder/without
	holds setfattr -x system.posix_acl_access shm/folder/with
	exits 2 restore saved.tar
	succeeds restore --replace saved.tar
	is_as_before
}

too_many_attributes_spoil_no_other_file() {
	local name
	start
	echo kept >shm/before
	: >shm/heavy
	echo kept >shm/after
	for name in $(seq 20); do
		holds setfattr -n "trusted.$name" -v "$(printf %060000d 1)" shm/heavy
	done
	exits 2 save saved.tar
	says "its extended attributes take more than 768 KiB"
	rm shm/*
	succeeds restore saved.tar
	holds [ "$(cat shm/before shm/after)" = "kept${NL}kept" ]
}

a_user_restores_only_their_own_files() {
	start
	mkdir shm/closed
	echo hers >shm/closed/file
	chown -R alice:alice shm/closed
	chmod 500 shm/closed
	describe >before
	echo his >shm/other
	user=alice exits 0 save saved.tar
	rm -r shm/*
	user=alice exits 2 restore saved.tar
	says "shm/other\": Operation not permitted"
	is_as_before
}

a_link_leads_no_restore_off_the_mount() {
	start
	mkdir shm/folder outside
	echo data >shm/folder/file
	succeeds save saved.tar
	rm -r shm/folder
	ln -s ../outside shm/folder
	exits 2 restore saved.tar
	holds [ -z "$(ls outside)" ]
}

used_on_mount() {
	stat -f -c '%f %d' shm
}

room_is() {
	[ "$(used_on_mount)" = "$1" ]
}

room_is_not() {
	! room_is "$1"
}

a_cut_a_kill_or_a_full_mount_leaves_no_part() {
	local room way
	start size=8m
	head -c 3000000 /dev/urandom >shm/file
	succeeds save saved.tar
	head -c 2000000 saved.tar >cut.tar
	mkfifo pipe
	for way in --replace --linger=1s; do
		if [ $way = --replace ]; then poke shm/file 1500000 newer; else rm shm/file; fi
		describe >before
		room=$(used_on_mount)
		fails "cut.tar: Truncated" restore $way cut.tar
		is_as_before

		dmemctl restore $way pipe &
		exec 3>pipe
		cat cut.tar >&3
		eventually room_is_not "$room"
		crash $!
		exec 3>&-
		is_as_before
		eventually room_is "$room"

		mount -o remount,size=$(($(du -sm shm | cut -f1) + 2))m shm
		exits 2 restore $way saved.tar
		says "No space left on device"
		is_as_before
		mount -o remount,size=8m shm
		eventually room_is "$room"
	done
}

# damage TEXT [BYTE]: changes the first byte of TEXT's first place in the archive.
damage() {
	local offset
	offset=$(strings -t d saved.tar | awk -v text="$1" '
		{ start = $1; sub(/^ *[0-9]+ /, "") }
		index($0, text) { print start + index($0, text) - 1; exit }')
	holds [ -n "$offset" ]
	cp saved.tar damaged.tar
	poke damaged.tar "$offset" "${2:-7}"
}

changed_bytes_restore_nothing_of_their_member() {
	local part
	start
	echo in-heap | dmemctl put heap --source its-label
	poke "shm/$ODD" 1048576 in-file
	ln "shm/$ODD" "shm/$ODD-too"
	echo sound >shm/sound
	describe >before
	succeeds save saved.tar
	for part in in-heap its-label; do
		succeeds rm --force heap
		damage $part
		exits 2 restore damaged.tar
		says "cannot restore \"heap\": the archive's copy is damaged"
		holds none_match NAME
	done
	# In the bytes, in the map of holes, and in the name.
	for part in in-file 048576 "files$PWD/shm/a"; do
		rm -f shm/*
		damage "$part"
		exits 2 restore damaged.tar
		holds [ "$(ls -A shm)" = sound ]
	done
	damage scan_ms
	fails "about.json is damaged" restore damaged.tar
	damage '2,' 1
	fails "it is damaged" restore damaged.tar
	succeeds restore saved.tar
	is_as_before
}

a_repeat_passes_over_what_is_right() {
	local inode offset
	start size=16m
	head -c 2500000 /dev/urandom >data
	succeeds put heap <data
	cp data shm/file
	poke shm/file 6000000 end
	truncate -s 7M shm/file
	describe >before
	succeeds save saved.tar
	# The differences lie in late bytes, in a hole, and in the hole at the end.
	for offset in 2400000 5000000 7000000; do
		poke shm/file $offset other
		exits 2 restore saved.tar
		says "another file has the name"
		succeeds restore --replace saved.tar
		printed "Restored 0 heaps and 1 file, 7M; 1 more was there already."
		is_as_before
	done
	# This is what SIGKILL would leave between the link and the rename.
	cp data "shm/.dmemctl-$(printf file | crc32)"
	succeeds restore saved.tar
	is_as_before
	cp data other
	poke other 2400000 other
	succeeds put heap --replace <other
	inode=$(stat -c %i shm/file)
	cat /dev/zero >shm/filler 2>/dev/null
	succeeds restore --replace saved.tar
	printed "Restored 1 heap, 2.4M; 1 more was there already."
	holds [ "$(stat -c %i shm/file)" = "$inode" ]
	dmemctl get heap >copy
	holds cmp data copy
}

# make_files FOLDER TEXT
make_files() {
	local name
	mkdir -p "$1"
	for name in $MANY; do
		echo "$2" >"$1/$name"
	done
}

# The reader of the pipe waits while the save is in the midst of shm/large.
save_misses_no_name_behind_a_slow_pipe() {
	start
	make_files shm old
	mkdir shm/folder
	echo moved >shm/folder/moved
	echo renamed >shm/renamed
	echo removed >shm/removed
	head -c 40000000 /dev/zero >shm/large
	dmemctl save 2>complaints | {
		dd bs=64k count=16 2>/dev/null
		dmemctl list -rn -o PATH -Q 'HOLDERS > 0' >open
		make_files shm/new new
		mv shm/new/* shm/folder/moved shm/
		mv shm/renamed shm/folder/other
		rm shm/removed
		echo shorter >shm/large
		cat
	} >saved.tar
	holds [ "$(cat open)" = "$PWD/shm/large" ]
	holds grep -q "left out \"$PWD/shm/removed\"" complaints
	describe >before
	rm -r shm/*
	succeeds restore saved.tar
	is_as_before
}

save_misses_no_name_while_files_are_replaced() {
	local writer
	start
	make_files shm/folder old
	until [ -e stop ]; do
		make_files shm/new new
		mv shm/new/* shm/folder/
	done &
	writer=$!
	echo $writer >>/tmp/background
	for _ in 1 2 3; do
		exits 0 save saved.tar
		holds [ "$(tar -tf saved.tar | grep -c /folder/0)" = 400 ]
	done
	touch stop
	wait $writer
}

# To read this file's holes would take days.
holes_are_not_read() {
	start noreserve
	truncate -s $((4 << 40)) shm/sparse
	poke shm/sparse $((1 << 40)) middle
	succeeds save saved.tar
	holds [ "$(stat -c %s saved.tar)" -lt 3000000 ]
	rm shm/sparse
	succeeds restore saved.tar
	succeeds restore saved.tar
	shows "1 more was there already"
	holds [ "$(stat -c %s shm/sparse)" = $((4 << 40)) ]
	holds [ "$(dd if=shm/sparse bs=1 skip=$((1 << 40)) count=6 2>/dev/null)" = middle ]
}

# restores_stored ARCHIVE OFFSET: each version has the same heaps and files. OFFSET lies within the
# bytes of the file "link".
restores_stored() {
	start_module
	cd / || exit
	mount_on shm
	cd "$OLDPWD" || exit
	zcat "$1" | head -c "$2" >cut.tar
	fails "cut.tar: Truncated" restore cut.tar
	holds [ ! -e /shm/link ]
	# A restore does not set the times of a folder that is there already.
	rm -rf /shm/folder
	succeeds restore "$1"
	succeeds list -rnb -o NAME,SOURCE,OWNER,MODE,CAPACITY,LINGER,STORE,FLAGS -Q NAME
	printed "../notes old alice 0640 65536 3600000 block named,shared" \
		"big dmemctl root 0600 8388608 forever elastic named,shared,operator-pinned"
	succeeds get ../notes
	printed "$(seq 1000)"
	out=$(cd /shm && cat "$DECOMPOSED" "$ODD" empty link && readlink symlink)
	printed decomposed odd "$(seq 2000)" folder/numbers
	out=$(cd /shm && stat -c '%n %A %U:%G %h %Y' folder link && stat -c '%A %U' fifo symlink)
	printed "folder drwxr-x--- bob:alice 2 1580608922" "link -rwsr-xr-x bob:alice 2 1580608922" \
		"prw------- root" "lrwxrwxrwx bob"
	poke sparse 1048576 "middle$NL"
	truncate -s 3M sparse
	holds cmp sparse /shm/sparse
}

# Release 0.3 wrote this archive, in a UTF-8 locale.
an_archive_of_version_1_restores() {
	restores_stored /bin/version-1.tar.gz 30000
}

# Release 0.4 wrote this one, with checksums and an attribute.
an_archive_of_version_2_restores() {
	restores_stored /bin/version-2.tar.gz 20000
	holds [ "$(getfattr --absolute-names --only-values -n trusted.note /shm/link)" = kept ]
}

run_cases dmemctl every_kind_of_name_and_file_comes_back a_link_leads_no_restore_off_the_mount \
	attributes_and_acls_come_back too_many_attributes_spoil_no_other_file \
	a_user_restores_only_their_own_files \
	a_cut_a_kill_or_a_full_mount_leaves_no_part changed_bytes_restore_nothing_of_their_member \
	a_repeat_passes_over_what_is_right save_misses_no_name_behind_a_slow_pipe \
	save_misses_no_name_while_files_are_replaced holes_are_not_read \
	an_archive_of_version_1_restores an_archive_of_version_2_restores
