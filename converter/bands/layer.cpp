#include "converter/bands/layer.h"

#include <algorithm>

#include "converter/builders/indexing.h"
#include "converter/builders/movement.h"
#include "converter/builders/spectrogram.h"
#include "converter/graph/evaluate.h"
#include "converter/graph/graph.h"
#include "converter/graph/params.h"
#include "format/contracts/functions.h"
#include "format/contracts/int8.h"
#include "format/contracts/linear.h"
#include "format/int8_generated.h"
#include "format/linear_generated.h"
#include "runtime/core/tensor.h"

namespace mote::convert {
namespace {

// A fast convolution rounds by cells of this many rows and columns, and is used only where a band has enough of them.
constexpr int64_t kCellSize = 4;
constexpr int64_t kFewestCellsAcross = 8;

// A window along the rows, whichever table holds it.
struct RowWindow {
  int64_t stride, span, before, after;
};

template <class Axis>
RowWindow row_window(const Axis& axis) {
  return {axis.stride(), (int64_t{axis.kernel()} - 1) * axis.dilation() + 1, axis.pad_before(), axis.pad_after()};
}

template <class Axis>
void set_padding(Axis& axis, Span padding) {
  using Amount = decltype(axis.pad_before());
  axis = Axis(axis.kernel(), axis.stride(), axis.dilation(), static_cast<Amount>(padding.begin),
              static_cast<Amount>(padding.end));
}

bool is_float_conv(const Node& node) { return node.is(kPackedConv) || node.is(kFastConv) || node.is(kDepthwise); }

// Calls `use` with a kWindow node's parameters and their entry for an axis of the image, which is null if they have
// none.
template <class Use>
void with_window(const Node& node, int axis, const Use& use) {
  const auto floats = [&](auto params) {
    auto& axes = params.window->axes;
    use(params, axis >= 1 && axis <= std::ssize(axes) ? &axes[axis - 1] : nullptr);
  };
  const auto integers = [&](auto params) {
    use(params, axis == 1 ? params.rows.get() : axis == 2 ? params.columns.get() : nullptr);
  };
  if (node.is(kInt8Conv)) return integers(unpack_params<fb::Int8ConvT>(node));
  if (node.is(kInt8Pool)) return integers(unpack_params<fb::Int8PoolT>(node));
  if (node.is(kPool)) return floats(unpack_params<fb::PoolT>(node));
  if (is_float_conv(node)) floats(unpack_params<fb::ConvT>(node));
}

std::optional<RowWindow> window_of(const Node& node, int axis) {
  if (node.is(kSpectrogram) && axis == 1) {
    const Window frames = spectrogram_window(node);
    return RowWindow{frames.strides[0], frames.kernel[0], 0, 0};
  }
  std::optional<RowWindow> window;
  with_window(node, axis, [&](const auto&, const auto* entry) {
    if (entry != nullptr) window = row_window(*entry);
  });
  return window;
}

// Where the rows of an image, or of anything else, are likeliest to be.
int natural_axis(Value value) {
  const Dims& dims = value.dims();
  if (dims.size() >= 3 && dims[1] > 1) return 1;
  return static_cast<int>(std::ranges::find_if(dims, [](Dim dim) { return dim > 1; }) - dims.begin());
}

bool has_fixed_shapes(const Node& node) {
  return has_known_shapes(node) && node.outputs.size() == 1 && bytes_in(node.outputs[0]) != 0 &&
         bytes_in(node.inputs[0]) != 0;
}

Value with_first(Value list, int64_t first) {
  Ints numbers = list.array().to_ints();
  numbers[0] = first;
  return constant(numbers);
}

}  // namespace

uint64_t bytes_in(Value value) {
  if (!value->ranked || !all_known(value.dims())) return 0;
  return static_cast<uint64_t>(dim_product(value.dims())) * size_of(value.type());
}

Value band_like(Value value, int axis, int64_t rows) {
  Dims dims = value.dims();
  dims[axis] = rows;
  return Graph::active().parameter({value.type(), dims});
}

fb::BandT band_params(int axis, int64_t first, int64_t count) {
  fb::BandT params;
  params.axis = static_cast<uint8_t>(axis);
  params.first = static_cast<int32_t>(first);
  params.count = static_cast<int32_t>(count);
  return params;
}

std::optional<RowLayer> RowLayer::of(const Node& node, std::optional<int> axis) {
  if (node.primitive->rows == Rows::kAll || !has_fixed_shapes(node)) return {};
  if (!axis && node.is(kTranspose)) {
    const Ints order = permutation_of(node);
    axis = std::ranges::find(order, natural_axis(node.in(kTranspose.x))) - order.begin();
  }
  const bool is_image = node.primitive->rows == Rows::kSpread || window_of(node, 1);
  if (is_image && !(axis && window_of(node, *axis))) axis = 1;
  RowLayer layer(node, axis.value_or(natural_axis(node.outputs[0])));
  // Most kernels work along the last axis.
  const bool takes_any_axis = node.is(kTranspose) || node.is(kView) || node.is(kElementwise);
  const int64_t axes = node.outputs[0].rank() - (takes_any_axis ? 0 : 1);
  if (layer.axis_ >= axes || layer.rows() < 2 || !layer.follow_contract()) return {};
  layer.broadcast(node.inputs.size() - node.program_inputs);
  return layer;
}

bool RowLayer::follow_contract() {
  const Node& node = *node_;
  input_axes_[0] = axis_;
  unpadded_ = {0, rows()};
  switch (node.primitive->rows) {
    case Rows::kSame:
      if (node.is(kView)) return follow_view();
      if (node.is(kLookup)) return true;
      broadcast(0);
      return std::ranges::any_of(input_axes_, [](int axis) { return axis != kWhole; });
    case Rows::kSameOffAxis:
      if (node.is(kTranspose)) {
        input_axes_[0] = static_cast<int>(permutation_of(node)[axis_]);
        return true;
      }
      if (node.is(kResample)) return resampled_axis(node) != axis_ || follow_table();
      broadcast(0);
      return node.is(kConcat) && axis_of(node) != axis_;
    case Rows::kWindow:
      return follow_window();
    case Rows::kSpread:
      return follow_spread();
    default:
      return false;
  }
}

void RowLayer::broadcast(size_t first_input) {
  for (size_t index = first_input; index < input_axes_.size(); ++index) {
    const Value input = node_->inputs[index];
    const int64_t axis = input ? axis_ - node_->outputs[0].rank() + input.rank() : kWhole;
    input_axes_[index] = axis >= 0 && input.dim(axis) == rows() ? static_cast<int>(axis) : kWhole;
  }
}

template <class Reach>
bool RowLayer::list_sources(const Reach& reach) {
  const int64_t size = node_->inputs[0].dim(input_axes_[0]);
  for (int64_t row = 0; row < rows(); ++row) {
    const Span read = reach(row);
    if (read.begin < 0) unpadded_.begin = row + 1;
    if (read.end > size) unpadded_.end = std::min(unpadded_.end, row);
    const Span inside = {std::max<int64_t>(read.begin, 0), std::min(read.end, size)};
    if (inside.size() <= 0) return false;
    sources_.push_back({inside.begin, std::max(inside.end, row > 0 ? sources_.back().end : 0)});
  }
  for (size_t row = sources_.size() - 1; row > 0; --row) {
    sources_[row - 1].begin = std::min(sources_[row - 1].begin, sources_[row].begin);
  }
  return true;
}

bool RowLayer::follow_window() {
  const std::optional<RowWindow> window = window_of(*node_, axis_);
  // With no axes, a convolution is a dense layer, but a pool takes the whole image.
  if (!window) return is_float_conv(*node_) || node_->is(kInt8Conv);
  bool is_explicit = true;
  pace_ = {window->stride, 1};
  with_window(*node_, axis_, [&](const auto& params, const auto*) {
    if constexpr (requires { params.window; }) is_explicit = params.window->padding == fb::WindowPadding::Explicit;
  });
  if (node_->is(kFastConv)) {
    const Value y = node_->outputs[0];
    if (axis_ != 1 || y.rank() != 4 || y.dim(2) <= (kFewestCellsAcross - 1) * kCellSize) return false;
    granule_ = kCellSize;
  }
  return is_explicit && list_sources([&](int64_t row) {
           const int64_t top = row * window->stride - window->before;
           return Span{top, top + window->span};
         });
}

bool RowLayer::follow_spread() {
  pace_.reset();
  if (!node_->in(kCol2Im.crops).is_constant()) return false;
  const int64_t crop = node_->in(kCol2Im.crops).array().to_ints()[0];
  const RowWindow window = row_window(unpack_params<fb::Col2ImT>(*node_).window->axes[0]);
  return crop >= 0 && list_sources([&](int64_t row) {
           const int64_t earliest = std::max<int64_t>(row + crop - window.span + 1, 0);
           return Span{ceil_div(earliest, window.stride), (row + crop) / window.stride + 1};
         });
}

// The rows on one side may each be several on the other.
bool RowLayer::follow_view() {
  const Dims& from = node_->in(kView.x).dims();
  const Dims& to = node_->outputs[0].dims();
  const Dim outer = dim_product({to.begin(), to.begin() + axis_});
  size_t axis = 0;
  Dim before = 1;
  while (axis < from.size() && (before < outer || from[axis] == 1)) before *= from[axis++];
  if (axis == from.size() || before != outer) return false;
  input_axes_[0] = static_cast<int>(axis);
  const int64_t size = from[axis];
  if (std::max(size, rows()) % std::min(size, rows()) != 0) return false;
  granule_ = ceil_div(rows(), size);
  pace_ = {ceil_div(size, rows()), granule_};
  return list_sources([&](int64_t row) { return Span{row * size / rows(), ceil_div((row + 1) * size, rows())}; });
}

bool RowLayer::follow_table() {
  pace_.reset();
  const Value table = node_->in(kResample.indices);
  if (!table.is_static()) return false;
  const Ints indices = table.array().to_ints();
  const int64_t size = node_->in(kResample.x).dim(axis_);
  input_axes_[kResample.weights] = 0;
  return list_sources([&](int64_t row) {
    Span read = {size, 0};
    for (const int64_t index : std::span(indices).subspan(row * table.dim(1), table.dim(1))) {
      if (index >= 0 && index < size) read = {std::min(read.begin, index), std::max(read.end, index + 1)};
    }
    return read;
  });
}

Span RowLayer::source(size_t input, Span band) const {
  if (input != 0 || sources_.empty()) return band;
  return {sources_[band.begin].begin, sources_[band.end - 1].end};
}

Node RowLayer::band(Span band, Values inputs) const {
  Node node = *node_;
  node.inputs = std::move(inputs);
  node.outputs = {band_like(node_->outputs[0], axis_, band.size())};
  const Span read = source(0, band);
  if (node.primitive->rows == Rows::kWindow) {
    with_window(*node_, axis_, [&](auto& params, auto* axis) {
      if (axis == nullptr) return;
      const auto [stride, span, before, after] = row_window(*axis);
      // In ceil mode, the last window may reach beyond the padding.
      const int64_t overhang = (band.end - 1) * stride - before + span - read.end;
      set_padding(*axis, {read.begin - (band.begin * stride - before), std::min(overhang, after)});
      node.params = pack_params(params);
    });
  } else if (node.is(kCol2Im)) {
    const int64_t stride = unpack_params<fb::Col2ImT>(node).window->axes[0].stride();
    const Value crops = node.in(kCol2Im.crops);
    node.inputs[kCol2Im.sizes] = with_first(node.in(kCol2Im.sizes), band.size());
    node.inputs[kCol2Im.crops] = with_first(crops, crops.array().to_ints()[0] + band.begin - read.begin * stride);
  } else if (node.is(kView) || node.is(kExpand)) {
    static_assert(int{kView.sizes} == int{kExpand.sizes});
    node.inputs = {node.inputs[0], constant(node.outputs[0].dims())};
  } else if (node.is(kResample) && !sources_.empty()) {
    const Value table = node.in(kResample.indices);
    const Ints all = table.array().to_ints();
    std::vector<int32_t> indices;
    for (const int64_t index : std::span(all).subspan(band.begin * table.dim(1), band.size() * table.dim(1))) {
      indices.push_back(index >= read.begin && index < read.end ? static_cast<int32_t>(index - read.begin) : -1);
    }
    node.inputs[kResample.indices] = constant({band.size(), table.dim(1)}, indices);
  }
  return node;
}

}  // namespace mote::convert
