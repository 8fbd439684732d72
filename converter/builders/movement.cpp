#include "converter/builders/movement.h"

#include <algorithm>
#include <numeric>

#include "converter/builders/axes.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/ranks.h"
#include "converter/graph/params.h"
#include "converter/graph/symbols.h"
#include "format/movement_generated.h"
#include "runtime/core/step.h"

namespace mote::convert {

namespace {

// No dimension is as long, so a slice that ends here runs to the end.
constexpr int64_t kBeyondAnyDim = kMaxTensorBytes;

Ints identity(int64_t rank) {
  Ints permutation(static_cast<size_t>(rank));
  std::iota(permutation.begin(), permutation.end(), 0);
  return permutation;
}

fb::AlongT along(int64_t axis) {
  fb::AlongT params;
  params.axis = static_cast<uint8_t>(axis);
  return params;
}

// The limit on a tensor's size leaves only so much for an axis whose length is not known.
int64_t longest_unknown_axis(Value x) {
  int64_t longest = kBeyondAnyDim / static_cast<int64_t>(size_of(x.type()));
  for (const Dim dim : x.dims()) longest /= std::max<Dim>(dim, 1);
  return longest;
}

// A slice's bounds along one axis, each a number, a symbol or kAnyInteger.
struct Bounds {
  Dim start;
  Dim end;
  Dim step;

  bool are_numbers() const { return start > kAnyInteger && end > kAnyInteger && step > kAnyInteger; }

  // The first index and the length along an axis of known size, by ONNX's rules.
  std::pair<int64_t, int64_t> resolve(int64_t dim) const {
    const int64_t lowest = step < 0 ? -1 : 0;
    const int64_t first = std::min(std::max<int64_t>(start < 0 ? start + dim : start, 0), dim + lowest);
    const int64_t stop = std::min(std::max(end < 0 ? end + dim : end, lowest), dim + lowest);
    return {first, std::max<int64_t>(step < 0 ? ceil_div(first - stop, -step) : ceil_div(stop - first, step), 0)};
  }

  // `longest` is the most that the axis can be.
  Dim length(Dim dim, int64_t longest) const {
    if (step == 0) invalid("a step is 0");
    if (is_known(dim) && are_numbers()) return resolve(dim).second;
    if (start == 0 && step == 1 && (end >= longest || end == dim)) return dim;
    if (start == 0 && step == 1 && (is_known(end) || is_symbol(end)))
      return symbols().intern(Symbol::Kind::kMinimum, {dim, end});
    if (start == kAnyInteger || end == kAnyInteger || step == kAnyInteger) return unknown_dim();
    return derived_dim("slice", {dim, start, end, step});
  }
};

// As sizes_of, with constants beyond any dimension brought in to where arithmetic on them is safe.
std::optional<Dims> bounds_of(Value bounds) {
  if (!bounds.is_constant()) return sizes_of(bounds);
  Dims numbers = bounds.array().to_ints();
  for (Dim& number : numbers) number = std::clamp(number, -2 * kBeyondAnyDim, 2 * kBeyondAnyDim);
  return numbers;
}

bool may_be_empty(const Dims& dims) {
  return std::ranges::any_of(dims, [](Dim dim) { return dim <= 0; });
}

// The piece that gives a concatenation its rank. An empty one of another rank, most often a vector, is skipped.
Value leading_piece(const Values& pieces) {
  const auto weight = [](Value piece) -> int64_t {
    if (!piece->ranked) return 1;
    if (piece.rank() == 0) invalid("a scalar cannot be concatenated");
    if (!may_be_empty(piece.dims())) return kMaxRank + 1;
    return dim_product(piece.dims()) == 0 ? -1 : piece.rank() == 1 ? 0 : piece.rank();
  };
  return *std::ranges::max_element(pieces, {}, weight);
}

// The shape of pieces joined along an axis. One of length 0 is skipped, whatever its other sizes are.
Dims joined_dims(const Shapes& shapes, size_t axis) {
  const auto present = std::ranges::find_if(shapes, [&](const Dims& dims) { return dims[axis] > 0; });
  Dims joined = present != shapes.end() ? *present : shapes[0];
  Dim length = 0;
  for (const Dims& own : shapes) {
    length = dim_sum(length, own[axis]);
    for (size_t other = 0; other < joined.size(); ++other) {
      if (other == axis) continue;
      if (present == shapes.end()) {
        joined[other] = dim_either(own[axis], own[other], joined[other]);
      } else if (own[axis] > 0 && is_known(own[other])) {
        if (is_known(joined[other]) && joined[other] != own[other])
          invalid("shapes ", describe(*present), " and ", describe(own), " do not join along axis ", axis);
        joined[other] = own[other];
      }
    }
  }
  joined[axis] = length;
  return joined;
}

}  // namespace

Value transpose(Value x, const Ints& permutation) {
  const Ints in_order = identity(x.rank());
  if (!std::is_permutation(permutation.begin(), permutation.end(), in_order.begin(), in_order.end())) {
    invalid(permutation, " is not a permutation of the axes of shape ", describe(x.dims()));
  }
  if (permutation == in_order) return x;
  Ints combined;
  Dims dims;
  const Node* earlier = produced_by(x, kTranspose);
  const Ints first = earlier != nullptr ? permutation_of(*earlier) : in_order;
  for (const int64_t axis : permutation) {
    combined.push_back(first[static_cast<size_t>(axis)]);
    dims.push_back(x.dim(axis));
  }
  if (earlier != nullptr) return transpose(earlier->inputs[0], combined);
  fb::TransposeT params;
  params.permutation.assign(permutation.begin(), permutation.end());
  return emit(make_node(slot::transpose, {.x = x}, params), x.type(), dims);
}

Value move_axis(Value x, int64_t from, int64_t to) {
  Ints permutation = identity(x.rank());
  permutation.erase(permutation.begin() + x.axis(from));
  permutation.insert(permutation.begin() + x.axis(to), x.axis(from));
  return transpose(x, permutation);
}

Ints permutation_of(const Node& transpose) {
  const auto params = unpack_params<fb::TransposeT>(transpose);
  return {params.permutation.begin(), params.permutation.end()};
}

Ints inverse(const Ints& permutation) {
  Ints result(permutation.size());
  for (size_t axis = 0; axis < permutation.size(); ++axis)
    result.at(static_cast<size_t>(permutation[axis])) = static_cast<int64_t>(axis);
  return result;
}

Value slice(Value x, Value starts, Value ends, Value axes, Value steps) {
  const auto list = [](Value bounds) { return bounds ? Extent(bounds).value : Value(); };
  const Node node = make_node(
      slot::slice, {.x = x, .starts = list(starts), .ends = list(ends), .axes = list(axes), .steps = list(steps)});

  const auto first = bounds_of(node.in(kSlice.starts));
  const auto last = bounds_of(node.in(kSlice.ends));
  const size_t count = first ? first->size() : 0;
  const auto chosen = axes ? bounds_of(node.in(kSlice.axes)) : identity(static_cast<int64_t>(count));
  const auto strides = steps ? bounds_of(node.in(kSlice.steps)) : Dims(count, 1);
  if (!first || !last || !chosen || !strides || (axes && !axes.is_constant())) {
    return emit(node, x.type(), unknown_dims(x.dims().size()));
  }
  if (last->size() != count || chosen->size() != count || strides->size() != count) {
    invalid("starts, ends, axes and steps differ in length");
  }
  Dims dims = x.dims();
  std::optional<Dims> sizes = x->sizes;
  bool in_order = true;
  for (size_t index = 0; index < count; ++index) {
    const Bounds bounds{(*first)[index], (*last)[index], (*strides)[index]};
    dims[static_cast<size_t>(x.axis((*chosen)[index]))] =
        bounds.length(x.dim((*chosen)[index]), longest_unknown_axis(x));
    in_order &= bounds.step > 0;
    if (!sizes || !bounds.are_numbers()) {
      sizes.reset();
      continue;
    }
    const auto [start, length] = bounds.resolve(x.dim(0));
    sizes->clear();
    for (int64_t at = 0; at < length; ++at)
      sizes->push_back((*x->sizes)[static_cast<size_t>(start + at * bounds.step)]);
  }
  if (in_order && dims == x.dims()) return x;
  if (sizes && count == 1) {
    // As a gather, it can pick pieces out of a concatenated shape.
    const Bounds bounds{(*first)[0], (*last)[0], (*strides)[0]};
    Ints indices = identity(static_cast<int64_t>(sizes->size()));
    for (int64_t& index : indices) index = bounds.resolve(x.dim(0)).first + index * bounds.step;
    return gather(x, constant(indices));
  }
  return emit(node, x.type(), dims);
}

Value slice(Value x, int64_t axis, const Extent& start, const Extent& end, int64_t step) {
  return slice(x, start.value, end.value, constant(Ints{axis}), step == 1 ? Value() : constant(Ints{step}));
}

Value flip(Value x, int64_t axis) { return slice(x, axis, -1, -2 * kBeyondAnyDim, -1); }

Values split(Value x, int64_t axis, int64_t parts) {
  if (parts < 1 || (is_known(x.dim(axis)) && x.dim(axis) % parts != 0)) {
    invalid("axis ", axis, " of shape ", describe(x.dims()), " does not split into ", parts, " equal parts");
  }
  const Value length = size_along(x, axis) / static_cast<double>(parts);
  Values pieces;
  for (int64_t part = 0; part < parts; ++part) {
    pieces.push_back(slice(x, axis, length * static_cast<double>(part), length * static_cast<double>(part + 1)));
  }
  return pieces;
}

Value expand(Value x, Value sizes) {
  sizes = Extent(sizes).value;
  ResultType result{x.type(), {}, false};
  if (std::optional<Dims> asked = sizes_of(sizes); asked) {
    for (Dim& size : *asked) {
      if (!is_known(size) && !is_symbol(size)) size = unknown_dim();
    }
    result = {x.type(), broadcast_dims(x.dims(), *asked)};
    if (result.dims == x.dims()) return x;
  }
  return emit(make_node(slot::expand, {.x = x, .sizes = sizes}), {result})[0];
}

Value concat(const Values& pieces, int64_t axis) {
  if (pieces.empty()) invalid("there is nothing to concatenate");
  const Value model = leading_piece(pieces);
  axis = model.axis(axis);
  const auto at = static_cast<size_t>(axis);
  Shapes shapes;
  Values kept;
  std::optional<Dims> sizes = Dims{};
  for (const Value piece : pieces) {
    if (piece.type() != model.type())
      invalid("operands have the different types ", model.type(), " and ", piece.type());
    if (piece->ranked && piece.rank() != model.rank()) {
      const std::string message =
          text_of("shapes ", describe(model.dims()), " and ", describe(piece.dims()), " do not join along axis ", axis);
      require(equal(size_between(piece, 0, piece.rank()), 0), message);
      continue;
    }
    if (!piece->ranked && may_be_empty(model.dims())) {
      require(equal(rank_of(piece), static_cast<double>(model.rank())) | equal(size_along(flat(piece), 0), 0),
              "the operands differ in rank");
    }
    const Dims& own = shapes.emplace_back(piece->ranked ? piece.dims() : unknown_dims(model.dims().size()));
    if (own[at] != 0) kept.push_back(piece);
    const std::optional<Dims> own_sizes = sizes_of(piece);
    if (sizes && own_sizes) sizes->insert(sizes->end(), own_sizes->begin(), own_sizes->end());
    if (!own_sizes) sizes.reset();
  }
  const Dims dims = joined_dims(shapes, at);
  if (kept.size() <= 1) return kept.empty() ? model : kept[0];
  while (kept.size() > kMaxOperands) {
    Values joined;
    for (size_t begin = 0; begin < kept.size(); begin += kMaxOperands) {
      const std::span<const Value> group =
          std::span(kept).subspan(begin, std::min<size_t>(kMaxOperands, kept.size() - begin));
      joined.push_back(concat({group.begin(), group.end()}, axis));
    }
    kept = joined;
  }
  Node node = make_node(slot::concat, {}, along(axis));
  node.inputs = kept;
  const Value result = emit(std::move(node), model.type(), dims);
  return sizes && sizes_of(result) ? with_sizes(result, *sizes) : result;
}

Value gather(Value x, Value indices, int64_t axis) {
  if (!is_integer(indices.type())) invalid("indices must be integers, but are ", indices.type());
  if (indices.type() != Type::kInt32) indices = cast(indices, Type::kInt64);
  axis = x.axis(axis);
  const Node node = make_node(slot::gather, {.x = x, .indices = indices}, along(axis));

  Dims dims = x.dims();
  dims.insert(dims.erase(dims.begin() + axis), indices.dims().begin(), indices.dims().end());
  if (!x->sizes || !indices.is_constant()) return emit(node, x.type(), dims);

  Dims sizes;
  const Dim length = x.dim(0);
  for (const int64_t index : indices.array().to_ints()) {
    if (index < -length || index >= length) invalid("index ", index, " is out of range for an axis of length ", length);
    sizes.push_back((*x->sizes)[static_cast<size_t>((index + length) % length)]);
  }
  // One entry of a concatenated shape does not need the others computed.
  if (const Node* pieces = produced_by(x, kConcat); pieces != nullptr && sizes.size() == 1 && is_symbol(sizes[0])) {
    for (const Value piece : pieces->inputs) {
      if (piece->sizes == sizes) return reshape(piece, constant(dims));
    }
  }
  return with_sizes(emit(node, x.type(), dims), sizes);
}

Value pick(Value x, int64_t axis, int64_t index) { return gather(x, constant({}, Ints{index}), axis); }

int64_t axis_of(const Node& node) { return unpack_params<fb::AlongT>(node).axis; }

Value iota(const Extent& count) {
  const std::optional<Dims> sizes = sizes_of(count.value);
  const Dim length = sizes && sizes->size() == 1 && is_symbol((*sizes)[0]) ? (*sizes)[0] : unknown_dim();
  return emit(make_node(slot::iota, {.count = count.value}), Type::kInt64, {length});
}

Value full(Value sizes, Type type, double value) { return expand(scalar(type, value), sizes); }

}  // namespace mote::convert
