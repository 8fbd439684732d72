// What the ONNX reader accepts. Each is far above real models, and keeps a small file from costing much.
#pragma once

#include <cstdint>

#include "converter/error.h"

namespace mote::convert {

// The most that protobuf parses, and that a flatbuffer holds.
inline constexpr uint64_t kMaxFileBytes = 0x7fffffff;
// Of all tensors together, since many may point at the same bytes of a file; and of a .mote file's. In wasm, that file
// must be one flatbuffer.
inline constexpr uint64_t kMaxWeightBytes = sizeof(size_t) > 4 ? uint64_t{16} << 30 : uint64_t{1900} << 20;
// Of all sparse tensors together, once they are dense.
inline constexpr uint64_t kMaxSparseBytes = uint64_t{512} << 20;
inline constexpr uint64_t kMaxFileNodes = 1'000'000;
inline constexpr int kMaxSubgraphDepth = 32;

template <class... Pieces>
[[noreturn]] void over_limit(const Pieces&... pieces) {
  throw Error(ErrorCode::kLimitExceeded, text_of(pieces...));
}

[[noreturn]] inline void refuse_weights(uint64_t bytes) {
  over_limit("the weights take ", bytes, " bytes, beyond the limit of ", kMaxWeightBytes >> 20, " MiB",
             sizeof(size_t) > 4 ? "" : "; the native mote command takes more");
}

}  // namespace mote::convert
