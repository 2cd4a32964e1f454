"""The held-out incidents. Whoever works on the method must not read the modules that this one gathers.

They need these Debian packages, besides those of the busy host: mariadb-server memcached nginx-light php-cli perl
python3 nodejs openjdk-17-jdk-headless golang-go rustc gcc libc6-dev bzip2 util-linux curl."""

from incidents import unseen_running, unseen_waiting

CASES = unseen_running.CASES + unseen_waiting.CASES
