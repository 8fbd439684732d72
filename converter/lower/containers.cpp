// Operators on sequences and optionals.
#include "converter/builders/container.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/builders/sequence.h"
#include "converter/graph/graph.h"
#include "converter/import/context.h"

namespace mote::convert {
namespace {

Results sequence_construct(Context& c) {
  Items elements = {c.item(0)};
  for (size_t i = 1; i < c.inputs.size(); ++i) elements.push_back(c.item(i));
  return sequence_of(elements);
}

Results sequence_length(Context& c) {
  const Item& sequence = c.item(0);
  const bool of_maps = sequence.containers == std::vector{Container::kSequence, Container::kMap};
  return of_maps ? size_along(sequence.parts[sequence.key == Type::kString ? 2 : 1], 0) : length_of(sequence);
}

Results sequence_insert(Context& c) { return with_element(c.item(0), c.item(1), c.optional(2)); }

Results sequence_erase(Context& c) { return without_element(c.item(0), c.has(1) ? c[1] : scalar(Type::kInt64, -1)); }

// A scalar `split` is the length of every piece but the last, which may be shorter.
Results split_to_sequence_node(Context& c) {
  const int64_t axis = c.integer("axis", 0);
  Value lengths = c.has(1) ? cast(c[1], Type::kInt64) : scalar(Type::kInt64, 1);
  if (lengths.rank() > 1) invalid("split must be a scalar or a vector, not ", describe(lengths.dims()));
  // The specification ignores keepdims when there is a split, but PyTorch writes `unbind` with a split of 1.
  const bool keep_axis = c.flag("keepdims", true) || lengths.rank() != 0 || lengths.scalar() != 1;
  if (lengths.rank() == 0) {
    require(greater(lengths, 0), "split must be positive");
    const Value total = size_along(expect_plain(c.item(0)).parts[0], axis);
    const Value each = minimum(lengths, maximum(total, 1));
    lengths = minimum(each, total - iota((total + each - 1) / each) * each);
  }
  return split_to_sequence(c.item(0), axis, lengths, keep_axis);
}

Results sequence_map(Context& c) {
  const Value length = length_of(c.item(0));
  for (const Item& input : c.inputs) {
    if (is_sequence(input)) require(equal(length_of(input), length), "the sequences differ in length");
  }
  const auto results_at = [&](Value index) {
    Items arguments;
    for (const Item& input : c.inputs) arguments.push_back(is_sequence(input) ? element_at(input, index) : input);
    return c.lower(c.graph("body"), arguments);
  };
  Items initial = {scalar(Type::kInt64, 0)};
  for (const Item& result : rehearse([&] { return results_at(Graph::active().parameter({Type::kInt64, {}})); })) {
    initial.push_back(empty_sequence(result.element));
  }
  const Items outputs = loop_items(greater(length, 0), initial, [&](const Items& variables) {
    const Value index = variables[0].parts[0];
    Items next = {index + 1};
    for (const Item& result : results_at(index)) next.push_back(with_element(variables[next.size()], result));
    return ItemIteration{.go_on = less(index + 1, length), .variables = next, .stacked = {}};
  });
  return Items(outputs.begin() + 1, outputs.end());
}

Results optional(Context& c) {
  if (c.has(0)) return present_optional(c.item(0));
  const OnnxAttribute* type = c.attribute("type");
  if (type == nullptr || type->kind != OnnxAttribute::Kind::kType)
    invalid("without an input, the attribute type is needed");
  return absent_optional(type->type);
}

Results optional_has_element(Context& c) {
  return c.has(0) && is_optional(c.item(0)) ? c.item(0).parts[0] : scalar(Type::kBool, c.has(0) ? 1 : 0);
}

const OperatorTable kTable = {
    {"ConcatFromSequence", 11, "axis new_axis", Wrap::kNothing,
     [](Context& c) -> Results { return concat_sequence(c.item(0), c.integer("axis"), c.flag("new_axis")); }},
    {"Optional", 15, "type", Wrap::kNothing, optional},
    {"OptionalGetElement", 15, "", Wrap::kNothing, [](Context& c) -> Results { return required_content(c.item(0)); }},
    {"OptionalHasElement", 15, "", Wrap::kNothing, optional_has_element},
    {"SequenceAt", 11, "", Wrap::kNothing, [](Context& c) -> Results { return element_at(c.item(0), c[1]); }},
    {"SequenceConstruct", 11, "", Wrap::kNothing, sequence_construct},
    {"SequenceEmpty", 11, "dtype", Wrap::kNothing,
     [](Context& c) -> Results { return empty_sequence(c.type("dtype", Type::kFloat32)); }},
    {"SequenceErase", 11, "", Wrap::kNothing, sequence_erase},
    {"SequenceInsert", 11, "", Wrap::kNothing, sequence_insert},
    {"SequenceLength", 11, "", Wrap::kNothing, sequence_length},
    {"SequenceMap", 17, "body", Wrap::kNothing, sequence_map},
    {"SplitToSequence", 11, "axis keepdims", Wrap::kNothing, split_to_sequence_node},
};

}  // namespace
}  // namespace mote::convert
