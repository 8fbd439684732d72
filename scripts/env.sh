# shellcheck shell=bash
# Source this from bash or zsh to put the tools that scripts/setup installed on PATH.

export MOTE_CACHE="${MOTE_CACHE:-$HOME/.cache/mote}"

# bin/ holds the build tools alone. The rest of the conda set comes last, so that your own Node.js runs the tests.
case ":$PATH:" in
  *":$MOTE_CACHE/bin:"*) ;;
  *) export PATH="$MOTE_CACHE/bin:$MOTE_CACHE/venv/bin:$PATH:$MOTE_CACHE/tools/bin" ;;
esac

# conda-forge pairs Emscripten with a binaryen that is too old for it.
export EM_BINARYEN_ROOT="$MOTE_CACHE/binaryen/node_modules/binaryen"
export CCACHE_DIR="$MOTE_CACHE/ccache"
