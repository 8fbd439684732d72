#include "converter/write/weights.h"

#include "format/model_generated.h"

namespace mote::convert {

Pieces append_weights(Bytes flatbuffer, const std::vector<TrailingWeights>& weights) {
  using flatbuffers::uoffset_t;
  constexpr uint64_t kAlignment = 16;
  const auto head = std::make_shared<Bytes>(std::move(flatbuffer));
  const auto& constants = *fb::GetModel(head->data())->constants();
  Pieces pieces = {head};
  uint64_t size = head->size();
  for (const auto& [bytes, readers] : weights) {
    // With its length in front, the data is a FlatBuffers vector.
    const uint64_t start = (size + sizeof(uoffset_t) + kAlignment - 1) / kAlignment * kAlignment;
    Bytes gap(static_cast<size_t>(start - size));
    flatbuffers::WriteScalar(&gap[gap.size() - sizeof(uoffset_t)], static_cast<uoffset_t>(bytes->size()));
    pieces.insert(pieces.end(), {std::make_shared<Bytes>(std::move(gap)), bytes});
    size = start + bytes->size();
    for (const uint32_t reader : readers) {
      auto& table =
          *const_cast<flatbuffers::Table*>(reinterpret_cast<const flatbuffers::Table*>(constants.Get(reader)));
      if (uint8_t* field = table.GetAddressOf(fb::Constant::VT_OFFSET)) {
        flatbuffers::WriteScalar(field, start);
      } else {
        field = table.GetAddressOf(fb::Constant::VT_DATA);
        flatbuffers::WriteScalar(field, static_cast<uoffset_t>(start - sizeof(uoffset_t) - (field - head->data())));
      }
    }
  }
  return pieces;
}

uint64_t file_size(const Pieces& pieces) {
  uint64_t size = 0;
  for (const auto& piece : pieces) size += piece->size();
  return size;
}

Bytes whole_file(Pieces pieces) {
  Bytes file;
  file.reserve(static_cast<size_t>(file_size(pieces)));
  for (auto& piece : pieces) {
    file.insert(file.end(), piece->begin(), piece->end());
    piece = nullptr;
  }
  return file;
}

}  // namespace mote::convert
