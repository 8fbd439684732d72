#include "runtime/kernels/linear/product.h"

namespace mote {
namespace {

bool needs_expanding(const Step& step) { return step.helper_count > 0 || step.in(1).dims[2] % kPanelWidth != 0; }

MOTE_NOINLINE void accumulate_float_row(const float* row, size_t count, const float* panels, size_t panel_size,
                                        float* sums) {
  accumulate_row(row, count, sums, [=](size_t panel, size_t k, F32x4& left, F32x4& right) {
    const float* from = panels + panel * panel_size + k * kPanelWidth;
    left = load(from);
    right = load(from + kLanes);
  });
}

// Some rows' worth of one panel's results, for where the tile overhangs the output.
MOTE_NOINLINE void copy_corner(const float* tile, float* out, size_t stride, size_t height, size_t width) {
  for (; height > 0; --height, tile += kPanelWidth, out += stride) {
    size_t j = 0;
    for (; j + kLanes <= width; j += kLanes) store(out + j, load(tile + j));
    for (; j < width; ++j) out[j] = tile[j];
  }
}

}  // namespace

// V8 does all of a basic block's loads before its arithmetic, so the inner loop's six loads and eight sums are as many
// as x86 holds: unrolled, it spills.
MOTE_NOINLINE void multiply_panel(const Product& product, const float* panel, const float* bias, float* out,
                                  size_t width) {
  float start[kPanelWidth] = {};
  if (bias != nullptr && width < kPanelWidth) copy_corner(bias, start, 0, 1, width);
  if (bias == nullptr || width < kPanelWidth) bias = start;
  const size_t length = product.segment_length;
  const float* const panel_end = panel + product.depth() * kPanelWidth;
  const size_t out_stride = product.out_stride;
  const float* const* rows = product.rows;
  for (auto left = static_cast<ptrdiff_t>(product.row_count); left > 0; left -= kTileRows) {
    F32x4 sum[kTileRows][2];
#pragma GCC unroll 4
    for (auto& pair : sum) {
      pair[0] = load(bias);
      pair[1] = load(bias + kLanes);
    }
    const uint32_t* segment = product.segments;
    for (const float* weights = panel; weights != panel_end; ++segment) {
      const float* from[kTileRows];
#pragma GCC unroll 4
      for (size_t i = 0; i < kTileRows; ++i) from[i] = rows[i] + *segment;
      const float* const end = weights + length * kPanelWidth;
      do {
        const F32x4 first = load(weights);
        const F32x4 second = load(weights + kLanes);
        weights += kPanelWidth;
#pragma GCC unroll 4
        for (size_t i = 0; i < kTileRows; ++i) {
          const F32x4 a = splat(*from[i]++);
          sum[i][0] = multiply_add(a, first, sum[i][0]);
          sum[i][1] = multiply_add(a, second, sum[i][1]);
        }
      } while (weights != end);
    }
    const bool whole = left >= static_cast<ptrdiff_t>(kTileRows) && width == kPanelWidth;
    float corner[kTileRows * kPanelWidth];
    float* to = whole ? out : corner;
    const size_t stride = whole ? out_stride : kPanelWidth;
    const F32x4 low = splat(product.low);
    const F32x4 high = splat(product.high);
#pragma GCC unroll 4
    for (size_t i = 0; i < kTileRows; ++i, to += stride) {
      store(to, at_most(at_least(sum[i][0], low), high));
      store(to + kLanes, at_most(at_least(sum[i][1], low), high));
    }
    if (!whole) copy_corner(corner, out, out_stride, min<size_t>(left, kTileRows), width);
    out += kTileRows * out_stride;
    rows += kTileRows;
  }
}

void fill_panel(float* panel, const float* from, size_t stride, size_t depth, size_t width) {
  for (size_t k = 0; k < depth; ++k, from += stride, panel += kPanelWidth) {
    store(panel, width >= kLanes ? load(from) : load_first(from, width));
    store(panel + kLanes, width == kPanelWidth ? load(from + kLanes)
                          : width > kLanes     ? load_first(from + kLanes, width - kLanes)
                                               : splat(0));
  }
}

bool Weights::prepare(Step& step, size_t groups, size_t depth) {
  const Tensor& weights = step.in(1);
  if (weights.rank != 3 || static_cast<size_t>(weights.dims[0]) != groups) return step.malformed();
  bool matches = weights.type == Type::kFloat32 && static_cast<size_t>(weights.dims[1]) == depth;
  if (step.helper_count > 0) {
    const Slot* reader = step.expect_helper(0, kPanelReader);
    if (reader == nullptr) return false;
    PanelRequest request{.task = PanelRequest::Task::kCheck, .depth = depth};
    reader->help(step, &request);
    matches = request.done;
  }
  if (!matches) return step.fail("the input % does not match the weights %", step.in(0), weights);
  if (step.has(2) && !step.expect_count(2, Type::kFloat32, groups * weights.dims[2])) return false;
  return !needs_expanding(step) || step.reserve(uint64_t{depth} * kPanelWidth * sizeof(float));
}

Weights::Weights(const Step& step, size_t depth, uint8_t*& scratch)
    : step_(step),
      depth_(depth),
      columns_(step.in(1).dims[2]),
      expanded_(take<float>(scratch, needs_expanding(step) ? depth * kPanelWidth : 0)) {}

void Weights::multiply(const Product& product, size_t group, size_t begin, size_t end, float* out) const {
  const float* bias = step_.has(2) ? step_.in(2).as<float>() + group * columns_ : nullptr;
  size_t column = begin;
  if (product.row_count < kTileRows) {
    // Floats come no faster than memory gives them, and four long streams prefetch better than many short ones.
    const size_t rounds = (end - begin) / kRowWidth;
    const bool spreads = step_.helper_count == 0;
    bool done = true;
    for (size_t round = 0; done && round < rounds; ++round) {
      const size_t first = round * (spreads ? kPanelWidth : kRowWidth);
      done = multiply_rows(product, group, begin + first, (spreads ? rounds : 1) * kPanelWidth, bias, out + first);
    }
    if (done) column += rounds * kRowWidth;
  }
  for (; column < end; column += kPanelWidth) {
    const size_t width = min(kPanelWidth, end - column);
    multiply_panel(product, panel(group, column, width), bias != nullptr ? bias + column : nullptr,
                   out + (column - begin), width);
  }
}

bool Weights::multiply_rows(const Product& product, size_t group, size_t column, size_t spacing, const float* bias,
                            float* out) const {
  const auto place = [=](size_t lane) { return lane / kPanelWidth * spacing + lane % kPanelWidth; };
  for (size_t row = 0; row < product.row_count; ++row, out += product.out_stride) {
    float sums[kRowWidth];
#pragma GCC unroll 1
    for (size_t j = 0; j < kRowWidth; j += kLanes) {
      store(sums + j, bias != nullptr ? load(bias + column + place(j)) : splat(0));
    }
    for (size_t segment = 0; segment < product.segment_count; ++segment) {
      const float* from = product.rows[row] + product.segments[segment];
      const size_t first = segment * product.segment_length;
      if (step_.helper_count == 0) {
        const float* panels = panel(group, column, kPanelWidth) + first * kPanelWidth;
        accumulate_float_row(from, product.segment_length, panels, depth_ * spacing, sums);
        continue;
      }
      PanelRequest request{.task = PanelRequest::Task::kMultiplyRow,
                           .depth = depth_,
                           .group = group,
                           .column = column,
                           .width = kRowWidth,
                           .out = sums,
                           .row = from,
                           .first = first,
                           .count = product.segment_length};
      step_.helper(0).help(step_, &request);
      if (!request.done) return false;
    }
#pragma GCC unroll 1
    for (size_t j = 0; j < kRowWidth; j += kLanes)
      store(out + place(j), clamp(load(sums + j), product.low, product.high));
  }
  return true;
}

const float* Weights::panel(size_t group, size_t column, size_t width) const {
  if (step_.helper_count > 0) {
    PanelRequest request{.task = PanelRequest::Task::kExpand,
                         .depth = depth_,
                         .group = group,
                         .column = column,
                         .width = width,
                         .out = expanded_};
    step_.helper(0).help(step_, &request);
    return expanded_;
  }
  const float* stored = step_.in(1).as<float>() + (group * columns_ + column) * depth_;
  if (width == kPanelWidth) return stored;
  fill_panel(expanded_, stored, width, depth_, width);
  return expanded_;
}

}  // namespace mote
