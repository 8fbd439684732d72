// What the attention operators share. Heads are [batch, heads, tokens, size]; packed, [batch, tokens, heads * size].
#pragma once

#include "converter/graph/node.h"

namespace mote::convert {

// Throws unless `x`, which messages call `name`, has this rank.
Value with_rank(Value x, int64_t rank, const char* name);

// [..., heads * size] as [..., heads, size].
Value split_heads(Value packed, int64_t heads);
Value unpack_heads(Value packed, int64_t heads);
Value pack_heads(Value heads);

// An additive mask: 0 where the bool `allowed` holds, and minus infinity elsewhere.
Value mask_from(Value allowed, Type type);
// The sum of two masks, of which either may be empty.
Value add_masks(Value a, Value b);
// bool [queries, keys]: query i sees the keys up to `past` + i.
Value causal(Value queries, Value keys, Value past);

struct Scoring {
  // The default is one over the root of the head size.
  std::optional<float> scale;
  float softcap = 0;
  // Additive, and broadcast to [batch, query heads, queries, keys].
  Value mask;
};

// The steps of attention that some operators give out or let a subgraph change, each [batch, heads, queries, keys].
// Several query heads may share each head of `k` and `v`.
Value scaled_scores(Value q, Value k, std::optional<float> scale);
Value soft_capped(Value scores, float softcap);
Value weighted_values(Value weights, Value v);

// All the steps, in one kernel where there is one.
Value attend(Value q, Value k, Value v, const Scoring& scoring);

// Turns pairs of elements at the start of the last axis; `cos` and `sin` have an entry for each pair, and broadcast.
Value rotate_pairs(Value x, Value cos, Value sin, bool interleaved);

}  // namespace mote::convert
