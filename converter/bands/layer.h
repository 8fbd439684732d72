// How the rows of one node's result depend on those of its inputs, as its contract says.
#pragma once

#include "converter/graph/node.h"
#include "format/bands_generated.h"

namespace mote::convert {

// Rows [begin, end).
struct Span {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  bool operator==(const Span&) const = default;
};

// Zero when the shape is not known.
uint64_t bytes_in(Value value);
// A new value like this one, with so many rows on `axis`.
Value band_like(Value value, int axis, int64_t rows);

fb::BandT band_params(int axis, int64_t first, int64_t count = 0);

class RowLayer {
 public:
  // Stands for the axis of an input that every band reads whole.
  static constexpr int kWhole = -1;

  // When the first input moves by `read` rows, the result moves by `written`.
  struct Pace {
    int64_t read = 1;
    int64_t written = 1;
  };

  // Empty when the node cannot run in bands. `axis` is the one that a reader of the result would have the rows on.
  static std::optional<RowLayer> of(const Node& node, std::optional<int> axis);

  const Node& node() const { return *node_; }
  int axis() const { return axis_; }
  int64_t rows() const { return node_->outputs[0].dim(axis_); }
  // Every band starts at a multiple of this.
  int64_t granule() const { return granule_; }
  int input_axis(size_t input) const { return input_axes_[input]; }

  // Empty if it treats some rows differently, other than those that see padding.
  const std::optional<Pace>& pace() const { return pace_; }
  Span unpadded() const { return unpadded_; }

  // The rows of an input that a band of the result needs. Both ends grow with the band's.
  Span source(size_t input, Span band) const;
  // The node that computes a band, bit for bit, from `inputs` that hold just those rows.
  Node band(Span band, Values inputs) const;

 private:
  RowLayer(const Node& node, int axis) : node_(&node), axis_(axis), input_axes_(node.inputs.size(), kWhole) {}

  bool follow_contract();
  void broadcast(size_t first_input);
  bool follow_window();
  bool follow_spread();
  bool follow_view();
  bool follow_table();
  // Fills sources_ from what each row reads, which may reach outside the input.
  template <class Reach>
  bool list_sources(const Reach& reach);

  const Node* node_;
  int axis_;
  int64_t granule_ = 1;
  std::optional<Pace> pace_ = Pace{1, 1};
  Span unpadded_;
  std::vector<int> input_axes_;
  // Of the first input, for each row. Empty when that is the same row.
  std::vector<Span> sources_;
};

}  // namespace mote::convert
