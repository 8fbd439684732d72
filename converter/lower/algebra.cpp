// Einsum, as transposes, sums and matrix products; and Det.
#include <algorithm>

#include "converter/builders/axes.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/graph/params.h"
#include "converter/import/context.h"
#include "format/contracts/reduction.h"
#include "runtime/core/tensor.h"

namespace mote::convert {
namespace {

// A tensor with a label for each axis. The axes of an ellipsis are labelled with digits, the last with '0'.
struct Term {
  Value value;
  std::string labels;

  int64_t axis_of(char label) const { return static_cast<int64_t>(labels.find(label)); }
};

bool has(const std::string& labels, char label) { return labels.find(label) != std::string::npos; }

template <class Predicate>
std::string those_of(std::string labels, Predicate keep) {
  std::erase_if(labels, [&](char label) { return !keep(label); });
  return labels;
}

std::string ellipsis_labels(int64_t count) {
  std::string labels;
  while (count-- > 0) labels += static_cast<char>('0' + count);
  return labels;
}

std::string spell_out(std::string text, int64_t ellipsis_axes) {
  const size_t dots = text.find("...");
  if (dots != std::string::npos) text.erase(dots, 3);
  for (const char label : text) {
    if ((label < 'a' || label > 'z') && (label < 'A' || label > 'Z')) invalid("the equation is malformed");
  }
  return dots == std::string::npos ? text : text.insert(dots, ellipsis_labels(ellipsis_axes));
}

std::vector<Term> parse_terms(const std::string& text, const Values& operands) {
  if (std::count(text.begin(), text.end(), ',') + 1 != std::ssize(operands)) {
    invalid("the equation does not have a term for each of the ", operands.size(), " inputs");
  }
  std::vector<Term> terms;
  size_t begin = 0;
  for (const Value operand : operands) {
    const std::string term = text.substr(begin, text.find(',', begin) - begin);
    begin += term.size() + 1;
    terms.push_back({operand, spell_out(term, operand.rank() - (std::ssize(term) - 3))});
    if (std::ssize(terms.back().labels) != operand.rank()) {
      invalid("the term \"", term, "\" does not fit the shape ", describe(operand.dims()));
    }
  }
  return terms;
}

// Without an arrow, the result has the ellipsis and then, in order, the letters that occur once.
std::string result_labels(const std::string& equation, size_t arrow, const std::vector<Term>& terms) {
  std::string all;
  for (const Term& term : terms) all += term.labels;
  int64_t ellipsis_axes = 0;
  while (has(all, static_cast<char>('0' + ellipsis_axes))) ++ellipsis_axes;
  if (arrow == std::string::npos) {
    std::sort(all.begin(), all.end());
    return ellipsis_labels(ellipsis_axes) +
           those_of(all, [&](char label) { return label > '9' && all.find(label) == all.rfind(label); });
  }
  std::string labels = spell_out(equation.substr(arrow + 2), ellipsis_axes);
  for (const char label : labels) {
    if (!has(all, label) || labels.find(label) != labels.rfind(label)) {
      invalid("the result's label \"", std::string(1, label), "\" repeats, or is in no input");
    }
  }
  return labels;
}

// Transposes to the order of `labels`, adding an axis of length 1 for each that the term lacks.
Value arranged(const Term& term, const std::string& labels) {
  Ints permutation;
  Ints missing;
  for (size_t axis = 0; axis < labels.size(); ++axis) {
    if (has(term.labels, labels[axis])) {
      permutation.push_back(term.axis_of(labels[axis]));
    } else {
      missing.push_back(static_cast<int64_t>(axis));
    }
  }
  const Value transposed = transpose(term.value, permutation);
  return missing.empty() ? transposed : unsqueeze(transposed, missing);
}

// A label that repeats takes a diagonal.
Term without_repeats(Term term) {
  for (auto later = std::ssize(term.labels) - 1; later > 0; --later) {
    const int64_t first = term.axis_of(term.labels[later]);
    if (first == later) continue;
    require_same_size(term.value, first, term.value, later, "axes with the same label differ in length");
    const Value length = size_along(term.value, first);
    const Value merged = merge_axes(move_axis(term.value, later, first + 1), first, first + 2);
    term.value = gather(merged, iota(length) * (length + 1), first);
    term.labels.erase(later, 1);
  }
  return term;
}

Term summed_except(const Term& term, const std::string& kept) {
  Ints axes;
  for (const char label : term.labels) {
    if (!has(kept, label)) axes.push_back(term.axis_of(label));
  }
  return {reduce(Reduction::kSum, term.value, axes, false),
          those_of(term.labels, [&](char label) { return has(kept, label); })};
}

// Drops the axes of length 1 that broadcast against `other`.
Term without_broadcast_axes(const Term& term, const Term& other) {
  Ints axes;
  const std::string labels = those_of(term.labels, [&](char label) {
    const bool broadcasts = has(other.labels, label) && term.value.dim(term.axis_of(label)) == 1 &&
                            other.value.dim(other.axis_of(label)) != 1;
    if (broadcasts) axes.push_back(term.axis_of(label));
    return !broadcasts;
  });
  return {axes.empty() ? term.value : squeeze(term.value, axes), labels};
}

// The product of two terms, summed over every label that is not `needed` later.
Term contract(Term a, Term b, const std::string& needed) {
  a = without_broadcast_axes(a, b);
  b = without_broadcast_axes(b, a);
  a = summed_except(a, needed + b.labels);
  b = summed_except(b, needed + a.labels);
  const std::string batch = those_of(a.labels, [&](char label) { return has(b.labels, label) && has(needed, label); });
  const std::string inner = those_of(a.labels, [&](char label) { return !has(needed, label); });
  const std::string rows = those_of(a.labels, [&](char label) { return !has(b.labels, label); });
  const std::string columns = those_of(b.labels, [&](char label) { return !has(a.labels, label); });
  if (inner.empty()) {
    const std::string labels = a.labels + columns;
    return {arranged(a, labels) * arranged(b, labels), labels};
  }
  const int64_t lead = std::ssize(batch);
  const auto as_matrices = [&](Value x, int64_t split) {
    return reshape(x, {shape_of(x, 0, lead), size_between(x, lead, split), size_between(x, split, x.rank())});
  };
  const Value left = arranged(a, batch + rows + inner);
  const Value right = arranged(b, batch + inner + columns);
  const int64_t rows_end = lead + std::ssize(rows);
  const int64_t inner_end = lead + std::ssize(inner);
  const Value product = matmul(as_matrices(left, rows_end), as_matrices(right, inner_end));
  return {reshape(product, {shape_of(product, 0, lead), shape_of(left, lead, rows_end),
                            shape_of(right, inner_end, right.rank())}),
          batch + rows + columns};
}

Results lower_einsum(Context& c) {
  std::string equation = c.text("equation");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::vector<Term> terms = parse_terms(equation.substr(0, arrow), c.tensors());
  const std::string result = result_labels(equation, arrow, terms);
  Term total = without_repeats(terms[0]);
  for (size_t next = 1; next < terms.size(); ++next) {
    std::string needed = result;
    for (size_t later = next + 1; later < terms.size(); ++later) needed += terms[later].labels;
    total = contract(total, without_repeats(terms[next]), needed);
  }
  return arranged(summed_except(total, result), result);
}

Results lower_det(Context& c) {
  const Value x = c.floats(0);
  expect_rank(x, "the input", 2, kMaxRank);
  const Value determinants = emit(make_node(slot::determinant_f64, {.x = cast(x, Type::kFloat64)}), Type::kFloat64,
                                  Dims(x.dims().begin(), x.dims().end() - 2));
  return cast(determinants, x.type());
}

const OperatorTable kOperators = {
    {"Einsum", 12, "equation", Wrap::kInFloat32, lower_einsum},
    {"Det", 11, "", Wrap::kNothing, lower_det},
};

}  // namespace
}  // namespace mote::convert
