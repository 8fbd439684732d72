#include "runtime/product/float_panels.h"

namespace mote {
namespace {

const float* bias_at(const Weights& weights, size_t column) {
  return weights.bias != nullptr ? weights.bias + weights.group * weights.columns + column : nullptr;
}

void add_row(const Weights& weights, size_t column, size_t spacing, const float* row, size_t first, size_t count,
             float* sums) {
  const float* panels = static_cast<const float*>(read_float_panel(weights, column, kPanelWidth)) + first * kPanelWidth;
  const size_t panel_step = weights.depth * spacing;
  accumulate_row(row, count, sums, [=](size_t panel, size_t k, F32x4& left, F32x4& right) {
    const float* from = panels + panel * panel_step + k * kPanelWidth;
    left = load(from);
    right = load(from + kLanes);
  });
}

}  // namespace

const void* read_float_panel(const Weights& weights, size_t column, size_t width) {
  const float* stored = weights.as<float>() + (weights.group * weights.columns + column) * weights.depth;
  const size_t whole = kIsWide ? width / kPanelWidth * kPanelWidth : 0;
  if (width == (kIsWide ? whole : kPanelWidth)) return stored;
  auto* panels = static_cast<float*>(weights.expanded);
  const size_t last = whole * weights.depth;
  if (last != 0) __builtin_memcpy(panels, stored, last * sizeof(float));
  fill_panel(panels + last, stored + last, width - whole, weights.depth, width - whole);
  return weights.expanded;
}

void fill_panel(float* panel, const float* from, size_t stride, size_t depth, size_t width) {
  for (size_t k = 0; k < depth; ++k, from += stride, panel += kPanelWidth) {
    store(panel, width >= kLanes ? load(from) : load_first(from, width));
    store(panel + kLanes, width == kPanelWidth ? load(from + kLanes)
                          : width > kLanes     ? load_first(from + kLanes, width - kLanes)
                                               : splat(0));
  }
}

void multiply_float_panel(const Product& product, const Weights& weights, const void* panel, size_t column,
                          size_t width, void* out) {
  choose<FloatTile>().multiply(product, static_cast<const float*>(panel), bias_at(weights, column),
                               static_cast<float*>(out), width);
}

// Weights come no faster than memory gives them, and four long streams prefetch better than many short ones.
size_t stream_panels(const Product& product, const Weights& weights, size_t begin, size_t end, void* out,
                     AddRow add_row) {
  const size_t spacing = (end - begin) / kRowWidth * kPanelWidth;
  const auto place = [=](size_t lane) { return lane / kPanelWidth * spacing + lane % kPanelWidth; };
  for (size_t first = 0; first < spacing; first += kPanelWidth) {
    const float* bias = bias_at(weights, begin + first);
    for (size_t row = 0; row < product.row_count; ++row) {
      float sums[kRowWidth];
#pragma GCC unroll 1
      for (size_t j = 0; j < kRowWidth; j += kLanes)
        store(sums + j, bias != nullptr ? load(bias + place(j)) : splat(0));
      for (size_t segment = 0; segment < product.segment_count; ++segment) {
        add_row(weights, begin + first, spacing, product.row<float>(row) + product.segments[segment],
                segment * product.segment_length, product.segment_length, sums);
      }
      float* to = static_cast<float*>(out) + row * product.out_stride + first;
#pragma GCC unroll 1
      for (size_t j = 0; j < kRowWidth; j += kLanes)
        store(to + place(j), clamp(load(sums + j), product.low, product.high));
    }
  }
  return begin + 4 * spacing;
}

constinit const Float32Panels kVectorFloat32Panels = {float_kernels(read_float_panel, stream_panels<add_row>)};

}  // namespace mote
