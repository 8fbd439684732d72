# shellcheck shell=bash
# Shared by the scripts here, which source it from the root of the checkout.

# shellcheck source=scripts/env.sh
. scripts/env.sh

JOBS=${MOTE_JOBS:-$(getconf _NPROCESSORS_ONLN)}

heading() { printf '\n== %s\n' "$*" >&2; }

# Prints the comment at the top of the running script.
usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "scripts/$(basename "$0")" >&2
  exit 2
}

# build PRESET [TARGET...]
build() {
  local preset=$1
  shift
  [[ -f build/$preset/build.ninja ]] || cmake --preset "$preset" --log-level=WARNING >/dev/null
  ninja -C "build/$preset" -j "$JOBS" "$@" >&2
}

# run_stages PREFIX STAGE... calls PREFIX_STAGE for each, going on after a failure, and then sums up.
run_stages() {
  local prefix=$1 stage start status summary='' failed=0
  shift
  for stage in "$@"; do
    heading "$stage"
    start=$SECONDS
    # Bash ignores `set -e` in anything whose status is tested, so the status is read afterwards.
    set +e
    (set -e; "${prefix}_$stage")
    status=$?
    set -e
    ((status == 0)) || failed=1
    summary+=$(printf '\n  %-10s %-6s %4d s' "$stage" "$( ((status == 0)) && echo ok || echo FAILED)" $((SECONDS - start)))
  done
  echo "$summary"
  return $failed
}
