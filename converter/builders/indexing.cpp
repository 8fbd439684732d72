#include "converter/builders/indexing.h"

#include "converter/builders/axes.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/builders/ranks.h"
#include "converter/builders/reduction.h"
#include "converter/builders/wide_types.h"
#include "converter/graph/params.h"
#include "format/contracts/reduction.h"
#include "format/movement_generated.h"
#include "format/reduction_generated.h"
#include "format/sampling_generated.h"
#include "runtime/core/tensor.h"

namespace mote::convert {

namespace {

static_assert(static_cast<int>(PadMode::kWrap) == static_cast<int>(fb::PadMode::Wrap));

fb::Fold fold_of(Combine combine) {
  if (combine == Combine::kMax) return fb::Fold::Max;
  if (combine == Combine::kMin) return fb::Fold::Min;
  return combine == Combine::kMultiply ? fb::Fold::Product : fb::Fold::Sum;
}

Value as_indices(Value indices) {
  if (!is_integer(indices.type())) invalid("indices must be integers, not ", indices.type());
  return cast(indices, Type::kInt64);
}

// Where in x, as a vector, each element of `indices` points.
Value element_positions(Value x, Value indices, int64_t axis) {
  axis = x.axis(axis);
  expect_rank(indices, "the indices", x.rank());
  Value positions = flatten_indices(unsqueeze(flat(indices), {1}), shape({size_along(x, axis)}));
  positions = reshape(positions, shape_of(indices));
  if (axis + 1 < x.rank()) positions = positions * size_between(x, axis + 1, x.rank());
  for (int64_t other = 0; other < x.rank(); ++other) {
    if (other == axis) continue;
    if (indices.dim(other) != x.dim(other)) {
      require(less_equal(size_along(indices, other), size_along(x, other)),
              text_of("the indices are longer than the data along axis ", other));
    }
    if (indices.dim(other) == 1) continue;
    positions = positions + positions_along(indices, other) * size_between(x, other + 1, x.rank());
  }
  return positions;
}

// How many axes of x, after the first `batch_axes`, each tuple of coordinates covers.
int64_t tuple_length(Value x, Value indices, int64_t batch_axes) {
  expect_rank(indices, "the indices", 1, kMaxRank);
  if (batch_axes < 0 || batch_axes >= indices.rank()) invalid("batch_dims is out of range: ", batch_axes);
  const int64_t length = rank_like_size(indices, -1);
  if (length > x.rank() - batch_axes) invalid("indices of ", length, " coordinates do not fit ", describe(x.dims()));
  return length;
}

// x as [rows, width], where the first `row_axes` axes number the rows.
Value as_rows(Value x, int64_t row_axes) {
  return reshape(x, {size_between(x, 0, row_axes), size_between(x, row_axes, x.rank())});
}

Value scatter_rows(Value x, Value rows, Value updates, Combine combine) {
  const Type type = x.type();
  if (updates.type() != type) invalid("the data is ", type, " but the updates are ", updates.type());
  if (combine == Combine::kReplace) {
    return emit(make_node(slot::scatter, {.x = x, .places = rows, .updates = updates}), type, x.dims());
  }
  const bool orders = combine == Combine::kMax || combine == Combine::kMin;
  const auto widen = orders ? for_ordering : for_arithmetic;
  fb::ScatterT params;
  params.fold = fold_of(combine);
  x = widen(x);
  const auto& kernel = slot_for(x, slot::scatter_f32, slot::scatter_f64, slot::scatter_i64);
  const Value result =
      emit(make_node(kernel, {.x = x, .places = rows, .updates = widen(updates)}, params), x.type(), x.dims());
  return orders ? from_ordering(result, type) : cast(result, type);
}

// For float64, which has no kernel.
Value resample_by_gathering(Value x, int64_t axis, Value indices, Value weights) {
  const int64_t inner_axes = x.rank() - 1 - axis;
  const Value inside = greater_equal(indices, 0) & less(indices, size_along(x, axis));
  const Value terms = gather(x, where(inside, indices, 0), axis) * with_trailing_axes(weights, inner_axes);
  return reduce(Reduction::kSum, where(with_trailing_axes(inside, inner_axes), terms, 0), {axis + 1}, false);
}

}  // namespace

Value pad(Value x, Value amounts, PadMode mode, Value fill) {
  Dims dims = unknown_dims(x.dims().size());
  if (amounts.is_static()) {
    const Ints known = amounts.array().to_ints();
    if (known.size() != 2 * dims.size()) invalid("the pads ", known, " do not fit a tensor of rank ", x.rank());
    if (known == Ints(known.size(), 0)) return x;
    for (const int64_t amount : known) {
      if (amount < -INT32_MAX || amount > INT32_MAX) invalid("the pads ", known, " are too large");
    }
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      const Dim dim = x.dims()[axis];
      const int64_t growth = known[axis] + known[axis + dims.size()];
      if (is_known(dim) && dim + growth < 0) invalid("the pads ", known, " crop more than ", describe(x.dims()));
      dims[axis] = is_known(dim) ? dim + growth : growth == 0 ? dim : derived_dim("pad", {dim, growth});
    }
  }
  if (x.rank() == 0) return x;
  fb::PadT params;
  params.mode = static_cast<fb::PadMode>(mode);
  const bool fills_zero_bytes = !fill || (fill.is_constant() && *fill->bytes == Bytes(size_of(x.type()), 0));
  if (mode != PadMode::kConstant || fills_zero_bytes) fill = {};
  return emit(make_node(slot::pad, {.x = x, .amounts = amounts, .fill = fill}, params), x.type(), dims);
}

PadMode pad_mode(const Node& node) { return static_cast<PadMode>(unpack_params<fb::PadT>(node).mode); }

Value resample(Value x, int64_t axis, Value indices, Value weights) {
  axis = x.axis(axis);
  weights = cast(weights, x.type());
  if (x.type() != Type::kFloat32) return resample_by_gathering(x, axis, cast(indices, Type::kInt64), weights);
  fb::ResampleT params;
  params.axis = static_cast<uint8_t>(axis);
  Dims dims = x.dims();
  dims[axis] = indices.dim(0);
  return emit(
      make_node(slot::resample_f32, {.x = x, .indices = cast(indices, Type::kInt32), .weights = weights}, params),
      x.type(), dims);
}

int64_t resampled_axis(const Node& node) { return unpack_params<fb::ResampleT>(node).axis; }

Value flatten_indices(Value coordinates, Value sizes) {
  return emit(make_node(slot::flatten_indices, {.coordinates = as_indices(coordinates), .sizes = sizes}), Type::kInt64,
              Dims(coordinates.dims().begin(), coordinates.dims().end() - 1));
}

Value gather_elements(Value x, Value indices, int64_t axis) {
  fb::AlongT params;
  params.axis = static_cast<uint8_t>(x.axis(axis));
  expect_rank(indices, "the indices", x.rank());
  if (indices.type() != Type::kInt32) indices = as_indices(indices);
  return emit(make_node(slot::gather_elements, {.x = x, .indices = indices}, params), x.type(), indices.dims());
}

Value gather_nd(Value x, Value indices, int64_t batch_axes) {
  const int64_t end = batch_axes + tuple_length(x, indices, batch_axes);
  Value rows = flatten_indices(indices, shape_of(x, batch_axes, end));
  for (int64_t axis = 0; axis < batch_axes; ++axis) {
    require_same_size(x, axis, indices, axis, text_of("the data and the indices differ along batch axis ", axis));
    rows = rows + positions_along(rows, axis) * size_between(x, axis + 1, end);
  }
  return gather(reshape(x, {size_between(x, 0, end), shape_of(x, end, x.rank())}), rows);
}

Value scatter_elements(Value x, Value indices, Value updates, int64_t axis, Combine combine) {
  const Value rows = flat(element_positions(x, indices, axis));
  expect_rank(updates, "the updates", indices.rank());
  for (int64_t each = 0; each < indices.rank(); ++each) {
    require_same_size(indices, each, updates, each, text_of("the indices and the updates differ along axis ", each));
  }
  return reshape(scatter_rows(as_rows(x, x.rank()), rows, as_rows(updates, x.rank()), combine), shape_of(x));
}

Value scatter_nd(Value x, Value indices, Value updates, Combine combine) {
  const int64_t length = tuple_length(x, indices, 0);
  expect_rank(updates, "the updates", indices.rank() - 1 + x.rank() - length);
  const Value rows = flat(flatten_indices(indices, shape_of(x, 0, length)));
  return reshape(scatter_rows(as_rows(x, length), rows, as_rows(updates, indices.rank() - 1), combine), shape_of(x));
}

Value true_positions(Value mask) {
  return emit(make_node(slot::true_positions, {.mask = mask}), Type::kInt64, {unknown_dim()});
}

Value cumulate(Combine combine, Value x, int64_t axis, bool exclusive, bool reverse) {
  fb::CumulateT params;
  params.fold = fold_of(combine);
  params.axis = static_cast<uint8_t>(x.axis(axis));
  params.exclusive = exclusive;
  params.reverse = reverse;
  const Value wide = for_arithmetic(x);
  const auto& kernel = slot_for(wide, slot::cumulate_f32, slot::cumulate_f64, slot::cumulate_i64);
  return cast(emit(make_node(kernel, {.x = wide}, params), wide.type(), x.dims()), x.type());
}

Value cumulative_sum(Value x, int64_t axis) { return cumulate(Combine::kAdd, x, axis, false, false); }

Values top_k(Value x, Value k, int64_t axis, bool largest) {
  fb::TopKT params;
  params.largest = largest;
  const Value rows = move_axis(x, axis, -1);
  const Value keys = for_ordering(rows);
  Dims dims = rows.dims();
  const std::optional<double> known = k.scalar();
  if (known && (*known < 0 || *known > INT32_MAX)) invalid("k is out of range: ", *known);
  dims.back() = known ? static_cast<Dim>(*known) : unknown_dim();
  const auto& kernel = slot_for(keys, slot::top_k_f32, slot::top_k_f64, slot::top_k_i64);
  const Value indices = emit(make_node(kernel, {.x = keys, .k = as_indices(k)}, params), Type::kInt64, dims);
  return {move_axis(gather_elements(rows, indices, -1), -1, axis), move_axis(indices, -1, axis)};
}

}  // namespace mote::convert
