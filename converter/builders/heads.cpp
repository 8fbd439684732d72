#include "converter/builders/heads.h"

#include <cmath>

#include "converter/builders/axes.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"

namespace mote::convert {
namespace {

bool shares_heads(Value queries, Value shared) {
  const Dim heads = queries.dim(1);
  const Dim groups = shared.dim(1);
  if (is_known(heads) && is_known(groups) && (groups == 0 || heads % groups != 0)) {
    invalid(heads, " query heads cannot share ", groups, " key and value heads evenly");
  }
  return heads != groups && groups != 1;
}

// [batch, heads, ...] as [batch, groups, heads in each, ...], where `shared` has a head for each group.
Value in_groups(Value x, Value shared) {
  const Value groups = size_along(shared, 1);
  return split_axis(x, 1, {groups, size_along(x, 1) / groups});
}

Value grouped_matmul(Value x, Value shared) {
  if (!shares_heads(x, shared)) return matmul(x, shared);
  return merge_axes(matmul(in_groups(x, shared), unsqueeze(shared, {2})), 1, 3);
}

}  // namespace

Value with_rank(Value x, int64_t rank, const char* name) {
  expect_rank(x, name, rank);
  return x;
}

Value split_heads(Value packed, int64_t heads) {
  if (heads <= 0) invalid("the number of heads must be positive, not ", heads);
  if (is_known(packed.dim(-1)) && packed.dim(-1) % heads != 0) {
    invalid("a hidden size of ", packed.dim(-1), " does not divide into ", heads, " heads");
  }
  return split_axis(packed, -1, {heads, size_along(packed, -1) / static_cast<double>(heads)});
}

Value unpack_heads(Value packed, int64_t heads) {
  return move_axis(split_heads(with_rank(packed, 3, "an input with packed heads"), heads), 2, 1);
}

Value pack_heads(Value heads) { return merge_axes(move_axis(heads, 1, 2), 2, 4); }

Value mask_from(Value allowed, Type type) { return where(allowed, scalar(type, 0), scalar(type, -INFINITY)); }

Value add_masks(Value a, Value b) {
  if (a && b) return a + b;
  return a ? a : b;
}

Value causal(Value queries, Value keys, Value past) {
  return less_equal(iota(keys), unsqueeze(iota(queries), {1}) + past);
}

Value scaled_scores(Value q, Value k, std::optional<float> scale) {
  const Value factor = scale ? scalar(q.type(), *scale) : 1 / sqrt(cast(size_along(q, -1), q.type()));
  return grouped_matmul(q, move_axis(k, 3, 2)) * factor;
}

Value soft_capped(Value scores, float softcap) { return softcap > 0 ? tanh(scores / softcap) * softcap : scores; }

Value weighted_values(Value weights, Value v) { return grouped_matmul(weights, v); }

Value attend(Value q, Value k, Value v, const Scoring& scoring) {
  Value mask = scoring.mask;
  if (mask && mask.rank() > 4) invalid("the mask has more than 4 axes: ", describe(mask.dims()));
  if (q.type() != Type::kFloat32 || scoring.softcap > 0 || !(scoring.scale || is_known(q.dim(3)))) {
    const Value scores = soft_capped(scaled_scores(q, k, scoring.scale), scoring.softcap);
    return weighted_values(softmax(add_masks(scores, mask), -1), v);
  }
  const float scale = scoring.scale.value_or(static_cast<float>(1 / std::sqrt(static_cast<double>(q.dim(3)))));
  if (!shares_heads(q, k)) return attention(q, k, v, mask, scale);

  if (mask && mask.rank() == 3) mask = unsqueeze(mask, {0});
  if (mask && mask.rank() == 4) {
    mask = mask.dim(1) == 1 ? unsqueeze(mask, {1}) : in_groups(expand(mask, shape({size_along(q, 1), 1, 1})), k);
  }
  return merge_axes(attention(in_groups(q, k), unsqueeze(k, {2}), unsqueeze(v, {2}), mask, scale), 1, 3);
}

Value rotate_pairs(Value x, Value cos, Value sin, bool interleaved) {
  const Value pairs = size_along(cos, -1);
  if (is_known(cos.dim(-1)) && is_known(x.dim(-1)) && 2 * cos.dim(-1) > x.dim(-1)) {
    invalid("the caches turn ", cos.dim(-1), " pairs, but a head has only ", x.dim(-1), " elements");
  }
  const Value turned = pairs * 2;
  const Value a = interleaved ? slice(x, -1, 0, turned, 2) : slice(x, -1, 0, pairs);
  const Value b = interleaved ? slice(x, -1, 1, turned, 2) : slice(x, -1, pairs, turned);
  Values pieces = {a * cos - b * sin, a * sin + b * cos};
  if (interleaved) {
    const Value both = concat({unsqueeze(pieces[0], {-1}), unsqueeze(pieces[1], {-1})}, -1);
    pieces = {merge_axes(both, x.rank() - 1, x.rank() + 1)};
  }
  const Value rest = slice(x, -1, turned, size_along(x, -1));
  if (rest.dim(-1) != 0) pieces.push_back(rest);
  return concat(pieces, -1);
}

}  // namespace mote::convert
