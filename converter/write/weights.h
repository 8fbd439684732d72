// Large constants follow the flatbuffer, straight from where the graph holds them, so that writing copies no weights.
#pragma once

#include "converter/write/pieces.h"

namespace mote::convert {

// A flatbuffer's offsets reach 2 GiB, and this leaves room for everything else. Beyond it, weights go in segments.
inline constexpr uint64_t kMostFlatWeightBytes = uint64_t{1900} << 20;

struct TrailingWeights {
  std::shared_ptr<const Bytes> bytes;
  // Indices of Model.constants. Each has a placeholder in `offset` if the file has segments, and otherwise in `data`.
  std::vector<uint32_t> constants;
};

// The whole file, with the placeholders in `flatbuffer` pointing at their weights.
Pieces append_weights(Bytes flatbuffer, const std::vector<TrailingWeights>& weights);

}  // namespace mote::convert
