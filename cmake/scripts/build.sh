#!/bin/bash
# ./dev build [PRESET...]
source cmake/scripts/common.sh

install_packages build
for preset in "${@:-native}"; do
	[ "$preset" = native ] || install_packages demo test
	build "$preset"
done
