#pragma once

#include "converter/graph/node.h"
#include "converter/onnx/model.h"

namespace mote::convert {

struct SequenceFacts;

// What an ONNX name stands for. The runtime has only tensors of numbers, so strings, sequences, optionals and maps are
// spelled as several, in the layout that <mote/mote.h> gives for ports.
struct Item {
  Item() = default;
  Item(Value tensor);  // NOLINT(google-explicit-constructor): most items are one tensor

  // False for an operand left out.
  explicit operator bool() const { return !parts.empty(); }
  bool is_tensor() const { return containers.empty() && parts.size() == 1; }
  bool is_strings() const { return containers.empty() && element == Type::kString; }

  // Outermost first.
  std::vector<Container> containers;
  Type element = Type::kUndefined;
  Type key = Type::kUndefined;
  Values parts;
  // What is known of a sequence beyond its parts, if anything. It must be cleared when they are replaced.
  std::shared_ptr<const SequenceFacts> sequence;
};

using Items = std::vector<Item>;

// A constant of numbers or strings.
Item constant_item(const Array& array);
// int32 row numbers, and the uint8 [rows, width] table that they index.
Item strings_item(Value rows, Value table);

}  // namespace mote::convert
