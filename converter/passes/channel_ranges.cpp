#include "converter/passes/channel_ranges.h"

#include <algorithm>

#include "converter/builders/movement.h"
#include "converter/graph/evaluate.h"
#include "converter/graph/params.h"

namespace mote::convert {
namespace {

// A larger pool is not run to find its bounds.
constexpr int64_t kMostElementsRun = 1 << 20;
constexpr Interval kEmpty = {127, -128};

void include(Interval& interval, int32_t value) {
  interval = {std::min(interval.low, value), std::max(interval.high, value)};
}

bool is_padded(const std::unique_ptr<fb::Int8Axis>& axis) {
  return axis && (axis->pad_before() != 0 || axis->pad_after() != 0);
}

// Requantising keeps order.
Intervals through_layer(const Int8Layer& layer, const Intervals& inputs) {
  const fb::Int8Range& given = *layer.params.range;
  const int8::Range range = {given.zero_point(), given.low(), given.high(), 0};
  Intervals results;
  for (const Int8Filter& filter : layer.filters) {
    const Interval sums = sums_of(filter, group_of(layer, results.size(), inputs));
    results.push_back(
        {int8::requantize(sums.low, filter.ratio, range), int8::requantize(sums.high, filter.ratio, range)});
  }
  return results;
}

Intervals through_table(const Array& table, Intervals intervals) {
  for (Interval& interval : intervals) {
    const Interval given = std::exchange(interval, kEmpty);
    for (int32_t x = given.low; x <= given.high; ++x) include(interval, table.view<int8_t>()[static_cast<uint8_t>(x)]);
  }
  return intervals;
}

}  // namespace

int64_t channels_of(Value value) {
  const bool has_channels = value && value.type() == Type::kInt8 && value->ranked && value.rank() > 0;
  return has_channels ? std::max<int64_t>(value.dim(-1), 0) : 0;
}

size_t channelwise_inputs(const Node& node) {
  const int64_t channels = node.outputs.size() == 1 ? channels_of(node.outputs[0]) : 0;
  if (channels == 0 || channels_of(node.in(0)) != channels) return 0;
  if (node.is(kInt8Binary)) return channels_of(node.in(kInt8Binary.b)) == channels ? 2 : 0;
  const int64_t last = node.in(0).rank() - 1;
  const Dims& dims = node.outputs[0].dims();
  // A view's sizes are written anew, with -1 for one that is not known.
  const bool is_plain_view = node.is(kView) && std::ranges::count_if(dims, is_known) + 1 >= std::ssize(dims) &&
                             std::ranges::count(dims, 0) == 0;
  return is_plain_view || node.is(kInt8Pool) || (node.is(kLookup) && node.in(kLookup.table).dim(0) == 256) ||
         (node.is(kGather) && axis_of(node) != last) || (node.is(kTranspose) && permutation_of(node).back() == last);
}

void ChannelRanges::add(const Node& node) {
  const size_t inputs = channelwise_inputs(node);
  if (inputs == 0 && !(node.is(kInt8Layer) && channels_of(node.in(kInt8Layer.x)) != 0)) return;
  Intervals& result = known_[node.outputs[0].operator->()];
  if (node.is(kInt8Layer)) {
    result = through_layer(int8_layer_of(node), under(node));
  } else if (node.is(kLookup)) {
    result = through_table(node.in(kLookup.table).array(), of(node.in(kLookup.x)));
  } else {
    result = node.is(kInt8Pool) || node.is(kInt8Binary) ? by_running(node, inputs) : of(node.in(0));
  }
}

Intervals ChannelRanges::of(Value value) const {
  const auto found = known_.find(value.operator->());
  return found != known_.end() ? found->second : Intervals(channels_of(value));
}

Intervals ChannelRanges::under(const Node& layer) const {
  const auto params = unpack_params<fb::Int8ConvT>(layer);
  Intervals intervals = of(layer.in(kInt8Layer.x));
  if (!is_padded(params.rows) && !is_padded(params.columns)) return intervals;
  for (Interval& interval : intervals) include(interval, params.input_zero_point);
  return intervals;
}

// Pools, sums and products are monotonic in each operand, so their extremes come with every operand at one of its ends.
// How a mean rounds depends on its window, so a pool runs at its real size.
Intervals ChannelRanges::by_running(const Node& node, size_t inputs) const {
  const auto channels = static_cast<size_t>(channels_of(node.outputs[0]));
  Dims dims = node.is(kInt8Pool) ? node.in(kInt8Pool.x).dims() : Dims{1, channels_of(node.outputs[0])};
  dims[0] = 1;
  if (!all_known(dims) || dim_product(dims) == 0 || dim_product(dims) > kMostElementsRun) return Intervals(channels);
  Intervals results(channels, kEmpty);
  for (unsigned corner = 0; corner < 1U << inputs; ++corner) {
    std::vector<Array> operands;
    for (size_t input = 0; input < inputs; ++input) {
      const Intervals given = of(node.in(input));
      std::vector<int8_t> elements(dim_product(dims));
      for (size_t at = 0; at < elements.size(); ++at) {
        const Interval& interval = given[at % channels];
        elements[at] = static_cast<int8_t>((corner >> input & 1) != 0 ? interval.high : interval.low);
      }
      operands.push_back(Array::of(dims, elements));
    }
    const Array found = evaluate(node, operands, {Type::kInt8})[0];
    for (size_t at = 0; const int8_t element : found.view<int8_t>()) include(results[at++ % channels], element);
  }
  return results;
}

Interval sums_of(const Int8Filter& filter, std::span<const Interval> channels) {
  // int8_conv() leaves room for any sum in 32 bits, but not for the partial ones.
  int64_t low = filter.bias;
  int64_t high = filter.bias;
  for (size_t at = 0; const int16_t weight : filter.weights) {
    const Interval& x = channels[at++ % channels.size()];
    low += weight * (weight > 0 ? x.low : x.high);
    high += weight * (weight > 0 ? x.high : x.low);
  }
  return {static_cast<int32_t>(low), static_cast<int32_t>(high)};
}

std::span<const Interval> group_of(const Int8Layer& layer, size_t output, const Intervals& inputs) {
  const auto groups = static_cast<size_t>(layer.params.groups);
  const size_t width = inputs.size() / groups;
  return std::span(inputs).subspan(output / (layer.filters.size() / groups) * width, width);
}

}  // namespace mote::convert
