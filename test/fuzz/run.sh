#!/bin/bash
# run.sh NAME DIRECTORY RUNS
#
# Runs DIRECTORY/NAME_fuzz. It starts from the seeds that the end-to-end tests left in
# DIRECTORY/seeds/NAME, and from seeds/NAME and NAME.dict beside this script if they exist.
#
# With XP_FUZZ_SECONDS it explores at random for that long, and keeps what it finds for next time.
# Otherwise it tries the same RUNS inputs every time, so that a test never fails by chance.
set -euo pipefail

name=$1
here=$(dirname "$(realpath "$0")")
cd "$2"
mkdir -p "corpus/$name" "seeds/$name"

seeds=("seeds/$name")
if [ -d "$here/seeds/$name" ]; then
	seeds+=("$here/seeds/$name")
fi

if [ -n "${XP_FUZZ_SECONDS:-}" ]; then
	arguments=("-max_total_time=$XP_FUZZ_SECONDS" "corpus/$name" "${seeds[@]}")
else
	# A directory lists its files in any order, and compared values include addresses.
	find "${seeds[@]}" -maxdepth 1 -type f | LC_ALL=C sort | paste -sd, | tr -d '\n' >"$name.seeds"
	arguments=(-seed=1 "-runs=$3" -use_cmp=0 -use_memmem=0)
	[ ! -s "$name.seeds" ] || arguments+=("-seed_inputs=@$name.seeds")
fi
if [ -f "$here/$name.dict" ]; then
	arguments+=("-dict=$here/$name.dict")
fi

exec "./${name}_fuzz" -timeout=60 -rss_limit_mb=2048 -max_len=65536 -close_fd_mask=3 -verbosity=0 \
	-print_final_stats=1 "-artifact_prefix=$PWD/$name-" "${arguments[@]}"
