#include "firmware/labels.h"

#include <numeric>

#include "runtime/core/model.h"

namespace mote::firmware {
namespace {

using convert::Array;

std::optional<Array> constant_part(const fb::Model& file, const fb::Port& port, uint32_t part) {
  const auto tensor = static_cast<uint32_t>(port.tensors()->Get(part));
  if (tensor >= file.constants()->size()) return {};
  const fb::Constant& constant = *file.constants()->Get(tensor);
  convert::Ints dims;
  convert::Bytes bytes;
  if (constant.dims() != nullptr) dims.assign(constant.dims()->begin(), constant.dims()->end());
  if (constant.data() != nullptr) bytes.assign(constant.data()->begin(), constant.data()->end());
  return Array::of_bytes(static_cast<Type>(constant.type()), dims, bytes);
}

}  // namespace

std::optional<Array> labels_of(const convert::Session& session, uint32_t output) {
  const fb::Model& file = *session.model()->file;
  const fb::Port& port = *file.outputs()->Get(output);
  const auto* containers = port.containers();
  const bool holds_strings = port.type() == fb::Type::String;
  const bool holds_maps = containers != nullptr && containers->size() == 2 &&
                          containers->Get(1) == fb::Container::Map && containers->Get(0) == fb::Container::Sequence;
  if (port.tensors()->size() < 2 || (holds_strings ? containers != nullptr : !holds_maps)) return {};

  std::optional<Array> keys = constant_part(file, port, 0);
  if (!holds_strings && port.key_type() != fb::Type::String) return keys;
  const std::optional<Array> table = constant_part(file, port, 1);
  if (holds_strings && table && table->dims.size() == 2) {
    convert::Ints rows(table->dims[0]);
    std::iota(rows.begin(), rows.end(), 0);
    keys = Array::of({table->dims[0]}, rows);
  }
  return keys && table ? std::optional(convert::strings_from_parts(*keys, *table)) : std::nullopt;
}

}  // namespace mote::firmware
