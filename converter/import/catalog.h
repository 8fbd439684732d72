// Finds what each node of a model stands for: an operator's lowering, or one of the model's own functions.
#pragma once

#include "converter/import/context.h"

namespace mote::convert {

class Catalog {
 public:
  // Throws, listing every operator that is not supported, and for opsets newer than mote's.
  explicit Catalog(const OnnxModel& model);

  const Operator* find_operator(const OnnxNode& node, const Opsets& opsets) const;
  const OnnxFunction* find_function(const OnnxNode& node) const;

  // The version of a node's domain.
  int64_t opset_of(const OnnxNode& node, const Opsets& opsets) const;

 private:
  struct Missing;
  void check(const OnnxGraph& graph, const Opsets& opsets, Missing& missing) const;

  const OnnxModel& model_;
  std::map<std::tuple<std::string, std::string, std::string>, const OnnxFunction*> functions_;
};

// Operators that mote leaves out on purpose.
struct Refusal {
  // Qualified as in Operator::name, and separated by spaces.
  const char* names;
  const char* reason;
};

std::span<const Refusal> refusals();

// A node's name or, when it has none, its first output's.
const std::string& label_of(const OnnxNode& node);

}  // namespace mote::convert
