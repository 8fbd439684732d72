// Bounds on each channel of a graph's int8 tensors, which hold for every possible input. Channels are the last axis.
#pragma once

#include <unordered_map>

#include "converter/builders/int8_layer.h"

namespace mote::convert {

// Both ends are included.
struct Interval {
  int32_t low = -128;
  int32_t high = 127;

  bool is_constant() const { return low == high; }
};
using Intervals = std::vector<Interval>;

// How many channels an int8 tensor has; 0 for any other tensor, or if that is not known.
int64_t channels_of(Value value);

// How many of a node's first inputs are data, if each channel of its int8 result depends on that channel of those
// alone, and on no weights. Otherwise 0.
size_t channelwise_inputs(const Node& node);

class ChannelRanges {
 public:
  // Works out the bounds on a node's result. Nodes must come in running order.
  void add(const Node& node);

  Intervals of(Value value) const;
  // Of what a kInt8Layer's weights meet, which includes its padding.
  Intervals under(const Node& layer) const;

 private:
  Intervals by_running(const Node& node, size_t inputs) const;

  std::unordered_map<const ValueData*, Intervals> known_;
};

// The least and the most that a filter's sum can be, given the bounds on the channels of its group.
Interval sums_of(const Int8Filter& filter, std::span<const Interval> channels);
// Those channels, for one of a layer's outputs.
std::span<const Interval> group_of(const Int8Layer& layer, size_t output, const Intervals& inputs);

}  // namespace mote::convert
