#!/bin/bash
# ./dev sysroot [aarch64|arm]
source cmake/scripts/common.sh

command -v apt-get >/dev/null || die "the Arm sysroots are made with Debian's apt-get"
[ "${1:-}" = arm ] || cmake/scripts/make-sysroot.sh arm64 sysroot/arm64
[ "${1:-}" = aarch64 ] || cmake/scripts/make-sysroot.sh armhf sysroot/armhf
