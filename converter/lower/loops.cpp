// Loop and Scan.
#include "converter/builders/loops.h"

#include "converter/builders/choice.h"
#include "converter/builders/container.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/import/context.h"

namespace mote::convert {
namespace {

Value one_element(Value x, Type type, const char* name) {
  if (x.type() != type) invalid(name, " must be of type ", type, ", not ", x.type());
  return reshape(x, shape({}));
}

Value numbers_of(const Item& item) {
  if (!item.is_tensor()) unsupported("only tensors of numbers can be scanned or stacked, not ", describe(item));
  return item.parts[0];
}

// The body's results, of which there must be at least `least`.
Items lower_body(const Context& c, const Items& arguments, size_t least) {
  Items results = c.lower(c.graph("body"), arguments);
  if (results.size() < least) invalid("the body has ", results.size(), " outputs but needs at least ", least);
  return results;
}

// The counter and the condition are vectors of one element where the body declares them so.
Value as_declared(const Context& c, size_t input, Value x) {
  const std::vector<OnnxPort>& ports = c.graph("body").inputs;
  if (input >= ports.size() || !ports[input].type.shape) return x;
  return reshape(x, constant(ports[input].type.shape->empty() ? Ints{} : Ints{1}));
}

Results loop_node(Context& c) {
  const Value limit = c.has(0) ? one_element(c[0], Type::kInt64, "the trip count") : Value();
  const Value yes = scalar(Type::kBool, 1);
  const Value wanted = c.has(1) ? one_element(c[1], Type::kBool, "the condition") : yes;
  // A loop with a trip count and no condition is a plain `for`, which ignores the body's condition too.
  const bool conditional = c.has(1) || !limit;
  // Inside the body the condition is true, in the shape that it is declared or else was given.
  const Value inside = as_declared(c, 1, c.has(1) ? reshape(yes, shape_of(c[1])) : yes);

  Items initial = {scalar(Type::kInt64, 0)};
  for (size_t i = 2; i < c.inputs.size(); ++i) initial.push_back(c.item(i));
  const auto body = [&](const Items& variables) {
    Items arguments = variables;
    arguments[0] = as_declared(c, 0, variables[0].parts[0]);
    arguments.insert(arguments.begin() + 1, inside);
    const Items results = lower_body(c, arguments, variables.size());
    const Value count = variables[0].parts[0] + 1;
    ItemIteration next{.go_on = limit ? less(count, limit) : yes, .variables = {count}, .stacked = {}};
    if (conditional) next.go_on = next.go_on & one_element(numbers_of(results[0]), Type::kBool, "the body's condition");
    for (size_t i = 1; i < variables.size(); ++i) next.variables.push_back(results[i]);
    for (size_t i = variables.size(); i < results.size(); ++i) next.stacked.push_back(numbers_of(results[i]));
    return next;
  };
  const Items outputs = loop_items(limit ? wanted & greater(limit, 0) : wanted, initial, body);
  return Items(outputs.begin() + 1, outputs.end());
}

// Entry `index` of a list that has one for each scanned input or output, or is left out.
int64_t entry_of(const Context& c, const char* name, size_t index, size_t count) {
  const Ints list = c.integers(name, Ints(count, 0));
  if (list.size() != count) invalid(name, " must have ", count, " entries, not ", list.size());
  return list[index];
}

// Splits a Scan's operands into its states and the tensors that it scans.
std::pair<Values, Values> scan_operands(const Context& c, size_t first) {
  const int64_t scanned = c.integer("num_scan_inputs");
  Values all;
  for (size_t i = first; i < c.inputs.size(); ++i) all.push_back(numbers_of(c.item(i)));
  if (scanned < 1 || scanned > std::ssize(all))
    invalid("num_scan_inputs must be from 1 to ", all.size(), ", not ", scanned);
  return {{all.begin(), all.end() - scanned}, {all.end() - scanned, all.end()}};
}

// Along the first axis of each of `scanned`, backwards where the attribute `directions` says so.
Values scan(const Context& c, const Values& states, const Values& scanned, Value length, const char* directions) {
  return repeat(length, states, [&](Value index, const Values& variables) {
    Items arguments(variables.begin(), variables.end());
    for (size_t i = 0; i < scanned.size(); ++i) {
      const bool backwards = entry_of(c, directions, i, scanned.size()) != 0;
      arguments.emplace_back(gather(scanned[i], backwards ? length - 1 - index : index));
    }
    Values results;
    for (const Item& result : lower_body(c, arguments, states.size())) results.push_back(numbers_of(result));
    return results;
  });
}

Value common_length(const Values& scanned, int64_t axis) {
  const Value length = size_along(scanned[0], axis);
  for (const Value x : scanned) require(equal(size_along(x, axis), length), "the scanned inputs differ in length");
  return length;
}

Results scan_node(Context& c) {
  auto [states, scanned] = scan_operands(c, 0);
  for (size_t i = 0; i < scanned.size(); ++i) {
    scanned[i] = move_axis(scanned[i], entry_of(c, "scan_input_axes", i, scanned.size()), 0);
  }
  Values outputs = scan(c, states, scanned, common_length(scanned, 0), "scan_input_directions");
  const size_t stacks = outputs.size() - states.size();
  for (size_t i = 0; i < stacks; ++i) {
    Value& stack = outputs[states.size() + i];
    const bool backwards = entry_of(c, "scan_output_directions", i, stacks) != 0;
    const int64_t axis = entry_of(c, "scan_output_axes", i, stacks);
    if (!backwards && axis == 0) continue;
    stack = for_each_rank(stack, [&](Value x) { return move_axis(backwards ? flip(x, 0) : x, 0, axis); }).parts[0];
  }
  return outputs;
}

// In opset 8 every operand has a batch axis first, and each row of the batch may have its own length.
Results batched_scan(Context& c) {
  const auto [states, scanned] = scan_operands(c, 1);
  const Value longest = common_length(scanned, 1);
  if (c.has(0)) require(greater_equal(c[0], 0) & less_equal(c[0], longest), "sequence_lens is out of range");
  const auto rows_of = [](Values tensors, Value row) {
    for (Value& x : tensors) x = gather(x, row);
    return tensors;
  };
  return repeat(size_along(scanned[0], 0), {}, [&](Value row, const Values& /*variables*/) {
    const Value length = c.has(0) ? gather(c[0], row) : longest;
    Values outputs = scan(c, rows_of(states, row), rows_of(scanned, row), length, "directions");
    for (size_t i = states.size(); c.has(0) && i < outputs.size(); ++i) {
      outputs[i] = for_each_rank(outputs[i], [&](Value x) {
                     return concat({x, full(shape({longest - length, shape_of(x, 1, x.rank())}), x.type(), 0)}, 0);
                   }).parts[0];
    }
    return outputs;
  });
}

const OperatorTable kTable = {
    {"Loop", 1, "body", Wrap::kNothing, loop_node},
    {"Scan", 8, "body directions num_scan_inputs", Wrap::kNothing, batched_scan},
    {"Scan", 9, "body num_scan_inputs scan_input_axes scan_input_directions scan_output_axes scan_output_directions",
     Wrap::kNothing, scan_node},
};

}  // namespace
}  // namespace mote::convert
