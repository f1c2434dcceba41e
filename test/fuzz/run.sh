#!/bin/bash
# run.sh NAME DIRECTORY
#
# Runs DIRECTORY/NAME_fuzz for XP_FUZZ_SECONDS. It starts from the seeds that the end-to-end tests
# left in DIRECTORY/seeds/NAME, and from seeds/NAME and NAME.dict beside this script if they exist.
set -euo pipefail

name=$1
here=$(dirname "$(realpath "$0")")
cd "$2"
mkdir -p "corpus/$name" "seeds/$name"

arguments=("corpus/$name" "seeds/$name")
if [ -d "$here/seeds/$name" ]; then
	arguments+=("$here/seeds/$name")
fi
if [ -f "$here/$name.dict" ]; then
	arguments+=("-dict=$here/$name.dict")
fi

exec "./${name}_fuzz" "-max_total_time=${XP_FUZZ_SECONDS:-3}" -timeout=30 -rss_limit_mb=2048 \
	-max_len=65536 -close_fd_mask=3 -verbosity=0 -print_final_stats=1 \
	"-artifact_prefix=$PWD/$name-" "${arguments[@]}"
