// What the ONNX reader accepts. Each is far above real models, and keeps a small file from costing much.
#pragma once

#include <cstdint>

#include "converter/error.h"

namespace mote::convert {

// The most that protobuf parses, and that a flatbuffer holds.
inline constexpr uint64_t kMaxFileBytes = 0x7fffffff;
// Of all tensors together, since many may point at the same bytes of a file.
inline constexpr uint64_t kMaxExternalBytes = uint64_t{16} << 30;
// Of all sparse tensors together, once they are dense.
inline constexpr uint64_t kMaxSparseBytes = uint64_t{512} << 20;
inline constexpr uint64_t kMaxFileNodes = 1'000'000;
inline constexpr int kMaxSubgraphDepth = 32;

template <class... Pieces>
[[noreturn]] void over_limit(const Pieces&... pieces) {
  throw Error(ErrorCode::kLimitExceeded, text_of(pieces...));
}

}  // namespace mote::convert
