#!/bin/sh
# Installs the programs that tests run: ffmpeg, Chromium, strace, and MediaMTX as an RTSP server.
# A program that cannot be installed is an error if CI is set; otherwise the tests that require it are skipped.
PATH="$PWD/.cache/tools/bin:$PATH"

is_installed() { command -v "$1" >/dev/null; }
list_missing() { for name; do is_installed "$name" || printf ' %s' "$name"; done; }

packages=$(list_missing ffmpeg chromium strace)
if [ -n "$packages" ] && is_installed apt-get; then
    install="apt-get update -qq && apt-get install -y -qq --no-install-recommends$packages >/dev/null"
    if [ "$(id -u)" = 0 ]; then
        sh -c "$install"
    elif [ -n "$CI" ]; then
        sudo -n sh -c "$install"
    fi
fi
if ! is_installed mediamtx && is_installed micromamba; then
    micromamba create --quiet --yes --prefix "$PWD/.cache/tools" --channel conda-forge mediamtx >/dev/null
fi

missing=$(list_missing ffmpeg chromium strace mediamtx)
if [ -n "$missing" ]; then
    echo "Programs that tests require are not installed:$missing" >&2
    [ -z "$CI" ]
fi
