#!/bin/bash
# Programs that overlayfs has copied up, and a recorder in a pid namespace: both are met in containers.
# shellcheck source=tests/guest/staging.sh
source staging.sh

load_modules overlay
mkdir /box
mount -t tmpfs box /box
mkdir /box/{lower,upper,work,root}
for name in long replaced rewritten; do cp spin-old /box/lower/$name; done
# Another build, so that what the recorder knows of `long` does not name it.
cp spin-new /box/lower/short
mount -t overlay overlay -o lowerdir=/box/lower,upperdir=/box/upper,workdir=/box/work /box/root
chmod 700 /box/root/*

start_recorder /out/copied
/box/root/long 1000
for _ in {1..40}; do /box/root/short 20; done
stop_recorder

# The recorder is held back until the files have changed. With short stack copies its rings last that long.
start_recorder /out/changed --stack-size 2K
kill -STOP "$recorder"
for name in replaced rewritten; do /box/root/$name 500; done
cp spin-new /box/root/next
mv /box/root/next /box/root/replaced
cat spin-new >/box/root/rewritten
mark changed
kill -CONT "$recorder"
for name in replaced rewritten; do /box/root/$name 1000; done
stop_recorder

spin-old 600000 &
contained=(unshare --pid --fork --mount-proc corescope)
"${contained[@]}" record --max-overhead 0 -o /out/contained -d 2s 2>/out/contained.log
kill $!
"${contained[@]}" doctor --json >/out/contained.json
corescope doctor --json >/out/host.json
