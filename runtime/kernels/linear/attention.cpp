// softmax(a b) v, a few rows of scores at a time, with the same bits as the separate steps would give.
#include "runtime/kernels/linear/matrices.h"
#include "runtime/kernels/linear/operands.h"
#include "runtime/kernels/reduction/rows.h"

namespace mote {
namespace {

constexpr int kInputCount = kAttention.bias + 1;
constexpr size_t kTileScores = 128 * 1024;

struct Plan {
  bool fit(const Step& step, const fb::Attention& params) {
    const flatbuffers::Vector<uint8_t>* axes[kInputCount] = {params.query_axes(), params.key_axes(),
                                                             params.value_axes()};
    for (int index = 0; index < kInputCount; ++index) {
      if (step.has(index) && !in[index].view(step.in(index), axes[index])) return step.malformed();
    }
    const auto& [q, k, v, condition, bias] = in;
    if (q.column_stride() > 1) return step.malformed();
    if (q.columns() != k.rows() || !q.broadcast_into(result) || !k.broadcast_into(result)) {
      return step.fail("matrices % and % cannot be multiplied", q.shape, k.shape);
    }
    Shape scores = Shape(result).push(q.shape.dim_from_end(1)).push(k.shape.dim_from_end(0));
    for (const Matrices* mask = &condition; mask <= &bias; ++mask) {
      if (!scores.broadcast(mask->shape)) return step.fail("shapes % and % do not broadcast", scores, mask->shape);
    }
    queries = static_cast<size_t>(scores.dims[scores.rank - 2]);
    keys = static_cast<size_t>(scores.dims[scores.rank - 1]);
    batch = scores;
    batch.rank -= 2;
    if (keys != v.rows() || !v.broadcast_into(batch)) {
      return step.fail("matrices % and % cannot be multiplied", scores, v.shape);
    }
    result = Shape(batch).push(static_cast<int64_t>(queries)).push(v.shape.dim_from_end(0));
    // Heads that have one query each, and share keys and values, are as one head that has them all.
    stacked = queries == 1 && batch.rank > 0 && !k.varies_along_last_batch_axis() && !v.varies_along_last_batch_axis();
    if (stacked) {
      queries = static_cast<size_t>(batch.dims[batch.rank - 1]);
      batch.dims[batch.rank - 1] = 1;
      in[kAttention.queries].stack_rows();
      in[kAttention.condition].stack_rows();
      in[kAttention.bias].stack_rows();
    }
    const size_t most = step.settings->frugal ? kTileRows : max<size_t>(16, min<size_t>(128, kTileScores / (keys + 1)));
    rows = min(queries, round_up(most, kTileRows));
    return true;
  }

  size_t blocks() const { return ceil_div(queries, rows); }
  size_t panel_floats() const { return max(keys, in[kAttention.keys].rows()) * kTileWidth; }

  Matrices in[kInputCount];
  Shape batch;
  Shape result;
  size_t queries = 0;
  size_t keys = 0;
  bool stacked = false;
  // Of one tile.
  size_t rows = 0;
};

bool prepare(Step& step) {
  const auto* params = checked_params(step, kAttention);
  if (params == nullptr) return false;
  for (int index = 0; index < kInputCount; ++index) {
    if (index >= kAttention.condition && !step.has(index)) continue;
    if (!step.expect(index, index == kAttention.condition ? Type::kBool : Type::kFloat32)) return false;
  }
  Plan plan;
  if (!plan.fit(step, *params)) return false;
  Shape shape = plan.result;
  if (const auto* axes = params->result_axes()) {
    if (static_cast<int>(axes->size()) != shape.rank) return step.malformed();
    for (int index = 0; index < shape.rank; ++index)
      shape.dims[axes->Get(index) % shape.rank] = plan.result.dims[index];
  }
  if (!step.set_output(0, Type::kFloat32, shape)) return false;
  if (step.output_count > 1) {
    if (plan.in[kAttention.values].columns() == 0) return step.malformed();
    shape = plan.result;
    shape.dims[shape.rank - 1] = static_cast<int64_t>(plan.keys);
    if (!step.set_output(1, Type::kFloat32, shape)) return false;
  }
  Matrices out;
  if (!out.view(step.out(), params->result_axes())) return step.malformed();
  if (step.out().count() == 0) return true;
  if (out.column_stride() > 1) return step.malformed();
  if (plan.stacked) out.stack_rows();
  const size_t matrices = out.shape.count(0, out.shape.rank - 2);
  step.needs.tiles = static_cast<uint32_t>(matrices * plan.blocks());
  step.needs.multiply_adds =
      uint64_t{matrices} * plan.queries * plan.keys * (plan.in[kAttention.keys].rows() + out.columns());
  const uint64_t depth = max(plan.keys, plan.in[kAttention.keys].rows());
  return step.reserve(row_table_bytes(plan.rows)) && reserve_panels(step, depth * kPanelWidth * sizeof(float)) &&
         step.reserve(uint64_t{plan.rows} * plan.keys * sizeof(float));
}

template <class Function>
MOTE_INLINE void update_row(float* row, size_t length, Function function) {
  size_t at = 0;
  for (; at + kWideLanes <= length; at += kWideLanes) store(row + at, function(load<Floats>(row + at)));
  store_first(row + at, function(load_first<Floats>(row + at, length - at)), length - at);
}

MOTE_NOINLINE void weigh_row(const Step& step, const Plan& plan, const size_t* offsets, size_t query, float* row) {
  const auto& params = params_of(step, kAttention);
  const size_t length = plan.keys;
  const float scale = params.scale();
  const bool is_one_pass = step.has(kAttention.bias) && !step.has(kAttention.condition) && !params.divides();
  if (params.divides()) {
    update_row(row, length, [=](Floats x) { return x / scale; });
  } else if (scale != 1 && !is_one_pass) {
    update_row(row, length, [=](Floats x) { return x * scale; });
  }
  if (step.has(kAttention.condition)) {
    const Matrices& mask = plan.in[kAttention.condition];
    const uint8_t* condition =
        step.in(kAttention.condition).as<uint8_t>() + offsets[kAttention.condition] + query * mask.row_stride();
    const size_t stride = mask.column_stride();
    const bool fills_where = params.fills_where();
    const float fill = params.fill();
    for (size_t at = 0; at < length; ++at) {
      if ((condition[at * stride] != 0) == fills_where) row[at] = fill;
    }
  }
  if (step.has(kAttention.bias)) {
    const Matrices& mask = plan.in[kAttention.bias];
    const float* bias = step.in(kAttention.bias).as<float>() + offsets[kAttention.bias] + query * mask.row_stride();
    const size_t stride = mask.column_stride();
    const float factor = is_one_pass ? scale : 1;
    size_t at = 0;
    for (; stride == 1 && at + kWideLanes <= length; at += kWideLanes)
      store(row + at, load<Floats>(row + at) * factor + load<Floats>(bias + at));
    for (; at < length; ++at) row[at] = row[at] * factor + bias[at * stride];
  }
  softmax_row(row, row, length);
  // One NaN makes the whole row NaN.
  if (params.clears_nan() && __builtin_isnan(row[0])) __builtin_memset(row, 0, length * sizeof(float));
}

bool run(const Step& step, uint32_t begin, uint32_t end) {
  const auto& params = params_of(step, kAttention);
  Plan plan;
  plan.fit(step, params);
  Matrices out;
  out.view(step.out(), params.result_axes());
  if (plan.stacked) out.stack_rows();
  const auto& [q, k, v, condition, bias] = plan.in;
  uint8_t* scratch = step.scratch;
  Product product{.rows = take_row_table(scratch, plan.rows)};
  auto* panel = take<float>(scratch, plan.panel_floats());
  auto* scores = take<float>(scratch, 0);
  for (uint32_t tile = begin; tile < end; ++tile) {
    const size_t matrix = tile / plan.blocks();
    const size_t first = tile % plan.blocks() * plan.rows;
    const size_t height = min(plan.rows, plan.queries - first);
    size_t offsets[kInputCount];
    for (int index = 0; index < kInputCount; ++index) offsets[index] = plan.in[index].offset(plan.batch, matrix);
    const auto multiply_by = [&](int index, float* to, size_t stride) {
      const Weights right =
          plan.in[index].as_weights(choose<Float32Matrix>(), step.in(index).as<float>() + offsets[index], panel);
      product.segment_length = right.depth;
      product.out_stride = stride;
      multiply(product, right, 0, right.columns, to);
    };

    product.set_rows(step.in(kAttention.queries).as<float>() + offsets[kAttention.queries] + first * q.row_stride(),
                     q.row_stride(), height);
    multiply_by(kAttention.keys, scores, plan.keys);
    for (size_t row = 0; plan.keys != 0 && row < height; ++row) {
      weigh_row(step, plan, offsets, first + row, scores + row * plan.keys);
    }
    if (step.output_count > 1 && plan.keys != 0) {
      float* weights = step.out(1).as<float>() + (matrix * plan.queries + first) * plan.keys;
      __builtin_memcpy(weights, scores, height * plan.keys * sizeof(float));
    }
    product.set_rows(scores, plan.keys, height);
    multiply_by(kAttention.values, step.out().as<float>() + out.offset(plan.batch, matrix) + first * out.row_stride(),
                out.row_stride());
  }
  return true;
}

}  // namespace

MOTE_KERNEL(attention_f32, prepare, run);

}  // namespace mote
