#pragma once

#include "converter/graph/node.h"

namespace mote::convert {

// An elementwise program being put together from several nodes' programs.
class Expression {
 public:
  explicit Expression(const Node& elementwise);

  // The tensors that it reads, each once.
  Values inputs() const;
  // Computes `input`, which an elementwise node produces, instead of reading it.
  void compute_inline(Value input);
  // Whether the runtime has the registers for it.
  bool fits() const;

  // Gives `node` this program, with `first` as register 0 and the other inputs after the node's own.
  void install(Node& node, Value first) const;

 private:
  // An input when `value` is set, otherwise an operation on earlier terms.
  struct Term {
    Value value;
    Operation operation;
  };

  struct Half;

  int add(Term term);
  int add_program(const Node& node);
  void simplify(Operation& operation) const;
  bool is_rounded(int term, const Half& half) const;

  std::vector<Term> terms_;
  int result_ = 0;
};

}  // namespace mote::convert
