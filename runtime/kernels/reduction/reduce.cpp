// Reduces a run of adjacent axes. Sums are pairwise, in an order that depends only on the shape.
#include "format/contracts/reduction.h"
#include "runtime/core/params.h"
#include "runtime/kernels/elementwise/chain.h"
#include "runtime/kernels/reduction/axis.h"
#include "runtime/kernels/reduction/fold.h"
#include "runtime/kernels/reduction/scalar_fold.h"
#include "runtime/kernels/reduction/short_rows.h"

namespace mote {
namespace {

// Results are finished this many at a time.
constexpr size_t kBlock = 64;
// Longer columns are halved until they are this short.
constexpr size_t kLeafRows = 32;

// A piece is a block of columns or, when the reduced axes are last, one row.
struct Plan : AroundAxes {
  explicit Plan(const Step& step) : Plan(step.in(0), params_of(step, kReduce)) {}
  Plan(const Tensor& x, const fb::Reduce& params)
      : AroundAxes(x, params.begin(), params.end()),
        width(min(inner, kBlock)),
        blocks(ceil_div(inner, kBlock)),
        pieces(outer * blocks),
        tile_pieces(pieces_per_tile(length * width)) {}

  size_t width;
  size_t blocks;
  size_t pieces;
  size_t tile_pieces;
};

bool reduced_shape(const Step& step, Shape& shape) {
  const auto* params = checked_params(step, kReduce);
  if (params == nullptr) return false;
  shape = step.in(0);
  if (params->begin() >= params->end() || params->end() > shape.rank) return step.malformed();
  for (int axis = params->begin(); axis < params->end(); ++axis) shape.dims[axis] = 1;
  return true;
}

size_t widening_floats(const Step& step, const Plan& plan) {
  if (step.widen == nullptr) return 0;
  if (plan.inner != 1) return min(plan.length, kLeafRows) * plan.width;
  return max(min(plan.length, kLeafLength), turned_floats(step, plan));
}

bool prepare_float(Step& step) {
  Shape shape;
  if (!step.expect_widened(Type::kFloat32) || !reduced_shape(step, shape)) return false;
  if (!prepare_chain(step, Type::kFloat32, shape)) return false;
  const Plan plan(step);
  step.needs.tiles = static_cast<uint32_t>(max<size_t>(ceil_div(plan.pieces, plan.tile_pieces), 1));
  size_t levels = 1;
  for (size_t rows = plan.length; plan.inner > 1 && rows > kLeafRows; rows -= rows / 2) ++levels;
  const size_t turned = turned_floats(step, plan);
  return step.reserve((widening_floats(step, plan) + (turned != 0 ? kTurnedRows + turned : levels * kBlock)) *
                      sizeof(float));
}

// These two write whole vectors, so `partials` has room for `width` rounded up.
template <class Fold>
MOTE_NOINLINE void fold_few_rows(const float* x, size_t rows, size_t stride, size_t width, float* partials) {
  size_t column = 0;
  for (; column + 4 * kLanes <= width; column += 4 * kLanes) {
    F32x4 a = splat(Fold::kIdentity), b = a, c = a, d = a;
    for (size_t row = 0, at = column; row < rows; ++row, at += stride) {
      a = Fold::take(a, load(x + at));
      b = Fold::take(b, load(x + at + kLanes));
      c = Fold::take(c, load(x + at + 2 * kLanes));
      d = Fold::take(d, load(x + at + 3 * kLanes));
    }
    store(partials + column, a);
    store(partials + column + kLanes, b);
    store(partials + column + 2 * kLanes, c);
    store(partials + column + 3 * kLanes, d);
  }
  for (; column < width; column += kLanes) {
    const size_t left = width - column;
    F32x4 a = splat(Fold::kIdentity);
    for (size_t row = 0, at = column; row < rows; ++row, at += stride) {
      a = Fold::take(a, left >= kLanes ? load(x + at) : load_first(x + at, left));
    }
    store(partials + column, a);
  }
}

// Each level of halving uses the next kBlock elements of `partials`.
template <class Fold>
MOTE_NOINLINE void fold_columns(const FloatSource& source, size_t offset, size_t rows, size_t stride, size_t width,
                                float* partials) {
  if (rows > kLeafRows) {
    const size_t half = rows / 2;
    fold_columns<Fold>(source, offset, half, stride, width, partials);
    fold_columns<Fold>(source, offset + half * stride, rows - half, stride, width, partials + kBlock);
    for (size_t i = 0; i < width; i += kLanes) {
      store(partials + i, Fold::merge(load(partials + i), load(partials + kBlock + i)));
    }
  } else if (source.widen == nullptr || width == stride) {
    const float* x = rows == 0 ? nullptr : source.read(offset, rows * width, source.buffer);
    fold_few_rows<Fold>(x, rows, stride, width, partials);
  } else {
    for (size_t row = 0; row < rows; ++row) source.read(offset + row * stride, width, source.buffer + row * width);
    fold_few_rows<Fold>(source.buffer, rows, width, width, partials);
  }
}

// Folds `count` rows. If it `turns` them, the room for that follows a block of results.
template <class Fold>
void fold_rows(const FloatSource& source, size_t offset, size_t count, size_t length, bool turns, float* results) {
  if (!kHasVectorUnit || !turns) {
    for (size_t row = 0; row < count; ++row) results[row] = fold_row<Fold>(source, offset + row * length, length);
    return;
  }
  float* turned = results + kTurnedRows;
  turn_rows(source.read(offset, count * length, source.buffer), count, length, turned);
  for (size_t row = 0; row < count; row += kLanes) store(results + row, fold_turned<Fold>(turned + row, length));
}

using RowFold = decltype(&fold_rows<SumFold>);
using ColumnFold = decltype(&fold_columns<SumFold>);

MOTE_NOINLINE bool run_pieces(const Step& step, uint32_t begin, uint32_t end, RowFold row_fold,
                              ColumnFold column_fold) {
  const Plan plan(step);
  const bool is_mean = params_of(step, kReduce).fold() == fb::Fold::Mean;
  Chain chain(step);
  const FloatSource source{step.in(0).data, step.widen, reinterpret_cast<float*>(chain.scratch_end())};
  float* results = source.buffer + widening_floats(step, plan);
  const size_t last = min(end * plan.tile_pieces, plan.pieces);
  for (size_t piece = begin * plan.tile_pieces; piece < last;) {
    const size_t row = piece / plan.blocks;
    const size_t column = piece % plan.blocks * kBlock;
    size_t count = 0;
    if (plan.inner == 1) {
      const bool turns = turns_rows(step, plan);
      count = min(turns ? kTurnedRows : kBlock, last - piece);
      row_fold(source, piece * plan.length, count, plan.length, turns, results);
      piece += count;
    } else {
      count = min(kBlock, plan.inner - column);
      column_fold(source, row * plan.length * plan.inner + column, plan.length, plan.inner, count, results);
      ++piece;
    }
    for (size_t i = 0; is_mean && i < count; i += kLanes)
      store(results + i, load(results + i) / static_cast<float>(plan.length));
    chain.finish(results, row * plan.inner + column, count);
  }
  return true;
}

template <class Fold>
bool run_float(const Step& step, uint32_t begin, uint32_t end) {
  return run_pieces(step, begin, end, fold_rows<Fold>, fold_columns<Fold>);
}

template <class T>
bool prepare_wide(Step& step) {
  Shape shape;
  return step.expect(0, kTypeOf<T>) && reduced_shape(step, shape) && prepare_chain(step, kTypeOf<T>, shape);
}

template <class T>
T fold_strided(fb::Fold fold, const T* x, size_t offset, size_t count, size_t stride) {
  if (count > kLeafLength) {
    const size_t half = count / 2;
    return fold_pair(fold, fold_strided(fold, x, offset, half, stride),
                     fold_strided(fold, x, offset + half * stride, count - half, stride));
  }
  T result = fold_identity<T>(fold);
  for (size_t i = 0; i < count; ++i) result = fold_pair(fold, result, x[offset + i * stride]);
  return result;
}

// The converter spells the mean of these types as a sum and a division.
template <class T>
bool run_wide(const Step& step, uint32_t, uint32_t) {
  const auto& params = params_of(step, kReduce);
  const AroundAxes axes(step.in(0), params.begin(), params.end());
  Chain chain(step);
  T results[8];
  for (size_t done = 0, total = axes.outer * axes.inner; done < total; done += 8) {
    const size_t count = min<size_t>(8, total - done);
    for (size_t i = 0; i < count; ++i) {
      const size_t offset = (done + i) / axes.inner * axes.length * axes.inner + (done + i) % axes.inner;
      results[i] = fold_strided(params.fold(), step.in(0).as<const T>(), offset, axes.length, axes.inner);
    }
    chain.finish(results, done, count);
  }
  return true;
}

}  // namespace

// The sum also serves the mean.
MOTE_KERNEL(reduce_sum_f32, prepare_float, run_float<SumFold>);
MOTE_KERNEL(reduce_max_f32, prepare_float, run_float<MaxFold>);
MOTE_KERNEL(reduce_min_f32, prepare_float, run_float<MinFold>);
MOTE_KERNEL(reduce_f64, prepare_wide<double>, run_wide<double>);
MOTE_KERNEL(reduce_i64, prepare_wide<int64_t>, run_wide<int64_t>);

}  // namespace mote
