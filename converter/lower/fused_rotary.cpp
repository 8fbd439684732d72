// The rotary embeddings of com.microsoft.
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/heads.h"
#include "converter/builders/movement.h"
#include "converter/builders/window.h"
#include "converter/import/context.h"

namespace mote::convert {
namespace {

// `angles(table)` gives each token's entries [batch or 1, tokens, pairs] of the cosines or the sines.
template <class Angles>
Value rotated(const Context& c, Angles angles) {
  const bool packed = c.floats(0).rank() == 3;
  Value x = c[0];
  if (!packed) {
    with_rank(x, 4, "the input");
  } else if (const int64_t heads = c.integer("num_heads", 0); heads > 0) {
    x = split_heads(x, heads);
  } else {
    const Value size = size_along(c[2], -1) * 2;
    x = split_axis(x, 2, {size_along(x, 2) / size, size});
  }
  const int64_t turned = c.integer("rotary_embedding_dim", 0);
  const auto for_heads = [&](Value table) {
    return unsqueeze(angles(turned > 0 ? slice(table, -1, 0, turned / 2) : table), {packed ? 2 : 1});
  };
  const Value cos = for_heads(c[2]);
  const Value y = rotate_pairs(x, cos, for_heads(c[3]), c.flag("interleaved"));
  return packed ? merge_axes(y, 2, 4) : y;
}

// [batch or 1, tokens], from that or from the one position at which every row starts.
Value positions_of(Value ids, Value tokens) {
  if (ids.rank() == 2 && ids.dim(1) != 1 && is_known(ids.dim(1))) return ids;
  const Value rows = ids.rank() == 2 ? ids : reshape(ids, {1, 1});
  return rows + iota(tokens) * cast(equal(size_along(rows, 1), 1), Type::kInt64);
}

// onnxruntime's CPU kernel ignores `scale` and `is_packed_batching`.
Results rotary_embedding(Context& c) {
  const Value ids = positions_of(c[1], size_along(c[0], -2));
  return rotated(c, [&](Value table) { return gather(table, ids); });
}

// Each pair turns by one of a token's three positions: in time, height or width.
Results multimodal_rotary_embedding(Context& c) {
  const Ints sections = c.integers("mrope_section");
  if (sections.size() != 3 || std::ranges::min(sections) < 0 || std::ranges::max(sections) > INT16_MAX) {
    invalid("mrope_section is ", sections, " but must give three counts of pairs");
  }
  const int64_t pairs = sections[0] + sections[1] + sections[2];
  Ints streams;
  for (int64_t pair = 0; pair < pairs; ++pair) {
    if (c.flag("mrope_layout")) {
      streams.push_back(pair / 3 < sections[pair % 3] ? pair % 3 : 0);
    } else {
      streams.push_back((pair >= sections[0]) + (pair >= sections[0] + sections[1]));
    }
  }
  const Value ids = gather(move_axis(with_rank(c[1], 3, "position_ids"), 0, 2), constant(streams), 2);
  return rotated(c, [&](Value table) {
    require(equal(size_along(table, 1), integer(pairs)), "mrope_section must add up to the pairs that are turned");
    return gather(merge_axes(table, 0, 2), ids * integer(pairs) + iota(pairs)) * c.real("scale", 1);
  });
}

const OperatorTable kTable = {
    {"com.microsoft.MRotaryEmbedding", 1,
     "interleaved is_packed_batching mrope_layout mrope_section num_heads rotary_embedding_dim scale", Wrap::kInFloat32,
     multimodal_rotary_embedding},
    {"com.microsoft.RotaryEmbedding", 1, "interleaved is_packed_batching num_heads rotary_embedding_dim scale",
     Wrap::kInFloat32, rotary_embedding},
};

}  // namespace
}  // namespace mote::convert
