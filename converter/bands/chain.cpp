#include "converter/bands/chain.h"

#include <algorithm>

#include "converter/graph/params.h"
#include "format/contracts/bands.h"
#include "runtime/core/tensor.h"

namespace mote::convert {
namespace {

// For setting a kernel up. Beyond that, a byte that is copied or read again counts as a cycle.
constexpr uint64_t kLayerCost = 1500;
constexpr uint64_t kCopyCost = 400;

}  // namespace

std::optional<BandedChain> BandedChain::of(std::span<const std::optional<RowLayer>> layers, Surroundings surroundings) {
  BandedChain chain;
  chain.surroundings_ = std::move(surroundings);
  Values read_whole;
  for (const std::optional<RowLayer>& layer : layers) {
    if (!layer) return {};
    Stage stage = {.layer = &*layer};
    for (const Value input : layer->node().inputs) {
      const int axis = layer->input_axis(stage.inputs.size());
      std::optional<size_t> stream;
      if (axis != RowLayer::kWhole) {
        if (!(stream = chain.stream_for(input, axis))) return {};
        chain.streams_[*stream].readers.push_back({chain.stages_.size(), stage.inputs.size()});
      } else if (input) {
        stage.weight_bytes += bytes_in(input);
        if (std::ranges::find(read_whole, input) == read_whole.end()) read_whole.push_back(input);
      }
      stage.inputs.push_back(stream);
    }
    stage.output = *chain.stream_for(layer->node().outputs[0], layer->axis());
    chain.streams_[stage.output].producer = chain.stages_.size();
    chain.stages_.push_back(std::move(stage));
  }
  for (const Value input : read_whole) {
    if (std::ranges::find(chain.streams_, input, &Stream::value) != chain.streams_.end()) return {};
    if (!chain.surroundings_.is_needed_later(input)) chain.whole_input_bytes_ += chain.surroundings_.weigh(input);
  }
  return chain;
}

std::optional<size_t> BandedChain::stream_for(Value value, int axis) {
  const auto found = std::ranges::find(streams_, value, &Stream::value);
  if (found != streams_.end())
    return found->axis == axis ? std::optional<size_t>(found - streams_.begin()) : std::nullopt;
  const Dims& dims = value.dims();
  streams_.push_back({.value = value,
                      .axis = axis,
                      .row_bytes = bytes_in(value) / dims[axis],
                      .is_contiguous = dim_product({dims.begin(), dims.begin() + axis}) == 1,
                      .is_needed_later = surroundings_.is_needed_later(value)});
  return streams_.size() - 1;
}

Estimate BandedChain::run(int64_t bands, std::deque<Node>* nodes) {
  nodes_ = nodes;
  estimate_ = {};
  in_use_ = whole_input_bytes_;
  for (Stream& stream : streams_) {
    stream.held = {0, stream.producer ? 0 : stream.value.dim(stream.axis)};
    stream.window = stream.value;
    in_use_ += weight(stream);
  }
  freed_ = 0;
  for (Stage& stage : stages_) {
    stage.done = 0;
    stage.height = round_up(ceil_div(stage.layer->rows(), bands), stage.layer->granule());
    stage.scratch = surroundings_.scratch(*stage.layer, std::min(stage.height, stage.layer->rows()));
  }
  for (int64_t band = 1; band <= bands; ++band) {
    for (Stage& stage : stages_) {
      if (streams_[stage.output].is_needed_later) advance(stage, ceil_div(stage.layer->rows() * band, bands));
    }
  }
  return estimate_;
}

void BandedChain::advance(Stage& stage, int64_t end) {
  end = std::min(round_up(end, stage.layer->granule()), stage.layer->rows());
  while (stage.done < end) {
    const Span band = {stage.done, std::min(end, stage.done + stage.height)};
    for (size_t input = 0; input < stage.inputs.size(); ++input) {
      const auto producer = stage.inputs[input] ? streams_[*stage.inputs[input]].producer : std::nullopt;
      if (producer) advance(stages_[*producer], stage.layer->source(input, band).end);
    }
    compute(stage, band);
  }
}

void BandedChain::compute(Stage& stage, Span band) {
  const RowLayer& layer = *stage.layer;
  Stream& output = streams_[stage.output];
  origin_ = layer.node().origin;
  Values inputs = nodes_ != nullptr ? layer.node().inputs : Values();
  uint64_t passing = band.size() * output.row_bytes + stage.scratch;
  ++estimate_.steps;
  estimate_.cost += kLayerCost + (band.begin != 0 ? stage.weight_bytes / 4 : 0);
  for (size_t input = 0; input < stage.inputs.size(); ++input) {
    if (!stage.inputs[input]) continue;
    const Stream& stream = streams_[*stage.inputs[input]];
    const Span rows = layer.source(input, band);
    if (band.begin != 0)
      estimate_.cost += std::max<int64_t>(layer.source(input, {0, band.begin}).end - rows.begin, 0) * stream.row_bytes;
    if (!stream.is_contiguous && rows != stream.held) passing += rows.size() * stream.row_bytes;
    const Value part = take(stream, rows);
    if (nodes_ != nullptr) inputs[input] = part;
  }
  note_use(passing);

  Value fresh;
  if (nodes_ != nullptr) {
    Node& node = nodes_->emplace_back(layer.band(band, std::move(inputs)));
    if (band.size() == layer.rows()) node.outputs = {output.value};
    fresh = node.outputs[0];
  }
  stage.done = band.end;
  for (const std::optional<size_t>& input : stage.inputs) {
    if (input) release(streams_[*input]);
  }
  keep(output, band, fresh);
}

int64_t BandedChain::first_needed(const Stream& stream) const {
  int64_t first = INT64_MAX;
  for (const auto& [index, input] : stream.readers) {
    const Stage& stage = stages_[index];
    if (stage.done < stage.layer->rows())
      first = std::min(first, stage.layer->source(input, {stage.done, stage.done + 1}).begin);
  }
  return first;
}

void BandedChain::keep(Stream& stream, Span band, Value fresh) {
  const uint64_t fresh_bytes = band.size() * stream.row_bytes;
  // A copy is made beside its source, unless it can grow in place.
  const auto note_copy = [&](int64_t moved_rows) {
    const uint64_t moved = moved_rows * stream.row_bytes;
    estimate_.cost += kCopyCost + moved + fresh_bytes;
    note_use(fresh_bytes + (stream.is_contiguous ? 0 : moved));
  };
  if (stream.is_needed_later) {
    in_use_ += fresh_bytes;
    const int64_t rows = stream.value.dim(stream.axis);
    if (band.size() != rows) {
      note_copy(stream.is_contiguous ? 0 : band.begin);
      // Even the first band is copied, to where the input's rows may have been while it was computed.
      stream.whole =
          band.begin == 0 ? append(stream, fresh, band.size(), fresh) : append(stream, stream.whole, 0, fresh);
      // The rest of the model reads the original value.
      if (nodes_ != nullptr && band.end == rows) nodes_->back().outputs = {stream.value};
    }
  }
  const Span before = stream.held;
  const int64_t first = std::min(first_needed(stream), band.begin);
  in_use_ -= weight(stream);
  stream.held = {first, band.end};
  in_use_ += weight(stream);
  if (first < band.begin) note_copy(first == before.begin && stream.is_contiguous ? 0 : band.begin - first);
  stream.window = first < band.begin ? append(stream, stream.window, first - before.begin, fresh) : fresh;
  release(stream);
}

void BandedChain::release(Stream& stream) {
  const int64_t first = std::min(first_needed(stream), stream.held.end);
  const bool is_used_up = first == stream.held.end;
  const bool narrows = !stream.producer && stream.is_contiguous && first > stream.held.begin;
  if (weight(stream) == 0 || !(is_used_up || narrows)) return;
  if (!is_used_up) stream.window = take(stream, {first, stream.held.end});
  const uint64_t bytes = (first - stream.held.begin) * stream.row_bytes;
  stream.held.begin = first;
  in_use_ -= bytes;
  if (!stream.producer) freed_ += bytes;
}

void BandedChain::note_use(uint64_t passing) {
  estimate_.peak = std::max(estimate_.peak, in_use_ + passing + (surroundings_.reuses_inputs ? 0 : freed_));
}

uint64_t BandedChain::weight(const Stream& stream) const {
  const bool counts = stream.producer || (!stream.is_needed_later && surroundings_.weigh(stream.value) != 0);
  return counts ? stream.held.size() * stream.row_bytes : 0;
}

Value BandedChain::take(const Stream& stream, Span rows) {
  if (rows == stream.held) return stream.window;
  ++estimate_.steps;
  if (nodes_ == nullptr) return {};
  const fb::BandT params = band_params(stream.axis, rows.begin - stream.held.begin, rows.size());
  Node& node = nodes_->emplace_back(make_node(slot::take_rows, {.x = stream.window}, params));
  node.origin = origin_;
  node.outputs = {band_like(stream.value, stream.axis, rows.size())};
  return node.outputs[0];
}

Value BandedChain::append(const Stream& stream, Value x, int64_t dropped, Value fresh) {
  ++estimate_.steps;
  if (nodes_ == nullptr) return {};
  Node& node =
      nodes_->emplace_back(make_node(slot::append_rows, {.x = x, .fresh = fresh}, band_params(stream.axis, dropped)));
  node.origin = origin_;
  node.outputs = {band_like(x, stream.axis, x.dim(stream.axis) - dropped + fresh.dim(stream.axis))};
  return node.outputs[0];
}

}  // namespace mote::convert
