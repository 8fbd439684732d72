// The spellings of softmax(a b) v.
#pragma once

#include "converter/graph/node.h"
#include "converter/passes/plain_sizes.h"
#include "format/linear_generated.h"

namespace mote::convert {

struct AttentionPattern {
  // Views between the steps may give them different ranks.
  struct Operand {
    Value value;
    // Of the step that reads it.
    int64_t rank = 0;
  };

  Operand queries, keys, values, condition;
  std::vector<Operand> biases;
  fb::AttentionT params;
  const Node* softmax = nullptr;
  // The softmax's result, in the form in which it is also a result of the block; or empty.
  Value shown;
  // Where views split the last batch axis in two: the length of the second, and the rank before. Otherwise 0.
  Dim heads = 0;
  int64_t merged_rank = 0;
};

// During a rewrite: the attention that ends in this node. `results` are those of the node's block.
std::optional<AttentionPattern> match_attention(const Node& node, const Values& results, PlainSizes& plain);

}  // namespace mote::convert
