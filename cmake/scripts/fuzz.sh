#!/bin/bash
# ./dev fuzz [SECONDS [NAME...]]
source cmake/scripts/common.sh

export XP_FUZZ_SECONDS=${1:-600}
[[ $XP_FUZZ_SECONDS =~ ^[1-9][0-9]*$ ]] || die "\"$1\" is not a number of seconds"
names=$(IFS='|' && echo "${*:2}")

install_packages build demo test
build sanitize
if [ ! -d build/test/fuzz/seeds ]; then
	say "Running the tests that write the seeds"
	cmake/scripts/test.sh native -L 'e2e|tool'
fi
share_seeds

say "Fuzzing; an input that fails is saved in build-sanitize/test/fuzz"
ctest --preset sanitize --no-tests=error -R "^fuzz\.(${names:-.*})$"
