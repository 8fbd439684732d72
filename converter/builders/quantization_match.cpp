// The matchers of converter/builders/quantization.h.
#include <algorithm>

#include "converter/builders/chain.h"
#include "converter/builders/movement.h"
#include "converter/builders/quantization.h"
#include "converter/graph/params.h"
#include "format/quantized_generated.h"

namespace mote::convert {
namespace {

template <class T>
std::vector<T> elements_of(Value value) {
  const Array array = value.array();
  return {array.view<T>().begin(), array.view<T>().end()};
}

Quantized of_operation(const Node& node, Value stored, Value real) {
  const Operation& operation = node.program.front();
  return {stored, real, {operation.alpha}, {static_cast<int32_t>(operation.beta)}};
}

Quantized of_node(const Node& node) {
  const auto params = unpack_params<fb::DequantizeT>(node);
  Quantized match = {.stored = folded(node.inputs[0]), .scales = elements_of<float>(node.inputs[1])};
  if (node.inputs.size() > 2) {
    const Ints zero_points = node.inputs[2].array().to_ints();
    match.zero_points.assign(zero_points.begin(), zero_points.end());
  }
  match.zero_points.resize(match.scales.size());
  if (match.scales.size() != 1) {
    match.axis = params.axis;
    match.block = params.block;
  }
  return match;
}

Quantized transposed(Quantized match, const Ints& permutation) {
  if (match.block > 0) {
    Ints dims = match.stored.dims();
    dims[match.axis] = (dims[match.axis] + match.block - 1) / match.block;
    match.scales = elements_of<float>(transpose(constant(dims, match.scales), permutation));
    match.zero_points = elements_of<int32_t>(transpose(constant(dims, match.zero_points), permutation));
  }
  if (!match.per_tensor()) match.axis = inverse(permutation)[match.axis];
  match.stored = folded(transpose(match.stored, permutation));
  return match;
}

int64_t product(const Ints& dims, int64_t begin, int64_t end) {
  return dim_product(Dims(dims.begin() + begin, dims.begin() + end));
}

// Fails when the view splits the quantised axis, or merges an axis of blocks with another.
std::optional<Quantized> reshaped(Quantized match, const Ints& dims) {
  const Ints before = match.stored.dims();
  match.stored = folded(reshape(match.stored, constant(dims)));
  if (match.per_tensor()) return match;
  if (dim_product(dims) == 0) return {};

  const int64_t length = before[match.axis];
  const int64_t inner = product(before, match.axis + 1, std::ssize(before));
  for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
    const int64_t new_inner = product(dims, axis + 1, std::ssize(dims));
    const bool is_same = new_inner == inner && dims[axis] == length;
    const bool contains = inner % new_inner == 0 && new_inner * dims[axis] % (inner * length) == 0;
    if (!is_same && (match.block > 0 || !contains)) continue;
    match.axis = axis;
    if (is_same) return match;
    Quantized merged = {.stored = match.stored, .axis = axis};
    for (int64_t index = 0; index < dims[axis]; ++index) {
      const int64_t source = index * new_inner / inner % length;
      merged.scales.push_back(match.scales[source]);
      merged.zero_points.push_back(match.zero_points[source]);
    }
    return merged;
  }
  return {};
}

std::optional<Quantized> match_static(Value real) {
  if (const Node* node = produced_by(real, kDequantize)) return of_node(*node);
  const Node* moved = real->producer;
  if (moved == nullptr || !(moved->is(kTranspose) || moved->is(kView)) || moved->inputs[0].type() != real.type()) {
    return {};
  }
  // Only the ends of a run of views matter.
  Value source = moved->inputs[0];
  while (moved->is(kView) && produced_by(source, kView) != nullptr) source = source->producer->inputs[0];
  std::optional<Quantized> match = match_static(source);
  if (!match) return {};
  return moved->is(kView) ? reshaped(std::move(*match), real.dims())
                          : transposed(std::move(*match), permutation_of(*moved));
}

}  // namespace

std::optional<Quantized> match_quantize(Value stored) {
  const Node* node = produced_by(stored, fn::kQuantize);
  if (node == nullptr) return {};
  return of_operation(*node, stored, node->inputs[0]);
}

std::optional<Quantized> match_dequantize(Value real) {
  if (const Node* node = produced_by(real, fn::kDequantize)) return of_operation(*node, node->inputs[0], real);
  std::optional<Quantized> match = real.is_static() ? match_static(real) : std::nullopt;
  if (match) match->real = real;
  return match;
}

}  // namespace mote::convert
