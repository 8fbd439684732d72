// The wasm runtime exports <mote/mote.h> as it is. This file pins what web/src assumes about it.
#include "web/runtime/exports.h"

#include "mote/trace.h"

static_assert(sizeof(mote_error) <= 320 && offsetof(mote_error, message) == 4);
static_assert(sizeof(mote_options) >= 28 && offsetof(mote_options, deterministic) == 4 &&
              offsetof(mote_options, max_loop_iterations) == 8 && offsetof(mote_options, seed) == 12 &&
              offsetof(mote_options, threads) == 16 && offsetof(mote_options, parallel_for) == 20);
static_assert(offsetof(mote_port, type) == 4 && offsetof(mote_port, rank) == 8 && offsetof(mote_port, dims) == 12 &&
              offsetof(mote_port, container_count) == 20 && offsetof(mote_port, containers) == 24 &&
              offsetof(mote_port, key_type) == 28 && offsetof(mote_port, scale) == 32 &&
              offsetof(mote_port, zero_point) == 36);
static_assert(offsetof(mote_tensor, bytes) == 4 && offsetof(mote_tensor, type) == 8 &&
              offsetof(mote_tensor, rank) == 12 && offsetof(mote_tensor, dims) == 16);
static_assert(offsetof(mote_nonfinite, operands) == 8 && offsetof(mote_nonfinite, operand_count) == 40 &&
              offsetof(mote_nonfinite, rank) == 44 && offsetof(mote_nonfinite, index) == 48 &&
              offsetof(mote_nonfinite, node) == 80 && offsetof(mote_nonfinite, op) == 84 &&
              offsetof(mote_nonfinite, folded_count) == 88 && offsetof(mote_nonfinite, folded) == 92);

namespace {

#ifdef __wasm_relaxed_simd__
constexpr uint32_t kFlags = 1;
#else
constexpr uint32_t kFlags = 0;
#endif

}  // namespace

extern "C" [[clang::export_name("mote_web_build")]] uint32_t mote_web_build() {
  return kMoteWebInterface << 8 | kFlags;
}
