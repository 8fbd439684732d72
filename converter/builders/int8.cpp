#include "converter/builders/int8.h"

#include <algorithm>
#include <cmath>

#include "converter/builders/int8_params.h"
#include "converter/builders/movement.h"
#include "converter/graph/params.h"

namespace mote::convert {
namespace {

// What the kernel's sums leave room for.
constexpr double kLargestAddWeight = 1 << 22;
constexpr double kExponentialUnit = 1 << 23;
constexpr int64_t kLargestWindow = 1 << 23;

template <class Entry>
Bytes table_of(const Entry& entry) {
  Bytes table(256);
  for (size_t bits = 0; bits < table.size(); ++bits) table[bits] = static_cast<uint8_t>(entry(bits));
  return table;
}

Value emit_mean(const Int8Tensor& x, Int8Window window, bool counts_padding, const Int8Target& target) {
  const auto ratio = ratio_of(double{x.scale} / target.scale);
  if (!ratio) return {};
  fb::Int8PoolT params;
  params.range = range_of(target);
  params.rows = std::move(window.rows);
  params.columns = std::move(window.columns);
  params.input_zero_point = static_cast<int8_t>(x.zero_point);
  params.counts_padding = counts_padding;
  params.multiplier = ratio->multiplier;
  params.shift = ratio->shift;
  return emit(make_node(slot::mean_pool_i8, {.x = x.stored}, params), Type::kInt8, window.dims);
}

// An int8 tensor as what it is looked up from, which may be itself, and the table.
std::pair<Value, Value> as_table(Value x) {
  const Node* node = produced_by(x, kLookup);
  if (node != nullptr && node->in(kLookup.table).dim(0) == 256) return {node->in(kLookup.x), node->in(kLookup.table)};
  return {x, constant(Array::of_bytes(Type::kInt8, {256}, table_of([](size_t bits) { return bits; })))};
}

Value emit_binary(const SlotOf<kInt8Binary>& kernel, const Int8Tensor& a, const Int8Tensor& b, fb::Int8BinaryT params,
                  double unit, const Int8Target& target) {
  const auto ratio = ratio_of(unit / target.scale);
  if (!ratio) return {};
  params.range = range_of(target);
  params.a_zero_point = static_cast<int8_t>(a.zero_point);
  params.b_zero_point = static_cast<int8_t>(b.zero_point);
  params.multiplier = ratio->multiplier;
  params.shift = ratio->shift;
  const auto combined = [&](Value first, Value second) {
    return emit(make_node(kernel, {.a = first, .b = second}, params), Type::kInt8,
                broadcast_dims(first.dims(), second.dims()));
  };
  // Two functions of one tensor, as in x * sigmoid(x), make one table.
  const auto [a_source, a_table] = as_table(a.stored);
  const auto [b_source, b_table] = as_table(b.stored);
  return a_source == b_source ? lookup(a_source, combined(a_table, b_table).array()) : combined(a.stored, b.stored);
}

}  // namespace

std::optional<int8::Ratio> ratio_of(double number) {
  if (!(number >= 0 && number < std::ldexp(1, 31 - int8::kMinShift))) return {};
  int exponent = 0;
  std::frexp(number, &exponent);
  const int shift = number == 0 ? int8::kMaxShift : std::min(31 - exponent, int8::kMaxShift);
  const int64_t multiplier = std::min<int64_t>(std::llround(std::ldexp(number, shift)), INT32_MAX);
  return int8::Ratio{static_cast<int32_t>(multiplier), static_cast<uint8_t>(shift)};
}

std::unique_ptr<fb::Int8Range> range_of(const Int8Target& target, bool small_multipliers) {
  return std::make_unique<fb::Int8Range>(target.zero_point, target.low, target.high, small_multipliers);
}

std::optional<Int8Window> int8_window(Value x, const Window& window) {
  if (window.kernel.size() > 2 || window.padding != Window::Padding::kExplicit) return {};
  Int8Window result = {.dims = x.dims()};
  for (size_t axis = 0; axis < window.kernel.size(); ++axis) {
    Dim& size = result.dims[axis + 1];
    const int64_t stride = window.strides[axis];
    const int64_t span = (window.kernel[axis] - 1) * window.dilations[axis] + 1;
    const int64_t before = window.pads_before[axis];
    int64_t after = window.pads_after[axis];
    if (is_known(size) && size + before + after < span) return {};
    if (window.ceil_mode && stride > 1) {
      if (!is_known(size)) return {};
      // The last window must start before the padding after.
      const int64_t last_start = round_up(size + before + after - span, stride);
      if (last_start < size + before) after = last_start + span - size - before;
    }
    const Ints fields = {window.kernel[axis], stride, window.dilations[axis], before, after};
    if (std::any_of(fields.begin(), fields.end(), [](int64_t field) { return field < 0 || field > UINT16_MAX; })) {
      return {};
    }
    (axis == 0 ? result.rows : result.columns) =
        std::make_unique<fb::Int8Axis>(fields[0], fields[1], fields[2], fields[3], fields[4]);
    size = dim_windows(size, before + after - span, stride);
  }
  return result;
}

int8_t Int8Target::stored(float real) const {
  const float steps = std::isnan(real) ? 0 : std::nearbyint(real / scale);
  return static_cast<int8_t>(std::clamp<double>(double{steps} + zero_point, low, high));
}

Value lookup(Value x, const Array& table, int64_t axis) {
  const Bytes& entries = *table.bytes;
  if (table.type == x.type() && entries == table_of([](size_t bits) { return bits; })) return x;
  const bool is_off_last = entries.size() > 256 && x.axis(axis) != x.rank() - 1;
  const Node* earlier = produced_by(x, kLookup);
  if (earlier != nullptr && (!is_off_last || earlier->in(kLookup.table).dim(0) == 256)) {
    const Bytes& first = *earlier->in(kLookup.table)->bytes;
    Bytes both(std::max(first.size(), entries.size()));
    for (size_t at = 0; at < both.size(); ++at)
      both[at] = entries[(at / 256 * 256 + first[at % first.size()]) % entries.size()];
    return lookup(earlier->in(kLookup.x), Array::of_bytes(table.type, {std::ssize(both)}, both),
                  is_off_last ? axis : -1);
  }
  // The layer that follows wants its channels last too, so the second move cancels.
  if (is_off_last)
    return move_axis(lookup(move_axis(x, x.axis(axis), x.rank() - 1), table), x.rank() - 1, x.axis(axis));
  const auto& kernel = entries.size() > 256 ? slot::lookup_channels_8 : slot::lookup_8;
  return emit(make_node(kernel, {.x = x, .table = constant(table)}), table.type, x.dims());
}

Value with_offset_type(Value x, Type type) {
  if (x.type() == type) return x;
  return lookup(x, Array::of_bytes(type, {256}, table_of([](size_t bits) { return bits ^ 0x80; })));
}

Value rescale(const Int8Tensor& x, const Int8Target& target) {
  const Bytes table = table_of([&](size_t bits) {
    return target.stored(static_cast<float>(static_cast<int8_t>(bits) - x.zero_point) * x.scale);
  });
  return lookup(x.stored, Array::of_bytes(Type::kInt8, {256}, table));
}

Value int8_max_pool(Value x, const Window& window) {
  auto axes = int8_window(x, window);
  if (!axes || !axes->rows || dim_product(window.kernel) > kLargestWindow) return {};
  fb::Int8PoolT params;
  params.range = range_of({});
  params.rows = std::move(axes->rows);
  params.columns = std::move(axes->columns);
  return emit(make_node(slot::max_pool_i8, {.x = x}, params), Type::kInt8, axes->dims);
}

Value int8_mean_pool(const Int8Tensor& x, const PoolFacts& facts, const Int8Target& target) {
  const bool counts_padding = facts.pooling == Pooling::kMeanWithPadding;
  auto axes = int8_window(x.stored, facts.window);
  // What ceil mode adds is never counted.
  if (!axes || !axes->rows || (counts_padding && facts.window.ceil_mode)) return {};
  if (dim_product(facts.window.kernel) > kLargestWindow) return {};
  return emit_mean(x, std::move(*axes), counts_padding, target);
}

Value int8_mean(const Int8Tensor& x, int64_t begin, int64_t end, const Int8Target& target) {
  const Value whole = x.stored;
  const int64_t rank = whole.rank();
  if (dim_product(Dims(whole.dims().begin() + begin, whole.dims().begin() + end)) > kLargestWindow) return {};
  const bool is_image = begin == 1 && end == rank - 1;
  Int8Tensor image = x;
  if (!is_image) {
    image.stored = reshape(
        whole, {size_between(whole, 0, begin), size_between(whole, begin, end), size_between(whole, end, rank)});
  }
  Dims dims = image.stored.dims();
  std::fill(dims.begin() + 1, dims.end() - 1, 1);
  const Value mean = emit_mean(image, {.dims = dims}, false, target);
  if (!mean || is_image) return mean;
  return reshape(mean, {shape_of(whole, 0, begin), constant(Ints(end - begin, 1)), shape_of(whole, end, rank)});
}

Value int8_add(const Int8Tensor& a, const Int8Tensor& b, int b_sign, const Int8Target& target) {
  const double unit = std::max(a.scale, b.scale) / kLargestAddWeight;
  // A far finer result would show the rounding of the weights.
  if (unit * 256 * 64 > target.scale) return {};
  fb::Int8BinaryT params;
  params.a_weight = static_cast<int32_t>(std::lround(a.scale / unit));
  params.b_weight = static_cast<int32_t>(std::lround(b.scale / unit)) * b_sign;
  return emit_binary(slot::add_scaled_i8, a, b, std::move(params), unit, target);
}

Value int8_multiply(const Int8Tensor& a, const Int8Tensor& b, const Int8Target& target) {
  return emit_binary(slot::mul_scaled_i8, a, b, {}, double{a.scale} * b.scale, target);
}

Value int8_softmax(const Int8Tensor& x, const Int8Target& target) {
  const auto ratio = ratio_of(1.0 / target.scale);
  // A far finer result would show the rounding of the table.
  if (!ratio || target.scale * kExponentialUnit < 16) return {};
  std::vector<int32_t> exponentials;
  for (int distance = 0; distance < 256; ++distance) {
    exponentials.push_back(static_cast<int32_t>(std::lround(std::exp(-distance * double{x.scale}) * kExponentialUnit)));
  }
  fb::Int8SoftmaxT params;
  params.range = range_of(target);
  params.multiplier = ratio->multiplier;
  params.shift = ratio->shift;
  return emit(make_node(slot::softmax_i8, {.x = x.stored, .exponentials = constant({256}, exponentials)}, params),
              Type::kInt8, x.stored.dims());
}

}  // namespace mote::convert
