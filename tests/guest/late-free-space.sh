#!/bin/bash
# --min-free is 5 MB above the free space of btrfs, which counts a deleted file as free only at its next commit.
# shellcheck source=tests/guest/staging.sh
source staging.sh

load_modules crc32c_generic zstd_compress raid6_pq xor libcrc32c btrfs loop
# The image is sparse. A small btrfs is short of metadata space, and so frees space at once.
truncate -s 16G /disk.img
mkfs.btrfs -q /disk.img >/dev/null
mkdir /disk
mount -o loop /disk.img /disk

mkdir /disk/rec
printf '\x89CSCOPE\n' >/tmp/segment
truncate -s 1M /tmp/segment
tee /disk/rec/20200101T000000Z-0000{01..60}.cseg </tmp/segment >/dev/null
sync -f /disk

free_kilobytes=$(df -k --output=avail /disk | tail -n 1)
start_recorder /disk/rec --min-free "$((free_kilobytes + 5 * 1024))K" --segment 2s
sleep 8
stop_recorder
find /disk/rec -name '20200101T*' -printf '%f\n' -delete >/out/kept
cp -r /disk/rec /out
