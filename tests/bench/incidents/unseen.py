"""Held-out incidents. Whoever works on the method must not read the modules that this one gathers.

A model staged them and wrote their truths, without `spikes` or `explain`.

Needs root and these Debian packages: curl g++ golang-go haproxy mariadb-server nginx-light nodejs
openjdk-17-jdk-headless openssl perl php-cli postgresql python3 redis-server ruby rustc
"""

from incidents import unseen_running, unseen_waiting

CASES = unseen_running.CASES + unseen_waiting.CASES
