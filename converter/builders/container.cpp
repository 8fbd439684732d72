#include "converter/builders/container.h"

#include <algorithm>

#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/lookup.h"
#include "converter/builders/movement.h"
#include "converter/builders/sequence.h"
#include "converter/graph/graph.h"

namespace mote::convert {
namespace {

Values parts_of(const Items& items) {
  Values parts;
  for (const Item& item : items) parts.insert(parts.end(), item.parts.begin(), item.parts.end());
  return parts;
}

// Items like `kinds` made of the first parts, and then a tensor for each part that is left.
Items with_parts(Items kinds, const Values& parts) {
  auto part = parts.begin();
  for (Item& item : kinds) {
    for (Value& value : item.parts) value = *part++;
  }
  kinds.insert(kinds.end(), part, parts.end());
  return kinds;
}

// Stands for any value that a loop variable may take, so that no size or constant of the first one is relied on.
Items unknown_like(const Items& items) {
  Values parts;
  for (size_t i = 0; i < items.size(); ++i) {
    for (const Value part : items[i].parts) {
      const Dims dims = items[i].is_tensor() ? part->dims : unknown_dims(part->dims.size());
      parts.push_back(Graph::active().parameter({part.type(), dims, part->ranked}));
    }
  }
  return with_parts(items, parts);
}

void expect_as_many(const Items& a, const Items& b) {
  if (a.size() != b.size()) invalid("a subgraph gives ", b.size(), " values where ", a.size(), " are expected");
}

Items steady_loop(Value enter, const Items& initial, const ItemBody& body) {
  Items kinds = initial;
  for (Item& kind : kinds) generalise(kind, kind);
  bool settled = std::all_of(kinds.begin(), kinds.end(), [](const Item& kind) { return kind.containers.empty(); });
  while (!settled) {
    const Items next = rehearse([&] { return body(unknown_like(kinds)).variables; });
    expect_as_many(kinds, next);
    settled = true;
    for (size_t i = 0; i < kinds.size(); ++i) settled = !generalise(kinds[i], next[i]) && settled;
  }

  std::vector<bool> ends_optional(kinds.size());
  const Values outputs = loop(enter, parts_of(kinds), [&](const Values& parts) {
    ItemIteration next = body(with_parts(kinds, parts));
    expect_as_many(kinds, next.variables);
    for (size_t i = 0; i < kinds.size(); ++i) {
      ends_optional[i] = is_optional(next.variables[i]);
      if (ends_optional[i] && !is_optional(kinds[i])) invalid("a loop variable turns from a tensor into an optional");
      generalise(next.variables[i], kinds[i]);
    }
    return Iteration{.go_on = next.go_on, .variables = parts_of(next.variables), .stacked = next.stacked};
  });
  Items results = with_parts(kinds, outputs);
  for (size_t i = 0; i < kinds.size(); ++i) {
    if (!ends_optional[i]) results[i] = required_content(results[i]);
  }
  return results;
}

bool changes_a_rank(const Items& before, const Items& after) {
  expect_as_many(before, after);
  for (size_t i = 0; i < before.size(); ++i) {
    if (!before[i].containers.empty() || !after[i].containers.empty()) continue;
    const Value a = before[i].parts[0];
    const Value b = after[i].parts[0];
    if (a->ranked && b->ranked && a.rank() != b.rank()) return true;
  }
  return false;
}

// One iteration, and then a loop for the others.
Items peeled_loop(const Items& initial, const ItemBody& body) {
  const ItemIteration first = body(initial);
  Items results = steady_loop(first.go_on, first.variables, body);
  for (size_t i = 0; i < first.stacked.size(); ++i) {
    Value& stack = results[initial.size() + i].parts[0];
    const Value rest = reshape(stack, {size_along(stack, 0), shape_of(first.stacked[i])});
    stack = concat({unsqueeze(first.stacked[i], {0}), rest}, 0);
  }
  return results;
}

}  // namespace

std::string describe(const Item& item) {
  std::string text;
  for (const Container container : item.containers) {
    if (container == Container::kOptional) text += "an optional of ";
    if (container == Container::kSequence) text += "a sequence of ";
    if (container == Container::kMap) text += text_of("a map from ", item.key, " to ");
  }
  return text_of(text.empty() ? "a tensor of " : text, item.element);
}

const Item& expect_plain(const Item& item) {
  if (!item.containers.empty()) invalid("expected a tensor, but found ", describe(item));
  return item;
}

bool is_optional(const Item& item) { return !item.containers.empty() && item.containers[0] == Container::kOptional; }

Item present_optional(Item content) {
  if (is_optional(content)) invalid("an optional cannot hold another");
  content.containers.insert(content.containers.begin(), Container::kOptional);
  content.parts.insert(content.parts.begin(), scalar(Type::kBool, 1));
  return content;
}

Item absent_optional(const OnnxType& content) {
  if (content.element == Type::kUndefined) invalid("the optional's type is not given");
  Item filler;
  if (content.containers.empty()) {
    // The declared sizes let a value that is merged with this one keep its own.
    Ints dims;
    for (const OnnxDim& dim : content.shape.value_or(std::vector<OnnxDim>()))
      dims.push_back(std::max<int64_t>(dim.size, 0));
    filler = content.element == Type::kString ? constant_item(vector_of(std::vector<std::string>{""}))
                                              : scalar(content.element, 0);
    filler.parts[0] = full(constant(dims), filler.parts[0].type(), 0);
  } else if (content.containers == std::vector{Container::kSequence}) {
    filler = empty_sequence(content.element);
  } else {
    unsupported("an optional may hold only a tensor or a sequence of tensors");
  }
  Item optional = present_optional(filler);
  optional.parts[0] = scalar(Type::kBool, 0);
  return optional;
}

Item content_of(Item item) {
  if (is_optional(item)) {
    item.containers.erase(item.containers.begin());
    item.parts.erase(item.parts.begin());
  }
  return item;
}

Item required_content(const Item& item) {
  if (is_optional(item)) require(item.parts[0], "the optional is empty");
  return content_of(item);
}

bool generalise(Item& item, const Item& other) {
  const Item mine = content_of(item);
  const Item theirs = content_of(other);
  if (mine.containers != theirs.containers || mine.element != theirs.element || mine.key != theirs.key) {
    invalid("one value cannot be both ", describe(item), " and ", describe(other));
  }
  bool changed = is_optional(other) && !is_optional(item);
  if (changed) item = present_optional(item);
  if (is_sequence(mine)) {
    const int64_t rank = common_rank(element_rank(mine), element_rank(theirs));
    changed = changed || rank != element_rank(mine);
    item.sequence = std::make_shared<SequenceFacts>(SequenceFacts{.rank = rank, .elements = {}});
  }
  return changed;
}

Items loop_items(Value enter, const Items& initial, const ItemBody& body) {
  Items kinds = initial;
  for (Item& kind : kinds) generalise(kind, kind);
  if (!changes_a_rank(kinds, rehearse([&] { return body(unknown_like(kinds)).variables; }))) {
    return steady_loop(enter, initial, body);
  }
  // Such as a sum that starts as a scalar zero. The body can be lowered only for one rank at a time.
  if (enter.scalar() == 1) return peeled_loop(initial, body);
  Block entered;
  Block skipped;
  Items results;
  Graph::active().build_in(entered, [&] { results = peeled_loop(initial, body); });
  Items untouched = initial;
  for (size_t i = 0; i < results.size(); ++i) {
    if (i >= initial.size()) {
      Ints no_entries = results[i].parts[0].dims();
      for (int64_t& dim : no_entries) dim = std::max<int64_t>(dim, 0);
      no_entries[0] = 0;
      untouched.emplace_back(constant(Array::of_bytes(results[i].element, no_entries, {})));
    }
    generalise(results[i], untouched[i]);
    generalise(untouched[i], results[i]);
  }
  for (const Value part : parts_of(results)) Graph::add_result(entered, part);
  for (const Value part : parts_of(untouched)) Graph::add_result(skipped, part);
  return with_parts(results, branch(enter, std::move(entered), std::move(skipped)));
}

Items rehearse(const std::function<Items()>& body) {
  Block discarded;
  Items results;
  Graph::active().build_in(discarded, [&] { results = body(); });
  return results;
}

}  // namespace mote::convert
